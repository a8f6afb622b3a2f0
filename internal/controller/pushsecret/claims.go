package pushsecret

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
)

// claims knows which PushSecrets use each place in a store, so that none overwrites or deletes the entry of another.
type claims struct {
	mutex   sync.Mutex
	byKey   map[types.NamespacedName]*claim
	byPlace map[string]map[types.NamespacedName]struct{}
	// released is told of each PushSecret that shares a place which another has given up.
	released func(types.NamespacedName)
}

// claim is that of one PushSecret.
type claim struct {
	key     types.NamespacedName
	created time.Time
	// overwrites is false under IfNotExists, which can share any entry that another has written.
	overwrites bool
	// listed is from its status, and wanted from its last push. granted means that nobody had a better right to those.
	listed, wanted []pushv1.Entry
	granted        bool
}

func (c *claim) all() []pushv1.Entry { return slices.Concat(c.listed, c.wanted) }

func (c *claim) holds(entry pushv1.Entry) bool {
	return slices.ContainsFunc(c.listed, entry.Overlaps) || c.granted && slices.ContainsFunc(c.wanted, entry.Overlaps)
}

// generated reports whether writing an entry would change a value that this PushSecret has generated once.
func (c *claim) generated(entry pushv1.Entry) bool {
	return slices.ContainsFunc(c.listed, func(own pushv1.Entry) bool { return own.Once && !isOthers(own) && own.Overlaps(entry) })
}

func (c *claim) lists(entry pushv1.Entry) bool {
	return slices.ContainsFunc(c.listed, func(own pushv1.Entry) bool {
		return own.Place == entry.Place && own.Part == entry.Part && own.State == pushv1.StateWritten
	})
}

func (c *claims) listen(released func(types.NamespacedName)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.released = released
}

// update changes a PushSecret's claim and its index. The mutex must be held.
func (c *claims) update(key types.NamespacedName, change func(*claim)) {
	if c.byKey == nil {
		c.byKey, c.byPlace = map[types.NamespacedName]*claim{}, map[string]map[types.NamespacedName]struct{}{}
	}
	own := cmp.Or(c.byKey[key], &claim{key: key})
	before := own.all()
	change(own)
	after := own.all()
	for _, entry := range before {
		if delete(c.byPlace[entry.Place], key); len(c.byPlace[entry.Place]) == 0 {
			delete(c.byPlace, entry.Place)
		}
		for other := range c.byPlace[entry.Place] {
			if c.released != nil && !slices.ContainsFunc(after, entry.Overlaps) {
				c.released(other)
			}
		}
	}
	for _, entry := range after {
		if c.byPlace[entry.Place] == nil {
			c.byPlace[entry.Place] = map[types.NamespacedName]struct{}{}
		}
		c.byPlace[entry.Place][key] = struct{}{}
	}
	if c.byKey[key] = own; len(after) == 0 {
		delete(c.byKey, key)
	}
}

func describe(own *claim, ps *pushv1.PushSecret) {
	own.created, own.overwrites = ps.CreationTimestamp.Time, ps.Spec.UpdatePolicy != pushv1.UpdateIfNotExists
}

func (c *claims) setListed(ps *pushv1.PushSecret) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.update(client.ObjectKeyFromObject(ps), func(own *claim) {
		describe(own, ps)
		own.listed = slices.DeleteFunc(slices.Clone(ps.Status.Entries), func(entry pushv1.Entry) bool { return entry.Place == "" || entry.Obsolete })
	})
}

func (c *claims) forget(key types.NamespacedName) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.update(key, func(own *claim) { *own = claim{} })
}

// giveUp drops what a PushSecret wants beside its status.
func (c *claims) giveUp(key types.NamespacedName) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.update(key, func(own *claim) { own.wanted = nil })
}

// take notes what a push is to write. It refuses an entry that another PushSecret has with another value.
// Of two that both have it, as after a takeover, the older keeps it.
func (c *claims) take(ps *pushv1.PushSecret, items []push.Item) (refusal error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.update(client.ObjectKeyFromObject(ps), func(own *claim) {
		describe(own, ps)
		var wanted []pushv1.Entry
		for _, item := range items {
			wanted = append(wanted, item.Record)
			if other := c.rival(own, item.Record); other != nil && refusal == nil {
				refusal = item.Wrap(push.SharedError(other.key.String()))
			}
		}
		own.wanted, own.granted = wanted, refusal == nil
	})
	return refusal
}

func (c *claims) rival(own *claim, entry pushv1.Entry) *claim {
	differs := func(theirs pushv1.Entry) bool { return entry.Overlaps(theirs) && theirs.Origin != entry.Origin }
	for key := range c.byPlace[entry.Place] {
		other := c.byKey[key]
		if other != own && own.overwrites && !other.overwrites && other.generated(entry) && !own.lists(entry) {
			return other
		}
		if other == own || !own.overwrites || !other.overwrites || !other.holds(entry) || !slices.ContainsFunc(other.all(), differs) {
			continue
		}
		if !own.holds(entry) || cmp.Or(other.created.Compare(own.created), cmp.Compare(other.key.String(), own.key.String())) < 0 {
			return other
		}
	}
	return nil
}

// otherUser names a PushSecret, beside this one, that has or wants an entry.
func (c *claims) otherUser(own types.NamespacedName, entry pushv1.Entry) (_ types.NamespacedName, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for key := range c.byPlace[entry.Place] {
		if key != own && slices.ContainsFunc(c.byKey[key].all(), entry.Overlaps) {
			return key, true
		}
	}
	return own, false
}
