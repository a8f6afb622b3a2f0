package checkdocs

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	prose := func(page string) string { return codeBlock.ReplaceAllString(readFile(t, page), "") }
	links := 0
	for _, page := range filesUnder(t, ".md", "README.md", "docs", "examples") {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(page), "code"), -1) {
			links++
			target, anchor, _ := strings.Cut(found[1], "#")
			if target == "" {
				target = path.Base(page)
			}
			target = path.Join(path.Dir(page), target)
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" {
				assert.Contains(t, anchors(prose(target)), anchor, "%s links to %s", page, found[1])
			}
		}
	}
	require.NotZero(t, links)
}

// anchors are those that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}
