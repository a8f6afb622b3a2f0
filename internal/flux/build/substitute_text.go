package build

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/internal/plaintext"
)

// paster puts an object's YAML together.
type paster func(kind schema.GroupVersionKind, parts []paste.Part) (string, error)

// inText substitutes where Flux does: in the object's YAML, which is then parsed again.
func (s *substituter) inText(object *unstructured.Unstructured, put paster) error {
	text, err := json.Marshal(object.Object)
	if err != nil || !hasExpression(string(text)) {
		return err
	}
	if text, err = yaml.JSONToYAML(plaintext.JSONForYAML(text)); err != nil {
		return errors.New("it has a character that YAML does not allow")
	}
	root, err := s.parse(string(text))
	if err != nil {
		return err
	}
	pasted, err := put(s.kindOf(object), partsOf(root, s.value, ""))
	if err != nil {
		return err
	}
	result, valid := parseObject(pasted)
	if !valid {
		return fmt.Errorf("it is not valid YAML after the substitution of %s", s.breakingVariable(root))
	}
	object.Object = result
	return nil
}

func pastePlainly(_ schema.GroupVersionKind, parts []paste.Part) (string, error) {
	return paste.Plain(parts), nil
}

func (s *substituter) pasteFaithfully(kind schema.GroupVersionKind, parts []paste.Part) (string, error) {
	var schemaErr error
	result, err := paste.Document{
		Format: paste.YAML,
		Inner:  func(path fieldpath.Path) paste.Format { return paste.FormatAt(kind.GroupKind(), path) },
		Declared: func(path fieldpath.Path) paste.Type {
			declared, err := s.kinds.declared(kind, path)
			schemaErr = cmp.Or(schemaErr, err)
			return declared
		},
	}.Fill(parts)
	if binary, is := errors.AsType[paste.NotTextError](err); is {
		return "", paste.NotTextError{Name: s.printable(binary.Name)}
	}
	if s.input.Preview != nil {
		s.changed, s.unprotected = s.printablePlaces(result.Changed), s.printablePlaces(result.Unprotected)
	}
	return result.Text, cmp.Or(err, schemaErr)
}

func (s *substituter) printablePlaces(places []paste.Place) []paste.Place {
	for _, place := range places {
		for i, name := range place.Names {
			place.Names[i] = s.printable(name)
		}
	}
	return places
}

// kindOf gives the kind that an object will have, since that may be a variable too.
func (s *substituter) kindOf(object *unstructured.Unstructured) schema.GroupVersionKind {
	expand := func(text string) string {
		if tree, err := parse.Parse(text); err == nil {
			return evaluate(tree.Root, values(s.value).asFlux)
		}
		return text
	}
	return schema.FromAPIVersionAndKind(expand(object.GetAPIVersion()), expand(object.GetKind()))
}

// parseObject gives no error, since the parser's would quote values.
func parseObject(text string) (object map[string]any, valid bool) {
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	valid = err == nil && json.Unmarshal(asJSON, &object) == nil
	return object, valid
}

// breakingVariable names the first variable whose value breaks the YAML. Values are swapped for a harmless word until it parses.
func (s *substituter) breakingVariable(root parse.Node) string {
	swapped := map[string]string{}
	trial := values(func(name string) string { return cmp.Or(swapped[name], s.value(name)) })
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(s.used))) {
		swapped[name] = "x"
		if _, valid := parseObject(evaluate(root, trial.asFlux)); valid {
			return name
		}
	}
	return "a default or an unset variable"
}

// takeByteOrderMarks is for the files in a ConfigMap or Secret. YAML escapes every character of a text that starts with one, which hides its variables.
func takeByteOrderMarks(object *unstructured.Unstructured) (restore func()) {
	const byteOrderMark = "\ufeff"
	var marked [][]string
	for _, field := range []string{"data", "stringData"} {
		files, _ := object.Object[field].(map[string]any)
		for key, file := range files {
			if text, _ := file.(string); strings.HasPrefix(text, byteOrderMark) {
				files[key], marked = text[len(byteOrderMark):], append(marked, []string{field, key})
			}
		}
	}
	return func() {
		for _, path := range marked {
			if text, found, _ := unstructured.NestedString(object.Object, path...); found {
				// The path has just been read.
				_ = unstructured.SetNestedField(object.Object, byteOrderMark+text, path...)
			}
		}
	}
}
