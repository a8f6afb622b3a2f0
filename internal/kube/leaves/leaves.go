// Package leaves walks unstructured objects, down to the values that are no map or list.
package leaves

import (
	"iter"
	"strconv"
)

// All gives each leaf, in no order, with its keys and indexes. The path is valid until the next leaf.
func All(node any) iter.Seq2[[]string, any] {
	return func(yield func([]string, any) bool) { walk(node, nil, yield) }
}

func walk(node any, path []string, yield func([]string, any) bool) bool {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			if !walk(child, append(path, key), yield) {
				return false
			}
		}
	case []any:
		for i, child := range node {
			if !walk(child, append(path, strconv.Itoa(i)), yield) {
				return false
			}
		}
	default:
		return yield(path, node)
	}
	return true
}

// Replace gives a copy of node in which each leaf and key of the type T is what change makes of it. A key must stay a string.
func Replace[T any](node any, change func(T) any) any {
	switch node := node.(type) {
	case map[string]any:
		fields := make(map[string]any, len(node))
		for key, child := range node {
			key, _ = Replace(key, change).(string)
			fields[key] = Replace(child, change)
		}
		return fields
	case []any:
		items := make([]any, len(node))
		for i, child := range node {
			items[i] = Replace(child, change)
		}
		return items
	case T:
		return change(node)
	}
	return node
}
