// Package fieldpath parses, reads and sets paths in unstructured objects.
//
// A path is a chain of keys and list indexes:
//
//	path   = [ "." ] first { next }
//	first  = name | bracket
//	next   = "." name | [ "." ] bracket
//	name   = one or more characters other than . [ ] " ' and white space
//	bracket = "[" ( digits | quoted ) "]"
//	quoted = a Go string in double quotes, or any text without ' in single quotes
//
// So a.b[0].c, .a.b, a["b.c"] and a['b.c'] are paths. Keys keep their case.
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

// Step is one key of a map or, with IsIndex, one index of a list.
type Step struct {
	Key     string
	Index   int
	IsIndex bool
}

// Path leads from the root of an object to one of its fields.
type Path []Step

// Parse reads a path in the package's grammar.
func Parse(text string) (Path, error) {
	var path Path
	for rest := text; rest != "" || path == nil; {
		step, after, err := cutStep(rest, path == nil)
		switch {
		case err != nil:
		case path == nil && step.IsIndex:
			err = errors.New("a path starts with a key, not an index")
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
	switch {
	case strings.HasPrefix(text, `'`):
		key, rest, closed := strings.Cut(text[1:], `'`)
		if !closed {
			return Step{}, "", errors.New("the quoted key is not closed")
		}
		return Step{Key: key}, rest, nil
	case strings.HasPrefix(text, `"`):
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return Step{}, "", errors.New("the quoted key is not closed, or has a bad escape")
		}
		key, err := strconv.Unquote(quoted)
		return Step{Key: key}, text[len(quoted):], err
	}
	rest := strings.TrimLeft(text, "0123456789")
	if rest == text {
		return Step{}, "", errors.New("expected an index from 0 up, or a quoted key")
	}
	index, err := strconv.Atoi(text[:len(text)-len(rest)])
	if err != nil || index > maxIndex {
		return Step{}, "", fmt.Errorf("an index is at most %d", maxIndex)
	}
	return Step{Index: index, IsIndex: true}, rest, nil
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
