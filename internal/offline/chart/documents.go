package chart

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/provider"
)

var (
	errTwice = errors.New("is made twice, which helm-controller refuses")

	resources = provider.NewDefaultDepProvider().GetResourceFactory()
)

type objectID struct{ apiVersion, kind, namespace, name string }

// stream has the objects that helm-controller passes through kustomize together, as it does for its own labels even with no postRenderers.
// That is stricter than Helm, and reads YAML 1.2, in which yes is a string.
type stream map[objectID]bool

func (s stream) appendDocument(objects []*unstructured.Unstructured, text string) ([]*unstructured.Unstructured, error) {
	found, err := resources.SliceFromBytes([]byte(text))
	if err != nil {
		return nil, err
	}
	for _, resource := range found {
		encoded, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		var fields map[string]any
		if err := utiljson.Unmarshal(encoded, &fields); err != nil {
			return nil, err
		}
		id := objectID{resource.GetApiVersion(), resource.GetKind(), resource.GetNamespace(), resource.GetName()}
		if s[id] && id.name != "" {
			return nil, fmt.Errorf("%s %s %w", id.kind, id.name, errTwice)
		}
		s[id] = true
		if objects, err = appendObject(objects, fields); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// appendDocument reads a text as Helm alone does.
func appendDocument(objects []*unstructured.Unstructured, text string) ([]*unstructured.Unstructured, error) {
	var fields map[string]any
	if err := utilyaml.Unmarshal([]byte(text), &fields); err != nil {
		return nil, err
	}
	return appendObject(objects, fields)
}

func appendObject(objects []*unstructured.Unstructured, fields map[string]any) (_ []*unstructured.Unstructured, err error) {
	switch object := (&unstructured.Unstructured{Object: fields}); {
	case len(fields) == 0:
		return objects, nil
	case object.GetKind() == "" || object.GetAPIVersion() == "":
		return nil, errors.New("a document has no apiVersion or no kind")
	case !strings.HasSuffix(object.GetKind(), "List") || object.GetName() != "" && !object.IsList():
		return append(objects, object), nil
	}
	items, _ := fields["items"].([]any)
	for i := 0; i < len(items) && err == nil; i++ {
		item, _ := items[i].(map[string]any)
		objects, err = appendObject(objects, item)
	}
	return objects, err
}
