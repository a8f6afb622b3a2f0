package push

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// What an ExternalSecret has put into a source replaces only a value that was derived from the same other values.
// Any other is an original, which only an edit of the source replaces.

// Provenance says how a value, or one member of it, came into the source.
type Provenance struct {
	// IsEdited means that someone other than an ExternalSecret has set it.
	IsEdited bool
	From     From
	// Reads name all that it may be made from, in any order.
	Reads []string
	// Inputs are the other properties of the same secret that it is made from, if it needs nothing else.
	Inputs []string
}

// From is what an ExternalSecret makes a value from.
type From int

const (
	// FromItself means the stored value that it would replace.
	FromItself From = iota
	// FromEither means that one as it is, or another value, as with two extracts.
	FromEither
	// FromOthers means other values alone.
	FromOthers
)

// JoinProperty gives the path of a member.
func JoinProperty(parent, child string) string { return strings.Trim(parent+"."+child, ".") }

// trace gives the entry's derived members after a write, and reports whether the write replaces an original with what an ExternalSecret has made.
func (c *Change) trace(ctx context.Context, item Item, before stored, value []byte) (derived []string, losesOriginal bool, _ error) {
	known := c.find(item.Record.Part)
	// An ExternalSecret that no longer reads the entry may have a wrong key or property.
	if item.ProvenanceOf == nil || item.Record.ReadBy == "" && known.ReadBy == "" || c.state.WriteOnly || before.found && before.value == nil {
		return nil, false, nil
	}
	old, next := map[string][]byte{}, membersOrWhole(value)
	if before.found {
		old = membersOrWhole(before.value)
	}
	// Later on an equal value proves nothing, since the source may not show the ExternalSecret's last edit yet.
	isFirst := known.ReadBy == "" || known.State != pushv1.StateWritten && known.State != pushv1.StateEqual
	all := maps.Clone(old)
	maps.Copy(all, next)
	for _, member := range slices.Sorted(maps.Keys(all)) {
		property := JoinProperty(item.Record.Part, member)
		_, had := old[member]
		_, has := next[member]
		changes, mark := had != has || !bytes.Equal(old[member], next[member]), c.derivedMark(property)
		if changes || isFirst {
			made, err := item.ProvenanceOf(ctx, member)
			if err != nil {
				return nil, false, err
			}
			present := c.nameHash(item.Record, property) + c.nameHash(item.Record, slices.Compact(slices.Sorted(slices.Values(made.Reads)))...)
			// Two values that are made from each other would change at every refresh.
			isCircular := made.From == FromItself || slices.ContainsFunc(made.Inputs, func(input string) bool { return c.derivedMark(input) != "" })
			losesOriginal = losesOriginal || had && changes && !made.IsEdited && (isCircular || mark != present)
			if made.From == FromOthers || made.From == FromEither && (mark == present || changes && !made.IsEdited) {
				mark = present
			} else {
				mark = ""
			}
		}
		if has && mark != "" && item.Record.ReadBy != "" && len(derived) < maxMembers {
			derived = append(derived, mark)
		}
	}
	return derived, losesOriginal, nil
}

// derivedMark gives the hashes of a derived property's name and of its reads, or nothing for an original.
func (c *Change) derivedMark(property string) string {
	for _, known := range c.known {
		name := c.nameHash(known, property)
		if i := slices.IndexFunc(known.Derived, func(mark string) bool { return strings.HasPrefix(mark, name) }); i >= 0 {
			return known.Derived[i]
		}
	}
	return ""
}

// nameHash hides names, which may be from inside a value.
func (c *Change) nameHash(entry pushv1.Entry, names ...string) string {
	return hex.EncodeToString(c.policy.Key.Sum([]byte(entry.Place), fmt.Appendf(nil, "%q", names))[:memberLength])
}

// membersOrWhole takes a value that is no JSON object for one member with no name.
func membersOrWhole(text []byte) map[string][]byte {
	if all := members(text); all != nil {
		return all
	}
	return map[string][]byte{"": text}
}
