package template

import (
	"errors"
	"slices"
	"strings"
)

// misfitError says that a node cannot stand where it is. If a function's result made that node, the result may have been meant as a string.
type misfitError string

func (e misfitError) Error() string { return string(e) }

const (
	errNeedsString misfitError = "a string is needed here, not a map or a list"
	errFolded      misfitError = "YAML would fold a line break that the action prints; put the action in a block scalar, with indent"
	errExtraQuotes misfitError = "the quotes that the action prints would become part of the value; quote the whole scalar instead"
	errNeedsValues misfitError = "the quotes or brackets that the action prints need commas or quotes from a value; build a list or dict, and end in toJson"
	errDataInWord  safeError   = "what toYaml or toJson prints would become part of a string; give the action a place of its own, or put quotes around the scalar"
)

// attempt is one reading of an execution's output.
type attempt struct {
	document any
	notes    []Note
	err      *Error
	// misfitBefore, if positive, says that the text before this offset of the output is no YAML or does not fit its place.
	misfitBefore int
	// misfitAt is the place in the template, for a node that does not fit.
	misfitAt int
}

// readDocument reads what functions have spelled as YAML, as pasting would. Where that is not possible, as with
// printf "[%s]:%s", the action's whole result is one value.
func (run *execution) readDocument(d decoder, schema Schema) attempt {
	asValue := map[shape]bool{}
	first := run.read(d, schema, asValue)
	last := first
	var tried []shape
	for last.misfitBefore > 0 {
		// A parser notices a mistake at its place or later.
		suspect, found := run.output.lastSpelled(last.misfitBefore, tried)
		if n := len(tried); n > 0 && asValue[tried[n-1]] && last.misfitAt == tried[n-1].offset {
			// It is no string either, and this error has the remedy.
			if delete(asValue, tried[n-1]); last.err.Line == first.err.Line {
				first = last
			}
		}
		if !found {
			return first
		}
		asValue[suspect], tried = true, append(tried, suspect)
		if last = run.read(d, schema, asValue); run.meter.afford(parseCost(run.output.String())) != nil && last.err != nil {
			return first
		}
	}
	if last.err != nil || len(asValue) < 2 {
		return last
	}
	// The last one has made the difference. Those before it may have been right.
	for _, suspect := range tried[:len(tried)-1] {
		if !asValue[suspect] {
			continue
		}
		delete(asValue, suspect)
		if again := run.read(d, schema, asValue); again.misfitBefore > 0 {
			asValue[suspect] = true
		} else if last = again; last.err != nil {
			break
		}
	}
	return last
}

func (run *execution) read(d decoder, schema Schema, asValue map[shape]bool) attempt {
	o := &run.output
	if run.structured {
		if err := run.assemble(asValue, typeOf(schema) == TypeObject || typeOf(schema) == TypeArray); err != nil {
			return attempt{err: err}
		}
	}
	root, err := run.parseOutput()
	if err != nil {
		failed := attempt{err: run.syntaxError(err), misfitAt: -1}
		if syntax, is := errors.AsType[*yamlError](err); is {
			failed.misfitBefore = o.endOfLine(syntax.line)
		}
		return failed
	}
	document, err := d.document(root, schema)
	if err == nil {
		return attempt{document: document, notes: d.notes}
	}
	failure, is := errors.AsType[*nodeError](err)
	if !is {
		return attempt{err: &Error{Message: err.Error()}}
	}
	failed := attempt{err: errorAt(run.source, failure.offset, failure.Error()), misfitAt: failure.offset}
	if _, is := errors.AsType[misfitError](err); is {
		failed.misfitBefore = o.endOfLine(failure.line)
	}
	return failed
}

// spelled is a result in the output that holds the author's text.
type spelled struct {
	shape      shape
	start, end int
}

func (o *output) lastSpelled(before int, except []shape) (shape, bool) {
	for _, result := range slices.Backward(o.spelled) {
		if result.start < before && !slices.Contains(except, result.shape) {
			return result.shape, true
		}
	}
	return shape{}, false
}

// isSpelled reports whether an action has printed some of the author's text between two offsets.
func (o *output) isSpelled(start, end int) bool {
	i, _ := slices.BinarySearchFunc(o.spelled, start+1, func(result spelled, offset int) int { return result.end - offset })
	return i < len(o.spelled) && o.spelled[i].start < end
}

// checkUnquoted refuses a value that would silently be text in a plain scalar, where pasting gives something else.
// first says that the scalar starts with it.
func (v *value) checkUnquoted(first bool, want Type, m *meter) error {
	if len(v.parts) == 1 {
		isBlock := func(p piece) bool { return p.kind == dataPiece && !p.data.json && p.data.collection }
		isData := func(p piece) bool { return p.kind == dataPiece && p.data.collection }
		if want != TypeString && (v.parts.holds(isBlock) || first && v.quote != 0 && v.parts.holds(isData)) {
			return errDataInWord
		}
		return nil
	}
	text := printed{spelling: v.parts.core()}.shape().text
	switch {
	case !first || len(text) < 2 || !strings.Contains(`"'[{`, text[:1]):
	case strings.Contains(`"'`, text[:1]) && strings.IndexByte(text[1:], text[0]) == len(text)-2:
		return errExtraQuotes
	case want != TypeString:
		root, err := parseOnlyDocument(v.text, m)
		if err == nil {
			_, err = (&decoder{output: &output{}, meter: m, lastKeyWins: true}).document(root, nil)
		}
		if err == nil {
			return errNeedsValues
		}
	}
	return nil
}
