package render

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	maskStart = "<masked"
	masked    = maskStart + ">"
)

// mask hides all that may come from a real value, however a template changed it.
//
// To tell the author's text from the values, the target is rendered twice more, with two sets of tokens in place of the values.
// Text is shown only where putting the values in for the tokens gives the real text in both, and then as the render with tokens has it.
// Where templates cannot run on tokens, only the author's own constants are shown.
func (j *job) mask(target *unstructured.Unstructured) {
	sources := j.sources()
	hasSecretText := slices.ContainsFunc(sources, func(s source) bool { return s.isSecret })
	if len(j.placeholders) == len(j.values) && !hasSecretText {
		setContent(target, content(target))
		return
	}

	m := masker{job: j, authors: j.authorsText()}
	var twins [2]any
	for _, key := range slices.Sorted(maps.Keys(j.values)) {
		if !j.placeholders[key] {
			m.keys = append(m.keys, key)
		}
	}
	for i := 0; i < len(twins) && !hasSecretText; i++ {
		tokens := maps.Clone(j.values)
		for number, key := range m.keys {
			tokens[key] = fmt.Appendf(nil, tokenFormats[i], number)
		}
		if twin, err := j.render(tokens, untyped(j.schema())); err == nil {
			twins[i] = content(twin)
		}
	}
	setContent(target, m.fields(content(target), twins, true))
	if annotations := target.GetAnnotations(); annotations[v1.AnnotationDataHash] != "" {
		// Whoever has the hash can try values against it.
		annotations[v1.AnnotationDataHash] = masked
		target.SetAnnotations(annotations)
	}
}

// The two sets differ in length and in every character, so that no part or property of a value matches both by chance.
var (
	tokenFormats = [2]string{"mAsK%dqZ", "XvIlEdU%dWjY"}
	token        = regexp.MustCompile(`mAsK(\d+)qZ|XvIlEdU(\d+)WjY`)
)

type masker struct {
	*job
	// keys lists the real values by the number in their tokens.
	keys    []string
	authors string
}

func (m *masker) node(actual any, twins [2]any) any {
	switch actual := actual.(type) {
	case nil:
		return nil
	case map[string]any:
		return m.fields(actual, twins, false)
	case []any:
		items := make([]any, len(actual))
		for i := range actual {
			var inner [2]any
			for t, twin := range twins {
				if list, _ := twin.([]any); i < len(list) {
					inner[t] = list[i]
				}
			}
			items[i] = m.node(actual[i], inner)
		}
		return items
	default:
		return m.leaf(actual, twins)
	}
}

func (m *masker) leaf(actual any, twins [2]any) any {
	text := fmt.Sprint(actual)
	switch first, second := fmt.Sprint(twins[0]), fmt.Sprint(twins[1]); {
	case twins[0] == nil || twins[1] == nil:
		if m.madeUp[text] || m.isConstant(text) {
			return actual
		}
	case m.restore(first) != text || m.restore(second) != text:
	case first == second:
		return actual
	default:
		return token.ReplaceAllLiteralString(first, masked)
	}
	return masked
}

// structure lists the keys that Render itself writes.
var structure = []string{"metadata", "labels", "annotations", "finalizers", "type", "data", "binaryData", "spec"}

func (m *masker) fields(actual map[string]any, twins [2]any, atRoot bool) map[string]any {
	// Each twin's keys, by the real key that they stand for.
	var twinKeys [2]map[string]string
	var twinFields [2]map[string]any
	for t, twin := range twins {
		twinFields[t], _ = twin.(map[string]any)
		twinKeys[t] = map[string]string{}
		for key := range twinFields[t] {
			twinKeys[t][m.restore(key)] = key
		}
	}

	result := make(map[string]any, len(actual))
	hidden := 0
	for _, key := range slices.Sorted(maps.Keys(actual)) {
		first, inFirst := twinKeys[0][key]
		second, inSecond := twinKeys[1][key]
		_, namesValue := m.values[key]
		shown := masked
		switch {
		case inFirst && inSecond:
			shown = token.ReplaceAllLiteralString(first, masked)
		case namesValue, m.isConstant(key), slices.Contains(structure, key) && (atRoot || !m.inValue(key)):
			shown = key
		}
		if _, taken := result[shown]; taken {
			hidden++
			shown = strings.Replace(shown, masked, fmt.Sprintf("%s %d>", maskStart, hidden+1), 1)
		}
		inner := [2]any{twinFields[0][first], twinFields[1][second]}
		if metadata, isMap := actual[key].(map[string]any); isMap && atRoot && key == "metadata" {
			result[shown] = m.fields(metadata, inner, true)
		} else {
			result[shown] = m.node(actual[key], inner)
		}
	}
	return result
}

func (m *masker) restore(text string) string {
	return token.ReplaceAllStringFunc(text, func(found string) string {
		match := token.FindStringSubmatch(found)
		if number, err := strconv.Atoi(match[1] + match[2]); err == nil && number < len(m.keys) {
			return string(m.values[m.keys[number]])
		}
		return found
	})
}

// isConstant reports text that the author wrote, and that no value holds too.
func (m *masker) isConstant(text string) bool {
	return strings.Contains(m.authors, text) && !m.inValue(text)
}

func (m *masker) inValue(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(m.keys, func(key string) bool {
		// What is no base64 gives what could be decoded of it.
		decoded, _ := base64.StdEncoding.DecodeString(string(m.values[key]))
		return strings.Contains(strings.ToLower(string(m.values[key])+"\n"+string(decoded)), text)
	})
}
