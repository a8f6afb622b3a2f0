package template

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// serialized is what toYaml or toJson was given.
type serialized struct {
	json bool
	// collection says that it is a list or a map.
	collection bool
	// root is exact, where the text would lose some bytes and final line breaks. It is nil once a function has changed the text.
	root *yaml.Node
}

// changed is for data whose text a function has changed.
func (s serialized) changed() *serialized {
	s.root = nil
	return &s
}

func withoutNil(operands []any) []any {
	return slices.DeleteFunc(slices.Clone(operands), func(operand any) bool { return operand == nil })
}

func (t *tracer) print(c tracedCall) (result spelling) {
	switch c.name {
	case "println":
		return append(t.join(c.arguments, authorText(" "), t.spell), authorText("\n")...)
	case "cat":
		return t.join(withoutNil(c.arguments), authorText(" "), t.spell)
	}
	isText := func(operand any) bool { return reflect.ValueOf(operand).Kind() == reflect.String }
	for i, operand := range c.arguments {
		if i > 0 && !isText(operand) && !isText(c.arguments[i-1]) {
			result = t.add(result, authorText(" ")...)
		}
		result = t.add(result, t.spell(operand)...)
	}
	return result
}

// formatterFunc stands for an argument of printf.
type formatterFunc func(fmt.State, rune)

func (f formatterFunc) Format(state fmt.State, verb rune) { f(state, verb) }

// printf formats again, with a separator for each verb.
func (t *tracer) printf(c tracedCall) (result spelling) {
	format := t.spell(c.arguments[0])
	if !format.all(piece.isAuthors) {
		return t.derive(c, c.arguments...)
	}
	type use struct {
		directive string
		operand   any
	}
	var uses []use
	var standIns []any
	for _, operand := range c.arguments[1:] {
		standIns = append(standIns, formatterFunc(func(state fmt.State, verb rune) {
			uses = append(uses, use{fmt.FormatString(state, verb), operand})
			_, _ = state.Write([]byte(markerPrefix))
		}))
	}
	for i, text := range strings.Split(fmt.Sprintf(format.String(), standIns...), markerPrefix) {
		if result = t.add(result, authorText(text)...); i < len(uses) {
			result = t.add(result, t.directive(c, uses[i].directive, uses[i].operand)...)
		}
	}
	return result
}

func (t *tracer) directive(c tracedCall, directive string, operand any) spelling {
	c.text = printf(directive, operand)
	s := t.spell(operand)
	_, isText := operand.(string)
	content := strings.Trim(c.text, " ")
	switch before, after, found := strings.Cut(c.text, s.String()); {
	case isText && (strings.HasSuffix(directive, "q") || directive == "%#v") && strings.HasPrefix(content, `"`):
		before, after, _ = strings.Cut(c.text, content)
		return slices.Concat(authorText(before), quoted(content, s), authorText(after))
	case found && strings.Trim(before+after, " ") == "":
		return slices.Concat(authorText(before), s, authorText(after))
	case len(s) == 1 && s[0].computed:
		return spelling{{text: c.text, computed: !strings.ContainsAny(directive, "cqU") && !strings.Contains(c.text, "%")}}
	case strings.HasSuffix(directive, "q") && !isText:
		// A list of quoted items.
		items, _ := itemsOf(operand)
		each := func(item any) spelling { return t.directive(c, directive, item) }
		return slices.Concat(authorText("["), t.join(items, authorText(" "), each), authorText("]"))
	}
	return t.derive(c, operand)
}

// quoted spells a text that starts and ends with a quotation mark, and that YAML reads as inner.
func quoted(text string, inner spelling) spelling {
	mark := authorText(text[:1])
	escaped := spelling{{text: text[1 : len(text)-1], quote: text[0], inner: inner}}
	hasMark := slices.ContainsFunc(inner, func(p piece) bool { return p.isAuthors() && strings.Contains(p.text, text[:1]) })
	switch {
	case !hasMark && escaped.String() == inner.String():
		escaped = inner
	case text[0] == '"' && inner.all(piece.isAuthors):
		return authorText(text)
	}
	return slices.Concat(mark, escaped, mark)
}

func (t *tracer) quote(c tracedCall) spelling {
	return t.join(withoutNil(c.arguments), authorText(" "), func(operand any) spelling {
		s := t.spell(operand)
		if c.name == "quote" {
			return quoted(strconv.Quote(s.String()), s)
		}
		// squote escapes nothing, so the author may have.
		var inner spelling
		for _, p := range s {
			switch {
			case p.quote == '\'':
				inner = t.add(inner, p.inner...)
			case p.isAuthors():
				inner = t.add(inner, p.withText(unescape(p.text, '\'')))
			default:
				inner = t.add(inner, p)
			}
		}
		return quoted("'"+s.String()+"'", inner)
	})
}

func (t *tracer) js(c tracedCall) spelling {
	return spelling{{text: c.text, quote: '"', inner: t.print(c)}}
}

func (t *tracer) indent(c tracedCall) spelling {
	width, _ := c.arguments[0].(int)
	pad := strings.Repeat(" ", width)
	result, input := authorText(pad), t.spell(c.last())
	if c.name == "nindent" {
		result = spelling{{text: "\n" + pad, kind: authorPiece, width: width}}
	}
	for i, p := range input {
		// A value among the author's words is not a fragment.
		startsLine := input[:i].endsInIndentation()
		endsLine := i == len(input)-1 || input[i+1].isAuthors() && strings.HasPrefix(input[i+1].text, "\n")
		p.indented = p.edited || p.quote == 0 && !p.isAuthors() && startsLine && endsLine
		p.text, p.width, p.laidOut = strings.ReplaceAll(p.text, "\n", "\n"+pad), p.indentation()+width, true
		result = append(result, p)
	}
	return result
}

// endsInIndentation reports whether the last line holds nothing but the author's spaces.
func (s spelling) endsInIndentation() bool {
	for _, p := range slices.Backward(s) {
		if text := strings.TrimRight(p.text, " "); !p.isAuthors() || text != "" {
			return p.isAuthors() && strings.HasSuffix(text, "\n")
		}
	}
	return true
}

func (t *tracer) joinList(c tracedCall) spelling {
	items, isList := itemsOf(c.last())
	if !isList {
		items = c.arguments[1:]
	}
	separator := t.spell(c.arguments[0])
	if c.textAt(0) == "" {
		separator = nil
	}
	return asIndented(t.join(withoutNil(items), separator, t.spell))
}

func (t *tracer) repeat(c tracedCall) (result spelling) {
	input := t.spell(c.last())
	if len(input) == 1 && !input[0].base64 {
		return spelling{input[0].withText(c.text)}
	}
	for range len(c.text) / len(c.textAt(1)) {
		result = t.add(result, input...)
	}
	return result
}

func (t *tracer) encode(c tracedCall) spelling {
	if inner := t.lookUp(c.textAt(0)); inner != nil {
		return spelling{{text: c.text, base64: true, inner: inner}}
	}
	return nil
}

// decode gives back the spelling of a text that the template itself has encoded.
func (t *tracer) decode(c tracedCall) spelling {
	for _, p := range t.lookUp(c.textAt(0)) {
		if p.inner != nil && p.inner.String() == c.text {
			return p.inner
		}
	}
	return nil
}

func (t *tracer) serialize(c tracedCall) spelling {
	kind := reflect.ValueOf(c.last()).Kind()
	p := piece{text: c.text, kind: dataPiece, data: &serialized{json: c.name != "toYaml", collection: kind == reflect.Map || kind == reflect.Slice}}
	if text, isText := c.last().(string); isText {
		if p.inner = t.spell(text); p.data.json {
			return quoted(c.text, p.inner)
		}
	}
	if t.keepsData {
		root, err := nodeOf(c.last(), t.meter)
		if p.data.root = root; isLimit(err) {
			panic(err)
		}
	}
	return spelling{p}
}
