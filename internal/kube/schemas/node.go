// Package schemas gives the types, defaults and list keys of a kind's fields, from a cluster's OpenAPI, CRD files or Go types.
package schemas

import (
	"bytes"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/pkg/template"
)

// node is all that rendering and writing a target need of a schema. Nodes are shared, may form cycles, and never change once built.
type node struct {
	kind   template.Type
	fields map[string]*node
	// others describes a map's values, and items an array's.
	others, items *node
	traits        Traits
}

// Traits is what a schema says of a field beside its type.
type Traits struct {
	// Default is JSON, and is empty where there is none.
	Default json.RawMessage
	// Granular means that each item of a list can have a manager of its own. Keys, if set, identify an item.
	Granular bool
	Keys     []string
	// Immutable means that a validation rule refuses every change.
	Immutable bool
}

// TraitsOf gives none for a schema that is nil, or is not this package's.
func TraitsOf(schema template.Schema) Traits {
	if described, is := schema.(*node); is {
		return described.traits
	}
	return Traits{}
}

func (n *node) Type() template.Type { return n.kind }

func (n *node) Field(name string) template.Schema {
	if declared, found := n.fields[name]; found {
		return declared.orSilent()
	}
	return n.others.orSilent()
}

func (n *node) Item() template.Schema { return n.items.orSilent() }

// orSilent keeps a nil pointer from becoming a Schema that is not nil.
func (n *node) orSilent() template.Schema {
	if n == nil {
		return nil
	}
	return n
}

var (
	stringNode    = &node{kind: template.TypeString}
	stringMapNode = &node{kind: template.TypeObject, others: stringNode}
	// metadataNode is the part of an object's metadata that templates write. A CRD's schema leaves it out.
	metadataNode = &node{kind: template.TypeObject, fields: map[string]*node{
		"name": stringNode, "namespace": stringNode, "generateName": stringNode, "labels": stringMapNode, "annotations": stringMapNode,
		"finalizers": {kind: template.TypeArray, items: stringNode},
	}}
)

// definition is the part of an OpenAPI v3 schema that nodes are made from.
type definition struct {
	Ref                  string                          `json:"$ref"`
	Type                 string                          `json:"type"`
	Format               string                          `json:"format"`
	AllOf                []*definition                   `json:"allOf"`
	OneOf                []*definition                   `json:"oneOf"`
	Properties           map[string]*definition          `json:"properties"`
	AdditionalProperties schemaOrBool                    `json:"additionalProperties"`
	Items                *definition                     `json:"items"`
	IntOrString          bool                            `json:"x-kubernetes-int-or-string"`
	Embedded             bool                            `json:"x-kubernetes-embedded-resource"`
	Default              json.RawMessage                 `json:"default"`
	ListType             string                          `json:"x-kubernetes-list-type"`
	ListKeys             []string                        `json:"x-kubernetes-list-map-keys"`
	Validations          apiextensionsv1.ValidationRules `json:"x-kubernetes-validations"`
	Kinds                []metav1.GroupVersionKind       `json:"x-kubernetes-group-version-kind"`
}

type schemaOrBool struct{ schema *definition }

func (s *schemaOrBool) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil
	}
	return json.Unmarshal(data, &s.schema)
}

// compiler turns the definitions of one document into nodes.
type compiler struct {
	named map[string]*definition
	built map[*definition]*node
}

func newCompiler(named map[string]*definition) *compiler {
	return &compiler{named: named, built: map[*definition]*node{}}
}

// resource compiles the schema of a whole object.
func (c *compiler) resource(source *definition) *node {
	source.Embedded, source.Type = true, string(template.TypeObject)
	return c.compile(source)
}

func (c *compiler) compile(source *definition) *node {
	if source == nil {
		return nil
	}
	if built, found := c.built[source]; found {
		return built
	}
	traits := source.traits()
	hasTraits := traits.Default != nil || traits.Immutable
	switch {
	case source.Ref != "":
		// A name for a mere reference could lead to a cycle, and Kubernetes publishes none.
		if target := c.named[strings.TrimPrefix(source.Ref, "#/components/schemas/")]; target != nil && target.Ref == "" && !target.wrapsReference() {
			return c.compile(target)
		}
	case source.wrapsReference():
		return c.compile(source.AllOf[0])
	case source.kind() == template.TypeString && !hasTraits:
		return stringNode
	case source.kind() != template.TypeUnknown || len(source.Properties) > 0 || hasTraits:
		built := &node{kind: source.kind(), traits: traits}
		c.built[source] = built
		c.fill(built, source)
		return built
	}
	return nil
}

func (c *compiler) fill(built *node, source *definition) {
	built.others, built.items = c.compile(source.AdditionalProperties.schema), c.compile(source.Items)
	if len(source.Properties) > 0 || source.Embedded {
		built.fields = make(map[string]*node, len(source.Properties))
	}
	for name, property := range source.Properties {
		built.fields[name] = c.compile(property)
	}
	if source.Embedded {
		built.fields["apiVersion"], built.fields["kind"], built.fields["metadata"] = stringNode, stringNode, metadataNode
	}
}

func (d *definition) kind() template.Type {
	// Built-in kinds spell a port or a quantity as a choice between a string and a number.
	if d.IntOrString || d.Format == "int-or-string" || d.Type == "" && len(d.OneOf) == 2 && d.OneOf[0].Type != "" {
		return template.TypeIntOrString
	}
	return template.Type(d.Type)
}

func (d *definition) traits() Traits {
	traits := Traits{Default: d.Default, Granular: d.ListType == "map" || d.ListType == "set", Keys: d.ListKeys}
	for _, validation := range d.Validations {
		rule := strings.Join(strings.Fields(validation.Rule), "")
		traits.Immutable = traits.Immutable || rule == "self==oldSelf" || rule == "oldSelf==self"
	}
	return traits
}

// wrapsReference recognises how a reference gets a description of its own. In a CRD, allOf only adds checks to the fields beside it.
func (d *definition) wrapsReference() bool { return len(d.AllOf) == 1 && d.AllOf[0].Ref != "" }
