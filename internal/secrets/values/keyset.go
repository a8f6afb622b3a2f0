package values

import (
	"slices"

	"k8s.io/utils/ptr"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// KeySet is ReadsKey for many keys of one store and many specs. It judges each spelling and each search once.
type KeySet struct {
	provider *v1.Provider
	keys     []string
	written  map[string]bool
	searches map[searchKey]bool
}

// searchKey is all that finds looks at.
type searchKey struct {
	path, expression string
	hasPath, hasTags bool
}

// NewKeySet makes a set in which the empty key stands for all.
func NewKeySet(provider *v1.Provider, keys []string) *KeySet {
	return &KeySet{provider: provider, keys: keys, written: map[string]bool{}, searches: map[searchKey]bool{}}
}

// ReadBy reports whether a spec that uses the store may read any of the keys from it.
func (s *KeySet) ReadBy(spec *v1.ExternalSecretSpec, store v1.SecretStoreRef) bool {
	if len(s.keys) == 0 {
		return false
	}
	for _, entry := range spec.Data {
		if DataStore(spec, entry) == store && s.has(entry.RemoteRef.Key) {
			return true
		}
	}
	return slices.ContainsFunc(spec.DataFrom, func(entry v1.DataFrom) bool {
		own, usesStore := DataFromStore(spec, entry)
		return usesStore && own == store &&
			(entry.Extract != nil && (extractsAll(s.provider) || s.has(entry.Extract.Key)) || entry.Find != nil && s.isFound(entry.Find))
	})
}

func (s *KeySet) has(written string) bool {
	return judgeOnce(s.written, written, s.keys, func(key string) bool { return SameKey(s.provider, written, key) })
}

func (s *KeySet) isFound(find *v1.Find) bool {
	search := searchKey{path: ptr.Deref(find.Path, ""), hasPath: find.Path != nil, hasTags: len(find.Tags) > 0}
	if find.Name != nil {
		search.expression = find.Name.RegExp
	}
	return judgeOnce(s.searches, search, s.keys, func(key string) bool { return finds(s.provider, find, key) != NoMatch })
}

func judgeOnce[Read comparable](judged map[Read]bool, read Read, keys []string, matches func(key string) bool) bool {
	verdict, known := judged[read]
	if !known {
		verdict = slices.ContainsFunc(keys, func(key string) bool { return key == "" || matches(key) })
		judged[read] = verdict
	}
	return verdict
}
