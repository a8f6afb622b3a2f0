package redact

import (
	"regexp"
	"strings"
)

var (
	quoted = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*(?:"|\\?$)`)
	// character matches how a JSON parser quotes its input.
	character = regexp.MustCompile(`invalid character '[^']*'+`)
	// beforeValue matches the words after which Kubernetes' libraries print a value.
	beforeValue = regexp.MustCompile(`(?:Invalid|Unsupported|Duplicate) value: |, got `)
	// named matches quoted text that is a field's path or a manager's name.
	named = regexp.MustCompile(`(?:(?:unknown|duplicate) field|conflicts? with) "(?:[^"\\]|\\.)*"`)
	// literal matches how a value starts, in JSON or in Go's syntax.
	literal = regexp.MustCompile(`^(?:["{\[(&]|-?\d|(?:true|false|null)\b|[\w.]+[{\[(])`)
)

// text redacts a message of unknown shape.
func (r *Redactor) text(text string) string {
	text = character.ReplaceAllLiteralString(dropValues(text), "invalid character '"+gap+"'")
	var clean strings.Builder
	done := 0
	for _, span := range named.FindAllStringIndex(text, maxCauses) {
		clean.WriteString(r.mask(r.all, text[done:span[0]], quoted))
		clean.WriteString(r.mask(r.fetched, text[span[0]:span[1]]))
		done = span[1]
	}
	clean.WriteString(r.mask(r.all, text[done:], quoted))
	return clean.String()
}

func dropValues(text string) string {
	var clean strings.Builder
	for span := beforeValue.FindStringIndex(text); span != nil; span = beforeValue.FindStringIndex(text) {
		clean.WriteString(text[:span[1]])
		text = text[span[1]:]
		if length := valueLength(text); length > 0 {
			clean.WriteString(gap)
			text = text[length:]
		}
	}
	return clean.String() + text
}

// valueLength measures the value that text starts with, if any. One that is never closed takes the whole text.
func valueLength(text string) int {
	if !literal.MatchString(text) {
		return 0
	}
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[' || c == '(':
			depth++
		case depth > 0 && (c == '}' || c == ']' || c == ')'):
			depth--
		case depth == 0 && strings.IndexByte(":,]\n ", c) >= 0 && !strings.HasPrefix(text[i:], " {}"):
			return i
		}
	}
	return len(text)
}
