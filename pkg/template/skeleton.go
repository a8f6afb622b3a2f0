package template

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// form is how a marker is spelled in the skeleton, so that what it stands for
// can sit among siblings. Inside a quoted or block scalar the whole spelling
// gives way to the value's text.
type form uint8

const (
	formBare form = iota
	// formEntries is `MARKER: 0`, for the entries of a map.
	formEntries
	// formItems is `- MARKER`, for the items of a list.
	formItems
	// formNothing is `#MARKER`, for an empty value on a line of its own.
	formNothing
	// formFallback is bare, after one of the others did not parse.
	formFallback
)

func (f form) spelling() (before, after string) {
	switch f {
	case formEntries:
		return "", ": 0"
	case formItems:
		return "- ", ""
	case formNothing:
		return "#", ""
	default:
		return "", ""
	}
}

// parseOutput parses what the execution printed. The node is nil where that is no document.
func (run *execution) parseOutput() (*yaml.Node, error) {
	o := &run.output
	if !run.structured {
		return parseFirstDocument(o.String(), &run.meter)
	}
	for _, v := range o.values {
		v.form = run.chooseForm(v)
	}
	root, err := parseOnlyDocument(o.skeleton(), &run.meter)
	if err == nil || isLimit(err) || !o.fallBack() {
		return root, err
	}
	if root, retryErr := parseOnlyDocument(o.skeleton(), &run.meter); retryErr == nil {
		return root, nil
	}
	return nil, err
}

func (run *execution) chooseForm(v *value) form {
	if !v.isFragment() && v.text != "" {
		return formBare
	}
	text := run.output.String()
	lead, alone := ownLine(text, v)
	if !alone {
		return formBare
	}
	var root *yaml.Node
	var err error
	if v.isFragment() {
		root, err = v.fragment(&run.output, &run.meter)
	}
	// A placeholder for a fragment has no entries or items to add.
	if root != nil && root.Kind == yaml.ScalarNode && run.replacer.isUnknown(v.text) {
		root = nil
	}
	switch {
	case err != nil:
		// It may lie in a block scalar. If not, filling it reports the failure.
		return formEntries
	case root == nil && !strings.Contains(lead, "-") && !isWholeNode(text[:v.start-len(lead)], len(lead), text[v.end:]):
		return formNothing
	case root != nil && root.Kind == yaml.MappingNode:
		return formEntries
	case root != nil && root.Kind == yaml.SequenceNode:
		return formItems
	}
	return formBare
}

// fallBack spells JSON and empty values bare, as they must be inside brackets
// and plain scalars. It says whether there were any.
func (o *output) fallBack() bool {
	changed := false
	for _, v := range o.values {
		isFlow := v.root != nil && (v.data != nil && v.data.json || v.root.Style&yaml.FlowStyle != 0 || len(v.root.Content) == 0)
		if v.form == formNothing || v.form != formBare && isFlow {
			v.form, changed = formFallback, true
		}
	}
	return changed
}

// skeleton is the output with each marker in its form. Its lines are the output's.
func (o *output) skeleton() string {
	text := o.String()
	var skeleton strings.Builder
	done := 0
	for _, v := range o.values {
		if before, after := v.form.spelling(); before != "" || after != "" {
			skeleton.WriteString(text[done:v.start])
			skeleton.WriteString(before + text[v.start:v.end] + after)
			done = v.end
		}
	}
	if done == 0 {
		return text
	}
	return skeleton.String() + text[done:]
}

var (
	itemLead  = regexp.MustCompile(`^ *(- +)*$`)
	opensNode = regexp.MustCompile(`(:|(^|\s)[-?])(\s+[!&]\S*)*(\s+#.*)?\s*$`)
)

// ownLine says whether a marker shares its line with nothing but indentation,
// dashes and a comment. The lead is what stands before it.
func ownLine(text string, v *value) (lead string, alone bool) {
	before := strings.TrimRight(text[:v.start], " -")
	lead = text[len(before):v.start]
	after := strings.TrimLeft(text[v.end:], " \t")
	starts := before == "" || before == "\uFEFF" || strings.HasSuffix(before, "\n")
	ends := after == "" || after[0] == '\n' || after[0] == '\r' || after[0] == '#' && len(after) < len(text)-v.end
	return lead, starts && ends && itemLead.MatchString(lead)
}

// isWholeNode says whether a line with the given indentation, between before
// and after, is all that a document, key, dash or comma introduces.
func isWholeNode(before string, indentation int, after string) bool {
	previous, next := "", ""
	for before != "" && isBlankLine(previous) {
		cut := strings.LastIndexByte(before[:len(before)-1], '\n') + 1
		before, previous = before[:cut], strings.TrimRight(before[cut:], " \t\r\n")
	}
	for after != "" && isBlankLine(next) {
		next, after, _ = strings.Cut(after, "\n")
	}
	if isBlankLine(previous) {
		return isBlankLine(next)
	}
	if strings.HasSuffix(previous, ",") || strings.HasSuffix(previous, "[") {
		return true
	}
	parent := len(previous) - len(strings.TrimLeft(previous, " -"))
	if !strings.Contains(previous, ":") {
		parent = leadingSpaces(previous)
	}
	return parent < indentation && (isBlankLine(next) || leadingSpaces(next) < indentation) && opensNode.MatchString(previous)
}

func isBlankLine(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func leadingSpaces(line string) int {
	return len(line) - len(strings.TrimLeft(line, " "))
}

// syntaxError leads a failure to parse the output back to the template.
func (run *execution) syntaxError(err error) *Error {
	failure, ok := errors.AsType[*yamlError](err)
	if !ok || failure.line == 0 {
		return &Error{Message: err.Error()}
	}
	o := &run.output
	offset := o.offsetOf(failure.line, 1)
	if line := strings.TrimLeft(o.String()[offset:], " "); line != "" {
		offset = o.Len() - len(line)
	}
	sourceOffset, _ := o.origin(offset)
	message := err.Error()
	for _, v := range o.values {
		if _, alone := ownLine(o.String(), v); alone && v.start == offset && !v.isFragment() {
			message += "; a value is one scalar, so pipe it through indent or nindent if it holds YAML"
		}
	}
	return errorAt(run.source, sourceOffset, message)
}
