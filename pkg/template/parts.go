package template

import (
	"slices"
	"strings"
)

// Part is a stretch of a template's output.
type Part struct {
	Text string
	// Printed says that an action gave the text. Otherwise it stands in the template.
	Printed bool
}

// Parts renders source over values that it reads as .group.key, with the default delimiters and a budget of its own.
// The caller can then escape what was printed for a syntax of its own. A failure is an *Error.
// A missing key may be tested or given a default, but not printed.
func Parts(source string, groups map[string]map[string]string) ([]Part, error) {
	parts, err := renderParts(source, groups, "missingkey=error")
	if err == nil {
		return parts, nil
	}
	printsNothing := func(part Part) bool {
		return part.Printed && (strings.Contains(part.Text, "<no value>") || strings.Contains(part.Text, "<nil>"))
	}
	if parts, again := renderParts(source, groups, "missingkey=default"); again == nil && !slices.ContainsFunc(parts, printsNothing) {
		return parts, nil
	}
	return nil, err
}

func renderParts(source string, groups map[string]map[string]string, missingKey string) ([]Part, error) {
	r, run := New(nil, Options{}), &execution{source: source}
	run.meter.budget = r.options.Budget
	compiled, err := run.compile(r.options)
	if err != nil || source == "" {
		return nil, err
	}
	if err := compiled.Option(missingKey).Execute(run, groups); err != nil {
		return nil, r.executionError(run, err)
	}
	text := run.output.String()
	parts := make([]Part, len(run.output.spans))
	for i := len(parts) - 1; i >= 0; i-- {
		span := run.output.spans[i]
		parts[i], text = Part{Text: text[span.start:], Printed: !span.verbatim}, text[:span.start]
	}
	return parts, nil
}
