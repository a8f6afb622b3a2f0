package build

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// inScalars substitutes inside each string of the parsed object, so no value can change its structure.
func (s *substituter) inScalars(object *unstructured.Unstructured) error {
	result, err := s.expandMap(object.Object, scheme.Scheme.AllKnownTypes()[object.GroupVersionKind()])
	if err == nil {
		object.Object = result
	}
	return err
}

// expand is given the Go type that Kubernetes declares for the node, or nil for a custom resource's.
func (s *substituter) expand(node any, declared reflect.Type) (result any, err error) {
	if declared != nil && declared.Kind() == reflect.Pointer {
		declared = declared.Elem()
	}
	switch node := node.(type) {
	case map[string]any:
		return s.expandMap(node, declared)
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			if items[i], err = s.expand(item, memberType(declared, "")); err != nil {
				return nil, err
			}
		}
		return items, nil
	case string:
		if hasExpression(node) {
			text, err := s.expandString(node)
			return asDeclared(text, declared), err
		}
	}
	return node, nil
}

func (s *substituter) expandMap(node map[string]any, declared reflect.Type) (map[string]any, error) {
	result := make(map[string]any, len(node))
	for _, key := range slices.Sorted(maps.Keys(node)) {
		name, err := s.expandString(key)
		if err != nil {
			return nil, err
		}
		if _, taken := result[name]; taken {
			return nil, errors.New("after substitution, two keys of one map are the same")
		}
		if result[name], err = s.expand(node[key], memberType(declared, name)); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (s *substituter) expandString(text string) (string, error) {
	if !hasExpression(text) {
		return text, nil
	}
	template, err := s.parse(text)
	if err != nil {
		return "", err
	}
	var last string
	text, err = template.Execute(func(name string) (string, bool) {
		if utf8.ValidString(s.input.Variables[last]) {
			last = name
		}
		return s.value(name), true
	})
	if err == nil && !utf8.ValidString(text) {
		// JSON would replace the bytes without a word.
		err = fmt.Errorf("the substitution of %s gives bytes that are not UTF-8 text", s.printable(last))
	}
	return text, err
}

func memberType(declared reflect.Type, name string) reflect.Type {
	switch {
	case declared == nil:
		return nil
	case declared.Kind() == reflect.Map || declared.Kind() == reflect.Slice:
		return declared.Elem()
	}
	// It is nil for an unknown field.
	member, _, _, _ := forkedjson.LookupPatchMetadataForStruct(declared, name)
	return member
}

// asDeclared makes a number or boolean of a text that is exactly one, where the field takes one.
func asDeclared(text string, declared reflect.Type) any {
	switch {
	case declared == nil:
	case declared.Kind() == reflect.Bool && (text == "true" || text == "false"):
		return text == "true"
	case declared.Kind() == reflect.Int32, declared.Kind() == reflect.Int64, declared == reflect.TypeFor[intstr.IntOrString]():
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
			return number
		}
	}
	return text
}
