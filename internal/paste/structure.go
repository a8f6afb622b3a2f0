package paste

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parse gives the skeleton's scalars, once the values that are the author's structure have become Literals.
func (f *filler) parse() ([]scalar, bool) {
	for {
		f.writeSkeleton()
		scalars, parsed := f.syntax.scalars(f.skeleton)
		lines := f.ownLines()
		switch {
		case parsed:
			if adoptedLines, adoptedQuotes := f.adoptLoneLines(scalars, lines), f.adoptQuotes(scalars); !adoptedLines && !adoptedQuotes {
				f.confineComments(scalars)
				return scalars, true
			}
		case onlyMarkers(f.skeleton) || !f.adoptStrayLines(lines):
			return nil, false
		}
	}
}

// ownLines gives the indentation of each value that has no text of the author's on its line. A fragment may follow dashes.
func (f *filler) ownLines() map[int]string {
	lines := map[int]string{}
	for line := range strings.Lines(f.skeleton) {
		if onlyMarkers(line) {
			indentation, _, _ := cutMarker(line)
			for _, index := range markersIn(line) {
				lines[index] = indentation
			}
		} else if lead, index, _ := cutMarker(line); index >= 0 && f.parts[index].Fragment && strings.Trim(lead, " -") == "" {
			lines[index] = strings.Repeat(" ", len(lead))
		}
	}
	return lines
}

// adoptLoneLines takes the fragments, and the values on lines of their own, that the parser saw as a scalar.
func (f *filler) adoptLoneLines(scalars []scalar, lines map[int]string) (adopted bool) {
	sharesLine := func(index int) bool { _, own := lines[index]; return !own && !f.parts[index].Fragment }
	for _, s := range scalars {
		if indexes := markersIn(s.text); s.style == plain && onlyMarkers(s.text) && !slices.ContainsFunc(indexes, sharesLine) {
			if f.staysScalar(s) {
				continue
			}
			for _, index := range indexes {
				f.adoptLine(index, lines[index])
			}
			adopted = true
		} else if s.style == plain {
			for _, index := range indexes {
				if part := f.parts[index]; part.Fragment && isBlockCollection(part.Text) {
					f.parts[index], adopted = Part{Text: part.Pasted}, true
				}
			}
		}
	}
	return adopted
}

// adoptStrayLines takes the values on lines of their own that keep a skeleton from parsing.
// Written as comments they let it parse, which shows those among them that are inside a scalar.
func (f *filler) adoptStrayLines(lines map[int]string) (adopted bool) {
	scalars, _ := f.syntax.scalars(replaceMarkers(f.skeleton, func(index int) string {
		if _, own := lines[index]; own {
			return "#" + marker(index)
		}
		return marker(index)
	}))
	for _, s := range scalars {
		for _, index := range markersIn(s.text) {
			delete(lines, index)
		}
	}
	strays := f.likeliestStrays(lines)
	for _, index := range strays {
		f.adoptLine(index, lines[index])
	}
	return len(strays) > 0
}

// adoptLine keeps the lines of a block list or map, where plain pasting would run them together.
func (f *filler) adoptLine(index int, indentation string) {
	part := f.parts[index]
	text := part.Pasted
	if f.Format == YAML && hasInnerBreak(part.Text) && !strings.Contains(text, "\n") && isBlockCollection(part.Text) {
		text = strings.ReplaceAll(withoutFinalBreak(part.Text), "\n", "\n"+indentation)
		f.result.Changed = append(f.result.Changed, Place{Names: []string{part.Name}})
	}
	f.parts[index] = Part{Text: text}
}

func isBlockCollection(text string) bool {
	root := parseYAML(text)
	return root != nil && isCollection(root) && root.Style&yaml.FlowStyle == 0
}

// adoptQuotes takes the quotes that two values put around a plain scalar.
func (f *filler) adoptQuotes(scalars []scalar) (adopted bool) {
	for _, s := range scalars {
		indexes := markersIn(s.text)
		if s.style != plain || len(indexes) < 2 {
			continue
		}
		first, last := indexes[0], indexes[len(indexes)-1]
		inside, opens := strings.CutPrefix(f.source(s), marker(first))
		inside, closes := strings.CutSuffix(inside, marker(last))
		mark := f.parts[first].Pasted
		if opens && closes && (mark == `"` || mark == `'`) && f.parts[last].Pasted == mark && f.syntax.read(s, mark+inside+mark).outcome == aQuotedString {
			f.parts[first], f.parts[last], adopted = Part{Text: mark}, Part{Text: mark}, true
		}
	}
	return adopted
}

// confineComments keeps each value that is in no scalar on its line, and free of characters that would stop the parser.
func (f *filler) confineComments(scalars []scalar) {
	settled := map[int]bool{}
	for _, index := range f.confineBlockComments() {
		settled[index] = true
	}
	for _, s := range scalars {
		for _, index := range markersIn(s.text) {
			settled[index] = true
		}
	}
	for _, i, rest := cutMarker(f.skeleton); i >= 0; _, i, rest = cutMarker(rest) {
		if settled[i] {
			continue
		}
		part := f.parts[i]
		text := part.Pasted
		if rest == "" || isBreak(rune(rest[0])) {
			text = withoutFinalBreak(text)
		}
		if strings.ContainsFunc(text, isUnprintable) || !utf8.ValidString(text) {
			f.parts[i].Pasted = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, " "), isUnprintable), " ")
			f.result.Changed = append(f.result.Changed, Place{Names: []string{part.Name}})
		}
	}
}
