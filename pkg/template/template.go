// Package template renders the templates of an ExternalSecret. It does no I/O.
package template

import (
	"encoding/json"
	"fmt"
	"strings"
	gotemplate "text/template"

	"github.com/Masterminds/sprig/v3"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// Options are the settings that all templates of one ExternalSecret share.
type Options struct {
	// LeftDelimiter and RightDelimiter default to "{{" and "}}".
	LeftDelimiter, RightDelimiter string
	// Paste puts values into the text before it is parsed as YAML.
	Paste bool
}

// Error is a failure of a template.
type Error struct {
	// Line and Column count from 1, and are 0 where unknown.
	Line, Column int
	// Message says what failed.
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Renderer renders templates over one set of values.
type Renderer struct {
	values  map[string]string
	options Options
}

// New returns a Renderer whose templates see values as their dot.
func New(values map[string]string, options Options) *Renderer {
	return &Renderer{values: values, options: options}
}

// Text renders source as plain text.
func (r *Renderer) Text(source string) (string, error) {
	functions := sprig.TxtFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	delete(functions, "getHostByName")
	functions["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	functions["fromYaml"] = func(text string) (fields map[string]any, err error) {
		err = yaml.Unmarshal([]byte(text), &fields)
		return fields, err
	}
	parsed, err := gotemplate.New("template").Option("missingkey=error").Funcs(functions).
		Delims(r.options.LeftDelimiter, r.options.RightDelimiter).Parse(source)
	if err != nil {
		return "", &Error{Message: err.Error()}
	}
	var output strings.Builder
	if parsed.Execute(&output, r.values) != nil {
		return "", &Error{Message: "the template failed"}
	}
	return output.String(), nil
}

// StringMap renders source as a YAML map in which every value is a string.
func (r *Renderer) StringMap(source string) (map[string]string, error) {
	text, err := r.Text(source)
	if err != nil {
		return nil, err
	}
	result := map[string]string{}
	if yaml.Unmarshal([]byte(text), &result) != nil {
		return nil, &Error{Message: "the output is not a YAML map of strings"}
	}
	return result, nil
}

// YAML renders source as a YAML document.
func (r *Renderer) YAML(source string, _ Schema) (any, error) {
	text, err := r.Text(source)
	if err != nil {
		return nil, err
	}
	var document json.RawMessage
	var result any
	if document, err = yaml.YAMLToJSON([]byte(text)); err != nil || kjson.UnmarshalCaseSensitivePreserveInts(document, &result) != nil {
		return nil, &Error{Message: "the output is not valid YAML"}
	}
	return result, nil
}
