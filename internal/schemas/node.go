// Package schemas gives templates the types of a kind's fields, from a cluster's OpenAPI or from CRD files.
package schemas

import (
	"bytes"
	"encoding/json"
	"strings"

	"inlay.dev/inlay/pkg/template"
)

// node is all that a template needs of a schema. Nodes are shared, may form cycles, and never change once built.
type node struct {
	kind   template.Type
	fields map[string]*node
	// others describes a map's values, and items an array's.
	others, items *node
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

// definition is the part of an OpenAPI v3 schema that gives types.
type definition struct {
	Ref                  string                 `json:"$ref"`
	Type                 string                 `json:"type"`
	Format               string                 `json:"format"`
	AllOf                []*definition          `json:"allOf"`
	OneOf                []*definition          `json:"oneOf"`
	Properties           map[string]*definition `json:"properties"`
	AdditionalProperties schemaOrBool           `json:"additionalProperties"`
	Items                *definition            `json:"items"`
	IntOrString          bool                   `json:"x-kubernetes-int-or-string"`
	Embedded             bool                   `json:"x-kubernetes-embedded-resource"`
	Kinds                []struct {
		Group   string `json:"group"`
		Version string `json:"version"`
		Kind    string `json:"kind"`
	} `json:"x-kubernetes-group-version-kind"`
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
	switch {
	case source.Ref != "":
		// A name for a mere reference could lead in a circle, and Kubernetes publishes none.
		if target := c.named[strings.TrimPrefix(source.Ref, "#/components/schemas/")]; target != nil && target.Ref == "" && !target.wrapsReference() {
			return c.compile(target)
		}
	case source.wrapsReference():
		return c.compile(source.AllOf[0])
	case source.kind() == template.TypeString:
		return stringNode
	case source.kind() != template.TypeUnknown || len(source.Properties) > 0:
		built := &node{kind: source.kind()}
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

// wrapsReference recognises how a reference gets a description of its own. In a CRD, allOf only adds checks to the fields beside it.
func (d *definition) wrapsReference() bool { return len(d.AllOf) == 1 && d.AllOf[0].Ref != "" }
