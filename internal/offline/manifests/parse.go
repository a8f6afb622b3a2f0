package manifests

import (
	"cmp"
	"errors"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// Parse gives the objects in one file's content, with Lists taken apart. Documents that are no objects, such as Helm values, are left out.
func Parse(name string, data []byte) ([]Object, []error) {
	documents, err := split(name, data)
	if err != nil {
		return nil, []error{err}
	}
	var found collector
	for _, document := range documents {
		if err := found.addDocument(document); err != nil {
			found.faults = append(found.faults, err)
		}
	}
	return found.objects, found.faults
}

type collector struct {
	objects []Object
	faults  []error
}

func (c *collector) addDocument(source document) error {
	tree, err := source.tree()
	if tree == nil || err != nil {
		return err
	}
	encoded := source.text
	if !source.isJSON {
		// The nodes follow YAML 1.2, but kubectl reads an unquoted yes or 0123 by YAML 1.1.
		if encoded, err = yaml.YAMLToJSON(source.text); err != nil {
			return source.syntaxError(err)
		}
	}
	var content any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(encoded, &content); err != nil {
		return source.syntaxError(err)
	}
	c.add(source, tree, content)
	return nil
}

func (c *collector) add(source document, tree *yamlnode.Node, content any) {
	if items, isArray := content.([]any); isArray {
		for i, item := range items {
			itemTree := tree
			if tree.Kind == yamlnode.SequenceNode {
				itemTree = tree.Content[i]
			}
			c.add(source, itemTree, item)
		}
		return
	}

	fields, _ := content.(map[string]any)
	object := Object{&unstructured.Unstructured{Object: fields}, source.position(tree.Line)}
	version, kind := object.GetAPIVersion(), object.GetKind()
	items, hasItems := fields["items"].([]any)
	switch itemKind, isList := strings.CutSuffix(kind, "List"); {
	case isList && hasItems:
		for _, item := range items {
			// The API server leaves the type out of the items of a list of one kind.
			if item, isMap := item.(map[string]any); isMap && itemKind != "" && item["kind"] == nil {
				item["apiVersion"], item["kind"] = version, itemKind
			}
		}
		_, itemsTree := member(tree, "items")
		c.add(source, cmp.Or(itemsTree, tree), items)
	case kind == "List":
	case version != "" && kind != "":
		c.objects = append(c.objects, object)
	case fields["metadata"] != nil && (version != "" || kind != ""):
		c.faults = append(c.faults, &Error{object.Position, errors.New("an object needs both apiVersion and kind")})
	}
}
