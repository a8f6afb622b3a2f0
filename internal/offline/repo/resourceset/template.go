package resourceset

import (
	"io"
	"regexp"
	"strings"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// parse gives a function that renders the template for one set of inputs.
func parse(text string) (func(io.Writer, inputs) error, error) {
	var current inputs
	// The hermetic functions read neither the environment nor the clock, and every run must give the same.
	functions := sprig.HermeticTxtFuncMap()
	functions["inputs"] = func() inputs { return current }
	functions["randInt"] = func(least, _ int) int { return least }
	functions["toYaml"], functions["mustToYaml"] = toYAML, toYAML
	functions["slugify"] = func(text string) string { return slug(text, "-", validation.LabelValueMaxLength) }

	parsed, err := template.New("").Delims("<<", ">>").Funcs(functions).Option("missingkey=error").Parse(text)
	return func(output io.Writer, set inputs) error {
		current = set
		return parsed.Execute(output, nil)
	}, err
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func slug(text, joint string, limit int) string {
	text = strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), joint), joint)
	return strings.TrimRight(text[:min(len(text), limit)], joint)
}
