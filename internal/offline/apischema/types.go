package apischema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"strings"
	"sync"
)

func mismatch(found, wanted string) string {
	message := fmt.Sprintf("must be of type %s, not %s", wanted, found)
	if wanted == "string" && found != "object" && found != "array" {
		return message + "; quote it"
	}
	return message
}

func typeOf(node any) string {
	switch node := node.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case float64:
		if node != math.Trunc(node) {
			return "number"
		}
	}
	return "integer"
}

var wantedTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Int32: "integer", reflect.Int64: "integer",
	reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
}

// checkTypes compares a node with a Go type. Unlike a decoder it finds every fault, each with its whole path.
func (in Input) checkTypes(node any, goType reflect.Type, path string) (faults []Fault) {
	if text, _ := node.(string); node == nil || in.isOpen(text) {
		return nil
	}
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if isBytes := goType == reflect.TypeFor[[]byte](); isBytes || reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		if encoded, err := json.Marshal(node); err == nil && json.Unmarshal(encoded, reflect.New(goType).Interface()) == nil {
			return nil
		} else if isBytes {
			return []Fault{{Field: path, Message: "must be base64"}}
		}
		return []Fault{{Field: path, Message: "is no valid " + goType.Name()}}
	}
	if wanted := wantedTypes[goType.Kind()]; wanted == "" {
		return nil
	} else if wanted != typeOf(node) {
		return []Fault{{Field: path, Message: mismatch(typeOf(node), wanted)}}
	}
	switch node := node.(type) {
	case []any:
		for i, item := range node {
			faults = append(faults, in.checkTypes(item, goType.Elem(), fmt.Sprintf("%s[%d]", path, i))...)
		}
	case map[string]any:
		for key, child := range node {
			if goType.Kind() == reflect.Map {
				faults = append(faults, in.checkTypes(child, goType.Elem(), below(path, key))...)
			} else if known := fieldsOf(goType)[key]; known != nil {
				faults = append(faults, in.checkTypes(child, known, below(path, key))...)
			} else if !in.isOpen(key) {
				faults = append(faults, unknownIn(goType, node, key, below(path, key)))
			}
		}
	case string:
		faults = checkChoice(node, goType, path)
	}
	return faults
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func below(path, key string) string {
	if !plainKey.MatchString(key) {
		return fmt.Sprintf("%s[%q]", path, key)
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

var fieldsByType sync.Map

// fieldsOf gives a struct's fields by their names in JSON.
func fieldsOf(goType reflect.Type) map[string]reflect.Type {
	if known, found := fieldsByType.Load(goType); found {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	fieldsByType.Store(goType, fields)
	return fields
}
