package paste

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
)

// markerPrefix is a plain word in both formats, which no value can guess. After a backslash it makes no escape.
var markerPrefix = "z" + strings.ToLower(rand.Text())

// marker stands for the Part with this index.
func marker(index int) string { return markerPrefix + strconv.Itoa(index) + "z" }

// filler fills one document.
type filler struct {
	Document
	syntax syntax
	parts  []Part
	// skeleton is the text with a marker for each Value, and defaults has its Defaults in order.
	skeleton string
	defaults []span
	// anchors has the aliases that the document defines, once they are needed.
	anchors map[string]bool
	result  Result
}

type span struct {
	start, end int
	part       Part
}

func (f *filler) writeSkeleton() {
	var text strings.Builder
	f.defaults = nil
	for i, part := range f.parts {
		if part.Kind == Default {
			f.defaults = append(f.defaults, span{text.Len(), text.Len() + len(part.Text), part})
		}
		if part.Kind == Value {
			text.WriteString(marker(i))
		} else {
			text.WriteString(part.Text)
		}
	}
	f.skeleton = text.String()
}

// cutMarker gives the index -1 if text has no marker.
func cutMarker(text string) (before string, index int, after string) {
	before, rest, _ := strings.Cut(text, markerPrefix)
	digits, after, _ := strings.Cut(rest, "z")
	index, err := strconv.Atoi(digits)
	if err != nil {
		return text, -1, ""
	}
	return before, index, after
}

// replaceMarkers never searches what it has put in.
func replaceMarkers(text string, spell func(index int) string) string {
	var result strings.Builder
	for text != "" {
		before, index, after := cutMarker(text)
		result.WriteString(before)
		if text = after; index >= 0 {
			result.WriteString(spell(index))
		}
	}
	return result.String()
}

func (f *filler) expand(text string, spell func(Part) string) string {
	return replaceMarkers(text, func(index int) string { return spell(f.parts[index]) })
}

func markersIn(text string) (indexes []int) {
	for _, index, rest := cutMarker(text); index >= 0; _, index, rest = cutMarker(rest) {
		indexes = append(indexes, index)
	}
	return indexes
}

func hasMarker(text string) bool { return strings.Contains(text, markerPrefix) }

func onlyMarkers(text string) bool {
	return hasMarker(text) && strings.TrimSpace(replaceMarkers(text, func(int) string { return "" })) == ""
}

func (f *filler) split(text string) (parts []Part) {
	for text != "" {
		before, index, after := cutMarker(text)
		parts = append(parts, Part{Text: before})
		if text = after; index >= 0 {
			parts = append(parts, f.parts[index])
		}
	}
	return parts
}

// innerParts turns a scalar's text into the parts of a document of its own.
func (f *filler) innerParts(s scalar) (parts []Part) {
	for _, part := range f.split(s.text) {
		if part.inner == nil {
			parts = append(parts, part)
		}
		parts = append(parts, part.inner...)
	}
	return parts
}

func (f *filler) values(s scalar) []Part {
	return slices.DeleteFunc(f.split(s.text), func(part Part) bool { return part.Kind != Value })
}

func (f *filler) source(s scalar) string { return f.skeleton[s.start:s.end] }

// defaultIn finds a Default that has a part in a scalar.
func (f *filler) defaultIn(s scalar) (Part, bool) {
	i, _ := slices.BinarySearchFunc(f.defaults, s.start+1, func(d span, offset int) int { return d.end - offset })
	if i < len(f.defaults) && f.defaults[i].start < s.end {
		return f.defaults[i].part, true
	}
	return Part{}, false
}
