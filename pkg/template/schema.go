package template

// Type is the type that a schema declares for a field.
type Type string

// The types of OpenAPI, and Kubernetes' x-kubernetes-int-or-string.
const (
	TypeUnknown     Type = ""
	TypeString      Type = "string"
	TypeInteger     Type = "integer"
	TypeNumber      Type = "number"
	TypeBoolean     Type = "boolean"
	TypeIntOrString Type = "int-or-string"
	TypeObject      Type = "object"
	TypeArray       Type = "array"
)

// Schema describes the place where rendered YAML goes. A nil Schema is silent.
type Schema interface {
	// Type is the type of the place itself.
	Type() Type
	// Field describes a field of an object, or is nil where the schema is silent.
	Field(name string) Schema
	// Item describes the items of an array, or is nil where the schema is silent.
	Item() Schema
}

func typeOf(schema Schema) Type {
	if schema == nil {
		return TypeUnknown
	}
	return schema.Type()
}

func fieldOf(schema Schema, name string) Schema {
	if schema == nil {
		return nil
	}
	return schema.Field(name)
}

func itemOf(schema Schema) Schema {
	if schema == nil {
		return nil
	}
	return schema.Item()
}

// stringMapSchema describes data, labels and annotations.
type stringMapSchema struct{}

func (stringMapSchema) Type() Type          { return TypeObject }
func (stringMapSchema) Field(string) Schema { return stringSchema{} }
func (stringMapSchema) Item() Schema        { return nil }

type stringSchema struct{}

func (stringSchema) Type() Type          { return TypeString }
func (stringSchema) Field(string) Schema { return nil }
func (stringSchema) Item() Schema        { return nil }
