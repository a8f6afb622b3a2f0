package values

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/template"
)

// maxRewrittenLength bounds a key between two rewrites, where it may be longer than a final one.
const maxRewrittenLength = 4096

// rewriter has one Renderer for all keys, so that their transforms share its allowance of work.
type rewriter struct {
	renderer *template.Renderer
	dot      map[string]string
}

func newRewriter(options template.Options) rewriter {
	dot := map[string]string{}
	return rewriter{renderer: template.New(dot, options), dot: dot}
}

func (r rewriter) apply(operation v1.Rewrite, set map[string][]byte) (map[string][]byte, error) {
	switch {
	case operation.Merge != nil:
		return merge(operation.Merge, set)
	case operation.Regexp != nil:
		source, err := regexp.Compile(operation.Regexp.Source)
		if err != nil {
			return nil, fmt.Errorf("regexp.source: %w", err)
		}
		return rename(set, func(key string) (string, error) {
			return source.ReplaceAllString(key, operation.Regexp.Target), nil
		})
	case operation.Transform != nil:
		return rename(set, func(key string) (string, error) {
			r.dot["value"] = key
			name, err := r.renderer.Text(operation.Transform.Template)
			if err != nil {
				return "", fmt.Errorf("transform.template, for %q: %w", key, err)
			}
			return name, nil
		})
	}
	return nil, errors.New("set one of regexp, transform and merge")
}

// rename drops the keys whose new name is empty, and refuses to choose between two values for one name.
func rename(set map[string][]byte, newName func(key string) (string, error)) (map[string][]byte, error) {
	renamed := make(map[string][]byte, len(set))
	origins := make(map[string]string, len(set))
	for _, key := range slices.Sorted(maps.Keys(set)) {
		name, err := newName(key)
		if err != nil {
			return nil, err
		}
		if name == "" {
			continue
		}
		// Without this check a few rewrites in a row could multiply a key until memory runs out.
		if len(name) > maxRewrittenLength {
			return nil, fmt.Errorf("the key that starts with %.20q grows past %d bytes", key, maxRewrittenLength)
		}
		if other, taken := origins[name]; taken && !bytes.Equal(renamed[name], set[key]) {
			return nil, fmt.Errorf("%q and %q both become %q", other, key, name)
		}
		renamed[name], origins[name] = set[key], key
	}
	return renamed, nil
}
