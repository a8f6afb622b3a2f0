package template

import (
	"regexp"
	"slices"
	"strings"
)

// printed is what one node of a template gave.
type printed struct {
	offset int
	// spelling is nil for text, which is the author's own. verbatim says that it stands in the template as it is.
	spelling spelling
	text     string
	verbatim bool
	// lead is what stands before it on its line.
	lead lead
}

type lead uint8

const (
	leadIndentation lead = iota
	// leadDashes are those of list items.
	leadDashes
	leadText
)

// after gives the lead once text has been printed.
func (l lead) after(text string) lead {
	if end := strings.LastIndexByte(text, '\n'); end >= 0 {
		l, text = leadIndentation, text[end+1:]
	}
	switch {
	case strings.Trim(text, " ") == "":
		return l
	case strings.Trim(text, " -") == "":
		return max(l, leadDashes)
	}
	return leadText
}

func (run *execution) printText(text string, verbatim bool) {
	if text == "" {
		return
	}
	if run.tracer == nil {
		run.output.write(text, run.site.offset, verbatim)
		return
	}
	run.printed = append(run.printed, printed{offset: run.site.offset, text: text, verbatim: verbatim})
	run.lead = run.lead.after(text)
}

// printResult sets the result of an action aside, with what is known of its parts.
func (run *execution) printResult(result any, text string) error {
	s := valueText(text)
	if result != nil {
		s = run.tracer.spell(result)
	}
	if err := run.meter.spend(cost{steps: valueCost.steps * float64(len(s)), memory: valueCost.memory * float64(len(s))}); err != nil {
		return err
	}
	layout, rest := s.cutLayout()
	before := run.lead.after(layout.String())
	// A value that starts a line may be a fragment, whatever was replaced in it.
	if core := s.core(); len(core) > 1 && core.all(func(p piece) bool { return p.edited }) && (before == leadIndentation || before == leadDashes && core[0].indented) {
		s = append(slices.Clip(layout), rest.asOneValue())
	}
	run.printed = append(run.printed, printed{offset: run.site.offset, spelling: s, lead: before})
	if run.lead = leadText; s.endsInIndentation() {
		run.lead = before.after(text)
	}
	return nil
}

// shape is the same for the results of one action that differ only in their values.
type shape struct {
	offset int
	text   string
}

func (p printed) shape() shape {
	var text strings.Builder
	for _, part := range p.spelling {
		if part.isAuthors() {
			text.WriteString(part.text)
		} else {
			text.WriteByte('x')
		}
	}
	return shape{p.offset, text.String()}
}

var (
	keyAndValue = regexp.MustCompile(`:( |$)`)
	// losesText matches a comment, and a tag or an anchor that has nothing after it.
	losesText = regexp.MustCompile(`(^|\s)#|^[!&]\S*$`)
)

// isWords reports whether the author's text has YAML's indicators only as a sentence or a colour does.
// mayBeMap says that "key: value" is an entry at the start of a line.
func (p printed) isWords(mayBeMap bool) bool {
	core := p.spelling.core()
	if len(core) == 0 || core.has(strongSyntax) || core[0].laidOut || p.lead == leadIndentation && mayBeMap {
		return false
	}
	text := printed{spelling: core}.shape().text
	return losesText.MatchString(text) || keyAndValue.MatchString(text) && !core.all(piece.isAuthors)
}

// assemble writes the output, with markers for values. A result whose shape is among asValue gets one marker, for all its text.
func (run *execution) assemble(asValue map[shape]bool, wantsCollection bool) *Error {
	run.output = output{}
	o := &run.output
	count := 0
	for _, p := range run.printed {
		if p.spelling != nil || strings.TrimSpace(p.text) != "" {
			count++
		}
	}
	for _, p := range run.printed {
		if i := slices.IndexFunc(p.spelling, func(p piece) bool { return p.kind == mixedPiece }); i >= 0 {
			return errorAt(run.source, p.offset, p.spelling[i].function+" mixes values with the quotes, brackets or line breaks around them; apply it to the value before you add those")
		}
		switch {
		case p.spelling == nil:
			o.write(p.text, p.offset, p.verbatim)
		case !slices.ContainsFunc(p.spelling, piece.isAuthors):
			o.writePieces(p.spelling, p.offset)
		default:
			result := spelled{shape: p.shape(), start: o.Len()}
			layout, rest := p.spelling.cutLayout()
			if asValue[result.shape] || p.isWords(count > 1 || wantsCollection || len(layout) > 0) {
				o.write(layout.String(), p.offset, false)
				o.writeMarker(newValue(rest, p.offset))
				continue
			}
			o.writePieces(p.spelling, p.offset)
			result.end = o.Len()
			o.spelled = append(o.spelled, result)
		}
	}
	return nil
}
