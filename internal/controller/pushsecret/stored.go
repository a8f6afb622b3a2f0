package pushsecret

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
)

// storedValues is what the stores have of a generator's output, by its keys. Of two values for one key, the first counts.
type storedValues struct {
	values map[string][]byte
	from   map[string]pushv1.Entry
	// entries are those that were found, or may be there.
	entries []pushv1.Entry
	// unreadable and disagreement say, of the first case of each, what is wrong.
	unreadable, disagreement string
}

func (s *storedValues) read(ctx context.Context, change *push.Change, entry pushv1.Entry) (found bool, _ error) {
	values, found, err := change.Values(ctx, entry)
	if err != nil || !found {
		return false, err
	}
	if s.entries = append(s.entries, entry); values == nil {
		s.unreadable = cmp.Or(s.unreadable, entry.String()+" cannot be read back")
	}
	if s.values == nil {
		s.values, s.from = map[string][]byte{}, map[string]pushv1.Entry{}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if first, isKnown := s.values[key]; !isKnown {
			s.values[key], s.from[key] = values[key], entry
		} else if !bytes.Equal(first, values[key]) {
			s.disagreement = cmp.Or(s.disagreement, fmt.Sprintf("%s and %s have different values for the key %q; put the right one into both, or delete the other", s.from[key], entry, key))
		}
	}
	return true, nil
}

// isOf reports whether all that is stored comes from this run.
func (s *storedValues) isOf(output *generated) bool {
	for key, value := range s.values {
		if !bytes.Equal(value, output.source.Data[key]) {
			return false
		}
	}
	return s.disagreement == "" && (s.unreadable == "" || output.delivered)
}

// misfit finds an item that cannot be made up of the stored values, and of new ones that belong with them.
func (s *storedValues) misfit(absent []*push.Item, output *generated) *push.Item {
	if s.isOf(output) {
		return nil
	}
	for _, item := range absent {
		for _, key := range keysOf(*item) {
			if _, isStored := s.values[key]; !isStored && s.unreadable != "" || !output.independent && (!isStored || s.disagreement != "") {
				return item
			}
		}
	}
	return nil
}

// fill gives items the stored values in the place of new ones.
func (s *storedValues) fill(items []*push.Item) {
	for _, item := range items {
		item.Entry.Source.Data = maps.Clone(item.Entry.Source.Data)
		for key := range item.Entry.Source.Data {
			if value, isStored := s.values[key]; isStored {
				item.Entry.Source.Data[key] = value
			}
		}
	}
}

// keysOf lists the keys of the source that an item writes.
func keysOf(item push.Item) []string {
	if key := item.Entry.SourceKey; key != "" {
		return []string{key}
	}
	return slices.Collect(maps.Keys(item.Entry.Source.Data))
}

// valueSet is values, whatever their keys.
type valueSet map[string]bool

// hasAll is false for values that could not be read.
func (s valueSet) hasAll(values map[string][]byte) bool {
	for _, value := range values {
		if !s[string(value)] {
			return false
		}
	}
	return values != nil
}
