package targets

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Placeholder makes a text to render in the place of a generated value. Its length differs with the round.
// It is valid in a label, a URL and base64, and a change of case shows in it.
func Placeholder(round int) string {
	return "p" + strings.ToLower(rand.Text()[:13]) + rand.Text()[:14+4*round]
}

// unescapers undo what templates commonly do to a value inside a longer text.
var unescapers = []func(string) (string, error){
	func(text string) (string, error) { return text, nil },
	url.QueryUnescape,
	func(text string) (value string, err error) {
		err = json.Unmarshal([]byte(`"`+text+`"`), &value)
		return value, err
	},
}

// Recover finds the values that render needs in the place of the placeholders to give the earlier output.
// render takes a value for some of the placeholders. A value counts only if it reproduces the field that it came from.
func (e *Earlier) Recover(placeholders []string, render func(values map[string]string) (*Desired, error)) map[string]string {
	found := map[string]string{}
	sample, err := render(found)
	if err != nil || sample == nil {
		return found
	}
	texts := slices.DeleteFunc(e.scalars(sample), func(scalar scalar) bool { _, isText := scalar.value.(string); return !isText })
	// A field that holds only the value is the surest.
	slices.SortStableFunc(texts, func(a, b scalar) int { return len(a.value.(string)) - len(b.value.(string)) })
	fields := e.input.fieldsOf(sample.Object).fields()
	for _, text := range texts {
		old, _ := counterpart(sample, fields, e.trusted, text.path).(string)
		// A scalar that pasting would damage is quoted anew, so a document is first compared scalar by scalar.
		inScalars, quoted := splitScalars(text.value.(string), old, placeholders)
		reproduces := func(trial map[string]string, anyQuotes bool) bool {
			again, err := render(trial)
			if err != nil {
				return false
			}
			rendered, _ := placeAt(e.input.fieldsOf(again.Object).fields(), text.path).value.(string)
			// External Secrets Operator, or an earlier release, may have pasted the value.
			pasted, isDocument := again.pasted(text.path)
			return rendered == old || isDocument && (pasted == old || anyQuotes && sameScalars(rendered, old))
		}
		if !addValues(found, inScalars, func(trial map[string]string) bool { return reproduces(trial, quoted) }) {
			addValues(found, split(text.value.(string), old, placeholders), func(trial map[string]string) bool { return reproduces(trial, false) })
		}
	}
	return found
}

// addValues adds the parts that are new to found, in the first way to unescape them that is accepted.
func addValues(found, parts map[string]string, accepts func(map[string]string) bool) bool {
	maps.DeleteFunc(parts, func(placeholder, _ string) bool { return found[placeholder] != "" })
	for i := 0; i < len(unescapers) && len(parts) > 0; i++ {
		trial := maps.Clone(found)
		for placeholder, part := range parts {
			if value, err := unescapers[i](part); err == nil {
				trial[placeholder] = value
			}
		}
		if accepts(trial) {
			maps.Copy(found, trial)
			return true
		}
	}
	return false
}

// splitScalars is split for two YAML or JSON documents. quoted reports whether text has every part between quotes.
func splitScalars(sample, text string, placeholders []string) (parts map[string]string, quoted bool) {
	if !slices.ContainsFunc(placeholders, func(placeholder string) bool { return strings.Contains(sample, placeholder) }) {
		return nil, false
	}
	samples, scalars := scalarsOf(sample), scalarsOf(text)
	if len(samples) != len(scalars) {
		return nil, false
	}
	parts, quoted = map[string]string{}, true
	for i, scalar := range scalars {
		inner, innerQuoted := splitScalars(samples[i].Value, scalar.Value, placeholders)
		if len(inner) == 0 {
			inner, innerQuoted = split(samples[i].Value, scalar.Value, placeholders), scalar.Style != 0
		}
		maps.Copy(parts, inner)
		quoted = quoted && (innerQuoted || len(inner) == 0)
	}
	return parts, quoted
}

func sameScalars(a, b string) bool {
	return slices.EqualFunc(scalarsOf(a), scalarsOf(b), func(a, b *yaml.Node) bool { return a.Value == b.Value })
}

// scalarsOf lists the keys and values inside a text's lists and maps, as far as it parses.
func scalarsOf(text string) (scalars []*yaml.Node) {
	var visit func(parent *yaml.Node)
	visit = func(parent *yaml.Node) {
		for _, node := range parent.Content {
			if visit(node); node.Kind == yaml.ScalarNode && parent.Kind != yaml.DocumentNode {
				scalars = append(scalars, node)
			}
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return scalars
		}
		visit(&document)
	}
}

// split gives the parts of text that stand where sample has placeholders, or nothing if there is more than one way to tell.
func split(sample, text string, placeholders []string) map[string]string {
	var order, literals []string
	for rest := sample; ; {
		first, at := "", len(rest)
		for _, placeholder := range placeholders {
			if index := strings.Index(rest, placeholder); index >= 0 && index < at {
				first, at = placeholder, index
			}
		}
		literals = append(literals, rest[:at])
		if first == "" {
			break
		}
		order, rest = append(order, first), rest[at+len(first):]
	}
	if len(order) == 0 {
		return nil
	}

	text, hasPrefix := strings.CutPrefix(text, literals[0])
	text, hasSuffix := strings.CutSuffix(text, literals[len(order)])
	middle := sample[len(literals[0]) : len(sample)-len(literals[len(order)])]
	parts := map[string]string{}
	for i, placeholder := range order {
		part := text
		if separator := literals[i+1]; i+1 < len(order) {
			if separator == "" || strings.Count(text, separator) != strings.Count(middle, separator) {
				return nil
			}
			part, text, _ = strings.Cut(text, separator)
			middle = middle[len(placeholder)+len(separator):]
		}
		if !hasPrefix || !hasSuffix || part == "" {
			return nil
		}
		parts[placeholder] = part
	}
	return parts
}
