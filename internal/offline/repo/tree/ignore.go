package tree

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"inlay.dev/inlay/internal/plaintext"
)

const krmIgnoreFile = ".krmignore"

// AsArtifact leaves out what source-controller would: what .sourceignore files and the source's spec.ignore match or,
// only if those have no pattern at all, its default exclusions.
// What .krmignore files match is left out of listings only, so a kustomization file can still name it.
func (t *Tree) AsArtifact(specIgnore string) *Tree {
	patterns := append(t.patterns(sourceignore.IgnoreFile), sourceignore.ReadPatterns(strings.NewReader(specIgnore), nil)...)
	if len(patterns) == 0 {
		patterns = sourceignore.DefaultPatterns(nil)
	}
	excluded := gitignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))
	hidden := gitignore.NewMatcher(t.patterns(krmIgnoreFile))

	files, unlisted := map[string]*File{}, map[string]bool{}
	for name, file := range t.files {
		if steps := strings.Split(name, "/"); !excluded.Match(steps, false) {
			if files[name] = file; t.unlisted[name] || hidden.Match(steps, false) {
				unlisted[name] = true
			}
		}
	}
	return newTree(files, unlisted)
}

// patterns reads the ignore files of a name. Deeper ones come later, and so win.
func (t *Tree) patterns(base string) (patterns []gitignore.Pattern) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(t.files)), func(name string) bool { return path.Base(name) != base })
	slices.SortFunc(names, func(a, b string) int { return len(a) - len(b) })
	for _, name := range names {
		// One that cannot be read, such as a link that leads out, is not in the artifact either.
		content, _ := t.files[name].Read()
		steps := strings.Split(name, "/")
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(plaintext.Decode(content)), steps[:len(steps)-1])...)
	}
	return patterns
}
