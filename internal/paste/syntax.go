package paste

import (
	"fmt"
	"strings"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// syntax is what differs between the formats.
type syntax interface {
	// scalars lists, in order, the scalars of a skeleton that are plain or hold a marker.
	// It reports false for a text that does not parse, or that is a mere scalar.
	scalars(skeleton string) ([]scalar, bool)
	// read parses source as if it stood in the place of s.
	read(s scalar, source string) reading
}

var syntaxes = map[Format]syntax{YAML: yamlSyntax{}, JSON: jsonSyntax{}}

type style int

const (
	plain style = iota
	singleQuoted
	doubleQuoted
	block
)

type role int

const (
	mapValue role = iota
	mapKey
	listItem
)

// scalar is one scalar of a skeleton.
type scalar struct {
	// start and end are its bytes, without an anchor or a tag.
	start, end int
	// text is what it means, with the markers still in it.
	text  string
	style style
	role  role
	// path is that of a key's value too. Its keys may hold markers.
	path fieldpath.Path
	// alone says that it is all that stands in [ ], and omittable that the list is still valid without it.
	alone, omittable bool
	// relaxed says that its JSON document has comments or the like, so a list or map in its place may have them too.
	relaxed bool

	// The rest is for YAML. indent is the column of the list or map that holds it.
	indent         int
	inFlow, tagged bool
	// clips says that it is a block scalar which ends in one line break, however many its last line has.
	clips bool
	// after is the comment and the line breaks among a block scalar's bytes, which outlast it.
	after string
}

// outcome is what a parser makes of a scalar once its values are pasted.
type outcome int

const (
	// broken does not parse, or reaches outside its node.
	broken outcome = iota
	// stray has a tag, an anchor, an alias or a block list or map.
	stray
	aString
	// aQuotedString stands in a plain scalar's place.
	aQuotedString
	aNumber
	aBoolean
	aNull
	aFlowCollection
	// severalItems are in a flow list.
	severalItems
)

type reading struct {
	outcome outcome
	// text is a string's content, or how another scalar is spelled.
	text string
	// printed is how a number or boolean comes out again.
	printed string
}

// quote writes a string as both YAML and JSON read it.
func quote(value string) string {
	var text strings.Builder
	text.WriteByte('"')
	for _, r := range value {
		switch {
		case r == '"', r == '\\':
			text.WriteString(`\` + string(r))
		case r == '\n':
			text.WriteString(`\n`)
		case r == '\t':
			text.WriteString(`\t`)
		case isUnprintable(r):
			fmt.Fprintf(&text, `\u%04x`, r)
		default:
			text.WriteRune(r)
		}
	}
	text.WriteByte('"')
	return text.String()
}

// isUnprintable reports whether a character cannot stand as it is within a line of YAML.
func isUnprintable(r rune) bool {
	return r < ' ' && r != '\t' || r >= 0x7f && r <= 0x9f || isBreak(r) || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// isBreak knows the line breaks of YAML 1.1.
func isBreak(r rune) bool { return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029 }

func isWhite(r rune) bool { return r == ' ' || r == '\t' || isBreak(r) }

func withoutFinalBreak(text string) string {
	if cut, found := strings.CutSuffix(text, "\n"); found {
		return strings.TrimSuffix(cut, "\r")
	}
	return text
}

func hasInnerBreak(text string) bool { return strings.ContainsFunc(withoutFinalBreak(text), isBreak) }
