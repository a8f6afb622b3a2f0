package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/pkg/providers"
)

// merge unites values that are JSON objects.
func merge(b *budget.Budget, operation *v1.RewriteMerge, set map[string][]byte) (map[string][]byte, error) {
	if operation.Strategy == v1.MergeJSON && operation.Into == "" {
		return nil, errors.New("merge.into: must be set for the strategy JSON")
	}
	order, err := mergeOrder(operation, set)
	if err != nil {
		return nil, err
	}
	members, origins := map[string]any{}, map[string]string{}
	for _, key := range order {
		if err := b.Spend(keyCost(key).Plus(mergeCost(set[key]))); err != nil {
			return nil, fmt.Errorf("merge: %w", err)
		}
		object, isObject := parseObject(set[key])
		if !isObject {
			return nil, fmt.Errorf("merge: the value of %q is not a JSON object", key)
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if other, taken := origins[name]; taken && other != key && operation.ConflictPolicy != v1.MergeConflictIgnore {
				return nil, fmt.Errorf("merge: both %q and %q hold %q; with conflictPolicy Ignore the last wins", other, key, name)
			}
			members[name], origins[name] = object[name], key
		}
	}
	if operation.Strategy == v1.MergeJSON {
		return withDocument(set, operation.Into, members)
	}
	merged := make(map[string][]byte, len(members))
	for name, member := range members {
		merged[name] = providers.Text(member)
	}
	return merged, nil
}

func mergeOrder(operation *v1.RewriteMerge, set map[string][]byte) ([]string, error) {
	others := maps.Clone(set)
	var last []string
	for i, key := range operation.Priority {
		if _, found := set[key]; found {
			last = append(last, key)
			delete(others, key)
		} else if operation.PriorityPolicy != v1.MergePriorityIgnoreNotFound {
			return nil, fmt.Errorf("merge.priority[%d]: there is no key %q; priorityPolicy IgnoreNotFound would skip it", i, key)
		}
	}
	return append(slices.Sorted(maps.Keys(others)), last...), nil
}

func parseObject(document []byte) (object map[string]any, isObject bool) {
	decoded, valid := providers.DecodeJSON(document)
	object, isObject = decoded.(map[string]any)
	return object, isObject || valid && decoded == nil
}

func withDocument(set map[string][]byte, key string, members map[string]any) (map[string][]byte, error) {
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(members); err != nil {
		return nil, err
	}
	result := make(map[string][]byte, len(set)+1)
	maps.Copy(result, set)
	result[key] = bytes.TrimSuffix(document.Bytes(), []byte("\n"))
	return result, nil
}
