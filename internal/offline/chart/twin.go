package chart

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// standIns take the place of a placeholder for a chart that takes a value apart, decodes it or does sums with it.
// They owe nothing to the real value.
var standIns = []string{"zq:zq:zq@zq/zq/zq,zq,zq.zq.zq=zq-zq-zq_zq;zq|zq zq", "enF6cXpxenF6cXpxenF6cXpxenF6cXpxenF6cXpxenF6cXpx", "7919"}

// disguise gives values of the shape of the real ones, so that templates take the same turns, with nothing in them that known lacks.
// The exceptions are booleans, what is empty, and a key that is a word of the chart.
func (c *Chart) disguise(name string, actual, known any) any {
	if reflect.DeepEqual(actual, known) {
		return known
	}
	switch actual := actual.(type) {
	case map[string]any:
		fields, _ := known.(map[string]any)
		result := make(map[string]any, len(actual))
		for i, key := range slices.Sorted(maps.Keys(actual)) {
			shown := key
			if _, isKnown := fields[key]; !isKnown && !c.words()[key] {
				shown = placeholder.For(fmt.Sprint("key", i))
			}
			result[shown] = c.disguise(shown, actual[key], fields[key])
		}
		return result
	case []any:
		items, _ := known.([]any)
		items = slices.Concat(items, make([]any, len(actual)))
		result := make([]any, len(actual))
		for i := range actual {
			result[i] = c.disguise(name, actual[i], items[i])
		}
		return result
	case string:
		text, _ := known.(string)
		if text = strings.ReplaceAll(text, mask.Text, placeholder.For(name)); actual == "" {
			return ""
		} else if placeholder.Pattern.MatchString(text) {
			return text
		}
		return placeholder.For(name)
	case float64:
		return otherThan(actual)
	case int64:
		return otherThan(actual)
	}
	return actual
}

// otherThan gives a small number, since a template may loop up to it.
func otherThan[N int64 | float64](number N) N {
	if number == 7 {
		return 11
	}
	return 7
}

// withStandIn replaces each placeholder in the values.
func (s Side) withStandIn(standIn string) Side {
	s.Values = leaves.Replace(s.Values, func(text string) any { return placeholder.Pattern.ReplaceAllLiteralString(text, standIn) }).(map[string]any)
	return s
}
