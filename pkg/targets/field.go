package targets

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/pkg/template"
)

// field is a value in an object: a leaf, or a map or list of fields.
type field struct {
	path fieldpath.Path
	// id names the field in a way that outlasts a change to the order of a list.
	id string
	// value is nil if the object lacks the field.
	value  any
	exists bool
	schema template.Schema
	// inherited is the field's part of the default of a map that holds it.
	inherited any
	// keys are the fields that identify a list item. An item with none is known by its whole value, and is a leaf.
	keys   []string
	isItem bool
	// selection is nil unless a selector leads through the field, or to an item around it.
	selection *selection
}

// fieldsOf gives all of an object that an ExternalSecret can render, in one form for every kind: a copy without the object's
// identity, status and marks. A Secret or ConfigMap has its keys decoded, under data. The object may be nil.
func (s PlanInput) fieldsOf(object *unstructured.Unstructured) field {
	fields := map[string]any{}
	root := field{value: fields, exists: true, schema: targetSchema(s.ExternalSecret.TargetReference(), s.Schema)}
	if object == nil {
		return root
	}
	if isKeyValue(object) {
		data := map[string]any{}
		for key, value := range keyValues(object) {
			data[key] = string(value)
		}
		setUnlessEmpty(fields, "data", data)
	} else {
		maps.Copy(fields, runtime.DeepCopyJSON(content(object)))
	}

	metadata := map[string]any{}
	for _, name := range templatedMetadata {
		switch value := runtime.DeepCopyJSONValue(mapAt(object.Object, "metadata")[name]).(type) {
		case map[string]any:
			maps.DeleteFunc(value, func(key string, _ any) bool { return isMark(key) })
			setUnlessEmpty(metadata, name, value)
		case []any:
			if len(value) > 0 {
				metadata[name] = value
			}
		}
	}
	setUnlessEmpty(fields, "metadata", metadata)
	return root
}

// setFields is the reverse of fieldsOf. A ConfigMap's key goes where the last of the models that has it holds it.
func setFields(object *unstructured.Unstructured, fields map[string]any, models ...*unstructured.Unstructured) {
	metadata := mapAt(object.Object, "metadata")
	for _, name := range templatedMetadata {
		value := mapAt(fields, "metadata")[name]
		if name != "finalizers" {
			entries := map[string]any{}
			maps.Copy(entries, mapAt(metadata, name))
			maps.DeleteFunc(entries, func(key string, _ any) bool { return !isMark(key) })
			maps.Copy(entries, mapAt(fields, "metadata", name))
			setUnlessEmpty(metadata, name, entries)
		} else if metadata[name] = value; value == nil {
			delete(metadata, name)
		}
	}
	if isKeyValue(object) {
		setKeys(object, mapAt(fields, "data"), models)
		return
	}
	for name := range content(object) {
		delete(object.Object, name)
	}
	maps.Copy(object.Object, fields)
	object.Object["metadata"] = metadata
}

func (f field) fields() map[string]any {
	fields, _ := f.value.(map[string]any)
	return fields
}

// step is the last of the path.
func (f field) step() fieldpath.Step { return f.path[len(f.path)-1] }

func (f field) isMetadata() bool { return len(f.path) > 0 && f.path[0].Key == "metadata" }

func (f field) isLeaf() bool {
	switch value := f.value.(type) {
	case map[string]any:
		return len(f.path) > 0 && (len(value) == 0 || f.isItem && f.keys == nil)
	case []any:
		return len(value) == 0 || f.isItem
	}
	return true
}

// child is one field of a map, whether or not the map has it.
func (f field) child(name string) field {
	child := field{path: childPath(f.path, name), id: f.id + "." + strconv.Quote(name)}
	child.value, child.exists = f.fields()[name]
	if f.schema != nil {
		child.schema = f.schema.Field(name)
	}
	defaults, _ := f.defaultValue().(map[string]any)
	child.inherited, child.selection = defaults[name], f.selectionOfChild(child)
	return child
}

// children lists the fields of a map by name, or the items of a list in order.
func (f field) children() []field {
	var children []field
	for _, name := range slices.Sorted(maps.Keys(f.fields())) {
		children = append(children, f.child(name))
	}
	items, _ := f.value.([]any)
	seen := map[string]int{}
	for index, value := range items {
		item := f.item(index, value)
		if partner, isPaired := partnerOf(items, index); isPaired && !schemas.TraitsOf(f.schema).Granular {
			item.id += strconv.Quote(partner)
		}
		// Two items can be equal, or share a name.
		if seen[item.id]++; seen[item.id] > 1 {
			item.id += strconv.Itoa(seen[item.id])
		}
		children = append(children, item)
	}
	f.selectItems(children)
	return children
}

// partnerOf pairs a command's flag with its argument, as in [--set, a=1]. Alone, either would be taken for its equal in another pair.
func partnerOf(items []any, index int) (partner string, isPaired bool) {
	for flagAt := max(index-1, 0); flagAt <= index && flagAt+1 < len(items); flagAt++ {
		flag, _ := items[flagAt].(string)
		argument, isText := items[flagAt+1].(string)
		if isText && strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.HasPrefix(argument, "-") {
			if flagAt == index {
				return argument, true
			}
			return flag, true
		}
	}
	return "", false
}

// item describes value as an item of this list.
func (f field) item(index int, value any) field {
	item := field{path: itemPath(f.path, index), value: value, exists: true, isItem: true}
	if f.schema != nil {
		item.schema = f.schema.Item()
	}
	if f.isDefault() {
		item.inherited = value
	}
	item.keys = schemas.TraitsOf(f.schema).Keys
	if _, named := item.fields()["name"].(string); named && item.keys == nil {
		item.keys = []string{"name"}
	}

	identity := []any{value}
	if item.keys != nil {
		identity = nil
		for _, name := range item.keys {
			if key := item.child(name); key.exists {
				identity = append(identity, key.value)
			} else {
				identity = append(identity, key.defaultValue())
			}
		}
	}
	item.id = fmt.Sprintf("%s[%x]", f.id, sha256.Sum256(canonical(identity)))
	return item
}

func (f field) leaves() iter.Seq[field] {
	return func(yield func(field) bool) { f.walk(yield) }
}

func (f field) walk(yield func(field) bool) bool {
	if f.isLeaf() {
		return yield(f)
	}
	return !slices.ContainsFunc(f.children(), func(child field) bool { return !child.walk(yield) })
}

func (f field) defaultValue() any {
	value := f.inherited
	if text := schemas.TraitsOf(f.schema).Default; value == nil && text != nil {
		// The API server published it as JSON.
		_ = json.Unmarshal(text, &value)
	}
	return value
}

// isDefault reports whether the API server would put this value back if it were left out.
func (f field) isDefault() bool {
	value := f.defaultValue()
	return value != nil && sameJSON(value, f.value)
}

// equals reports whether storing want would give the field's value, once the defaults are filled in.
func (f field) equals(want any) bool {
	switch want := want.(type) {
	case map[string]any:
		if _, isMap := f.value.(map[string]any); !isMap {
			return false
		}
		for name, value := range want {
			if !f.child(name).equals(value) {
				return false
			}
		}
		return !slices.ContainsFunc(f.children(), func(child field) bool {
			_, wanted := want[child.step().Key]
			return !wanted && !child.onlyDefaults()
		})
	case []any:
		_, isList := f.value.([]any)
		return isList && slices.EqualFunc(f.children(), want, field.equals)
	}
	return sameValue(f.value, want)
}

func (f field) onlyDefaults() bool {
	return f.isDefault() || !f.isLeaf() && !slices.ContainsFunc(f.children(), func(child field) bool { return !child.onlyDefaults() })
}

// content is an object without its identity, metadata and status. It shares its values with the object.
func content(object *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(object.Object)
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, name)
	}
	return fields
}

// mapAt gives the map under these fields, not a copy, or nil.
func mapAt(object map[string]any, fields ...string) map[string]any {
	for _, field := range fields {
		object, _ = object[field].(map[string]any)
	}
	return object
}

func setUnlessEmpty(parent map[string]any, name string, fields map[string]any) {
	if parent[name] = fields; len(fields) == 0 {
		delete(parent, name)
	}
}

// canonical gives equal bytes for equal JSON values, whichever Go type holds a number.
func canonical(value any) []byte {
	// Unstructured content always encodes.
	text, _ := json.Marshal(value)
	return text
}

func sameJSON(a, b any) bool { return bytes.Equal(canonical(a), canonical(b)) }

// exact is canonical for a leaf, which in a Secret may hold bytes that JSON cannot.
func exact(value any) []byte {
	if text, isText := value.(string); isText {
		return []byte(`"` + text)
	}
	return canonical(value)
}

func sameValue(a, b any) bool { return bytes.Equal(exact(a), exact(b)) }

// filter copies the leaves of a map that pass, and the maps and lists around them. A list item keeps its keys.
func (f field) filter(passes func(field) bool) map[string]any {
	value, _ := f.filtered(passes)
	fields, _ := value.(map[string]any)
	return fields
}

func (f field) filtered(passes func(field) bool) (value any, found bool) {
	if f.isLeaf() {
		return runtime.DeepCopyJSONValue(f.value), passes(f)
	}
	fields, items := map[string]any{}, []any{}
	for _, child := range f.children() {
		value, passed := child.filtered(passes)
		switch step := child.step(); {
		case passed && step.IsIndex:
			items = append(items, value)
		case passed, slices.Contains(f.keys, step.Key):
			fields[step.Key] = value
		}
		found = found || passed
	}
	if f.fields() == nil {
		return items, found
	}
	return fields, found
}
