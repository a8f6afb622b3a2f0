// Package checkdocs tests that the docs keep up with the code, and with each other.
package checkdocs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
)

var (
	checkout = os.DirFS(testenv.Root())

	reasonName = regexp.MustCompile(`^([Rr]eason|[Ee]vent)[A-Z]|Reason$`)
	firstCell  = regexp.MustCompile("(?m)^\\| (`[^|]*) \\|")
	codeSpan   = regexp.MustCompile("`([^`]+)`")
)

// vocabulary is what the product can say.
type vocabulary struct {
	// reasons are those of conditions and Events, each with a file that has it.
	reasons map[string]string
	texts   []string
}

func readVocabulary(t *testing.T) vocabulary {
	words := vocabulary{reasons: map[string]string{}}
	for _, path := range filesUnder(t, ".go", "api", "internal", "pkg") {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "test/") || strings.Contains(path, "testenv/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, readFile(t, path), parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if text := textOf(node); text != "" {
				words.texts = append(words.texts, text)
			}
			for _, reason := range reasonsIn(node) {
				if reason != "" && (strings.HasPrefix(path, "api/") || strings.HasPrefix(path, "internal/controller/")) {
					words.reasons[reason] = path
				}
			}
		}
	}
	return words
}

// reasonsIn finds Inlay's constants by their names, Flux's by their use, and any reason that is spelled out in an Event.
func reasonsIn(node ast.Node) (reasons []string) {
	switch node := node.(type) {
	case *ast.ValueSpec:
		for i, value := range node.Values {
			if reasonName.MatchString(node.Names[i].Name) {
				reasons = append(reasons, textOf(value))
			}
		}
	case *ast.SelectorExpr:
		if from, isName := node.X.(*ast.Ident); isName && from.Name == "meta" && strings.HasSuffix(node.Sel.Name, "Reason") {
			reasons = append(reasons, strings.TrimSuffix(node.Sel.Name, "Reason"))
		}
	case *ast.CallExpr:
		if method, isMethod := node.Fun.(*ast.SelectorExpr); isMethod && strings.HasPrefix(method.Sel.Name, "Event") && len(node.Args) > 3 {
			reasons = append(reasons, textOf(node.Args[2]))
		}
	}
	return reasons
}

func textOf(node ast.Node) (text string) {
	if literal, isLiteral := node.(*ast.BasicLit); isLiteral {
		// A number gives no text.
		text, _ = strconv.Unquote(literal.Value)
	}
	return text
}

func TestTroubleshootingHasEveryReason(t *testing.T) {
	var listed []string
	for _, cell := range firstCell.FindAllStringSubmatch(readFile(t, "docs/troubleshooting.md"), -1) {
		for _, span := range codeSpan.FindAllStringSubmatch(cell[1], -1) {
			listed = append(listed, span[1])
		}
	}
	words := readVocabulary(t)
	require.Subset(t, slices.Collect(maps.Keys(words.reasons)), []string{"SecretSynced", "BuildFailed", "ReplicaConflict"}, "each way to name a reason is found")

	for reason, path := range words.reasons {
		assert.Contains(t, listed, reason, "%s has this reason, and docs/troubleshooting.md has no row for it", path)
	}
	for _, entry := range listed {
		said := words.reasons[entry] != "" || slices.ContainsFunc(words.texts, func(text string) bool { return strings.Contains(text, entry) })
		assert.True(t, said, "no reason or message has %q", entry)
	}
}

func filesUnder(t *testing.T, extension string, folders ...string) (paths []string) {
	for _, folder := range folders {
		require.NoError(t, fs.WalkDir(checkout, folder, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, extension) && !strings.Contains(path, "testdata/") {
				paths = append(paths, path)
			}
			return err
		}))
	}
	return paths
}

func readFile(t *testing.T, path string) string {
	text, err := fs.ReadFile(checkout, path)
	require.NoError(t, err)
	return string(text)
}
