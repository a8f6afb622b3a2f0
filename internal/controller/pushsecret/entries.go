package pushsecret

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
)

// readListed takes in what External Secrets Operator has written to the status.
func (p *pass) readListed(ctx context.Context) {
	status := &p.status
	if status.Entries = push.Listed(p.ps); push.IsOperators(status) {
		status.LastPush = nil
	} else if status.LastPush != nil {
		p.unmatched = status.LastPush.Unmatched
	}
	// External Secrets Operator records no UID.
	isRestored := status.UID != p.ps.UID && (status.UID != "" || status.RefreshTime.Before(&p.ps.CreationTimestamp))
	status.UID = p.ps.UID
	for i := range status.Entries {
		entry := &status.Entries[i]
		entry.Restored = (entry.Restored || isRestored) && entry.Source != "" && p.cluster.Version(ctx, p.secretReference(entry.Source)) == ""
	}
	for i, entry := range status.Entries {
		if entry.Place != "" {
			continue
		}
		// A store that does not open says so where it is needed.
		if writer, err := p.writer(ctx, entry.Store); err == nil {
			if located, err := push.Locate(writer, entry); err == nil {
				status.Entries[i] = located
			}
		}
	}
}

func isObsolete(entry pushv1.Entry) bool { return entry.Obsolete }

// checkPlace fails unless an entry's store still leads to where the entry was written.
func (p *pass) checkPlace(ctx context.Context, entry pushv1.Entry) error {
	writer, err := p.writer(ctx, entry.Store)
	if err != nil {
		return err
	}
	now, err := push.Locate(writer, entry)
	if err == nil && now.Place != entry.Place {
		err = errMoved
	}
	return err
}

// load reads the secret of an entry of the status.
func (p *pass) load(ctx context.Context, entry pushv1.Entry) (*push.Change, error) {
	if err := p.checkPlace(ctx, entry); err != nil {
		return nil, err
	}
	return push.Load(ctx, p.stores.open[entry.Store], entry, p.status.Entries, push.Policy{IfNotExists: p.ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists, Key: p.options.FingerprintKey})
}

func (p *pass) forget(entry pushv1.Entry) {
	p.status.Entries = slices.DeleteFunc(slices.Clone(p.status.Entries), func(other pushv1.Entry) bool { return push.IsSame(entry, other) })
}

// leave forgets an entry that the policy would delete.
func (p *pass) leave(entry pushv1.Entry, why string) {
	p.forget(entry)
	p.cluster.Events.Eventf(p.ps, corev1.EventTypeWarning, pushv1.EventLeftInStore, "%s is not deleted, %s", entry, why)
}

// recordRemoval tells of what a committed change has deleted, without a limit.
func (p *pass) recordRemoval(ctx context.Context, change *push.Change) {
	for _, entry := range change.Removed {
		p.forget(entry)
		p.cluster.Audit(ctx, p.ps, v1.EventDeleted, fmt.Sprintf("Deleted %s, because %s", entry, p.whyDeleted(ctx, entry)))
	}
	for _, entry := range change.Left {
		p.leave(entry, "since what the store holds there is not Inlay's")
	}
}

func (p *pass) whyDeleted(ctx context.Context, entry pushv1.Entry) string {
	switch {
	case p.ps.DeletionTimestamp != nil:
		return "its PushSecret is deleted"
	case p.isOrphaned(entry) && p.cluster.Version(ctx, p.secretReference(entry.Source)) == "":
		return "its source, the Secret " + entry.Source + ", has gone"
	case p.isOrphaned(entry):
		return "spec.selector no longer selects the Secret " + entry.Source
	case !hasStore(p.stores.own, entry.Store):
		return "spec.secretStoreRefs no longer has that store"
	case len(p.ps.Spec.DataTo) > 0:
		return "no key of the source goes there any more"
	}
	return "the spec no longer has it"
}

// isOrphaned reports whether an entry's Secret is no longer a source.
func (p *pass) isOrphaned(entry pushv1.Entry) bool {
	return entry.Source != "" && p.ps.Spec.Selector.Secret != nil && !slices.Contains(p.sourceNames, entry.Source)
}
