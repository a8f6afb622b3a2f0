package pushsecret

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/missing"
)

// heldError ends a reconcile whose change waits for a person.
type heldError struct{ cause error }

func (e heldError) Error() string {
	return e.cause.Error() + v1.AdviceGoAhead
}

// hold gives nil once a person has confirmed the loss of these entries.
func (p *pass) hold(cause error, entries ...pushv1.Entry) error {
	if p.isConfirmed("lose", entries) {
		return nil
	}
	return heldError{cause}
}

// isConfirmed reports whether inlay.dev/confirm has got a new value while this very step was waiting. Otherwise the step now waits.
func (p *pass) isConfirmed(step string, entries []pushv1.Entry) bool {
	parts := []string{step}
	for _, entry := range entries {
		parts = append(parts, entry.String())
	}
	id, confirm := lastsync.Hash(parts...), p.ps.Annotations[v1.AnnotationConfirm]
	if p.status.Hold != nil && p.status.Hold.ID == id {
		return p.status.Confirmed.IsNew(confirm)
	}
	p.status.Hold, p.status.Confirmed = &v1.Hold{ID: id}, p.status.Confirmed.With(confirm)
	return false
}

func deletionOf(namespace string, store pushv1.StoreKey, source string) missing.Deletion {
	return missing.Deletion{Store: store.Reference(namespace), Object: types.NamespacedName{Namespace: namespace, Name: source}}
}

// releaseOrphaned gives the entries, of sources that have gone, which may now be deleted. A Secret that is replaced is gone for a moment,
// and many that go together are more likely a mistake.
func (p *pass) releaseOrphaned(entries []pushv1.Entry) (released []pushv1.Entry, held error) {
	since := map[string]time.Time{}
	var deletions []missing.Deletion
	var fresh []pushv1.DeletedSource
	for _, entry := range entries {
		if since[entry.Source] = p.memo.missingSince[entry.Source]; since[entry.Source].IsZero() {
			since[entry.Source] = p.start
		}
		isCounted := func(source pushv1.DeletedSource) bool {
			return source.Name == entry.Source && source.Store == entry.Store
		}
		switch until := since[entry.Source].Add(p.grace()); {
		case slices.ContainsFunc(p.status.DeletedSources, isCounted) && p.status.Hold != nil && !p.status.Hold.ManyMissing:
			// Its deletion was let go, and has failed.
			released = append(released, entry)
		case until.After(p.start) && !entry.Confirmed:
			p.again = kube.Sooner(p.again, until)
		default:
			if released = append(released, entry); !slices.ContainsFunc(fresh, isCounted) {
				deletions = append(deletions, deletionOf(p.ps.Namespace, entry.Store, entry.Source))
				fresh = append(fresh, pushv1.DeletedSource{Name: entry.Source, Store: entry.Store, Time: metav1.NewTime(p.start).Rfc3339Copy()})
			}
		}
	}
	if p.memo.missingSince = since; !p.again.IsZero() && p.status.Hold != nil && p.status.Hold.ManyMissing {
		// After a restart the hold must not end while its sources are given their moment again.
		return nil, heldError{manyMissing(entries)}
	}
	if len(deletions) == 0 {
		return released, nil
	}
	p.deleted.UnlessMany(deletions, p.start, func(many bool) bool {
		if many || p.status.Hold != nil && p.status.Hold.ManyMissing {
			held = p.hold(manyMissing(released), released...)
			p.status.Hold.ManyMissing = held != nil
		}
		return held == nil
	})
	if held == nil {
		p.status.DeletedSources = append(p.status.DeletedSources, fresh...)
	}
	return released, held
}

func manyMissing(entries []pushv1.Entry) error {
	return fmt.Errorf("spec.selector: the Secret %s has gone, so %s would be deleted, but more than %d sources of that store have gone within %.0f minutes",
		entries[0].Source, entries[0], missing.Limit, missing.Window.Minutes())
}
