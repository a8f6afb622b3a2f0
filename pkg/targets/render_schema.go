package targets

import (
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/pkg/template"
)

// knownSchema is what Kubernetes itself says about a place, whether or not the caller has a schema.
type knownSchema struct {
	kind   template.Type
	fields map[string]template.Schema
	// each describes a list's items, or a map's other fields.
	each template.Schema
	// rest describes an object whose other fields are the target's own.
	rest template.Schema
}

func (s knownSchema) Type() template.Type { return s.kind }

func (s knownSchema) Item() template.Schema { return s.each }

func (s knownSchema) Field(name string) template.Schema {
	if field, known := s.fields[name]; known {
		return field
	}
	if s.rest != nil {
		return s.rest.Field(name)
	}
	return s.each
}

var (
	textSchema     = knownSchema{kind: template.TypeString}
	textMapSchema  = knownSchema{kind: template.TypeObject, each: textSchema}
	metadataSchema = knownSchema{kind: template.TypeObject, fields: map[string]template.Schema{
		"name":        textSchema,
		"namespace":   textSchema,
		"labels":      textMapSchema,
		"annotations": textMapSchema,
		"finalizers":  knownSchema{kind: template.TypeArray, each: textSchema},
	}}
	keyValueSchema = knownSchema{kind: template.TypeObject, fields: map[string]template.Schema{
		"metadata":   metadataSchema,
		"data":       textMapSchema,
		"stringData": textMapSchema,
		"binaryData": textMapSchema,
		"type":       textSchema,
		"immutable":  knownSchema{kind: template.TypeBoolean},
	}}
)

// targetSchema completes the caller's schema. That of a CRD says nothing about metadata.
func targetSchema(target v1.TargetReference, given template.Schema) template.Schema {
	if target.IsSecret() || target.IsConfigMap() {
		return keyValueSchema
	}
	fields := map[string]template.Schema{"metadata": metadataSchema}
	if schemaAt(given, specPath) == nil {
		fields["spec"] = knownSchema{kind: template.TypeObject}
	}
	return knownSchema{kind: template.TypeObject, fields: fields, rest: given}
}

func schemaAt(schema template.Schema, path fieldpath.Path) template.Schema {
	for _, step := range path {
		switch {
		case schema == nil:
			return nil
		case step.IsItem():
			schema = schema.Item()
		default:
			schema = schema.Field(step.Key)
		}
	}
	return schema
}
