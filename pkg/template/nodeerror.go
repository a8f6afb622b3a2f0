package template

import (
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// hiddenKey names a key that came from a value.
const hiddenKey = "(hidden)"

// pathStep is a key of a map or, without one, an index of a list.
type pathStep struct {
	key        *yaml.Node
	name       string
	index      int
	inFragment bool
}

// nodeError is a failure at one node of the output.
type nodeError struct {
	// offset is the place in the template.
	offset int
	// line is that of the output.
	line  int
	field string
	cause error
}

func (e *nodeError) Error() string {
	if e.field == "" || isLimit(e.cause) {
		return e.cause.Error()
	}
	return "field " + e.field + ": " + e.cause.Error()
}

func (e *nodeError) Unwrap() error { return e.cause }

// fail places cause, if there is one, at a node.
func (d *decoder) fail(n *yaml.Node, cause error) error {
	if cause == nil {
		return nil
	}
	if placed, is := errors.AsType[*nodeError](cause); is && placed.field == "" {
		return placed
	}
	var field strings.Builder
	for i, step := range d.path {
		if step.key == nil {
			field.WriteString("[" + strconv.Itoa(step.index) + "]")
			continue
		}
		if i > 0 {
			field.WriteByte('.')
		}
		field.WriteString(d.nameOf(step))
	}
	failure := &nodeError{field: field.String(), cause: cause, line: n.Line}
	if d.fragment != nil {
		failure.offset, failure.line = d.fragment.offset, strings.Count(d.output.String()[:d.fragment.start], "\n")+1
	} else {
		failure.offset, _ = d.output.origin(d.output.offsetOf(n.Line, n.Column))
	}
	return failure
}

// nameOf shows a key only if the template's own text spells it at its place.
func (d *decoder) nameOf(step pathStep) string {
	if step.inFragment || step.key.Kind != yaml.ScalarNode {
		return hiddenKey
	}
	_, verbatim := d.output.origin(d.output.offsetOf(step.key.Line, step.key.Column))
	if !strings.HasPrefix(strings.TrimLeft(verbatim, `"'`), step.key.Value) {
		return hiddenKey
	}
	return step.key.Value
}
