package repo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/chart/download"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// Charts makes each HelmRelease a Unit. Loads that share one share its downloads and renderings, which stay in memory.
type Charts struct {
	// Downloads may be nil. A release that needs one is then skipped.
	Downloads *download.Client
	// KubeVersion wins over that of the Settings. Without either, it is that of the built-in client.
	KubeVersion string
	// APIs are served beside the built-in ones and those of the CRDs.
	APIs []string
	// Timeout limits each run of a release's templates. Zero stands for the default.
	Timeout time.Duration
	// OnlyChanged leaves all rendering to RenderChanged.
	OnlyChanged bool

	// only, if set, has the HelmReleases that become Units.
	only     map[ID]bool
	awake    map[ID]bool
	archives memo[download.Ref, downloaded]
	opened   memo[openKey, opened]
	rendered memo[[sha256.Size]byte, chart.Output]
	count    atomic.Int64
}

// Rendered counts the renderings so far, each with its twin.
func (c *Charts) Rendered() int { return int(c.count.Load()) }

// releasePlan is all that a HelmRelease's objects depend on, apart from what the cluster serves.
type releasePlan struct {
	releaseInputs
	from chartSource
	// absent says that a source or values are missing, which another chart may make.
	absent, asleep bool
}

type releaseInputs struct {
	actual, twin     chart.Release
	texts, twinTexts chart.Texts
	// lacks names the values that are not at hand. unread has what stands for them, which changes with their ciphertext.
	lacks, unread []string
}

func (p *releasePlan) same(other *releasePlan) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.asleep == other.asleep && p.from.key() == other.from.key() && reflect.DeepEqual(p.releaseInputs, other.releaseInputs)
}

// IsRelease reports whether the Unit is a HelmRelease.
func (u *Unit) IsRelease() bool { return u != nil && u.key.Group == chart.Group }

// releaseDefinitions puts those that ExternalSecrets make last, so that a manifest of the same name holds.
func (l *loader) releaseDefinitions(parent *Unit) (found []*Object) {
	for _, object := range parent.built() {
		switch definition := l.releaseDefinition(object); {
		case definition == nil || l.options.Charts.only != nil && !l.options.Charts.only[definition.key]:
		case definition == object:
			found = slices.Insert(found, 0, object)
		default:
			found = append(found, definition)
		}
	}
	return found
}

// releaseDefinition gives the HelmRelease that an object is. For an ExternalSecret that makes one, it gives an empty one for that to fill.
func (l *loader) releaseDefinition(object *Object) *Object {
	if l.options.Charts == nil {
		return nil
	}
	if object.is(chart.Group, chart.Kind) {
		return object
	}
	if !object.is(v1.GroupVersion.Group, v1.ExternalSecretKind) || object.text("spec", "target", "manifest", "kind") != chart.Kind {
		return nil
	}
	return l.madeReleases.get(object, func() *Object {
		empty := func(writer *unstructured.Unstructured) *unstructured.Unstructured {
			es, _ := externalSpec(&Object{Real: writer, key: idOf(writer, "")})
			release := &unstructured.Unstructured{Object: map[string]any{"apiVersion": chart.Group + "/v2", "kind": chart.Kind}}
			release.SetName(es.TargetReference().Name)
			release.SetNamespace(es.Namespace)
			return release
		}
		if es, _ := externalSpec(object); es.Spec.Target.Creation() == v1.CreationMerge || es.Spec.Target.Creation() == v1.CreationNone {
			return nil
		}
		made := l.newObject(empty(object.Real), empty(object.twin), object.key.Cluster, object.key.Namespace)
		made.Owner, made.origin = object.Owner, object.origin
		return made
	})
}

// planRelease always waits, so that the Kustomizations bring their CRDs and values first.
func (w *snapshot) planRelease(ctx context.Context, unit *Unit) *plan {
	release := &releasePlan{asleep: w.options.Charts.OnlyChanged && !w.options.Charts.awake[unit.key]}
	next := &plan{release: release, waits: true}
	actual, twin := w.withMerged(ctx, unit.Definition, release)
	var err error
	if release.actual, err = parseRelease(actual, unit.key.Namespace); err == nil {
		// What does not parse is missing from the twin, and so is masked.
		release.twin, _ = parseRelease(twin, unit.Definition.shownNamespace())
		next.skip, err = w.findValues(ctx, unit, release)
	}
	if err == nil {
		// Even without its values, a diff must see that the chart changes.
		var skip string
		skip, err = w.findChart(unit, release)
		next.skip = cmp.Or(next.skip, skip)
	}
	if err != nil {
		next.fault = &fault{message: redactSecrets(err.Error(), unit.Definition)}
	}
	return next
}

func parseRelease(object *unstructured.Unstructured, namespace string) (chart.Release, error) {
	release := chart.Release{Name: object.GetName(), Namespace: cmp.Or(object.GetNamespace(), namespace)}
	// What came from JSON has a JSON form. This decoder gives values the float64 numbers that Helm has.
	encoded, _ := json.Marshal(object.Object["spec"])
	err := json.Unmarshal(encoded, &release.Spec)
	if mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		if text, _, _ := unstructured.NestedString(object.Object, slices.Concat([]string{"spec"}, strings.Split(mismatch.Field, "."))...); placeholder.In(text) {
			return release, nil
		}
	}
	if err != nil {
		return release, errors.New(strings.Replace("spec."+describeFault("", err), "spec.:", "spec:", 1))
	}
	return release, nil
}

// cluster names the one that a release's objects go to.
func (p *releasePlan) cluster(unit *Unit) string {
	reaching := &kustomizev1.Kustomization{Spec: kustomizev1.KustomizationSpec{KubeConfig: p.twin.Spec.KubeConfig}}
	reaching.Namespace = p.twin.Namespace
	return cmp.Or(remoteCluster(reaching), unit.key.Cluster)
}
