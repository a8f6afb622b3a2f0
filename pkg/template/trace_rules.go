package template

import (
	"reflect"
	"strings"
	"sync"
)

// rules has the functions whose result can hold the author's text.
var rules = sync.OnceValue(func() map[string]rule {
	table := map[string]rule{}
	for names, r := range map[string]rule{
		"print println cat toString":   (*tracer).print,
		"printf":                       (*tracer).printf,
		"quote squote":                 (*tracer).quote,
		"js":                           (*tracer).js,
		"indent nindent":               (*tracer).indent,
		"join":                         (*tracer).joinList,
		"repeat":                       (*tracer).repeat,
		"b64enc":                       (*tracer).encode,
		"b64dec fromJson mustFromJson": (*tracer).decode,
		"toYaml toJson toRawJson toPrettyJson mustToJson mustToRawJson mustToPrettyJson": (*tracer).serialize,

		"replace": (*tracer).replace,
		"regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral":   (*tracer).regexReplace,
		"trim trimAll trimall trimPrefix trimSuffix trunc substr base ext split splitn splitList": (*tracer).substring,
		"regexFind mustRegexFind regexFindAll mustRegexFindAll regexSplit mustRegexSplit":         (*tracer).substring,
		"upper lower title untitle swapcase nospace snakecase camelcase kebabcase clean dir":      (*tracer).convert,
		"abbrev abbrevboth initials wrap wrapWith":                                                (*tracer).rearrange,
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = r
		}
	}
	return table
})

// tracedCall is a call that has returned text.
type tracedCall struct {
	name      string
	arguments []any
	text      string
	function  reflect.Value
}

// rule gives the spelling of a call's result. Nil says that it is a value.
type rule func(*tracer, tracedCall) spelling

// wrap returns a metered function with the same signature, whose results are traced.
func (t *tracer) wrap(name string, metered any) any {
	spell, hasRule := rules()[name]
	if t == nil || !hasRule {
		return metered
	}
	function := reflect.ValueOf(metered)
	invoke := function.Call
	if function.Type().IsVariadic() {
		invoke = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		c := tracedCall{name: name, arguments: flatten(arguments, function.Type().IsVariadic()), function: function}
		results := invoke(arguments)
		trace := func(text string) string {
			if c.text = text; text == "" {
				return text
			}
			s := spell(t, c)
			if s != nil && s.String() != text {
				s = t.derive(c, c.arguments...)
			}
			if len(s) == 1 && s[0].isPlainValue() && !s[0].indented && !s[0].computed && s[0].width == 0 {
				return text
			}
			return t.remember(text, t.add(nil, s...))
		}
		switch result := results[0].Interface().(type) {
		case string:
			results[0] = reflect.ValueOf(trace(result)).Convert(results[0].Type())
		case []string:
			for i, text := range result {
				result[i] = trace(text)
			}
		case map[string]string:
			for key, text := range result {
				result[key] = trace(text)
			}
		}
		return results
	}).Interface()
}

func (c tracedCall) last() any { return c.arguments[len(c.arguments)-1] }

func (c tracedCall) textAt(index int) string {
	text, _ := c.arguments[index].(string)
	return text
}

// derive is for a result that is made of the inputs in some way that has no rule.
func (t *tracer) derive(c tracedCall, inputs ...any) spelling {
	var all spelling
	for _, input := range inputs {
		all = t.add(all, t.spell(input)...)
	}
	switch core := all.core(); {
	case all.all(piece.isAuthors):
		return authorText(c.text)
	case len(all) == 1:
		return spelling{all[0].withText(c.text)}
	case core.has(strongSyntax) && strings.ContainsAny(c.text, strongSyntax+":"):
		return spelling{{text: c.text, kind: mixedPiece, function: c.name}}
	}
	return valueText(c.text)
}
