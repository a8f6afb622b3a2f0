package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/pkg/targets"
)

// compareUnread says what would become of the target whatever the stores hold. sample is the target as rendered with placeholders.
func (c *checker) compareUnread(ctx context.Context, s subject, sample *unstructured.Unstructured, names *mask.Keys) {
	// A manifest with no status does not tell whether it already holds the object beside it.
	if c.input.cluster == nil && s.es.Status.SyncedResourceVersion == "" || s.es.Spec.Target.Creation() == v1.CreationNone {
		return
	}
	schema, err := c.input.schema(ctx, s.es.TargetReference())
	var t *target
	if err == nil {
		t, err = c.inspect(ctx, s, schema)
	}
	if err != nil {
		c.report.skip(s.owner, "%v", err)
		return
	}
	if c.compareUnsynced(t, names) {
		return
	}

	c.report.skip(s.owner, "what the stores' values would change in the target, and whether that would be held or refused; --fetch compares them")
	if t.Live != nil && !t.intact && t.isWatched() {
		c.report.add(s.owner, warning(TopicChange, "%s does not match its marks, so it would be synced at once", t.ref))
	}
	if t.Live != nil {
		isFinal := func(any, fieldpath.Selector) bool { return false }
		if err := targets.CheckItems(s.es, sample.Object, t.Live.Object, isFinal); err != nil {
			c.describe(t, targets.Change{}, err, names, nil)
			return
		}
	}
	switch {
	case t.Live == nil:
		if t.left {
			c.compareRendered(t, &targets.Desired{Object: sample}, names, nil)
		}
	case hasAllKeys(s.es, sample):
		change, err := t.plan(&targets.Desired{Object: withValuesOf(t.Live, sample)})
		// A key that the target lacks may be one that the store lacks too.
		c.describe(t, change, err, names, func(d difference) string { return map[string]string{removed: removed}[d.verb] })
	case !c.compareRepair(t, names):
		// What is refused even to an ExternalSecret that renders all that the object has is refused to any.
		if change, err := t.plan(&targets.Desired{Object: t.Live.DeepCopy()}); err != nil {
			c.describe(t, change, err, names, nil)
		}
	}
}

// hasAllKeys reports whether a sample is a Secret or ConfigMap to which no value could add a key.
func hasAllKeys(es *v1.ExternalSecret, sample *unstructured.Unstructured) bool {
	ref := es.TargetReference()
	data, _ := sample.Object["data"].(map[string]any)
	isUnknown := func(key string) bool { return strings.HasPrefix(key, render.UnknownKeys) }
	return (ref.IsSecret() || ref.IsConfigMap()) && !targets.ReadsYAML(es) && !slices.ContainsFunc(slices.Collect(maps.Keys(data)), isUnknown)
}

// withValuesOf gives a sample the values that live has for its keys, so that no placeholder counts as a change.
func withValuesOf(live, sample *unstructured.Unstructured) *unstructured.Unstructured {
	sample = sample.DeepCopy()
	data, _ := sample.Object["data"].(map[string]any)
	for _, key := range slices.Collect(maps.Keys(data)) {
		for _, field := range []string{"data", "binaryData"} {
			if value, found, _ := unstructured.NestedString(live.Object, field, key); found {
				delete(data, key)
				// A rendered object has maps in these places, or nothing.
				_ = unstructured.SetNestedField(sample.Object, value, field, key)
			}
		}
	}
	return sample
}
