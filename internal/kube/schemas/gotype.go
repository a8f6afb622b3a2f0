package schemas

import (
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"inlay.dev/inlay/pkg/template"
)

// goType is the schema that a Go type of the Kubernetes API implies.
type goType struct {
	kind   template.Type
	source reflect.Type
}

// selfEncoded has the types whose JSON is not what their fields suggest. A quantity is any number, or a string with a unit.
var selfEncoded = map[reflect.Type]template.Type{
	reflect.TypeFor[intstr.IntOrString](): template.TypeIntOrString,
	reflect.TypeFor[resource.Quantity]():  template.TypeNumber,
	reflect.TypeFor[metav1.Duration]():    template.TypeString,
	reflect.TypeFor[metav1.Time]():        template.TypeString,
	reflect.TypeFor[metav1.MicroTime]():   template.TypeString,
	reflect.TypeFor[[]byte]():             template.TypeString,
}

// FromGoType gives the types of a kind that is compiled in, with no cluster. It is silent for nil.
func FromGoType(source reflect.Type) template.Schema {
	if source == nil {
		return nil
	}
	if kind, found := selfEncoded[source]; found {
		return goType{kind: kind}
	}
	if reflect.PointerTo(source).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	switch source.Kind() {
	case reflect.Pointer:
		return FromGoType(source.Elem())
	case reflect.String:
		return goType{kind: template.TypeString}
	case reflect.Bool:
		return goType{kind: template.TypeBoolean}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return goType{kind: template.TypeInteger}
	case reflect.Float64:
		return goType{kind: template.TypeNumber}
	case reflect.Slice:
		return goType{template.TypeArray, source}
	case reflect.Map, reflect.Struct:
		return goType{template.TypeObject, source}
	default:
		return nil
	}
}

func (t goType) Type() template.Type { return t.kind }

func (t goType) Item() template.Schema {
	if t.kind != template.TypeArray {
		return nil
	}
	return FromGoType(t.source.Elem())
}

func (t goType) Field(name string) template.Schema {
	if t.kind != template.TypeObject {
		return nil
	}
	if t.source.Kind() == reflect.Map {
		return FromGoType(t.source.Elem())
	}
	for field := range t.source.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tag == name && tag != "" {
			return FromGoType(field.Type)
		}
		if tag != "" || !field.Anonymous {
			continue
		}
		if inline := FromGoType(field.Type); inline != nil {
			if found := inline.Field(name); found != nil {
				return found
			}
		}
	}
	return nil
}
