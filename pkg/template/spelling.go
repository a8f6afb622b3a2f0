package template

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// spelling is a text in pieces, each of which is either the author's or comes from a value.
type spelling []piece

type pieceKind uint8

const (
	// valuePiece is data: one scalar, or a part of one.
	valuePiece pieceKind = iota
	// authorPiece comes from a constant, or is what a function such as quote or indent puts around a value.
	authorPiece
	// dataPiece is the output of toYaml, or that of toJson for anything but a string.
	dataPiece
	// mixedPiece has both the author's syntax and values, which a function has made impossible to tell apart.
	mixedPiece
)

type piece struct {
	// text is what pasting prints.
	text string
	kind pieceKind
	// width is the number of spaces that indentation has put after each line break.
	width int
	// laidOut says that the piece went through indent or nindent. indented makes a value a fragment, outside any scalar.
	laidOut, indented bool
	// edited says that the piece comes from one value, in which the author has replaced something.
	edited bool
	// computed says that the text is a number or boolean that a function gave, and number is a float's plain spelling.
	computed bool
	number   string

	// inner is the text before it was escaped for a scalar in these quotes, encoded as base64, or written as YAML.
	inner  spelling
	quote  byte
	base64 bool
	// data is set for a dataPiece.
	data *serialized
	// function made a mixedPiece.
	function string
	// offset is the place of the action that printed the piece.
	offset int
}

// strongSyntax has the characters that an author prints for a parser's sake, and hardly ever as part of a word.
const strongSyntax = "\"'[]{}\\\n"

func authorText(text string) spelling {
	if text == "" {
		return nil
	}
	return spelling{{text: text, kind: authorPiece}}
}

func valueText(text string) spelling { return spelling{{text: text}} }

func (s spelling) String() string {
	if len(s) == 1 {
		return s[0].text
	}
	var text strings.Builder
	for _, p := range s {
		text.WriteString(p.text)
	}
	return text.String()
}

func (p piece) isAuthors() bool { return p.kind == authorPiece }

func (p piece) isPlainValue() bool { return p.kind == valuePiece && p.inner == nil }

func (p piece) isLayout() bool { return p.isAuthors() && strings.Trim(p.text, " \n") == "" }

func (s spelling) all(holds func(piece) bool) bool {
	return !slices.ContainsFunc(s, func(p piece) bool { return !holds(p) })
}

// has reports whether the author has printed one of the characters, or has asked for quotes or JSON.
func (s spelling) has(characters string) bool {
	return slices.ContainsFunc(s, func(p piece) bool {
		return p.isAuthors() && strings.ContainsAny(p.text, characters) || p.kind == dataPiece || p.kind == mixedPiece || p.quote != 0
	})
}

// core is s without the white space that the author has put around it.
func (s spelling) core() spelling {
	for len(s) > 0 && s[0].isLayout() {
		s = s[1:]
	}
	for len(s) > 0 && s[len(s)-1].isLayout() {
		s = s[:len(s)-1]
	}
	return s
}

// slice gives the pieces of s.String()[from:to].
func (s spelling) slice(from, to int) (result spelling) {
	start := 0
	for _, p := range s {
		low, high := max(from-start, 0), min(to-start, len(p.text))
		if low < high || low == high && p.text == "" {
			result = append(result, p.withText(p.text[low:high]))
		}
		start += len(p.text)
	}
	return result
}

// withText gives the piece after a function has changed its text.
func (p piece) withText(text string) piece {
	before := p.text
	p.text = text
	switch {
	case text == before:
	case p.quote != 0 && text+`"` == before:
		// trimAll has taken an escaped quote along with the closing one.
	case p.kind == dataPiece:
		if strings.TrimSpace(text) != strings.TrimSpace(before) {
			p.data, p.inner, p.quote = p.data.changed(), nil, 0
		}
	case p.quote != 0 && len(p.inner) == 1 && !p.inner[0].isAuthors():
		p.inner = spelling{p.inner[0].withText(unescape(text, p.quote))}
	case p.quote != 0:
		p.inner = valueText(unescape(text, p.quote))
	default:
		p.inner, p.base64, p.number = nil, false, ""
	}
	return p
}

// escapedApostrophes are valid in YAML's double quotes, and not in Go's.
var escapedApostrophes = strings.NewReplacer(`\\`, `\\`, `\'`, `'`)

// unescape leaves a text that is not valid between the quotes as it is.
func unescape(text string, quote byte) string {
	if quote == '\'' {
		return strings.ReplaceAll(text, "''", "'")
	}
	if unquoted, err := strconv.Unquote(`"` + escapedApostrophes.Replace(text) + `"`); err == nil {
		return unquoted
	}
	// This changes text only if it succeeds.
	_ = json.Unmarshal([]byte(`"`+text+`"`), &text)
	return text
}

// indentation is the piece's width, unless a later function has taken some of those spaces away.
func (p piece) indentation() int {
	if p.width == 0 || strings.Count(p.text, "\n"+strings.Repeat(" ", p.width)) != strings.Count(p.text, "\n") {
		return 0
	}
	return p.width
}

// indentation is what all lines but the first have in common.
func (s spelling) indentation() int {
	width := -1
	for _, p := range s {
		if strings.Contains(p.text, "\n") && (width < 0 || p.indentation() < width) {
			width = p.indentation()
		}
	}
	return max(width, 0)
}

// dedent takes indentation from after each line break.
func (s spelling) dedent(width int) spelling {
	if width == 0 {
		return s
	}
	result := slices.Clone(s)
	for i, p := range s {
		result[i].text, result[i].width = strings.ReplaceAll(p.text, "\n"+strings.Repeat(" ", width), "\n"), max(p.width-width, 0)
	}
	return result
}

// cutLayout splits off the indentation before a text.
func (s spelling) cutLayout() (layout, rest spelling) {
	end := 0
	for end < len(s)-1 && s[end].isLayout() {
		end++
	}
	if strings.HasSuffix(s[:end].String(), "\n") && !s[len(s)-1].laidOut {
		return nil, s
	}
	return s[:end], s[end:]
}

// holds reports whether a piece of s, or one that was escaped to make it, passes a test.
func (s spelling) holds(test func(piece) bool) bool {
	return slices.ContainsFunc(s, func(p piece) bool { return test(p) || !p.base64 && p.inner.holds(test) })
}

// asOneValue forgets who wrote what.
func (s spelling) asOneValue() piece {
	return piece{text: s.String(), width: s.indentation(), indented: slices.ContainsFunc(s, func(p piece) bool { return p.indented })}
}
