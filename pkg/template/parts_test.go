package template_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

func TestParts(t *testing.T) {
	groups := map[string]map[string]string{"auth": {"user": "{{ .x }}", "pass-word": "hunter2"}}
	parts, err := template.Parts(`<{{ .auth.user }}:{{ index .auth "pass-word" | upper }}`, groups)
	require.NoError(t, err)
	require.Equal(t, []template.Part{{Text: "<"}, {Text: "{{ .x }}", Printed: true}, {Text: ":"}, {Text: "HUNTER2", Printed: true}}, parts)

	parts, err = template.Parts(`{{ .auth.region | default "eu" }}{{ if .auth.token }}x{{ end }}{{ coalesce .other.a .auth.a "-1" }}`, groups)
	require.NoError(t, err)
	require.Equal(t, []template.Part{{Text: "eu", Printed: true}, {Text: "-1", Printed: true}}, parts, "a missing key may have a default")

	for source, failure := range map[string]string{
		`{{ .auth.token }}`:                    `no key "token"`,
		`{{ printf "%s" .auth.token }}`:        `no key "token"`,
		`{{ .auth.token | b64enc }}`:           `no key "token"`,
		`{{ env "HOME" }}`:                     "not defined",
		`{{ range 100000000 }}{{ end }}`:       "step limit",
		`{{ fail (index .auth "pass-word") }}`: "not shown",
	} {
		_, err := template.Parts(source, groups)
		require.ErrorContains(t, err, failure)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
