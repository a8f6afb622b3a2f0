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
