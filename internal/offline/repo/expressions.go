package repo

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/plaintext"
)

// expression matches an escaped dollar sign too, so that what follows it is not taken for an expression.
var expression = regexp.MustCompile(`\$\$|\$\{[^}\n]*\}*`)

// malformedIn gives the first expression of a node's texts that does not parse, or nothing.
func malformedIn(node any) string {
	var children []any
	switch node := node.(type) {
	case string:
		for _, text := range expression.FindAllString(node, -1) {
			if _, err := parse.Parse(text); err != nil {
				return text
			}
		}
	case []any:
		children = node
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			children = append(children, key, node[key])
		}
	}
	for _, child := range children {
		if text := malformedIn(child); text != "" {
			return text
		}
	}
	return ""
}

// findUse gives the place where a variable is used.
func (w *snapshot) findUse(object *Object, name string) manifests.Position {
	return w.findLine(object, regexp.MustCompile(`^\s*(?:[^#\s].*)??(?:^|[^$])\$\{#?`+regexp.QuoteMeta(name)+`(?:[}/^,#%]|:[^=?+-])`))
}

// findLine looks for an expression in the object's own document, in a file that patches it or is read into it, and in its Kustomization.
func (w *snapshot) findLine(object *Object, use *regexp.Regexp) manifests.Position {
	starts := []manifests.Position{object.origin()}
	for _, name := range object.Owner.outcome.read {
		if file := object.Owner.plan.files.File(name); file != nil && bytes.Contains(w.parse(file).content, []byte("${")) {
			starts = append(starts, manifests.Position{File: file.Origin})
		}
	}
	for _, start := range append(starts, object.Owner.Definition.origin()) {
		if file := w.parsedFile(start.File); file != nil {
			for i, line := range strings.Split(string(plaintext.Decode(file.content)), "\n") {
				if i+1 >= start.Line && use.MatchString(line) {
					return manifests.Position{File: start.File, Line: i + 1}
				}
			}
		}
	}
	return starts[0]
}
