// Package fieldpath parses, reads and sets paths in unstructured objects.
//
// A path is a chain of keys, list indexes and selectors, which pick a list item by its fields:
//
//	path     = [ "." ] first { next }
//	first    = name | bracket
//	next     = "." name | [ "." ] bracket
//	name     = one or more characters other than . [ ] " ' and white space
//	bracket  = "[" ( digits | quoted | selector ) "]"
//	selector = text "=" text { "," text "=" text }
//	text     = quoted, or one or more characters other than = , [ ] " ' and white space; before "=" also no dot
//	quoted   = a Go string in double quotes, or any text without ' in single quotes
//
// So a.b[0].c, .a.b, a["b.c"], a['b.c'] and a[name=x,port=80].b are paths. Keys keep their case, and a selector may have spaces between its parts.
// A path starts with a key, and an index is at most 10,000.
package fieldpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxIndex bounds the list that Set makes to reach an index.
const maxIndex = 10_000

// maxSteps bounds how deep an object Set can build.
const maxSteps = 100

// Step is one key of a map or, with IsIndex or a Selector, one item of a list.
type Step struct {
	Key      string
	Index    int
	IsIndex  bool
	Selector Selector
}

// IsItem reports whether the step leads into a list.
func (s Step) IsItem() bool { return s.IsIndex || s.Selector != "" }

// Path leads from the root of an object to one of its fields.
type Path []Step

// Parse reads a path in the package's grammar.
func Parse(text string) (Path, error) {
	var path Path
	for rest := text; rest != "" || path == nil; {
		step, after, err := cutStep(rest, path == nil)
		switch {
		case err != nil:
		case path == nil && step.IsItem():
			err = errors.New("a path starts with a key, not a list item")
		case len(path) == maxSteps:
			err = fmt.Errorf("a path has at most %d steps", maxSteps)
		}
		if err != nil {
			column := utf8.RuneCountInString(text[:len(text)-len(rest)]) + 1
			return nil, fmt.Errorf("invalid path %q at character %d: %w", text, column, err)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func cutStep(text string, first bool) (Step, string, error) {
	text, dotted := strings.CutPrefix(text, ".")
	if inner, ok := strings.CutPrefix(text, "["); ok {
		return cutBracket(inner)
	}
	if !dotted && !first {
		return Step{}, "", errors.New(`expected "." or "["; write a key with other characters as ["key"]`)
	}
	end := strings.IndexFunc(text, endsName)
	if end < 0 {
		end = len(text)
	}
	if end == 0 {
		return Step{}, "", errors.New("expected a key")
	}
	return Step{Key: text[:end]}, text[end:], nil
}

func cutBracket(text string) (Step, string, error) {
	step, rest, err := cutSubscript(text)
	if err != nil {
		return Step{}, "", err
	}
	rest, closed := strings.CutPrefix(rest, "]")
	if !closed {
		return Step{}, "", errors.New(`expected "]"`)
	}
	return step, rest, nil
}

func cutSubscript(text string) (Step, string, error) {
	if _, after, err := cutText(text); err == nil && strings.HasPrefix(after, "=") {
		fields, rest, err := cutSelector(text)
		return Step{Selector: selectorOf(fields)}, rest, err
	}
	if isQuoted(text) {
		key, rest, err := cutQuoted(text)
		return Step{Key: key}, rest, err
	}
	rest := strings.TrimLeft(text, "0123456789")
	if rest == text {
		return Step{}, "", errors.New("expected an index from 0 up, a selector such as name=x, or a quoted key")
	}
	index, err := strconv.Atoi(text[:len(text)-len(rest)])
	if err != nil || index > maxIndex {
		return Step{}, "", fmt.Errorf("an index is at most %d", maxIndex)
	}
	return Step{Index: index, IsIndex: true}, rest, nil
}

func isQuoted(text string) bool { return strings.HasPrefix(text, `'`) || strings.HasPrefix(text, `"`) }

func cutQuoted(text string) (content, rest string, err error) {
	if text[0] == '\'' {
		content, rest, closed := strings.Cut(text[1:], `'`)
		if !closed {
			return "", "", errors.New("the quoted text is not closed")
		}
		return content, rest, nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", errors.New("the quoted text is not closed, or has a bad escape")
	}
	content, err = strconv.Unquote(quoted)
	return content, text[len(quoted):], err
}

func endsName(r rune) bool {
	return strings.ContainsRune(`.[]"'`, r) || unicode.IsSpace(r)
}

// String spells the path so that Parse gives it back.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.IsIndex:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Selector != "":
			text.WriteString("[" + string(step.Selector) + "]")
		case step.Key == "" || strings.ContainsFunc(step.Key, endsName):
			text.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i == 0:
			text.WriteString(step.Key)
		default:
			text.WriteString("." + step.Key)
		}
	}
	return text.String()
}
