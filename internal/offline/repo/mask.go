package repo

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/redact"
)

const maskText = "<masked>"

// nameHash matches what kustomize adds to a generated name. Whoever has it can try values against it.
var nameHash = regexp.MustCompile(`-[2456789bcdfghkmt]{10}\b`)

// Hidden is a field whose value must not be shown.
type Hidden struct {
	// Text is what to show.
	Text   string
	actual any
}

// Comparable gives the fields of Shown, with a Hidden for each mask. reflect.DeepEqual then sees a changed secret.
func (o *Object) Comparable() map[string]any {
	if !o.hasSecrets() {
		return o.Shown.Object
	}
	fields, _ := mask(o.Real.Object, o.twin.Object, func(hidden Hidden) any { return hidden })
	return asWritten(fields).(map[string]any)
}

// Equal compares the real values.
func (h Hidden) Equal(other any) bool {
	if hidden, isHidden := other.(Hidden); isHidden {
		other = hidden.actual
	}
	return reflect.DeepEqual(h.actual, other)
}

func masked(hidden Hidden) any { return hidden.Text }

// mask gives twin with what hide makes of each place where actual differs. It takes no text from actual.
func mask(actual, twin any, hide func(Hidden) any) (result any, differs bool) {
	switch twin := twin.(type) {
	case map[string]any:
		if actual, isMap := actual.(map[string]any); isMap {
			return maskFields(actual, twin, hide)
		}
	case []any:
		if actual, isList := actual.([]any); isList && len(actual) == len(twin) {
			items := make([]any, len(twin))
			for i := range twin {
				item, itemDiffers := mask(actual[i], twin[i], hide)
				items[i], differs = item, differs || itemDiffers
			}
			return items, differs
		}
	}
	if reflect.DeepEqual(actual, twin) {
		return twin, false
	}
	text, _ := twin.(string)
	return hide(Hidden{Text: maskedText(text), actual: actual}), true
}

// maskedText keeps the author's own text around the places of secrets.
func maskedText(twin string) string {
	text := nameHash.ReplaceAllLiteralString(placeholder.Pattern.ReplaceAllLiteralString(twin, maskText), "-"+maskText)
	if !strings.Contains(text, maskText) {
		return maskText
	}
	return text
}

func maskFields(actual, twin map[string]any, hide func(Hidden) any) (result map[string]any, differs bool) {
	result, rest := make(map[string]any, len(twin)), maps.Clone(actual)
	var unmatched []string
	for key, field := range twin {
		value, found := actual[key]
		if !found {
			unmatched = append(unmatched, key)
			continue
		}
		shown, fieldDiffers := mask(value, field, hide)
		result[key], differs = shown, differs || fieldDiffers
		delete(rest, key)
	}
	if len(rest) == 0 {
		return result, differs || len(unmatched) > 0
	}

	// The other keys are secret, or come from a patch that only a key opens.
	if len(unmatched) == 0 {
		unmatched = []string{""}
	}
	slices.Sort(unmatched)
	for i, key := range unmatched {
		shown := maskedText(key)
		if _, taken := result[shown]; taken {
			shown = fmt.Sprintf("%s %d", shown, i+1)
		}
		result[shown] = hide(Hidden{Text: maskText, actual: rest})
	}
	return result, true
}

// twinsOf finds each object's twin among those of the other build. One that has none gets a twin that shows only its kind.
func twinsOf(actual, twins []*unstructured.Unstructured) []*unstructured.Unstructured {
	if slices.EqualFunc(actual, twins, func(a, b *unstructured.Unstructured) bool { return a.GetKind() == b.GetKind() }) {
		return twins
	}
	byID := map[ID]*unstructured.Unstructured{}
	for _, twin := range twins {
		byID[idOf(twin, "")] = twin
	}
	paired := make([]*unstructured.Unstructured, len(actual))
	for i, object := range actual {
		if paired[i] = byID[idOf(object, "")]; paired[i] == nil {
			paired[i] = &unstructured.Unstructured{}
			paired[i].SetGroupVersionKind(object.GroupVersionKind())
			paired[i].SetName(placeholder.For("name"))
		}
	}
	return paired
}

// scrub takes the secrets of objects out of a message that may quote them.
func scrub(message string, objects ...*Object) string {
	values := map[string][]byte{}
	for _, object := range objects {
		if object != nil && object.hasSecrets() {
			mask(object.Real.Object, object.twin.Object, func(hidden Hidden) any {
				values[fmt.Sprint(len(values))] = fmt.Append(nil, hidden.actual)
				return nil
			})
		}
	}
	if len(values) == 0 {
		return message
	}
	return redact.New(values).Text(message)
}
