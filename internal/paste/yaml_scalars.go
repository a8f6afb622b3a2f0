package paste

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

type yamlSyntax struct{}

const (
	byteOrderMark = "\ufeff"
	quotedStyles  = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle
	blockStyles   = yaml.LiteralStyle | yaml.FoldedStyle
)

var (
	// property matches an anchor or a tag, and what lies between it and the next token.
	property     = regexp.MustCompile(`^[&!]\S*(?:\s+(?:#.*)?)*`)
	chomping     = regexp.MustCompile(`^[|>]\d?[+-]`)
	quotedScalar = regexp.MustCompile(`(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
)

func (yamlSyntax) scalars(skeleton string) ([]scalar, bool) {
	w := &yamlWalker{text: skeleton, line: 1, column: 1}
	if strings.HasPrefix(skeleton, byteOrderMark) {
		w.offset = len(byteOrderMark)
	}
	isDocument := false
	for decoder := yaml.NewDecoder(strings.NewReader(skeleton)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return w.found, errors.Is(err, io.EOF) && isDocument
		}
		for _, root := range document.Content {
			if isCollection(root) {
				if isDocument = true; !w.collection(root, nil) {
					return nil, false
				}
			} else if hasMarker(root.Value) {
				return nil, false
			}
		}
	}
}

func isCollection(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode
}

// yamlWalker finds the bytes of scalars, of which the parser tells only the first line and column.
type yamlWalker struct {
	text string
	// offset is that of line and column. It only moves on, as the nodes come in order.
	line, column, offset int
	found                []scalar
}

func (w *yamlWalker) seek(node *yaml.Node) int {
	for (w.line < node.Line || w.line == node.Line && w.column < node.Column) && w.offset < len(w.text) {
		r, size := utf8.DecodeRuneInString(w.text[w.offset:])
		w.offset += size
		if w.column++; isBreak(r) && (r != '\r' || !strings.HasPrefix(w.text[w.offset:], "\n")) {
			w.line, w.column = w.line+1, 1
		}
	}
	return w.offset
}

// indent gives the column of a block collection's keys or dashes.
func (w *yamlWalker) indent(node *yaml.Node) int {
	if node.Anchor == "" && node.Style&yaml.TaggedStyle == 0 {
		return node.Column - 1
	}
	start := w.seek(node)
	for _, has := range []bool{node.Anchor != "", node.Style&yaml.TaggedStyle != 0} {
		if has {
			start += len(property.FindString(w.text[start:]))
		}
	}
	return start - strings.LastIndexAny(w.text[:start], "\r\n") - 1
}

// collection reports false for a key that is no scalar. That is how the {{ }} of another program's template parses.
func (w *yamlWalker) collection(node *yaml.Node, path fieldpath.Path) bool {
	inFlow, indent := node.Style&yaml.FlowStyle != 0, 0
	if !inFlow {
		indent = w.indent(node)
	}
	for i, child := range node.Content {
		s := scalar{inFlow: inFlow, indent: indent}
		step := fieldpath.Step{Key: node.Content[i-i%2].Value}
		if node.Kind == yaml.SequenceNode {
			step = fieldpath.Step{Index: i, IsIndex: true}
			s.role, s.omittable, s.alone = listItem, inFlow && i == len(node.Content)-1, inFlow && len(node.Content) == 1
		} else if i%2 == 0 {
			s.role = mapKey
		}
		s.path = append(slices.Clip(path), step)

		switch {
		case isCollection(child):
			if s.role == mapKey || len(s.path) > maxNesting || !w.collection(child, s.path) {
				return false
			}
		case child.Kind == yaml.ScalarNode && (hasMarker(child.Value) || child.Style == 0 && child.Value != ""):
			w.scalar(child, s)
		}
	}
	return true
}

func (w *yamlWalker) scalar(node *yaml.Node, s scalar) {
	s.text, s.tagged, s.start = node.Value, node.Style&yaml.TaggedStyle != 0, w.seek(node)
	for strings.HasPrefix(w.text[s.start:], "&") || strings.HasPrefix(w.text[s.start:], "!") {
		s.start += len(property.FindString(w.text[s.start:]))
	}
	rest := w.text[s.start:]
	switch {
	case node.Style&quotedStyles != 0:
		if s.style = singleQuoted; node.Style&yaml.DoubleQuotedStyle != 0 {
			s.style = doubleQuoted
		}
		rest = rest[len(quotedScalar.FindString(rest)):]
	case node.Style&blockStyles != 0:
		s.style, s.clips = block, !chomping.MatchString(rest)
		rest, s.after = cutBlock(rest, node.Value)
	default:
		rest = cutContent(rest, node.Value)
	}
	s.end = len(w.text) - len(rest)
	w.found = append(w.found, s)
}

// cutContent gives what follows a scalar that has no escapes, and so differs from its source only in white space.
func cutContent(source, content string) string {
	for _, r := range content {
		if !isWhite(r) {
			source = strings.TrimPrefix(strings.TrimLeftFunc(source, isWhite), string(r))
		}
	}
	return source
}

// cutBlock gives the lines that follow a block scalar, and the header's comment with the scalar's last line breaks.
func cutBlock(source, content string) (rest, after string) {
	headerEnd := max(strings.IndexFunc(source, isBreak), 0)
	if _, comment, found := strings.Cut(source[:headerEnd], "#"); found {
		after = " #" + comment
	}
	rest = cutContent(source[headerEnd:], content)
	white := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWhite))]
	if white != rest {
		white = strings.TrimRight(white, " \t")
	}
	return rest[len(white):], after + strings.NewReplacer(" ", "", "\t", "").Replace(white)
}
