package paste

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

type jsonSyntax struct{}

// jsonToken matches a string, a punctuation mark or a bare word.
var jsonToken = regexp.MustCompile(jsonString + `|[{}\[\]:,]|[^\s"{}\[\]:,]+`)

func (jsonSyntax) scalars(written string) (found []scalar, isDocument bool) {
	skeleton := strictJSON(written)
	relaxed := skeleton != written
	// A marker may stand bare wherever a string can.
	checked := jsonToken.ReplaceAllStringFunc(skeleton, func(token string) string {
		if token[0] != '"' && hasMarker(token) && !strings.HasPrefix(token, "#") {
			return `""`
		}
		return token
	})
	if !startsCollection(strings.TrimSpace(checked)) || !json.Valid([]byte(checked)) {
		return nil, false
	}

	var path fieldpath.Path
	tokens := jsonToken.FindAllStringIndex(skeleton, -1)
	for i, token := range tokens {
		switch source := skeleton[token[0]:token[1]]; source {
		case "{", "[":
			if path = append(path, fieldpath.Step{IsIndex: source == "["}); len(path) > maxNesting {
				return nil, false
			}
		case "}", "]":
			path = path[:len(path)-1]
		case ",":
			if last := &path[len(path)-1]; last.IsIndex {
				last.Index++
			}
		case ":":
		default:
			s := scalar{start: token[0], end: token[1], text: source, relaxed: relaxed}
			if json.Unmarshal([]byte(source), &s.text) == nil && source[0] == '"' {
				s.style = doubleQuoted
			}
			before, after := skeleton[tokens[i-1][0]], skeleton[tokens[i+1][0]]
			if last := &path[len(path)-1]; after == ':' {
				s.role, last.Key = mapKey, s.text
			} else if last.IsIndex {
				s.role, s.alone = listItem, before == '[' && after == ']'
			}
			if s.omittable = s.alone; s.style == plain || hasMarker(source) {
				s.path = slices.Clone(path)
				found = append(found, s)
			}
		}
	}
	return found, true
}

func (jsonSyntax) read(s scalar, source string) reading {
	if s.relaxed {
		source = strictCollection(source)
	}
	var items []json.RawMessage
	if json.Unmarshal([]byte("["+source+"]"), &items) != nil || len(items) == 0 {
		return reading{outcome: broken}
	}
	got := reading{text: string(items[0])}
	switch {
	case len(items) > 1:
		got.outcome = severalItems
	case got.text[0] == '"':
		if got.outcome = aString; s.style == plain {
			got.outcome = aQuotedString
		}
		// It has parsed once.
		_ = json.Unmarshal(items[0], &got.text)
	case s.role == mapKey:
	case startsCollection(got.text):
		got.outcome = aFlowCollection
	case got.text == "null":
		got.outcome = aNull
	case got.text == "true", got.text == "false":
		got.outcome, got.printed = aBoolean, got.text
	default:
		got.outcome = aNumber
		if integer, err := strconv.ParseInt(got.text, 10, 64); err == nil {
			got.printed = strconv.FormatInt(integer, 10)
		} else if number, err := strconv.ParseFloat(got.text, 64); err == nil {
			got.printed = printFloat(number)
		}
	}
	return got
}
