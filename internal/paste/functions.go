package paste

import "strings"

// Escaped says that the author's functions have escaped a Value for one style of scalar.
// In such a scalar it means Parts. In any other it means its own text.
type Escaped struct {
	// Quote is that style's quotation mark. It is 0 for a whole YAML scalar, in whichever style its value needs.
	Quote byte
	Parts []Part
}

func (e *Escaped) fits(s style) bool {
	return e != nil && (e.Quote == '"' && s == doubleQuoted || e.Quote == '\'' && s == singleQuoted)
}

// resolveFunctions works out what each escaped or indented value means in the scalar that holds it.
func (f *filler) resolveFunctions(s scalar) {
	blockIndent := -1
	for _, index := range markersIn(s.text) {
		part := &f.parts[index]
		switch {
		case part.Escaped.fits(s.style):
			part.Text, part.Indent, part.inner = Plain(part.Escaped.Parts), 0, part.Escaped.Parts
		case part.Indent > 0:
			if blockIndent < 0 && s.style == block {
				blockIndent = f.blockIndent(s)
			}
			if part.Indent = max(0, part.Indent-blockIndent); s.style != block {
				part.Indent = 0
			}
			// Indentation past a block scalar's own is part of its text.
			inner := *part
			inner.Pasted = strings.ReplaceAll(part.Text, "\n", "\n"+strings.Repeat(" ", part.Indent))
			part.Text, part.inner = inner.Pasted, []Part{inner}
		}
	}
}

// blockIndent gives the number of spaces that the parser takes from each line of a block scalar.
func (f *filler) blockIndent(s scalar) int {
	inText, index, _ := cutMarker(s.text)
	inSource, _, _ := strings.Cut(f.source(s), marker(index))
	return max(0, lastLineIndent(inSource)-lastLineIndent(inText))
}

func lastLineIndent(text string) int {
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return len(line) - len(strings.TrimLeft(line, " "))
}

// wholeScalar gives the string that a plain scalar must be, if a function has written all of it as YAML.
func (f *filler) wholeScalar(s scalar) (string, bool) {
	before, index, after := cutMarker(s.text)
	if s.style != plain || index < 0 || before != "" || after != "" {
		return "", false
	}
	if escaped := f.parts[index].Escaped; escaped != nil && escaped.Quote == 0 {
		return Plain(escaped.Parts), true
	}
	return "", false
}

// readsAs reports whether source is one YAML scalar with this text, in the place of s.
func readsAs(s scalar, source, text string) bool {
	_, nodes := parseInPlace(s, source)
	return len(nodes) == 1 && !isCollection(nodes[0]) && nodes[0].Value == text
}
