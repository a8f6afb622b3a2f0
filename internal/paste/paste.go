// Package paste puts values into the text of a YAML or JSON document, so that each arrives as it is.
//
// Where plain pasting is faithful, the result has its bytes. Where it would cut a value, change its type or let it
// reach outside its node, that one scalar is written anew, and comments and order stay.
//
// The document is parsed with a marker in each value's place, which shows the scalars that the author meant.
// Each of those is then parsed alone with its values pasted, and rule.go judges what comes out.
package paste

import (
	"fmt"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// Type is what a schema declares for a field.
type Type int

// The types.
const (
	// Undeclared is for a field with no schema.
	Undeclared Type = iota
	String
	// Data is a string in a Secret's or ConfigMap's data, where nobody means a null. Base64 is one whose line breaks mean nothing.
	Data
	Base64
	// Number includes integers, and fields that take a number or a string.
	Number
	Boolean
	// Collection is a list or a map.
	Collection
)

func (t Type) isString() bool { return t == String || t == Data || t == Base64 }

// Kind says who wrote a Part.
type Kind int

// The kinds.
const (
	// Literal is the author's text, which may have any structure.
	Literal Kind = iota
	// Default is the author's text in a value's place. It is a Literal, except that it stays a string where one is declared.
	Default
	// Value is data.
	Value
)

// Part is a piece of a document's text.
type Part struct {
	Kind Kind
	Text string
	// Pasted is what plain pasting writes for a Value. It can be the same as Text.
	Pasted string
	// Name stands for a Value or a Default in reports and errors.
	Name string

	// The rest says what a template's functions have done to a Value.

	// Indent is the number of spaces that Pasted has after each line break, and Text has not.
	Indent int
	// Fragment makes it the author's structure where it is all of a plain scalar.
	Fragment bool
	Escaped  *Escaped

	// inner is what it is to a document inside its scalar, if that differs.
	inner []Part
}

func (p Part) pasted() string {
	if p.Kind == Value {
		return p.Pasted
	}
	return p.Text
}

// Plain gives the result of plain pasting.
func Plain(parts []Part) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.pasted())
	}
	return text.String()
}

// Document says what is known of a text.
type Document struct {
	Format Format
	// Declared, if set, gives a field's type. It is asked only where that decides the result.
	Declared func(fieldpath.Path) Type
	// Inner, if set, gives the format of a field's string. By default that is FormatOf its key.
	Inner func(fieldpath.Path) Format

	// depth counts the documents around this one.
	depth int
}

const (
	// maxDocuments bounds documents inside documents, since each may double the backslashes of the one inside it.
	maxDocuments = 6
	// maxNesting bounds lists and maps, since each scalar has its own copy of its path.
	maxNesting = 100
)

// Result is a document with its values in place.
type Result struct {
	Text string
	// Changed lists where Text differs from the result of plain pasting.
	Changed []Place
	// Unprotected lists the texts that are no document of their format, so that a value can still change their structure.
	Unprotected []Place
}

// Place is a field, and the names of the Parts that matter there. It holds no value.
type Place struct {
	// Path ends at a string that holds a document, and before a key that holds a value. It is empty for the whole text.
	Path  fieldpath.Path
	Names []string
}

// Fill puts a document together. It fails only for a value that must be quoted and is not UTF-8.
func (d Document) Fill(parts []Part) (Result, error) {
	result, _, err := d.fill(parts)
	return result, err
}

// fill also reports whether the parts make a document of the format.
func (d Document) fill(parts []Part) (result Result, isDocument bool, err error) {
	syntax, known := syntaxes[d.Format]
	if !known || !slices.ContainsFunc(parts, func(part Part) bool { return part.Kind != Literal }) {
		return Result{Text: Plain(parts)}, false, nil
	}
	if d.depth >= maxDocuments {
		return unprotected(parts), false, nil
	}
	f := &filler{Document: d, syntax: syntax, parts: slices.Clone(parts)}
	scalars, parsed := f.parse()
	if !parsed {
		return unprotected(parts), false, nil
	}

	var text strings.Builder
	done := 0
	for _, s := range scalars {
		f.resolveFunctions(s)
		value, damaged, err := f.judge(s)
		if err != nil {
			return Result{}, true, err
		}
		if damaged {
			text.WriteString(f.expand(f.skeleton[done:s.start], Part.pasted) + quote(value) + f.expand(s.after, Part.pasted))
			done = s.end
		}
	}
	f.result.Text = text.String() + f.expand(f.skeleton[done:], Part.pasted)
	return f.result, true, nil
}

// unprotected reports nothing of a text that values make up alone, since there they are the document.
func unprotected(parts []Part) Result {
	result := Result{Text: Plain(parts)}
	values := slices.DeleteFunc(slices.Clone(parts), func(part Part) bool { return part.Kind != Value })
	if len(values) > 0 && slices.ContainsFunc(parts, func(part Part) bool { return part.Kind != Value && strings.TrimSpace(part.Text) != "" }) {
		result.Unprotected = []Place{{Names: namesOf(values)}}
	}
	return result
}

func namesOf(parts []Part) (names []string) {
	for _, part := range parts {
		names = append(names, part.Name)
	}
	return sortedSet(names)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// NotTextError is about a value that no YAML or JSON string can hold.
type NotTextError struct{ Name string }

func (e NotTextError) Error() string {
	return fmt.Sprintf("the substitution of %s gives bytes that are not UTF-8 text", e.Name)
}
