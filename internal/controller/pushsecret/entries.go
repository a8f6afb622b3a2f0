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
	return push.Load(ctx, p.stores.open[entry.Store], entry, p.status.Entries, push.Policy{Key: p.options.FingerprintKey})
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
func (p *pass) recordRemoval(ctx context.Context, change *push.Change, why string) {
	for _, entry := range change.Removed {
		p.forget(entry)
		p.cluster.Audit(ctx, p.ps, v1.EventDeleted, fmt.Sprintf("Deleted %s, because %s", entry, why))
	}
	for _, entry := range change.Left {
		p.leave(entry, "since what the store holds there is not Inlay's")
	}
}
