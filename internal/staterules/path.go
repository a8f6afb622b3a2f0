package staterules

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
)

const (
	maxPathLength = 1024
	quotedKey     = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
)

// segment matches the next step of a path: its dots, then a bare key, a wildcard or quoted key, or a bracket.
var segment = regexp.MustCompile(`^(\.{0,2})(?:([\pL\pN_@-]+)|(\*|` + quotedKey + `)|(\[(?:[^\[\]"']|` + quotedKey + `)*\]))`)

var (
	index    = regexp.MustCompile(`^(?:0|[1-9]\d{0,8})$`)
	unquoted = regexp.MustCompile(`^\[\s*([\pL_][\pL\pN_-]*)\s*\]$`)
)

// parsePath reads a JSONPath as klander's rules write it, by way of RFC 9535. The leading $ is optional,
// and a key after a dot may be quoted, have hyphens or be an index. One in brackets needs no quotes.
func parsePath(text string) (*jsonpath.Path, error) {
	if len(text) > maxPathLength {
		return nil, fmt.Errorf("is longer than %d characters", maxPathLength)
	}
	rest := strings.TrimPrefix(strings.TrimSpace(text), "$")
	if rest == "" {
		return nil, errors.New("names no field")
	}
	standard := "$"
	for first := true; rest != ""; first = false {
		match := segment.FindStringSubmatch(rest)
		if match == nil || !first && match[1] == "" && match[4] == "" {
			return nil, fmt.Errorf(`cannot read %q from %q on; write a key with dots or other signs as ["example.com/key"]`, text, rest)
		}
		dots, bare, selector, bracket := match[1], match[2], match[3], match[4]
		if dots == ".." {
			standard += dots
		}
		switch {
		case index.MatchString(bare):
			standard += `["` + bare + `",` + bare + "]"
		case bare != "":
			standard += `["` + bare + `"]`
		case selector != "":
			standard += "[" + selector + "]"
		default:
			standard += unquoted.ReplaceAllString(bracket, `["$1"]`)
		}
		rest = rest[len(match[0]):]
	}
	query, err := jsonpath.Parse(standard)
	if err != nil {
		return nil, fmt.Errorf("cannot read %q as %s: %w", text, standard, err)
	}
	return query, nil
}
