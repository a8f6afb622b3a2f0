package fieldpath

import (
	"errors"
	"fmt"
	"slices"
)

// Get returns the value at the path, and whether there is one. An ambiguous selector finds none.
func (p Path) Get(root map[string]any) (any, bool) {
	var node any = root
	for _, step := range p {
		if step.IsItem() {
			list, _ := node.([]any)
			if step.Selector != "" {
				found := step.Selector.Find(list)
				if len(found) != 1 {
					return nil, false
				}
				step.Index = found[0]
			}
			if step.Index < 0 || step.Index >= len(list) {
				return nil, false
			}
			node = list[step.Index]
			continue
		}
		fields, _ := node.(map[string]any)
		child, found := fields[step.Key]
		if !found {
			return nil, false
		}
		node = child
	}
	return node, true
}

// Set puts value at the path. It makes the maps and lists that are missing or
// null, pads a short list with nulls, and appends the item that a selector does not find.
// After an error root is unchanged.
func (p Path) Set(root map[string]any, value any) error {
	if len(p) == 0 || root == nil {
		return errors.New("cannot set a field without a path and an object")
	}
	_, err := p.set(0, root, value)
	return err
}

// set returns what takes the place of node, which the first depth steps led to.
func (p Path) set(depth int, node, value any) (any, error) {
	if depth == len(p) {
		return value, nil
	}
	if p[depth].IsItem() {
		return p.setItem(depth, node, value)
	}
	fields, ok := node.(map[string]any)
	if !ok && node != nil {
		return nil, p.mismatch(depth, node, "a map")
	}
	key := p[depth].Key
	child, err := p.set(depth+1, fields[key], value)
	if err != nil {
		return nil, err
	}
	if fields == nil {
		fields = map[string]any{}
	}
	fields[key] = child
	return fields, nil
}

func (p Path) setItem(depth int, node, value any) (any, error) {
	list, ok := node.([]any)
	if !ok && node != nil {
		return nil, p.mismatch(depth, node, "a list")
	}
	index := p[depth].Index
	if selector := p[depth].Selector; selector != "" {
		switch found := selector.Find(list); len(found) {
		case 0:
			index, list = len(list), append(list, selector.newItem())
		case 1:
			index = found[0]
		default:
			return nil, &SelectorError{p[:depth+1], len(found)}
		}
	} else if index < 0 || index > maxIndex {
		return nil, fmt.Errorf("cannot set %s: an index is from 0 to %d", p, maxIndex)
	}
	if missing := index + 1 - len(list); missing > 0 {
		list = append(list, make([]any, missing)...)
	}
	item, err := p.set(depth+1, list[index], value)
	if err != nil {
		return nil, err
	}
	list[index] = item
	return list, nil
}

// Delete removes what is at the path, and the maps and lists that this leaves empty, up to the nearest list item.
func (p Path) Delete(root map[string]any) {
	path, err := p.Locate(root)
	if _, exists := path.Get(root); err != nil || !exists {
		return
	}
	for isEmpty := true; isEmpty && len(path) > 0; {
		last := path[len(path)-1]
		path = path[:len(path)-1]
		switch parent, _ := path.Get(root); parent := parent.(type) {
		case map[string]any:
			delete(parent, last.Key)
			isEmpty = len(parent) == 0
		case []any:
			// The path came from this object.
			_ = path.Set(root, slices.Delete(parent, last.Index, last.Index+1))
			isEmpty = len(parent) == 1
		}
		isEmpty = isEmpty && len(path) > 0 && !path[len(path)-1].IsIndex
	}
}

func (p Path) mismatch(depth int, node any, want string) error {
	where := p[:depth].String()
	if depth == 0 {
		where = "the object"
	}
	return fmt.Errorf("cannot set %s: %s is %s, not %s", p, where, kindOf(node), want)
}

func kindOf(node any) string {
	switch node.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int, int64, float64:
		return "a number"
	default:
		return fmt.Sprintf("a %T", node)
	}
}
