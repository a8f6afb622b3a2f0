package build

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// inText substitutes as Flux does: in the object's YAML, which is then parsed again.
func (s *substituter) inText(object *unstructured.Unstructured) error {
	text, err := json.Marshal(object.Object)
	if err != nil || !hasExpression(string(text)) {
		return err
	}
	if text, err = yaml.JSONToYAML(text); err != nil {
		return errors.New("it has a character that YAML does not allow")
	}
	template, err := s.parse(string(text))
	if err != nil {
		return err
	}
	result, valid := expandYAML(template, s.value)
	if !valid {
		return fmt.Errorf("it is not valid YAML after the substitution of %s%s", s.culprit(template), quoteHint)
	}
	object.Object = result
	return nil
}

func hasExpression(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$$")
}

// expandYAML gives no error, since the parser's would quote values.
func expandYAML(template *envsubst.Template, value func(name string) string) (object map[string]any, valid bool) {
	text, err := template.Execute(func(name string) (string, bool) { return strings.ReplaceAll(value(name), "\n", ""), true })
	if err != nil {
		return nil, false
	}
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	valid = err == nil && json.Unmarshal(asJSON, &object) == nil
	return object, valid
}

// culprit names the first variable whose value breaks the YAML. Values are swapped for a harmless word until it parses.
func (s *substituter) culprit(template *envsubst.Template) string {
	swapped := map[string]string{}
	trial := func(name string) string { return cmp.Or(swapped[name], s.value(name)) }
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(s.used))) {
		swapped[name] = "x"
		if _, valid := expandYAML(template, trial); valid {
			return name
		}
	}
	return "a default or an unset variable"
}
