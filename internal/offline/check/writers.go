package check

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/mask"
)

// rendering is what one ExternalSecret wants of its target.
type rendering struct {
	subject
	object *unstructured.Unstructured
}

// compareWriters finds two ExternalSecrets that merge different values into one place. External Secrets Operator lets them overwrite each other.
// The controller tells from their statuses, which a takeover does not have yet.
func (c *checker) compareWriters(s subject, object *unstructured.Unstructured, names *mask.Keys) {
	if !s.es.Spec.Target.Creation().Merges() || s.es.Spec.Target.KeepsContent() {
		return
	}
	ref := writtenBy(s.es)
	for _, other := range c.renderings[ref] {
		contested := slices.DeleteFunc(differences(other.object, object), func(d difference) bool {
			value, _, _ := unstructured.NestedFieldNoCopy(object.Object, d.path...)
			_, isList := value.([]any)
			return d.verb != changed || d.path[0] == "metadata" || isList
		})
		if len(contested) > 0 && other.es.Name != s.es.Name {
			c.report.add(s.owner, blocker(TopicTarget, "ExternalSecret %s writes other values to %s, at %s: give each key one writer", other.es.Name, ref, list(contested, names)))
		}
	}
	if len(c.writers[ref]) > 1 {
		c.renderings[ref] = append(c.renderings[ref], rendering{s, object})
	}
}
