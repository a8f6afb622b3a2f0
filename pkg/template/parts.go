package template

// Part is a stretch of a template's output.
type Part struct {
	Text string
	// Printed says that an action gave the text. Otherwise it stands in the template.
	Printed bool
}

// Parts renders source over values that it reads as .group.key, with the default delimiters and the limits of one template.
// The caller can then escape what was printed for a syntax of its own. A failure is an *Error.
func Parts(source string, groups map[string]map[string]string) ([]Part, error) {
	if len(source) > maxSource {
		return nil, &Error{Message: string(errSourceLimit)}
	}
	r, run := New(nil, Options{}), &execution{source: source}
	compiled, err := run.compile(r.options)
	if err != nil || source == "" {
		return nil, err
	}
	if err := compiled.Execute(run, groups); err != nil {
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
