package targets

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// fencedBlock matches a code block. The word after its language says what it is to an example.
var fencedBlock = regexp.MustCompile("(?ms)^```\\w* ?(\\w*)\n(.*?)^```$")

func TestTemplatingPageShowsWhatRenderGives(t *testing.T) {
	content, err := os.ReadFile("../../docs/templating.md")
	require.NoError(t, err)
	page := string(content)

	var example renderCase
	var databaseSchema string
	examples := 0
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(page, -1) {
		role, text := page[at[2]:at[3]], page[at[4]:at[5]]
		line := fmt.Sprint("line ", strings.Count(page[:at[0]], "\n")+1)
		switch role {
		case "values":
			example.values = decodeYAML[map[string]string](t, text)
		case "templates":
			example.templates = decodeYAML[map[string]string](t, text)
		case "schema":
			databaseSchema = text
		case "target":
			require.Empty(t, example.target, "%s: the example before has no result", line)
			example.target = text
		case "result", "error":
			require.NotEmpty(t, example.target, "%s: the result has no example", line)
			shown := example
			if strings.Contains(shown.target, "kind: Database") {
				shown.schema = databaseSchema
			}
			if shown.want = text; role == "error" {
				shown.err = strings.TrimSpace(text)
			}
			t.Run(line, shown.run)
			example.target = ""
			examples++
		default:
			require.Fail(t, "a code block is not tested", line)
		}
	}
	require.Empty(t, example.target, "the last example has no result")
	require.Equal(t, strings.Count(page, "```yaml target"), examples)
	require.NotZero(t, examples)
}

func TestTemplatingPageGivesSafeFormsOfPastedTemplates(t *testing.T) {
	values := map[string]string{"jsonArray": `["a", "b"]`, "csv": "a,b", "k": "key", "v": "value", "empty": ""}
	for _, c := range []struct{ pasted, safe, want, byDefault string }{
		{"v: {{ .jsonArray }}", "v: {{ .jsonArray | fromJson | toJson }}", "{v: [a, b]}", `{v: '["a", "b"]'}`},
		{"v: [{{ .csv }}]", `v: {{ splitList "," .csv | toJson }}`, "{v: [a, b]}", "{v: ['a,b']}"},
		{`{{ printf "%s: %s" .k .v }}`, "{{ .k }}: {{ .v }}", "{key: value}", "'key: value'"},
		{"v: {{ .empty }}", "v: {{ if .empty }}{{ .empty }}{{ end }}", "{v: null}", "{v: ''}"},
	} {
		run := func(name, literal, settings, want string) {
			target := toApp + literals("spec.a", literal) + settings
			t.Run(c.pasted+"/"+name, renderCase{target: target, values: values, want: "spec: {a: " + want + "}"}.run)
		}
		run("pasted", c.pasted, "  interpolation: Text", c.want)
		run("by default", c.pasted, "", c.byDefault)
		run("safe", c.safe, "", c.want)
	}
}
