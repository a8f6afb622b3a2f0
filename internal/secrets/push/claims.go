package push

import (
	"k8s.io/apimachinery/pkg/types"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// Claims has, by place, the entries that the PushSecrets seen so far overwrite. It is for the commands that look at all at once.
type Claims map[string][]claim

type claim struct {
	pusher types.NamespacedName
	entry  pushv1.Entry
}

// Add gives an error for each item that an earlier PushSecret pushes another value to.
func (c Claims) Add(ps *pushv1.PushSecret, items []Item) (errs []error) {
	if ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists {
		return nil
	}
	pusher := types.NamespacedName{Namespace: ps.Namespace, Name: ps.Name}
	for _, item := range items {
		entry := item.Record
		for _, other := range c[entry.Place] {
			if other.pusher != pusher && other.entry.Overlaps(entry) && other.entry.Origin != entry.Origin {
				errs = append(errs, item.Wrap(SharedError(other.pusher.String())))
				break
			}
		}
		c[entry.Place] = append(c[entry.Place], claim{pusher, entry})
	}
	return errs
}
