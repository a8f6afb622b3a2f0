// Package mask hides secrets in the objects that the offline commands print.
//
// An object is built twice: for real, and as a twin with placeholders for its secrets. What is printed is the twin, with a mask
// wherever the two differ. No text is taken from the real object, so no function of a template can carry a secret into the output.
// The one exception is a key that the twin lacks, which is shown if Keys knows it from elsewhere.
package mask

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/pkg/targets"
)

// Text stands for what is hidden.
const Text = targets.Masked

var (
	// varying matches the parts of a twin's text that follow a secret. The last is the hash that kustomize adds to a name,
	// against which a reader could try values.
	varying = regexp.MustCompile(placeholder.Pattern.String() + `|` + Text + `|-[2456789bcdfghkmt]{10}\b`)
	// quotes come and go with what a value holds.
	quotes = strings.NewReplacer(`"`, "", "'", "")
)

// Hidden is a field whose value must not be shown.
type Hidden struct {
	// Text is what to show.
	Text   string
	actual any
}

// Equal compares the real values.
func (h Hidden) Equal(other any) bool {
	if hidden, isHidden := other.(Hidden); isHidden {
		other = hidden.actual
	}
	return reflect.DeepEqual(h.actual, other)
}

// Shown gives the fields to print. keys may be nil.
func Shown(actual, twin map[string]any, keys *Keys) map[string]any {
	return masker{keys, func(hidden Hidden) any { return hidden.Text }}.fields(actual, twin)
}

// Comparable is Shown with a Hidden for each mask, so that reflect.DeepEqual sees a changed secret.
func Comparable(actual, twin map[string]any) map[string]any {
	return masker{hide: func(hidden Hidden) any { return hidden }}.fields(actual, twin)
}

// Secrets gives what Shown hides, to search messages for.
func Secrets(actual, twin map[string]any) (secrets []string) {
	masker{hide: func(hidden Hidden) any {
		secrets = append(secrets, fmt.Sprint(hidden.actual))
		return nil
	}}.fields(actual, twin)
	return secrets
}

type masker struct {
	keys *Keys
	hide func(Hidden) any
}

func (m masker) node(actual, twin any) any {
	if reflect.DeepEqual(actual, twin) {
		return twin
	}
	if fields, isMap := actual.(map[string]any); isMap && len(fields) > 0 {
		twinFields, _ := twin.(map[string]any)
		return m.fields(fields, twinFields)
	}
	list, isList := actual.([]any)
	if twinList, twinIsList := twin.([]any); isList && twinIsList {
		twinList = slices.Concat(twinList, make([]any, len(list)))
		items := make([]any, len(list))
		for i := range list {
			items[i] = m.node(list[i], twinList[i])
		}
		return items
	}
	twinText, _ := twin.(string)
	actualText, _ := actual.(string)
	return m.hide(Hidden{Text: maskText(twinText, actualText, DecodeValue(actual)), actual: actual})
}

func (m masker) fields(actual, twin map[string]any) map[string]any {
	result, secret := make(map[string]any, len(actual)), map[string]any{}
	for key, value := range actual {
		if field, inTwin := twin[key]; inTwin || m.keys.Shows(key) {
			result[key] = m.node(value, field)
		} else {
			secret[key] = value
		}
	}
	if len(secret) == 0 {
		return result
	}

	// The twin's own keys stand for those that are secret, so that not even their order shows.
	standIns := slices.DeleteFunc(slices.Sorted(maps.Keys(twin)), func(key string) bool { _, shared := actual[key]; return shared })
	standIns = append(standIns, "")[:max(min(len(standIns), len(secret)), 1)]
	for i, key := range standIns {
		shown := maskText(key, slices.Collect(maps.Keys(secret))...)
		if _, taken := result[shown]; taken {
			shown = strings.Replace(shown, Text, fmt.Sprintf("<masked %d>", i+1), 1)
		}
		result[shown] = m.hide(Hidden{Text: Text, actual: secret})
	}
	return result
}

// maskText keeps the author's text around the secrets, provided that a real text has it too: a condition may have gone another way.
func maskText(twin string, candidates ...string) string {
	for _, actual := range candidates {
		text := varying.ReplaceAllStringFunc(twin, func(part string) string {
			switch {
			case strings.Contains(actual, part):
				return part
			case part[0] == '-':
				return "-" + Text
			}
			return Text
		})
		if strings.Contains(text, Text) && matches(strings.Split(quotes.Replace(text), Text), quotes.Replace(actual)) {
			return text
		}
	}
	return Text
}

// matches reports whether text consists of two or more pieces with anything between them.
func matches(pieces []string, text string) bool {
	text, found := strings.CutPrefix(text, pieces[0])
	for i := 1; found && i < len(pieces)-1; i++ {
		_, text, found = strings.Cut(text, pieces[i])
	}
	return found && strings.HasSuffix(text, pieces[len(pieces)-1])
}
