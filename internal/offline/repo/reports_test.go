package repo_test

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
)

func written(t *testing.T, write func(io.Writer) error) string {
	var text strings.Builder
	require.NoError(t, write(&text))
	return text.String()
}

func TestFindingsStayText(t *testing.T) {
	t.Parallel()
	result := report.Test{Folder: "sub", Units: load(t, fleet(t), root("clusters/edge")).Units, Findings: []repo.Finding{
		{Severity: repo.Error, Check: "build", Position: manifests.Position{File: "a,b:c.yaml", Line: 3}, Message: "100% <b>]]>\n::notice::x\x1b[2J"},
		{Severity: repo.Warning, Check: "files", Position: manifests.Position{File: "d.yaml", Line: 1}, Message: "left"},
	}}
	assert.Contains(t, written(t, result.Text), `a,b:c.yaml:3: error: 100% <b>]]>\n::notice::x\x1b[2J [build]`+"\n")
	assert.Contains(t, written(t, result.GitHub),
		`::error file=sub/a%2Cb%3Ac.yaml,line=3,title=inlay build::100%25 <b>]]>\n::notice::x\x1b[2J`+"\n::warning file=sub/d.yaml,line=1,title=inlay files::left\n")

	var suites struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Skipped  int `xml:"skipped,attr"`
		Details  []struct {
			Message string `xml:"message,attr"`
		} `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal([]byte(written(t, result.JUnit)), &suites))
	assert.Equal(t, []int{7, 1, 1}, []int{suites.Tests, suites.Failures, suites.Skipped})
	require.Len(t, suites.Details, 1)
	assert.Contains(t, suites.Details[0].Message, "<b>]]>")

	result.Strict = true
	assert.Equal(t, 2, result.Failures())
}

func TestADiffAsText(t *testing.T) {
	t.Parallel()
	state := func(value string) files {
		return files{"a.yaml": configMap("a", `"1\n2\n3\n`+value+`\n"`) + object("Secret", "s", "stringData: {a: hush-"+value+"}")}
	}
	result := report.Diff{Changes: compare(t, state("old"), state("new"))}
	assert.Equal(t, `Kustomization flux-system/flux-system
~ ConfigMap flux-system/a: changed
      data.key:
        2
        3
    -   old
    +   new
        `+`

~ Secret flux-system/s: changed
      stringData.a:
    !   a secret value changed

0 added, 2 changed, 0 removed.
`, written(t, result.Text))
	result.Color = true
	assert.Contains(t, written(t, result.Text), "\x1b[32m+   new\x1b[0m")
}

func TestMarkdownStaysTextAndFitsInAComment(t *testing.T) {
	t.Parallel()
	base := files{"a.yaml": configMap("a", "x")}
	text := written(t, report.Diff{Changes: compare(t, base, base.with(files{"b.yaml": configMap("\"b`<img>\\n@team\"", "\"````\\n</details>\"")}))}.Markdown)
	assert.Contains(t, text, "\n`` ConfigMap flux-system/b`<img>\\n@team: added ``\n")
	assert.Contains(t, text, "\n`````diff\n")
	assert.Contains(t, text, "\n+     </details>\n")

	many := files{}
	for i := range 40 {
		many[fmt.Sprint(i, ".yaml")] = configMap(fmt.Sprint("c", i), strings.Repeat("x", 3000))
	}
	text = written(t, report.Diff{Changes: compare(t, base, base.with(many))}.Markdown)
	assert.Less(t, len(text), 65_536)
	assert.Equal(t, 40, strings.Count(text, ": added`"))
	assert.Contains(t, text, "leaves out the details of")
}
