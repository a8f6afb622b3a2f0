package template

import (
	"crypto/rand"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A marker is markerPrefix, the number of a value and markerEnd. YAML reads it
// as a plain word, and its first letter is no escape in double quotes.
var markerPrefix = "Z" + rand.Text()[:12]

const markerEnd = "Z"

// output is what an execution printed, and where in the template each part came from.
type output struct {
	strings.Builder
	spans  []span
	values []*value
	// spelled lists the results that hold the author's text.
	spelled []spelled
	// lines holds the offsets at which YAML's lines start, once they are needed.
	lines []int
}

// span is a part of the output that lasts until the next span.
type span struct {
	start, sourceOffset int32
	// verbatim says that the part stands in the template as it is.
	verbatim bool
}

func (o *output) write(text string, sourceOffset int, verbatim bool) {
	if text != "" {
		o.spans = append(o.spans, span{int32(o.Len()), int32(sourceOffset), verbatim})
		o.WriteString(text)
	}
}

func (o *output) writePieces(s spelling, sourceOffset int) {
	for i, p := range s {
		if p.isAuthors() {
			o.write(p.text, sourceOffset, false)
			continue
		}
		v := newValue(s[i:i+1], sourceOffset)
		v.breakBefore = i > 0 && s[i-1].isAuthors() && strings.HasSuffix(s[i-1].text, "\n") && !p.indented
		v.breakAfter = i+1 < len(s) && s[i+1].isAuthors() && strings.HasPrefix(s[i+1].text, "\n")
		o.writeMarker(v)
	}
}

func (o *output) writeMarker(v *value) {
	v.start = o.Len()
	o.write(markerPrefix+strconv.Itoa(len(o.values))+markerEnd, v.offset, false)
	v.end = o.Len()
	o.values = append(o.values, v)
}

// cutMarker splits text around its first marker. The value is nil if there is none.
func (o *output) cutMarker(text string) (before string, v *value, after string) {
	before, rest, found := strings.Cut(text, markerPrefix)
	if !found {
		return text, nil, ""
	}
	digits, after, _ := strings.Cut(rest, markerEnd)
	number, err := strconv.Atoi(digits)
	if err != nil || number < 0 || number >= len(o.values) {
		return text, nil, ""
	}
	return before, o.values[number], after
}

// offsetOf turns a line and column of the YAML parser into an offset in the output.
func (o *output) offsetOf(line, column int) int {
	text := o.String()
	if o.lines == nil {
		o.lines = []int{len(text) - len(strings.TrimPrefix(text, "\uFEFF"))}
		for i, r := range text {
			if strings.ContainsRune(lineBreaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
				o.lines = append(o.lines, i+utf8.RuneLen(r))
			}
		}
	}
	offset := o.lines[min(max(line, 1), len(o.lines))-1]
	for ; column > 1 && offset < len(text) && text[offset] != '\n'; column-- {
		_, width := utf8.DecodeRuneInString(text[offset:])
		offset += width
	}
	return offset
}

// endOfLine gives an offset past a line of the output, or past all of it for the line 0.
func (o *output) endOfLine(line int) int {
	if start := o.offsetOf(line+1, 1); line > 0 && line < len(o.lines) {
		return start
	}
	return o.Len() + 1
}

// origin finds the place in the template that printed an offset of the output,
// and how much of the output from there on is the template's own text.
func (o *output) origin(offset int) (sourceOffset int, verbatim string) {
	next := sort.Search(len(o.spans), func(i int) bool { return int(o.spans[i].start) > offset })
	if next == 0 {
		return 0, ""
	}
	part, end := o.spans[next-1], o.Len()
	if !part.verbatim {
		return int(part.sourceOffset), ""
	}
	if next < len(o.spans) {
		end = int(o.spans[next].start)
	}
	return int(part.sourceOffset) + offset - int(part.start), o.String()[offset:end]
}
