package kustomization

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// moves keeps a prune from deleting what the same revision wants elsewhere: in another Kustomization of the source, or under this one's next spec.
// It builds the others and does not wait for them, since they may wait for this one, or not exist yet.
type moves struct {
	*pass
	others  func() expectations
	objects []*unstructured.Unstructured
	lines   []string
}

// expectations sums up the expected builds of all the other Kustomizations.
type expectations struct {
	wanted map[object.ObjMetadata]types.NamespacedName
	// prunesNothing says that the revision turns this Kustomization's pruning off.
	prunesNothing bool
	// lasting are the expected builds of those that the revision does not remove.
	lasting []expectedBuild
}

func (p *pass) newMoves(ctx context.Context, stale []*unstructured.Unstructured) *moves {
	return &moves{pass: p, others: sync.OnceValue(func() expectations { return p.expectations(ctx, slices.ContainsFunc(stale, mayHoldData)) })}
}

func (m *moves) keep(live *unstructured.Unstructured) bool {
	by, isWanted := m.others().wanted[object.UnstructuredToObjMetadata(live)]
	if m.others().prunesNothing {
		by, isWanted = m.key, true
	}
	if isWanted {
		m.objects = append(m.objects, live)
		m.lines = append(m.lines, fmt.Sprintf("%s is left for Kustomization %s", m.built.Mask(utils.FmtUnstructured(live)), by))
	}
	return isWanted
}

// mayBeWanted reports whether an object that holds data could be part of a move that has gone wrong.
func (m *moves) mayBeWanted(live *unstructured.Unstructured) bool {
	return holdsData(live) && slices.ContainsFunc(m.others().lasting, func(coming expectedBuild) bool { return coming.mayWant(live) })
}

func (m *moves) announce(ctx context.Context) {
	if len(m.lines) > 0 {
		message := strings.Join(m.lines, "\n")
		log.FromContext(ctx).Info(message)
		m.cluster.EveryEvent.Event(m.object, corev1.EventTypeNormal, meta.ProgressingReason, shorten(message))
	}
}

// expectations follows the Kustomizations that the revision itself creates or changes, too.
// Unless thorough, it takes the inventory of one that has applied the revision for its build.
func (p *pass) expectations(ctx context.Context, thorough bool) expectations {
	// The cache has synced, and so cannot fail.
	var all kustomizev1.KustomizationList
	_ = p.cluster.GetCache().List(ctx, &all, client.UnsafeDisableDeepCopy)
	pending, ofSource := p.expectedBuildOf(p.built).children, map[types.NamespacedName]bool{}
	for i := range all.Items {
		pending, ofSource[client.ObjectKeyFromObject(&all.Items[i])] = append(pending, &all.Items[i]), p.sharesSource(&all.Items[i])
	}

	found := expectations{wanted: map[object.ObjMetadata]types.NamespacedName{}}
	seen := map[types.NamespacedName]int{}
	for ; len(pending) > 0; pending = pending[1:] {
		other := pending[0]
		key := client.ObjectKeyFromObject(other)
		isSelf := key == p.key
		isPresentSpec := isSelf && (p.object.DeletionTimestamp != nil || equality.Semantic.DeepEqual(other.Spec, p.object.Spec))
		// Once as it is and once as the revision has it, with room for a second parent. One that applies itself would go on for ever.
		if seen[key]++; seen[key] > 3 || isPresentSpec || other.DeletionTimestamp != nil || !p.sharesSource(other) {
			continue
		}
		// A child can get to a revision before its parent has given it the spec that belongs to it.
		found.prunesNothing = found.prunesNothing || isSelf && !other.Spec.Prune
		coming := p.expectedBuild(ctx, other, thorough)
		if len(seen) < maxExpectedBuilds {
			pending = append(pending, coming.children...)
		}
		if !p.sharesCluster(other) {
			continue
		}
		for _, id := range coming.objects {
			found.wanted[id] = key
			// Kustomize gives a namespace to the cluster-scoped kinds that it does not know.
			id.Namespace = ""
			found.wanted[id] = key
		}
		// Whether a parent of this source still has it shows in the parent's own expected build.
		if isLive := other.UID != ""; !other.Spec.Suspend && (!isLive || !ofSource[appliedBy(other)]) {
			found.lasting = append(found.lasting, coming)
		}
	}
	return found
}

func (p *pass) sharesSource(other *kustomizev1.Kustomization) bool {
	source := sourceOf(p.object)
	return sourceOf(other) == source && (!p.options.NoCrossNamespaceRefs || other.Namespace == source.Namespace)
}

func (p *pass) sharesCluster(other *kustomizev1.Kustomization) bool {
	remote := p.object.Spec.KubeConfig
	return equality.Semantic.DeepEqual(remote, other.Spec.KubeConfig) && (remote == nil || other.Namespace == p.object.Namespace)
}
