package paste

import (
	"regexp"
	"strings"
)

// Many programs, such as .NET and TypeScript, read JSON with a byte order mark, comments and trailing commas.

const jsonString = `"(?:[^"\\]|\\.)*"`

var (
	// Both match strings too, so that nothing inside one is taken for a comment or a comma.
	jsonComment   = regexp.MustCompile(jsonString + `|//[^\r\n]*|/\*(?s:.*?)\*/`)
	trailingComma = regexp.MustCompile(jsonString + `|,\s*[}\]]`)
)

// strictJSON puts spaces in the place of what only such programs read. Every other byte keeps its offset.
func strictJSON(text string) string {
	if rest, found := strings.CutPrefix(text, byteOrderMark); found {
		text = strings.Repeat(" ", len(byteOrderMark)) + rest
	}
	text = jsonComment.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return strings.Repeat(" ", len(token))
	})
	return trailingComma.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return " " + token[1:]
	})
}

// strictCollection is strictJSON for a list or map. It leaves any other source, and one that ends in a comment, as it is.
func strictCollection(source string) string {
	source = strings.TrimSpace(source)
	if strict := strictJSON(source); startsCollection(source) && !strings.HasSuffix(strict, " ") {
		return strict
	}
	return source
}

// confineBlockComments keeps values from closing the /* */ around them, and gives their indexes. They may have several lines.
func (f *filler) confineBlockComments() (indexes []int) {
	if f.Format != JSON {
		return nil
	}
	for _, token := range jsonComment.FindAllString(f.skeleton, -1) {
		inside, isBlock := strings.CutPrefix(token, "/*")
		if !isBlock {
			continue
		}
		closesEarly := strings.Contains(f.expand(strings.TrimSuffix(inside, "/"), Part.pasted), "*/")
		for _, index := range markersIn(inside) {
			if indexes = append(indexes, index); closesEarly {
				part := &f.parts[index]
				part.Pasted = " " + strings.ReplaceAll(part.Pasted, "*/", "* /") + " "
				f.result.Changed = append(f.result.Changed, Place{Names: []string{part.Name}})
			}
		}
	}
	return indexes
}
