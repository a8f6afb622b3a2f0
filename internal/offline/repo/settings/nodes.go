package settings

import (
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// reader walks the file's nodes, which know their lines and keep 1.30 and off as they were typed. It goes on after a fault.
type reader struct {
	files  *tree.Tree
	checks []string
	faults []error
}

func positionOf(node *yaml.Node) manifests.Position {
	return manifests.Position{File: FileName, Line: node.Line}
}

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	r.faults = append(r.faults, &manifests.Error{Position: positionOf(node), Err: fmt.Errorf(format, args...)})
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// content gives the children of a map or list. A field that is left blank has none.
func (r *reader) content(node *yaml.Node, kind yaml.Kind, field, shape string) (children []*yaml.Node) {
	if node.Kind != kind && node.ShortTag() != "!!null" {
		r.fail(node, "%s must be %s", field, shape)
		return nil
	}
	for _, child := range node.Content {
		children = append(children, resolved(child))
	}
	return children
}

func (r *reader) items(node *yaml.Node, field string) []*yaml.Node {
	return r.content(node, yaml.SequenceNode, field, "a list")
}

// entries gives a map's keys and values. With known, any other key is a fault.
func (r *reader) entries(node *yaml.Node, field string, known ...string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for pair := range slices.Chunk(r.content(node, yaml.MappingNode, field, "a map"), 2) {
			if len(known) > 0 && !slices.Contains(known, pair[0].Value) {
				r.fail(pair[0], "%s has no key %q, only %s", field, pair[0].Value, strings.Join(known, ", "))
			} else if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

func (r *reader) text(node *yaml.Node, field string) (string, bool) {
	if node.Kind != yaml.ScalarNode || node.Value == "" || node.ShortTag() == "!!null" {
		r.fail(node, "%s: a text is missing here", field)
		return "", false
	}
	return node.Value, true
}

func (r *reader) path(node *yaml.Node, field string) (string, bool) {
	text, ok := r.text(node, field)
	switch {
	case !ok:
	case strings.Contains(text, `\`):
		r.fail(node, "%s: write %s with forward slashes", field, text)
	case !filepath.IsLocal(text):
		r.fail(node, "%s: %s must be inside the repository, and relative to its top", field, text)
	default:
		return path.Clean(text), true
	}
	return "", false
}
