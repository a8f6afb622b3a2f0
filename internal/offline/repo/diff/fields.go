package diff

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/util/sets"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/mask"
)

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// Field is what happens to one field of an object.
type Field struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
	Before any    `json:"before,omitempty"`
	After  any    `json:"after,omitempty"`
}

type fieldChanges []Field

func compareFields(before, after map[string]any) []Field {
	var changes fieldChanges
	changes.compare("", before, after)
	return changes
}

func (c *fieldChanges) add(action Action, path string, before, after any) {
	*c = append(*c, Field{Action: action, Path: path, Before: shown(before), After: shown(after)})
}

func (c *fieldChanges) compare(path string, before, after any) {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case wasMap && isMap:
		c.compareMaps(path, oldMap, newMap)
	case wasList && isList:
		c.compareLists(path, oldList, newList)
	case !same(before, after):
		c.add(Changed, path, before, after)
	}
}

func same(before, after any) bool {
	if hidden, isHidden := before.(mask.Hidden); isHidden {
		return hidden.Equal(after)
	}
	if hidden, isHidden := after.(mask.Hidden); isHidden {
		return hidden.Equal(before)
	}
	return reflect.DeepEqual(before, after)
}

func (c *fieldChanges) compareMaps(path string, before, after map[string]any) {
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		inner := fmt.Sprintf("%s[%q]", path, key)
		if plainKey.MatchString(key) {
			inner = strings.TrimPrefix(path+"."+key, ".")
		}
		old, was := before[key]
		switch value, is := after[key]; {
		case !was:
			c.add(Added, inner, nil, value)
		case !is:
			c.add(Removed, inner, old, nil)
		default:
			c.compare(inner, old, value)
		}
	}
}

// compareLists matches items by their name, or else their content, so that one insertion does not change all that follow.
func (c *fieldChanges) compareLists(path string, before, after []any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	item := func(list []any, i int) string {
		if name := nameOf(list[i]); plainKey.MatchString(name) {
			return fmt.Sprintf("%s[name=%s]", path, name)
		}
		return fmt.Sprintf("%s[%d]", path, i)
	}
	for _, run := range difflib.NewMatcher(identities(before), identities(after)).GetOpCodes() {
		i, j := run.I1, run.J1
		for ; i < run.I2 && j < run.J2 && nameOf(before[i]) == nameOf(after[j]); i, j = i+1, j+1 {
			c.compare(item(after, j), before[i], after[j])
		}
		for ; i < run.I2; i++ {
			c.add(Removed, item(before, i), before[i], nil)
		}
		for ; j < run.J2; j++ {
			c.add(Added, item(after, j), nil, after[j])
		}
	}
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func identities(items []any) []string {
	all := make([]string, len(items))
	for i, item := range items {
		if all[i] = nameOf(item); all[i] == "" {
			all[i] = fmt.Sprint(shown(item))
		}
	}
	return all
}

// shown puts its text in the place of each hidden value.
func shown(node any) any {
	return leaves.Replace(node, func(hidden mask.Hidden) any { return hidden.Text })
}
