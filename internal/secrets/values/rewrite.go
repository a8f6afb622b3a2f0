package values

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/pkg/template"
)

// rewriter has one Renderer for all keys.
type rewriter struct {
	renderer *template.Renderer
	dot      map[string]string
	budget   *budget.Budget
}

func newRewriter(options template.Options) rewriter {
	dot := map[string]string{}
	return rewriter{renderer: template.New(dot, options), dot: dot, budget: options.Budget}
}

func (r rewriter) apply(operation v1.Rewrite, set map[string][]byte) (map[string][]byte, error) {
	switch {
	case operation.Merge != nil:
		return merge(r.budget, operation.Merge, set)
	case operation.Regexp != nil:
		source, err := compile(r.budget, operation.Regexp.Source)
		if err != nil {
			return nil, fmt.Errorf("regexp.source: %w", err)
		}
		return r.rename(set, func(key string) (string, error) {
			return source.replace(r.budget, key, operation.Regexp.Target)
		})
	case operation.Transform != nil:
		return r.rename(set, func(key string) (string, error) {
			r.dot["value"] = key
			name, err := r.renderer.Text(operation.Transform.Template)
			if err != nil {
				return "", fmt.Errorf("transform.template, for %.253q: %w", key, err)
			}
			return name, nil
		})
	}
	return nil, errors.New("set one of regexp, transform and merge")
}

// rename drops the keys whose new name is empty, and refuses to choose between two values for one name.
func (r rewriter) rename(set map[string][]byte, newName func(key string) (string, error)) (map[string][]byte, error) {
	renamed := make(map[string][]byte, len(set))
	origins := make(map[string]string, len(set))
	for _, key := range slices.Sorted(maps.Keys(set)) {
		name, err := newName(key)
		if err == nil {
			err = r.budget.Spend(keyCost(name))
		}
		if err != nil {
			return nil, err
		}
		if name == "" {
			continue
		}
		if other, taken := origins[name]; taken && !bytes.Equal(renamed[name], set[key]) {
			return nil, fmt.Errorf("%.253q and %.253q both become %.253q", other, key, name)
		}
		renamed[name], origins[name] = set[key], key
	}
	return renamed, nil
}
