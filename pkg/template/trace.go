package template

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// pieceCost is the price of remembering one piece.
var pieceCost = cost{steps: 1, memory: 128}

// tracer knows which parts of the strings of one execution the author wrote.
//
// It tells strings apart by their address, not their content. So a string keeps its spelling through variables, lists, dicts,
// default, ternary and any other function that passes it on, and no value can pass for a constant. A function that makes a new string
// has a rule, or else its result is a value.
type tracer struct {
	meter *meter
	// keepsData says that the input of toYaml and toJson is needed as nodes.
	keepsData bool
	known     map[address]traced
}

type address struct {
	start  uintptr
	length int
}

type traced struct {
	// text keeps the address in use.
	text     string
	spelling spelling
}

func addressOf(text string) address { return address{reflect.ValueOf(text).Pointer(), len(text)} }

// remember returns a copy of text, at an address that no other string has.
func (t *tracer) remember(text string, s spelling) string {
	if text == "" || len(s) == 0 {
		return text
	}
	if t.known == nil {
		t.known = map[address]traced{}
	}
	text = strings.Clone(text)
	t.known[addressOf(text)] = traced{text, s}
	return text
}

// lookUp gives nil for a value.
func (t *tracer) lookUp(text string) spelling {
	if t == nil || len(t.known) == 0 {
		return nil
	}
	return t.known[addressOf(text)].spelling
}

// spell gives the spelling of what fmt.Sprint prints for an operand.
func (t *tracer) spell(operand any) spelling {
	switch operand := operand.(type) {
	case string:
		if s := t.lookUp(operand); s != nil {
			return s
		}
		return valueText(operand)
	case float64:
		return spelling{{text: fmt.Sprint(operand), computed: true, number: strconv.FormatFloat(operand, 'f', -1, 64)}}
	case int, int64, bool:
		return spelling{{text: fmt.Sprint(operand), computed: true}}
	}
	if items, isList := itemsOf(operand); isList {
		return slices.Concat(authorText("["), t.join(items, authorText(" "), t.spell), authorText("]"))
	}
	return valueText(fmt.Sprint(operand))
}

func itemsOf(operand any) (items []any, isList bool) {
	list := reflect.ValueOf(operand)
	if list.Kind() != reflect.Slice {
		return nil, false
	}
	for i := range list.Len() {
		items = append(items, list.Index(i).Interface())
	}
	return items, true
}

func (t *tracer) join(items []any, separator spelling, spell func(any) spelling) (result spelling) {
	for i, item := range items {
		if i > 0 {
			result = t.add(result, separator...)
		}
		result = t.add(result, spell(item)...)
	}
	return result
}

// add pays for pieces and appends them. text/template makes an error of its panic.
func (t *tracer) add(s spelling, pieces ...piece) spelling {
	count := float64(len(pieces))
	t.must(t.meter.spend(cost{steps: count * pieceCost.steps, memory: count * pieceCost.memory}))
	return append(s, pieces...)
}

func (t *tracer) must(err error) {
	if err != nil {
		panic(err)
	}
}
