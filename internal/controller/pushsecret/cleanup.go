package pushsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
)

const defaultGrace = 5 * time.Second

var errMoved = errors.New("the store now points elsewhere than when the entry was written; point it back")

func (p *pass) grace() time.Duration { return cmp.Or(p.options.Grace, defaultGrace) }

// finalize deletes the entries of a PushSecret that is deleted. It is done when the status has none left.
func (p *pass) finalize(ctx context.Context) error {
	p.readListed(ctx)
	keeps, err := p.isCRDDeleted(ctx)
	// kubectl delete --cascade=orphan asks for what depends on an object to stay.
	if keeps || controllerutil.ContainsFinalizer(p.ps, metav1.FinalizerOrphanDependents) {
		p.status.Entries = nil
	}
	if err != nil || len(p.status.Entries) == 0 || p.awaitsSuccessor(ctx) {
		return err
	}
	p.inherit()
	if err := p.leaveToSuccessors(ctx); err != nil {
		return p.leaveIfConfirmed(err, p.status.Entries)
	}
	p.claims.giveUp(p.key)
	for i := range p.status.Entries {
		p.status.Entries[i].Obsolete = true
	}
	// Of two that share an entry and go together, the last must see that the first has given it up.
	p.claims.setListed(&pushv1.PushSecret{ObjectMeta: p.ps.ObjectMeta})
	return p.deleteEntries(ctx, p.status.Entries)
}

// isCRDDeleted tells an uninstallation, which deletes every PushSecret, from a user's wish. A controller for one namespace may not ask.
func (p *pass) isCRDDeleted(ctx context.Context) (bool, error) {
	if p.cluster.Namespace != "" {
		return false, nil
	}
	crd := kube.Metadata(kube.CRDKind)
	err := p.cluster.GetAPIReader().Get(ctx, client.ObjectKey{Name: "pushsecrets." + pushv1.GroupVersion.Group}, crd)
	return crd.DeletionTimestamp != nil, err
}

// awaitsSuccessor gives a PushSecret that has just come, as in a rename, time to claim the entries.
func (p *pass) awaitsSuccessor(ctx context.Context) bool {
	var others pushv1.PushSecretList
	if time.Since(p.ps.DeletionTimestamp.Time) > p.grace()+time.Second || p.cluster.GetCache().List(ctx, &others, client.InNamespace(p.ps.Namespace), client.UnsafeDisableDeepCopy) != nil {
		return false
	}
	waits := slices.ContainsFunc(others.Items, func(other pushv1.PushSecret) bool {
		return other.DeletionTimestamp == nil && other.Status.ObservedGeneration != other.Generation
	})
	if waits {
		p.again = time.Now().Add(p.grace() / 25)
	}
	return waits
}

// cleanUp deletes or forgets the entries that are no longer pushed.
func (p *pass) cleanUp(ctx context.Context) error {
	var dropped, orphaned []pushv1.Entry
	for _, entry := range slices.Clone(p.status.Entries) {
		isReplaced := func(other pushv1.Entry) bool { return !other.Obsolete && other.Overlaps(entry) }
		hasMoved := func(other pushv1.Entry) bool {
			return !other.Obsolete && other.Store == entry.Store && other.Match.RemoteRef == entry.Match.RemoteRef
		}
		switch {
		case !entry.Obsolete:
		case p.ps.Spec.DeletionPolicy != pushv1.DeletionDelete || slices.ContainsFunc(p.status.Entries, isReplaced):
			p.forget(entry)
		case slices.ContainsFunc(p.status.Entries, hasMoved) && errors.Is(p.checkPlace(ctx, entry), errMoved):
			p.leave(entry, "where the store pointed before")
		case p.isOrphaned(entry):
			orphaned = append(orphaned, entry)
		default:
			dropped = append(dropped, entry)
		}
	}
	if err := p.holdDeletions(ctx, dropped, orphaned); err != nil {
		return err
	}
	orphaned, held := p.releaseOrphaned(orphaned)
	if held != nil {
		return held
	}
	return p.deleteEntries(ctx, append(dropped, orphaned...))
}

// deleteEntries goes on past a failure. One that a person has confirmed leaves its entries in the store.
func (p *pass) deleteEntries(ctx context.Context, entries []pushv1.Entry) error {
	var failures []error
	var failed []pushv1.Entry
	for _, own := range push.ByPlace(slices.Clone(entries), itself) {
		if err := p.deleteFrom(ctx, own); err != nil {
			failures, failed = append(failures, fmt.Errorf("%s: %w", own[0], err)), append(failed, own...)
		}
	}
	if len(failed) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cause := fmt.Errorf("Failed to Delete Secrets from Provider: %w", failures[0]) //nolint:staticcheck // these are External Secrets Operator's words
	return p.leaveIfConfirmed(cause, failed)
}

// leaveIfConfirmed lets a person give up the entries of a step that fails.
func (p *pass) leaveIfConfirmed(cause error, failed []pushv1.Entry) error {
	if errors.Is(cause, stores.ErrReplaced) || errors.Is(cause, providers.ErrConflict) || errors.Is(cause, errChangedMeanwhile) {
		return errChangedMeanwhile
	}
	if !p.isConfirmed("leave", failed) {
		return fmt.Errorf("%w; to leave it in the store and go on, %s", cause, v1.AdviceConfirm)
	}
	for _, entry := range failed {
		p.leave(entry, "as confirmed")
	}
	return nil
}

// deleteFrom deletes entries of one secret.
func (p *pass) deleteFrom(ctx context.Context, entries []pushv1.Entry) error {
	unlock, err := p.locks.lock(ctx, entries[0].Place)
	if err != nil {
		return err
	}
	defer unlock()
	if entries, err = p.withoutOthers(ctx, entries); err != nil || len(entries) == 0 {
		return err
	}
	change, err := p.load(ctx, entries[0])
	if err != nil {
		return err
	}
	parts, err := p.partsToDelete(ctx, change, entries)
	if err == nil {
		err = change.Remove(ctx, parts, false)
	}
	if err == nil {
		_, err = change.Commit(ctx)
	}
	if err != nil {
		return err
	}
	p.recordRemoval(ctx, change)
	for _, entry := range entries {
		p.forget(entry)
	}
	return nil
}

// withoutOthers gives up the entries that another PushSecret has too, or that Inlay did not write, and gives the rest.
func (p *pass) withoutOthers(ctx context.Context, entries []pushv1.Entry) (own []pushv1.Entry, _ error) {
	for _, entry := range entries {
		if other, isShared := p.claims.otherUser(p.key, entry); isShared {
			if err := p.handOver(ctx, []pushv1.Entry{entry}, other, nil, "PushSecret "+other.String()+" pushes it too"); err != nil {
				return nil, err
			}
		} else if isOthers(entry) {
			p.leave(entry, "since Inlay did not write it")
		} else {
			own = append(own, entry)
		}
	}
	return own, nil
}

// partsToDelete leaves out what the spec now writes through another store or address. Only the service can tell that it is the same secret.
func (p *pass) partsToDelete(ctx context.Context, change *push.Change, entries []pushv1.Entry) (parts []string, _ error) {
	wanted := slices.DeleteFunc(slices.Clone(p.status.Entries), func(entry pushv1.Entry) bool { return entry.Obsolete || hasStore(p.stores.foreign, entry.Store) })
	var identity string
	var err error
	if len(wanted) > 0 {
		identity, err = change.Identity(ctx)
	}
	for _, others := range push.ByPlace(wanted, itself) {
		if identity == "" || err != nil {
			break
		}
		var theirs string
		if theirs, err = p.identityOf(ctx, others[0]); theirs != identity {
			continue
		}
		for _, other := range others {
			entries = slices.DeleteFunc(slices.Clone(entries), func(entry pushv1.Entry) bool {
				entry.Place = other.Place
				return entry.Overlaps(other)
			})
		}
	}
	for _, entry := range entries {
		parts = append(parts, entry.Part)
	}
	return parts, err
}

func (p *pass) identityOf(ctx context.Context, entry pushv1.Entry) (string, error) {
	if known, asked := p.identities[entry.Place]; asked {
		return known, nil
	}
	change, err := p.load(ctx, entry)
	if err != nil {
		return "", err
	}
	identity, err := change.Identity(ctx)
	if err == nil {
		p.identities[entry.Place] = identity
	}
	return identity, err
}
