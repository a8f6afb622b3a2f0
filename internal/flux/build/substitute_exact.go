package build

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/pkg/template"
)

// inScalars substitutes inside each string of the parsed object, so no value can change its structure.
func (s *substituter) inScalars(object *unstructured.Unstructured) error {
	result, err := s.expandMap(object.Object, compiledSchema(object.GroupVersionKind()), nil)
	if err == nil {
		object.Object = result
	}
	return err
}

func (s *substituter) expand(node any, root template.Schema, path fieldpath.Path) (result any, err error) {
	switch node := node.(type) {
	case map[string]any:
		return s.expandMap(node, root, path)
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			if items[i], err = s.expand(item, root, append(path, fieldpath.Step{Index: i, IsIndex: true})); err != nil {
				return nil, err
			}
		}
		return items, nil
	case string:
		if hasExpression(node) {
			text, err := s.expandString(node)
			return asDeclared(text, declaredAt(root, path)), err
		}
	}
	return node, nil
}

func (s *substituter) expandMap(node map[string]any, root template.Schema, path fieldpath.Path) (map[string]any, error) {
	result := make(map[string]any, len(node))
	for _, key := range slices.Sorted(maps.Keys(node)) {
		name, err := s.expandString(key)
		if err != nil {
			return nil, err
		}
		if _, taken := result[name]; taken {
			return nil, errors.New("after substitution, two keys of one map are the same")
		}
		if result[name], err = s.expand(node[key], root, append(path, fieldpath.Step{Key: name})); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (s *substituter) expandString(text string) (string, error) {
	if !hasExpression(text) {
		return text, nil
	}
	root, err := s.parse(text)
	if err != nil {
		return "", err
	}
	var last string
	text = evaluate(root, func(name string) string {
		if utf8.ValidString(s.input.Variables[last]) {
			last = name
		}
		return s.value(name)
	})
	if !utf8.ValidString(text) {
		// JSON would replace the bytes without a word.
		return "", paste.NotTextError{Name: s.printable(last)}
	}
	return text, nil
}

// asDeclared makes an integer or boolean of a text that is exactly one, where the field takes one.
func asDeclared(text string, declared template.Type) any {
	if declared == template.TypeBoolean && (text == "true" || text == "false") {
		return text == "true"
	}
	if declared == template.TypeInteger || declared == template.TypeIntOrString {
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
			return number
		}
	}
	return text
}
