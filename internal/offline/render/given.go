package render

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// given holds the values that stand in for stores, and notes which were used.
type given struct {
	values map[string][]byte
	// loose lists the keys that no ExternalSecret names, which can only be keys of what extract and find read.
	loose []string
	used  sync.Map
}

func newGiven(values map[string][]byte, files *Files) *given {
	loose := maps.Clone(values)
	for _, object := range files.objects {
		var es v1.ExternalSecret
		fields, isParent := withoutStatus(object), object.GetKind() == clusterExternalSecretKind
		if spec, _ := fields["spec"].(map[string]any); isParent {
			fields["spec"] = spec["externalSecretSpec"]
		}
		if len(loose) == 0 || object.GetKind() != v1.ExternalSecretKind && !isParent || convert(fields, &es) != nil {
			continue
		}
		for _, entry := range es.Spec.Data {
			delete(loose, entry.SecretKey)
			delete(loose, entry.RemoteRef.Key)
		}
		for _, entry := range es.Spec.DataFrom {
			if entry.Extract != nil {
				delete(loose, entry.Extract.Key)
			}
		}
	}
	maps.DeleteFunc(loose, func(key string, _ []byte) bool { return strings.Contains(key, "#") })
	return &given{values: values, loose: slices.Sorted(maps.Keys(loose))}
}

func (g *given) take(key string) ([]byte, bool) {
	value, found := g.values[key]
	if found {
		g.used.Store(key, true)
	}
	return value, found
}

func (g *given) unused() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.values)), func(key string) bool {
		_, used := g.used.Load(key)
		return used
	})
}

// remote gives what a store would hold under a key and property.
func (g *given) remote(key, property string) ([]byte, bool) {
	if property == "" {
		return g.take(key)
	}
	if value, found := g.take(key + "#" + property); found {
		return value, true
	}
	value, found := providers.Property(g.values[key], property)
	if found {
		g.take(key)
	}
	return value, found
}

// members gives the keys of a secret that was given whole, or one property at a time.
func (g *given) members(key, property string) (members map[string][]byte, err error) {
	if whole, found := g.remote(key, property); found {
		if members, err = providers.Split(whole); err != nil {
			return nil, fmt.Errorf("the value given for %q: %w", key, err)
		}
	}
	for name := range g.values {
		if member, isMember := strings.CutPrefix(name, key+"#"); isMember && property == "" {
			if members == nil {
				members = map[string][]byte{}
			}
			members[member], _ = g.take(name)
		}
	}
	return members, nil
}

// matches gives the values whose keys a search finds. Given values have no tags, so only a name can find them.
func (g *given) matches(query providers.Query) map[string][]byte {
	found := map[string][]byte{}
	for key := range g.values {
		if query.Name != nil && query.Name.MatchString(key) && strings.HasPrefix(key, query.Path) && !strings.Contains(key, "#") {
			found[key], _ = g.take(key)
		}
	}
	return found
}

// givenReader answers from the given values first, and opens the store only for the rest.
type givenReader struct {
	job   *job
	store v1.ObjectReference
}

func (r givenReader) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if r.store.Name == resolvedStore {
		return nil, nil
	}
	if value, found := r.job.given.remote(ref.Key, ref.Property); found {
		return value, nil
	}
	store, err := r.job.open(ctx, r.store)
	if store == nil {
		return nil, err
	}
	return store.Get(ctx, ref)
}

func (r givenReader) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	members, err := r.job.given.members(ref.Key, ref.Property)
	if _, isWhole := r.job.given.remote(ref.Key, ref.Property); isWhole || err != nil {
		return members, err
	}
	store, err := r.job.open(ctx, r.store)
	if store == nil {
		r.job.unknown = append(r.job.unknown, ref.Key)
		return members, err
	}
	stored, err := store.Extract(ctx, ref)
	if err != nil || members == nil {
		return stored, err
	}
	return overlay(stored, members), nil
}

func (r givenReader) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	matches := r.job.given.matches(query)
	store, err := r.job.open(ctx, r.store)
	if store == nil {
		if len(matches) == 0 {
			r.job.unknown = append(r.job.unknown, "find")
		}
		return matches, err
	}
	stored, err := store.Find(ctx, query)
	if err != nil && (len(matches) == 0 || !errors.Is(err, providers.ErrNotFound)) {
		return nil, err
	}
	return overlay(stored, matches), nil
}

func overlay(below, above map[string][]byte) map[string][]byte {
	merged := map[string][]byte{}
	maps.Copy(merged, below)
	maps.Copy(merged, above)
	return merged
}
