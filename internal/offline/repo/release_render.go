package repo

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/manifests"
)

// installation is what is known of a HelmRelease's last build, beside its objects.
type installation struct {
	opened
	// apis is what its templates were told of the CRDs, if they can ask.
	apis      []string
	readsAPIs bool
	// alternatives renders it with other texts for its placeholders, and so is called only for a fault.
	alternatives func() [][]*unstructured.Unstructured
}

// install renders a HelmRelease, unless it is asleep.
func (w *snapshot) install(ctx context.Context, unit *Unit) *outcome {
	charts, release := w.options.Charts, unit.plan.release
	found := charts.open(ctx, release.from)
	if errors.Is(found.err, errNoDownloads) {
		return &outcome{skipped: true, lacks: "its chart cannot be had: " + redactSecrets(found.err.Error(), release.from.authors...)}
	} else if found.err != nil {
		return failure(nil, fmt.Errorf("%s: the chart cannot be had: %s", release.from.field, redactSecrets(found.err.Error(), release.from.authors...)))
	}
	result := &outcome{installed: &installation{opened: found}, origins: func() []manifests.Position { return nil }}
	if release.asleep {
		return result
	}
	input, err := w.chartInput(ctx, release, found)
	if err != nil {
		result.faults = []fault{{message: err.Error()}}
		return result
	}
	if result.installed.readsAPIs = release.mentions(found, "APIVersions"); result.installed.readsAPIs {
		result.installed.apis = w.apis.servedTo(unit, release.cluster(unit))
		input.APIs = slices.Concat(charts.APIs, result.installed.apis)
	}
	// What came from JSON has a JSON form.
	encoded, _ := json.Marshal(input)
	output := charts.rendered.get(sha256.Sum256(append(encoded, found.Digest[:]...)), func() chart.Output {
		charts.count.Add(1)
		return found.Render(ctx, input)
	})

	result.installed.alternatives = sync.OnceValue(func() [][]*unstructured.Unstructured { return found.Alternatives(context.WithoutCancel(ctx), input) })
	result.notes, result.lacks, result.skipped = output.Notes, output.Lacks, output.Lacks != ""
	if len(release.lacks) > 0 {
		result.lacks = strings.TrimSuffix("it lacks the values of "+strings.Join(release.lacks, " and ")+"; "+output.Lacks, "; ")
	}
	for _, message := range output.Faults {
		result.faults = append(result.faults, fault{message: message})
	}
	w.adoptRendered(unit, result, output, input)
	return result
}

func (w *snapshot) chartInput(ctx context.Context, release *releasePlan, found opened) (input chart.Input, err error) {
	input = chart.Input{Actual: chart.Side{Release: release.actual, Version: found.version}, Incomplete: len(release.lacks) > 0, KubeVersion: w.options.Charts.KubeVersion}
	input.Timeout = w.options.Charts.Timeout
	if version := w.options.Settings.KubernetesVersion; input.KubeVersion == "" && version != nil {
		input.KubeVersion = version.String()
	}
	if input.Actual.Values, err = release.actual.Spec.Values(ctx, release.texts); err != nil {
		return input, err
	}
	if input.Known = input.Actual; w.options.Render.ShowSecrets {
		return input, nil
	}
	// If the twin's values do not merge, none counts as known.
	input.Known.Values, _ = release.twin.Spec.Values(ctx, release.twinTexts)
	if input.Known.Release = release.twin; release.from.secretVersion {
		input.Known.Version = "0.0.0"
	}
	return input, nil
}

// mentions reports whether the chart or the values, which a chart may take for templates, have a text.
func (p *releasePlan) mentions(found opened, text string) bool {
	return found.Mentions(text) || strings.Contains(fmt.Sprint(p.actual.Spec.Inline, p.texts), text)
}

// adoptRendered copies the objects, since other Units may get the same Output.
func (w *snapshot) adoptRendered(unit *Unit, result *outcome, output chart.Output, input chart.Input) {
	cluster, own := unit.plan.release.cluster(unit), map[ID]*unstructured.Unstructured{}
	unit.crds = &crdUse{cluster: cluster, known: w.crds, types: &w.crdTypes}
	for _, object := range output.Objects {
		if kind, isCRD := schemas.DefinedBy(object); isCRD {
			own[crdID(cluster, kind)] = object
		}
	}
	isNamespaced := func(object *unstructured.Unstructured) bool {
		id := crdID(cluster, object.GroupVersionKind().GroupKind())
		crd := own[id]
		if crd == nil && strings.Contains(id.Group, ".") {
			if unit.crds.asked.Store(id, true); w.crds[id] != nil {
				crd = w.crds[id].Real
			}
		}
		if crd != nil {
			scope, _, _ := unstructured.NestedString(crd.Object, "spec", "scope")
			return scope != "Cluster"
		}
		return !slices.Contains(clusterScoped, id.Kind) && !slices.Contains(newerClusterScoped, id.Kind) &&
			!openapi.IsCertainlyClusterScoped(yaml.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: id.Kind})
	}
	for i, rendered := range twinsOf(output.Objects, output.Twins) {
		namespaced := isNamespaced(output.Objects[i])
		place := func(object *unstructured.Unstructured, release chart.Release) *unstructured.Unstructured {
			if object = object.DeepCopy(); !namespaced {
				object.SetNamespace("")
			} else if object.GetNamespace() == "" {
				object.SetNamespace(release.ReleaseNamespace())
			}
			return object
		}
		actual := place(output.Objects[i], input.Actual.Release)
		twin := actual
		if rendered != output.Objects[i] {
			twin = place(rendered, input.Known.Release)
		}
		object := w.newObject(actual, withoutValues(twin), cluster, unit.key.Namespace)
		object.Owner, object.origin, object.fromCRDs = unit, unit.Definition.origin, i < output.CRDs
		result.objects = append(result.objects, object)
	}
}

// newerClusterScoped lists the built-in kinds of no namespace that kustomize's schema is too old for.
var newerClusterScoped = []string{
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"FlowSchema", "PriorityLevelConfiguration", "DeviceClass", "VolumeAttributesClass", "ServiceCIDR",
}

// KeptByHelm says why an object of a chart stays in the cluster once the release lacks it. It is empty if it does not.
func (o *Object) KeptByHelm() string {
	switch {
	case !o.Owner.IsRelease():
		return ""
	case o.fromCRDs:
		return "Helm deletes nothing from crds/"
	case chart.IsHook(o.Real):
		return "it is a hook, which only its own delete policy removes"
	case o.text("metadata", "annotations", "helm.sh/resource-policy") == "keep":
		return "it is marked helm.sh/resource-policy: keep"
	}
	return ""
}
