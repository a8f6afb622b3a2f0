package template

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Error is a failure of a template. It never holds a value, in any form. The
// caller adds which template failed.
type Error struct {
	// Line and Column are a place in the template. They count from 1, and are 0
	// where the template fails as a whole.
	Line, Column int
	// Message says what failed.
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// safeError is text that cannot depend on a value. Libraries quote their input,
// so no other error's text is passed on.
type safeError string

func (e safeError) Error() string { return string(e) }

func errorAt(source string, offset int, message string) *Error {
	before := source[:min(offset, len(source))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: message}
}

func lineOffset(text string, line int) int {
	rest := text
	for ; line > 1 && rest != ""; line-- {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return len(text) - len(rest)
}

var (
	failurePlace = regexp.MustCompile(`^template: ` + rootName + `:(\d+):(\d+): `)
	calledName   = regexp.MustCompile(`^[\pL\pN_.$]*`)
	missingKey   = regexp.MustCompile(`>: (?:map has no entry|nil data; no entry) for key "([\pL\pN_]+)"$`)
	// text/template builds these from the template's own words and from Go types.
	harmlessFailure = regexp.MustCompile(`>: (wrong number of args for \w+: want (?:at least )?\d+ got \d+` +
		`|wrong type for value; expected [\w.*\[\]{} ]+; got [\w.*\[\]{} ]+` +
		`|invalid value; expected [\w.*\[\]{} ]+` +
		`|can't evaluate field [\pL\pN_]+ in type [\w.*\[\]{} ]+` +
		`|nil pointer evaluating [\pL\pN_.*{} ]+` +
		`|[\pL\pN_]+ is not a method but has arguments` +
		`|nil is not a command)$` +
		`|>: (expected (?:bool|string|integer|unsigned integer|float)); found ` +
		`|>: (can't give argument to non-function) `)
)

// executionError explains a failure of text/template without repeating its text.
func (r *Renderer) executionError(run *execution, err error) *Error {
	offset := run.site.offset
	if place := failurePlace.FindStringSubmatch(err.Error()); place != nil {
		line, _ := strconv.Atoi(place[1])
		column, _ := strconv.Atoi(place[2])
		offset = min(lineOffset(run.source, line)+column, len(run.source))
	}
	return errorAt(run.source, offset, r.explain(err, run, calledName.FindString(run.source[offset:])))
}

func (r *Renderer) explain(err error, run *execution, name string) string {
	if limit, ok := errors.AsType[limitError](err); ok {
		return string(limit)
	}
	if safe, ok := errors.AsType[safeError](err); ok {
		if _, isFunction := functions()[name]; isFunction && !run.inHook {
			return name + ": " + string(safe)
		}
		return string(safe)
	}
	// An ExecError wraps a further error only when a call failed.
	if errors.Unwrap(errors.Unwrap(err)) != nil {
		return strings.TrimSpace(name+" failed") + ": " + likelyCause(name)
	}
	if key := missingKey.FindStringSubmatch(err.Error()); key != nil {
		return fmt.Sprintf("no key %q%s", key[1], r.suggestKey(key[1]))
	}
	if failure := harmlessFailure.FindStringSubmatch(err.Error()); failure != nil {
		return failure[1] + failure[2] + failure[3]
	}
	return "the action cannot be evaluated"
}

// suggestKey offers only the names of values. Keys further down are parts of a value.
func (r *Renderer) suggestKey(missing string) string {
	if _, exists := r.values[missing]; exists {
		return fmt.Sprintf(" here; the value of that name is $.%s", missing)
	}
	wanted := strings.ToLower(missing)
	nearest, least := "", min(max(2, len(wanted)/2), 8)+1
	for key := range r.values {
		if max(len(key)-len(wanted), len(wanted)-len(key)) > least {
			continue
		}
		distance := levenshtein.ComputeDistance(wanted, strings.ToLower(key))
		if distance < least || distance == least && nearest != "" && key < nearest {
			nearest, least = key, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}

// likelyCause stands in for the text of a library's error.
func likelyCause(function string) string {
	name := strings.ToLower(strings.TrimPrefix(function, "must"))
	switch name {
	case "fail":
		return "its message is not shown, because it is not a constant"
	case "div", "divf", "mod":
		return "division by zero"
	case "len":
		return "its argument has no length"
	case "substr", "slice":
		return "a position is out of range, or the argument is of the wrong type"
	case "repeat", "indent", "nindent", "randbytes", "randint", "chunk":
		return "a count is out of range"
	case "todate", "datemodify", "_date_modify":
		return "the text does not fit the format"
	case "semver", "semvercompare":
		return "not a semantic version or constraint"
	case "urlparse", "urljoin":
		return "not a valid URL"
	case "decryptaes":
		return "the input is not base64 of AES-CBC data for this password"
	case "dig":
		return "it takes keys, a default and a dict, and every step must be a dict"
	case "append", "push", "prepend", "first", "last", "rest", "initial", "reverse", "uniq", "without", "has", "compact", "concat":
		return "its argument is not a list"
	}
	switch {
	case strings.HasPrefix(name, "regex"):
		return "the pattern is not a valid regular expression"
	case strings.HasPrefix(name, "gen"), name == "buildcustomcert":
		return "a key, certificate, address or name is not valid"
	case strings.HasSuffix(name, "json"), strings.HasSuffix(name, "yaml"):
		return "the value has no JSON form"
	}
	return "an argument is not valid"
}
