package kustomization

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/flux/build"
)

const (
	// maxForecasts bounds the builds of other Kustomizations that are kept. One commit makes many prune, and each would build all the others.
	maxForecasts    = 2000
	forecastTimeout = time.Minute
)

// moves keeps a prune from deleting what another Kustomization of the same source is about to apply.
// It builds the others and does not wait for them, since they may wait for this one, or not exist yet.
type moves struct {
	*pass
	wanted  func() map[object.ObjMetadata]types.NamespacedName
	objects []*unstructured.Unstructured
	lines   []string
}

// forecast is what a Kustomization will apply.
type forecast struct {
	objects  []object.ObjMetadata
	children []*kustomizev1.Kustomization
}

func (p *pass) newMoves(ctx context.Context) *moves {
	return &moves{pass: p, wanted: sync.OnceValue(func() map[object.ObjMetadata]types.NamespacedName { return p.wantedByOthers(ctx) })}
}

func (m *moves) keep(live *unstructured.Unstructured) bool {
	by, isWanted := m.wanted()[object.UnstructuredToObjMetadata(live)]
	if isWanted {
		m.objects = append(m.objects, live)
		m.lines = append(m.lines, fmt.Sprintf("%s is left for Kustomization %s", m.built.Mask(utils.FmtUnstructured(live)), by))
	}
	return isWanted
}

func (m *moves) announce(ctx context.Context) {
	if len(m.lines) > 0 {
		message := strings.Join(m.lines, "\n")
		log.FromContext(ctx).Info(message)
		m.cluster.EveryEvent.Event(m.object, corev1.EventTypeNormal, meta.ProgressingReason, shorten(message))
	}
}

// wantedByOthers follows the Kustomizations that the revision itself creates or changes, too.
func (p *pass) wantedByOthers(ctx context.Context) map[object.ObjMetadata]types.NamespacedName {
	// The cache has synced, and so cannot fail.
	var all kustomizev1.KustomizationList
	_ = p.cluster.GetCache().List(ctx, &all, client.UnsafeDisableDeepCopy)
	pending := forecastOf(p.built.Objects).children
	for i := range all.Items {
		pending = append(pending, &all.Items[i])
	}

	wanted := map[object.ObjMetadata]types.NamespacedName{}
	seen := map[types.NamespacedName]int{}
	for ; len(pending) > 0; pending = pending[1:] {
		other := pending[0]
		key := client.ObjectKeyFromObject(other)
		// Once as it is and once as the revision has it, with room for a second parent. One that applies itself would go on for ever.
		if seen[key]++; seen[key] > 3 || key == p.key || other.DeletionTimestamp != nil || !p.sharesSource(other) {
			continue
		}
		coming := p.forecast(ctx, other)
		if len(seen) < maxForecasts {
			pending = append(pending, coming.children...)
		}
		if p.sharesCluster(other) {
			for _, id := range coming.objects {
				wanted[id] = key
				// Kustomize gives a namespace to the cluster-scoped kinds that it does not know.
				id.Namespace = ""
				wanted[id] = key
			}
		}
	}
	return wanted
}

func (p *pass) sharesSource(other *kustomizev1.Kustomization) bool {
	source := sourceOf(p.object)
	return sourceOf(other) == source && (!p.options.NoCrossNamespaceRefs || other.Namespace == source.Namespace)
}

func (p *pass) sharesCluster(other *kustomizev1.Kustomization) bool {
	remote := p.object.Spec.KubeConfig
	return equality.Semantic.DeepEqual(remote, other.Spec.KubeConfig) && (remote == nil || other.Namespace == p.object.Namespace)
}

// forecast is empty for a Kustomization that cannot be built, so that a broken one does not stop the others from pruning.
func (p *pass) forecast(ctx context.Context, other *kustomizev1.Kustomization) (coming forecast) {
	if status := &other.Status; status.LastAppliedRevision == p.artifact.Revision && status.ObservedGeneration == other.Generation && status.Inventory != nil {
		for _, entry := range status.Inventory.Entries {
			if id, err := object.ParseObjMetadata(entry.ID); err == nil {
				coming.objects = append(coming.objects, id)
			}
		}
		return coming
	}

	if p.files == nil {
		var err error
		if p.files, err = p.fetcher.Fetch(ctx, p.artifact); err != nil {
			return coming
		}
	}
	ctx, cancel := context.WithTimeout(ctx, forecastTimeout)
	defer cancel()
	sibling := &pass{reconciler: p.reconciler, object: other.DeepCopy(), forecasting: true}
	if postBuild := sibling.object.Spec.PostBuild; postBuild != nil {
		// The revision may have yet to create them.
		for i := range postBuild.SubstituteFrom {
			postBuild.SubstituteFrom[i].Optional = true
		}
	}
	// What cannot be read or decrypted leaves most names as they are.
	variables, _, _ := sibling.variables(ctx)
	inputs, _ := json.Marshal([]any{p.artifact.Digest, other.Namespace, other.Spec, variables})
	key := sha256.Sum256(inputs)
	if known, found := p.forecasts.Get(key); found {
		return known.(forecast)
	}
	keyring, _ := sibling.keyring(ctx)
	if keyring != nil {
		defer keyring.Close()
	}
	built, _ := build.Build(ctx, build.Input{
		Kustomization: sibling.object, Files: p.files, Variables: variables, Keyring: keyring,
		AllowRemoteBases: !p.options.NoRemoteBases, Preview: &build.Preview{},
	})
	coming = forecastOf(built.Objects)
	p.forecasts.Add(key, coming)
	return coming
}

func forecastOf(objects []*unstructured.Unstructured) (coming forecast) {
	for _, built := range objects {
		coming.objects = append(coming.objects, object.UnstructuredToObjMetadata(built))
		child := &kustomizev1.Kustomization{}
		if built.GroupVersionKind().GroupKind() == kustomizationKind.GroupKind() && runtime.DefaultUnstructuredConverter.FromUnstructured(built.Object, child) == nil {
			coming.children = append(coming.children, child)
		}
	}
	return coming
}
