// Package template renders the templates of an ExternalSecret. It reads no
// object and opens no connection.
//
// Where the output is YAML, a value is one scalar unless the template's author
// asks for a fragment, and a fragment stays inside the node where it was put.
// To that end a template prints markers in place of values, the result is
// parsed, and only then are the values filled in. What the author's constants
// and functions print around a value is traced, and stays the author's text.
//
// Every execution is bounded in time and memory, and no error holds a value.
package template

import (
	"cmp"
	"errors"

	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/paste"
)

// Options are the settings that all templates of one ExternalSecret share.
type Options struct {
	// LeftDelimiter and RightDelimiter default to "{{" and "}}".
	LeftDelimiter, RightDelimiter string
	// Paste puts values into the text before it is parsed as YAML, as External
	// Secrets Operator does. A value can then change the document's structure.
	Paste bool
	// Placeholders is for a preview, which lacks some of the values.
	Placeholders *Placeholders
	// Budget is that of the sync. If it is nil, the Renderer has one of its own.
	Budget *budget.Budget
}

// Renderer renders the templates of one ExternalSecret, once. They share a
// budget, so make a new Renderer for each refresh. A Renderer is
// not safe for concurrent use.
type Renderer struct {
	// Documents, if set, applies to the templates that are rendered from then on. Options.Paste overrules it.
	Documents *Documents

	values  map[string]string
	options Options
}

// New returns a Renderer whose templates see values as their dot. It neither
// copies nor changes the map.
func New(values map[string]string, options Options) *Renderer {
	options.LeftDelimiter = cmp.Or(options.LeftDelimiter, "{{")
	options.RightDelimiter = cmp.Or(options.RightDelimiter, "}}")
	if options.Budget == nil {
		options.Budget = budget.New()
	}
	return &Renderer{values: values, options: options}
}

// Text renders source as one string. A failure is an *Error.
func (r *Renderer) Text(source string) (string, error) {
	run := &execution{source: source}
	embedder := r.embedder(run)
	run.traced = embedder.formatAt(nil) != paste.Text
	if err := r.executeWithPlaceholders(run); err != nil {
		return "", err
	}
	if !run.traced {
		return run.output.String(), nil
	}
	text, notes, err := embedder.fill(nil, run.spelling())
	if failure, is := errors.AsType[*nodeError](err); is {
		return "", errorAt(source, failure.offset, failure.Error())
	} else if err != nil {
		return "", &Error{Message: err.Error()}
	}
	r.report(notes)
	return text, nil
}

// embedder gives nil where every string is plain text.
func (r *Renderer) embedder(run *execution) *embedder {
	if r.Documents == nil || r.options.Paste {
		return nil
	}
	return &embedder{Documents: r.Documents, run: run}
}

func (r *Renderer) report(notes []Note) {
	for _, note := range notes {
		r.Documents.Note(note)
	}
}

// StringMap renders source as the YAML for data, labels or annotations: a map
// in which every value is a string. Bytes that are not UTF-8 arrive unchanged.
// A failure is an *Error.
func (r *Renderer) StringMap(source string) (map[string]string, error) {
	document, err := r.document(source, stringMapSchema{}, true)
	if err != nil {
		return nil, err
	}
	fields, _ := document.(map[string]any)
	result := make(map[string]string, len(fields))
	for key, field := range fields {
		result[key], _ = field.(string)
	}
	return result, nil
}

// YAML renders source as one YAML document, in which unquoted values take the
// types that schema declares. The result holds only map[string]any, []any,
// string, int64, float64, bool and nil. A failure is an *Error.
func (r *Renderer) YAML(source string, schema Schema) (any, error) {
	return r.document(source, schema, false)
}

func (r *Renderer) document(source string, schema Schema, onlyStrings bool) (any, error) {
	// The real value could be a whole map, which one key then stands for.
	if whole, isWhole := r.wholePlaceholder(source); isWhole && (schema == nil || onlyStrings || schema.Type() == TypeObject) {
		r.options.Placeholders.Replaced(source, false)
		return map[string]any{whole: whole}, nil
	}
	run := &execution{source: source, structured: !r.options.Paste, traced: !r.options.Paste}
	if err := r.executeWithPlaceholders(run); err != nil {
		return nil, err
	}
	d := decoder{output: &run.output, meter: &run.meter, tracer: run.tracer, embedder: r.embedder(run), onlyStrings: onlyStrings, lastKeyWins: r.options.Paste}
	result := run.readDocument(d, schema)
	if result.err != nil {
		return nil, result.err
	}
	r.report(result.notes)
	return result.document, nil
}
