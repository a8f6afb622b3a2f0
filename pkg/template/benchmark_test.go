package template_test

import (
	"bytes"
	"fmt"
	"testing"
	gotemplate "text/template"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// BenchmarkLiteral compares structure-safe rendering with the least that pasting
// takes: text/template with no functions, then Kubernetes' YAML library.
func BenchmarkLiteral(b *testing.B) {
	for _, keys := range []int{10, 100, 1000, 10_000} {
		many := manyValues(keys)
		source := literalFor(many)
		run := func(name string, render func() error) {
			b.Run(fmt.Sprintf("keys=%d/%s", keys, name), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, render())
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*keys), "ns/key")
			})
		}
		run("structured", func() error {
			_, err := structured(many).YAML(source, nil)
			return err
		})
		run("paste-and-parse", func() error { return pasteAndParse(source, many) })
	}
}

func pasteAndParse(source string, input values) error {
	parsed, err := gotemplate.New("").Option("missingkey=error").Parse(source)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, input); err != nil {
		return err
	}
	var document any
	return yaml.Unmarshal(text.Bytes(), &document)
}

// BenchmarkRunaway gives the time until each hostile template meets its limit.
func BenchmarkRunaway(b *testing.B) {
	for _, c := range runaways {
		b.Run(c.reason, func(b *testing.B) {
			for b.Loop() {
				_, err := structured(hostileValues).YAML(c.source, nil)
				require.Error(b, err)
			}
		})
	}
}
