package targets

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/pkg/template"
)

// selectedItem is a list item that a path target names by its fields.
type selectedItem struct {
	origin string
	// path ends with the selector.
	path fieldpath.Path
	// added means that no template wrote the item, so Render added it to hold the path's value. Under a merge policy it stands for an item of others.
	added bool
	// after is the position of the last write before the selector's.
	after int
}

// prepare must precede a write to path. It adds the list items that the path's selectors do not find.
func (d *draft) prepare(origin string, path fieldpath.Path) error {
	root := d.object.Object
	if err := d.checkOneWayIn(path); err != nil {
		return err
	}
	d.writes.noteList(root, path)
	for _, item := range path.Items() {
		_, exists := item.Get(root)
		if !exists {
			fields, err := d.newItem(item)
			if err == nil {
				err = item.Set(root, fields)
			}
			if err != nil {
				return err
			}
		}
		d.writes.items = append(d.writes.items, selectedItem{origin: origin, path: item, added: !exists, after: len(d.writes.entries) - 1})
	}
	return nil
}

// checkOneWayIn refuses an index and a selector for the same list of others: the draft's order is not the live one.
func (d *draft) checkOneWayIn(path fieldpath.Path) error {
	for depth, step := range path {
		if !step.IsItem() || !d.es.Spec.Target.Creation().Merges() {
			continue
		}
		list := path[:depth].String()
		if bySelector, entered := d.writes.bySelector[list]; entered && bySelector == step.IsIndex {
			return fmt.Errorf("the items of %s are named both by index and by selector; under a merge policy, use selectors for all", list)
		}
		d.writes.bySelector[list] = !step.IsIndex
	}
	return nil
}

// newItem gives the fields that the path's last selector names, with the types that the schema declares.
func (d *draft) newItem(path fieldpath.Path) (map[string]any, error) {
	item := map[string]any{}
	for _, field := range path[len(path)-1].Selector.Fields() {
		declared := template.TypeUnknown
		if schema := schemaAt(d.schema, childPath(path, field.Name)); schema != nil && schema.Type() != template.TypeIntOrString {
			declared = schema.Type()
		}
		if declared != template.TypeUnknown {
			field.Quoted = declared == template.TypeString
		}
		if item[field.Name] = field.Value(); !hasType(item[field.Name], declared) {
			return nil, fmt.Errorf("%s can match no item, since the schema gives %s the type %s", path, field.Name, declared)
		}
		if !utf8.ValidString(field.Name + " " + field.Text) {
			return nil, fmt.Errorf("%s can match no item, since it is not UTF-8", path)
		}
	}
	return item, nil
}

func hasType(value any, declared template.Type) bool {
	fitting := []template.Type{template.TypeUnknown}
	switch value.(type) {
	case string:
		fitting = append(fitting, template.TypeString)
	case bool:
		fitting = append(fitting, template.TypeBoolean)
	case int64:
		fitting = append(fitting, template.TypeInteger, template.TypeNumber)
	case float64:
		fitting = append(fitting, template.TypeNumber)
	}
	return slices.Contains(fitting, declared)
}

// selectorFields copies the fields of an item that a selector compares.
func selectorFields(selector fieldpath.Selector, item any) map[string]any {
	all, _ := item.(map[string]any)
	fields := map[string]any{}
	for _, field := range selector.Fields() {
		fields[field.Name] = all[field.Name]
	}
	return fields
}

// checkStillSelected must follow a write to path. The next sync could not find an item whose selector's fields have changed.
func (d *draft) checkStillSelected(path fieldpath.Path) error {
	if _, err := path.Locate(d.object.Object); err != nil {
		return fmt.Errorf("the output would change a field that the selector compares, so that %w", err)
	}
	return nil
}

// checkSelected fails unless each selector matches exactly one item in root, which where names.
func checkSelected(items []selectedItem, root map[string]any, where any) error {
	for _, item := range items {
		if _, err := item.path.Locate(root); err != nil {
			return fmt.Errorf("%s: %w in %s", item.origin, err, where)
		}
	}
	return nil
}
