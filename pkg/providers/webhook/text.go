package webhook

import (
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/template"
)

// escaper keeps what actions print from changing a document's structure. It sees every part, in order.
// Templates written for External Secrets Operator may escape for themselves, and nothing may be escaped twice.
type escaper func(part template.Part) string

// render takes a nil escaper for plain text.
func render(source string, values groups, escape escaper) (string, error) {
	parts, err := template.Parts(source, values)
	var text strings.Builder
	for _, part := range parts {
		if escape != nil {
			part.Text = escape(part)
		}
		text.WriteString(part.Text)
	}
	return text.String(), err
}

// refTexts are the parts of a reference that an ExternalSecret's author writes.
type refTexts []string

func textsOf(ref providers.Ref) refTexts { return refTexts{ref.Key, ref.Property, ref.Version} }

// forBody goes by the Content-Type or, since many stores send none or the wrong one, by how the template starts.
func (r refTexts) forBody(source, contentType string) escaper {
	source, contentType = strings.TrimSpace(source), strings.ToLower(contentType)
	switch {
	case strings.HasPrefix(source, "{") && !strings.HasPrefix(source, "{{"), strings.HasPrefix(source, "["), strings.Contains(contentType, "json"):
		return r.inStrings(`"`)
	case strings.HasPrefix(source, "<"), strings.Contains(contentType, "xml"):
		return r.anywhere(`<>"'`, html.EscapeString)
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		return r.anywhere("&", url.QueryEscape)
	}
	return nil
}

// anywhere escapes a part of the reference, and other printed text that may have its special characters from one.
func (r refTexts) anywhere(special string, escape func(string) string) escaper {
	suspect := strings.ContainsAny(strings.Join(r, ""), special)
	return func(part template.Part) string {
		if part.Printed && (slices.Contains(r, part.Text) || suspect && strings.ContainsAny(part.Text, special)) {
			return escape(part.Text)
		}
		return part.Text
	}
}

// inStrings escapes what is printed inside the string literals of JSON or JSONPath.
func (r refTexts) inStrings(quotes string) escaper {
	var strs stringScanner
	return func(part template.Part) string {
		text := part.Text
		if part.Printed && strs.open != 0 && (slices.Contains(r, text) || !fitsInString(text, strs.open)) {
			// A string always encodes.
			quoted, _ := json.Marshal(text)
			text = string(quoted[1 : len(quoted)-1])
			if strs.open == '\'' {
				text = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(text)
			}
		}
		strs.scan(text, quotes)
		return text
	}
}

func fitsInString(text string, quote rune) bool {
	return json.Valid([]byte(`"`+text+`"`)) && (quote == '"' || !strings.ContainsRune(text, quote))
}

// stringScanner follows a text in and out of its string literals.
type stringScanner struct {
	// open is the quote of the current literal, or 0 outside one.
	open    rune
	escaped bool
}

// scan reads on, and gives what of text lies outside literals.
func (s *stringScanner) scan(text, quotes string) string {
	var outside strings.Builder
	for _, char := range text {
		switch {
		case s.open == 0 && strings.ContainsRune(quotes, char):
			s.open = char
		case s.open == 0:
			outside.WriteRune(char)
		case s.escaped:
			s.escaped = false
		case char == '\\':
			s.escaped = true
		case char == s.open:
			s.open = 0
		}
	}
	return outside.String()
}
