package repo

import (
	"cmp"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/mask"
)

// Release describes a HelmRelease. It holds no secret.
type Release struct {
	Definition *Object
	// Unit is nil unless charts are rendered.
	Unit *Unit
	// Version is the one that was rendered, or else the one that is asked for.
	Chart, Version, Source string
	// Name is Helm's, as NAMESPACE/NAME.
	Name string
}

// Releases lists the HelmReleases in the order of their names.
func (r *Repository) Releases() (releases []Release) {
	w, listed := r.snapshot, map[ID]bool{}
	var definitions []*Object
	for _, unit := range r.Units {
		definitions = append(definitions, unit.Definition)
	}
	for _, object := range slices.Concat(definitions, Objects(r.Units)) {
		if object.is(chart.Group, chart.Kind) && !listed[object.key] {
			listed[object.key], releases = true, append(releases, w.describeRelease(object))
		}
	}
	slices.SortStableFunc(releases, func(a, b Release) int { return a.Definition.ID().Compare(b.Definition.ID()) })
	return releases
}

func (w *snapshot) describeRelease(object *Object) Release {
	// What does not parse stays empty.
	shown, _ := parseRelease(object.Shown, object.shownNamespace())
	unit, template := w.live[object.key], shown.Spec.Chart.Spec
	if unit != nil && unit.plan.release != nil && object.Real.Object["spec"] == nil {
		shown = unit.plan.release.twin
		template = shown.Spec.Chart.Spec
	}
	ref := cmp.Or(shown.Spec.ChartRef, template.SourceRef)
	id := ID{object.key.Cluster, sourceGroup, ref.Kind, cmp.Or(ref.Namespace, shown.Namespace), ref.Name}
	release := Release{Definition: object, Unit: unit, Chart: template.Chart, Version: template.Version, Source: path.Join(id.Kind, id.Path())}
	release.Name = shown.ReleaseNamespace() + "/" + shown.ReleaseName()
	if source := w.byKey[id]; source != nil && template.Chart == "" {
		text := func(fields ...string) string {
			text, _, _ := unstructured.NestedString(source.Shown.Object, append([]string{"spec"}, fields...)...)
			return text
		}
		_, last := path.Split(text("url"))
		release.Chart, release.Version = cmp.Or(text("chart"), last), cmp.Or(text("version"), text("ref", "digest"), text("ref", "semver"), text("ref", "tag"))
	}
	if unit != nil && unit.outcome.installed != nil {
		if release.Version = unit.outcome.installed.Version; unit.plan.release.from.secretVersion {
			release.Version = mask.Text
		}
	}
	return release
}
