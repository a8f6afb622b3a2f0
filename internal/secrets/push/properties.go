package push

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

// properties are the values in a JSON object, by their paths.
type properties map[string]string

// sortOut gives the paths in a JSON object that isPushed accepts, and the values that are outside of those.
func sortOut(text []byte, isPushed func(path string) bool) (pushed []string, others properties) {
	others = properties{}
	var visit func(path string, node any)
	visit = func(path string, node any) {
		if isPushed(path) {
			pushed = append(pushed, path)
			return
		}
		switch node := node.(type) {
		case map[string]any:
			for key, member := range node {
				visit(path+"."+key, member)
			}
		case []any:
			for i, item := range node {
				visit(path+"."+strconv.Itoa(i), item)
			}
		default:
			others[path] = string(providers.Text(node))
		}
	}
	decoded, _ := providers.DecodeJSON(text)
	object, _ := decoded.(map[string]any)
	for key, member := range object {
		visit(key, member)
	}
	return pushed, others
}

// pathOf spells a part as sortOut does.
func pathOf(part string) string { return strings.ReplaceAll(part, `\.`, ".") }

func (p properties) anyWithin(part string) bool {
	for path := range p {
		if part == "" || strings.HasPrefix(path+".", pathOf(part)+".") {
			return true
		}
	}
	return false
}

func (c *Change) hasList() bool {
	return c.state.Marked && c.state.Properties != nil && c.state.Properties.Exists()
}

func writtenPaths(entries []pushv1.Entry, states ...pushv1.EntryState) map[string]bool {
	paths := map[string]bool{}
	for _, entry := range entries {
		if entry.Part != "" && slices.Contains(states, entry.State) {
			paths[pathOf(entry.Part)] = true
		}
	}
	return paths
}

// findOthers gives the properties of a marked secret that no PushSecret is known to have written.
func (c *Change) findOthers(ctx context.Context) (properties, error) {
	if c.state.Properties == nil || !c.state.Exists || c.policy.Adopt {
		return nil, nil
	}
	// With no list, a PushSecret that knows nothing of the secret may be of a rebuilt cluster, and must get its entries back.
	if !c.hasList() && !slices.ContainsFunc(c.known, func(known pushv1.Entry) bool {
		return known.State == pushv1.StateWritten || known.State == pushv1.StateEqual
	}) {
		return nil, nil
	}
	text, _, err := c.draft.Get(ctx, "")
	if whole := c.find(""); err != nil || whole.State == pushv1.StateWritten && !c.isTouched(whole, text) {
		return nil, err
	}
	written := writtenPaths(c.known, pushv1.StateWritten)
	_, others := sortOut(text, func(path string) bool { return written[path] || c.hasList() && c.state.Properties.Has(path) })
	return others, nil
}

// isShared is for the services with a mark, which keep the versions that deleting a secret would take from others.
func (c *Change) isShared(ctx context.Context) (bool, error) {
	if !c.state.CanMark {
		return false, nil
	}
	if slices.ContainsFunc(c.known, func(known pushv1.Entry) bool { return known.Shared }) {
		return true, nil
	}
	for _, known := range c.known {
		if known.Part == "" || known.State != pushv1.StateWritten || c.state.WriteOnly {
			continue
		}
		if value, found, err := c.draft.Get(ctx, known.Part); err != nil || found && c.isTouched(known, value) {
			return true, err
		}
	}
	// With no list, what is not this PushSecret's may be another's.
	return c.isStrangers() || c.hasList() && len(c.others) > 0, nil
}

// spareOthers fails if the edit for a part has changed or removed what others wrote.
func (c *Change) spareOthers(ctx context.Context, part string, before stored) error {
	if len(c.others) == 0 {
		return nil
	}
	text, _, err := c.draft.Get(ctx, "")
	if err != nil {
		return err
	}
	_, left := sortOut(text, func(string) bool { return false })
	// With no list, a value that differs in a secret which was pushed whole may well be one of its own.
	mayRepair := !c.hasList() && c.find("").State == pushv1.StateWritten
	var lost []string
	for _, path := range slices.Sorted(maps.Keys(c.others)) {
		if value, isLeft := left[path]; !c.followed[path] && (!isLeft || value != c.others[path] && !mayRepair) {
			lost, c.followed[path] = append(lost, path), true
		}
	}
	known := c.find(part)
	if len(lost) == 0 || part != "" && known.State == pushv1.StateWritten || known.State == pushv1.StateEqual && !c.isTouched(known, before.value) {
		return nil
	}
	return fmt.Errorf("the push would replace or remove %s, which no PushSecret is known to have written: %w", strings.Join(lost, ", "), ErrNotOurs)
}

// updateList makes the secret's list agree with the edits. It causes a write only to finish one, or to adopt.
func (c *Change) updateList(ctx context.Context) error {
	list := c.state.Properties
	if list == nil || !c.write && (!c.hasList() || !c.policy.Adopt && !c.landed) {
		return nil
	}
	text, _, err := c.draft.Get(ctx, "")
	if err != nil {
		return err
	}
	entries := slices.Concat(c.known, c.entries)
	isWhole := slices.ContainsFunc(c.entries, func(entry pushv1.Entry) bool {
		return entry.Part == "" && (entry.State == pushv1.StateWritten || entry.State == pushv1.StatePending) && entry.Fingerprint == c.fingerprint(entry, text)
	})
	written, pending := writtenPaths(entries, pushv1.StateWritten), writtenPaths(c.entries, pushv1.StatePending)
	pushed, others := sortOut(text, func(path string) bool {
		return isWhole || written[path] || pending[path] || c.hasList() && list.Has(path)
	})
	// A marked secret gets a list only if that leaves out nothing which another PushSecret may have written.
	if c.hasList() || !c.state.Marked || len(others) == 0 {
		list.Set(pushed)
	}
	c.write = c.write || list.Changed()
	return nil
}
