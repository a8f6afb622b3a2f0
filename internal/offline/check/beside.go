package check

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
)

// operatorsClass is the one that External Secrets Operator has unless it is given another.
const operatorsClass = "default"

// inlaysFields are those of an ExternalSecret's spec that External Secrets Operator lacks. # stands for each item of a list.
var inlaysFields = []string{
	"dataFrom.#.sourceRef.generatorRef.keep", "target.updatePolicy", "target.serviceAccountName", "target.rollout",
	"target.template.delimiters", "target.template.formats", "target.template.interpolation",
}

// checkThirdClass finds a store that neither controller may serve.
func (c *checker) checkThirdClass(ctx context.Context, object manifests.Object) {
	if object.GroupVersionKind().Group != v1.GroupVersion.Group {
		return
	}
	store, err := c.input.Store(ctx, reference(object))
	if err != nil {
		return
	}
	if class := store.StoreSpec().Controller; class != "" && class != operatorsClass {
		c.report.add(object, warning(TopicClass, "names the controller class %q, which is neither Inlay's, %q, nor the default, so it may be served by nobody", class, c.options.Class.Name))
	}
}

// checkOperatorsFields finds what would have no effect in an ExternalSecret that has no store by which to move to Inlay.
func (c *checker) checkOperatorsFields(s subject) {
	if s.es.Spec.SecretStoreRef.Name != "" || len(values.StoreRefs(&s.es.Spec)) > 0 {
		return
	}
	spec := providers.CompactJSON(s.object.Object["spec"])
	var used []string
	for _, path := range inlaysFields {
		if slices.ContainsFunc(gjson.GetBytes(spec, path).Array(), func(value gjson.Result) bool { return value.Type != gjson.False }) {
			used = append(used, "spec."+strings.ReplaceAll(path, ".#", "[]"))
		}
	}
	if len(used) > 0 {
		c.report.add(s.owner, warning(TopicClass, "names no store, so External Secrets Operator serves it, and ignores %s; to move it, name a store of the class %s in spec.secretStoreRef",
			strings.Join(used, ", "), c.options.Class.Name))
	}
}
