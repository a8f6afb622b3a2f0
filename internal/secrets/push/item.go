package push

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

// Item is an entry that the spec asks for.
type Item struct {
	// Path is the part of the spec that it comes from.
	Path  string
	Entry providers.Entry
	// Record has what the status says of it whatever the store holds.
	Record pushv1.Entry
	// Current means that the store has this entry already, but for a salt.
	Current bool
	// IsAsRead means that the source is as an ExternalSecret has left it.
	IsAsRead bool
	// ProvenanceOf takes the name of a member of the value, or none for the whole. It is nil for a source that no ExternalSecret has written.
	ProvenanceOf func(ctx context.Context, member string) (Provenance, error)
	// Version is the source's resourceVersion.
	Version string
	// Behind means that the store has a newer value, which stays.
	Behind bool
}

// Wrap starts an error with the item's spec path and place.
func (i Item) Wrap(err error) error { return fmt.Errorf("%s: %s: %w", i.Path, i.Record, err) }

// Sort puts the items of one secret together, and a whole secret before its parts.
func Sort(items []Item) {
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Record.Place, b.Record.Place), cmp.Compare(min(len(a.Record.Part), 1), min(len(b.Record.Part), 1)))
	})
}

// DestinationOf gives an entry of a spec as a provider takes it.
func DestinationOf(data pushv1.Data) providers.Destination {
	to := providers.Destination{Key: data.Match.RemoteRef.RemoteKey, Property: data.Match.RemoteRef.Property, SourceKey: data.Match.SecretKey}
	if data.Metadata != nil {
		to.Metadata = data.Metadata.Raw
	}
	return to
}

// Locate gives an entry with the place that it has in a store now.
func Locate(writer providers.Writer, entry pushv1.Entry) (pushv1.Entry, error) {
	address, err := writer.Locate(DestinationOf(entry.Data))
	sum := sha256.Sum256([]byte(address.Secret))
	entry.Place, entry.Part = hex.EncodeToString(sum[:12]), address.Part
	return entry, err
}

// IsSame reports whether two entries of a status stand for one.
func IsSame(a, b pushv1.Entry) bool {
	return a.Store == b.Store && a.Place == b.Place && a.Part == b.Part && (a.Place != "" || a.Match.RemoteRef == b.Match.RemoteRef)
}

// Merge gives a status's list with newer entries in it.
func Merge(listed []pushv1.Entry, newer ...pushv1.Entry) []pushv1.Entry {
	listed = slices.Clone(listed)
	for _, entry := range newer {
		if i := slices.IndexFunc(listed, func(old pushv1.Entry) bool { return IsSame(old, entry) }); i >= 0 {
			listed[i] = entry
		} else {
			listed = append(listed, entry)
		}
	}
	return listed
}

// MaxEntries keeps a PushSecret's status, which lists each, well below the size of an object.
const MaxEntries = 500

// CheckPlaces refuses two items for one part of a secret, and two sources for one secret. The items must be sorted.
func CheckPlaces(items []Item) error {
	if len(items) > MaxEntries {
		return fmt.Errorf("spec: gives %d entries, and the limit is %d; split the PushSecret", len(items), MaxEntries)
	}
	for i, item := range items {
		for j := i + 1; j < len(items) && items[j].Record.Place == item.Record.Place; j++ {
			switch a, b := item.Record, items[j].Record; {
			case a.Source != b.Source:
				return item.Wrap(fmt.Errorf("the Secrets %s and %s would both be pushed there; put {{ .name }} into the remote key", a.Source, b.Source))
			case a.Part == b.Part && (a.Store == b.Store || a.Origin != b.Origin):
				return item.Wrap(fmt.Errorf("%s (%s) writes there too", items[j].Path, b.Match.RemoteRef))
			}
		}
	}
	return nil
}

// ByPlace groups things by the secret that their entries are in, in the order of their first.
func ByPlace[Thing any](things []Thing, entryOf func(Thing) pushv1.Entry) (groups [][]Thing) {
	index := map[string]int{}
	for _, thing := range things {
		place := entryOf(thing).Place
		if _, seen := index[place]; !seen {
			index[place], groups = len(groups), append(groups, nil)
		}
		groups[index[place]] = append(groups[index[place]], thing)
	}
	return groups
}
