package externalsecret

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/suspension"
	"inlay.dev/inlay/internal/secrets/versions"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

const maxRevisions = 5

// loggedEnvironment has a sync's reads go through its log of versions.
type loggedEnvironment struct {
	pipeline.Environment
	log *versions.Log
}

func (e loggedEnvironment) Reader(ctx context.Context, store v1.ObjectReference, namespace string) (providers.Reader, error) {
	reader, err := e.Environment.Reader(ctx, store, namespace)
	return e.log.Reader(store, reader), err
}

// addRevision puts a change of the target's content into the history. log is nil if no store was read.
func (p *pass) addRevision(cause v1.Cause, keys targets.KeyChanges, log *versions.Log) *v1.Revision {
	last := v1.Revision{NoRollback: "no store had been read yet"}
	if len(p.status.History) > 0 {
		last = p.status.History[0]
	}
	next := v1.Revision{
		Number: last.Number + 1, Time: metav1.Now().Rfc3339Copy(), Cause: cause,
		Added: keys.Added, Changed: keys.Changed, Removed: keys.Removed, MoreKeys: keys.More,
		Versions: last.Versions, NoRollback: last.NoRollback,
	}
	if log != nil {
		next.Versions, next.NoRollback = log.Versions()
	}
	if log != nil && p.es.Spec.Target.KeepsContent() && p.live.Live != nil {
		next.NoRollback = "the target kept values from before those versions"
	}
	p.status.History = withRevision(p.status.History, next)
	return &next
}

func withRevision(earlier v1.History, next v1.Revision) v1.History {
	history := append(v1.History{next}, earlier...)
	for i, revision := range earlier {
		switch marked := &history[i+1].RolledBackFrom; {
		case next.Cause != v1.CauseRollback:
			history[0].RolledBackFrom = history[0].RolledBackFrom || revision.RolledBackFrom && revision.ReadSame(next)
		case revision.ReadSame(next):
			*marked = false
		case revision.ReadSame(earlier[0]):
			*marked = true
		}
	}
	if len(history) <= maxRevisions {
		return history
	}
	// Repairs and generated values must not push out the last way back.
	if history.Previous() == &history[maxRevisions] {
		history[maxRevisions-1] = history[maxRevisions]
	}
	return history[:maxRevisions]
}

// confirmRevision takes in a sync that found the content as it should be.
func (p *pass) confirmRevision(log *versions.Log, wasIntact bool) {
	if p.es.Spec.Target.KeepsContent() {
		return
	}
	if len(p.status.History) == 0 {
		// The first bad rotation needs something to go back to.
		p.addRevision(v1.CauseTakeover, targets.KeyChanges{}, log)
		return
	}
	last := &p.status.History[0]
	if read, noRollback := log.Versions(); wasIntact && last.Cause != v1.CauseRollback {
		// Stores drop old versions, so the newest that gives this content is the one to keep.
		last.Versions, last.NoRollback = read, noRollback
	} else if !slices.Equal(read, last.Versions) {
		// A rollback has ended, or a person or a write whose status was lost has made the change.
		p.addRevision(p.cause(), targets.KeyChanges{}, log)
	}
}

// cause says why this reconcile changes the target.
func (p *pass) cause() v1.Cause {
	isEdit := p.history.sync == nil || p.edits.Content || p.edits.Metadata || p.stored.ObservedGeneration != 0 && p.stored.ObservedGeneration != p.es.Generation
	switch {
	case p.startsRollback():
		return v1.CauseRollback
	case isEdit:
		return v1.CauseSpec
	case p.decision.repair:
		return v1.CauseRepair
	case p.regenerates(), p.schedule.OnChange && (p.edits.Forced || p.edits.Any && !suspension.IsResumed(p.status.Conditions)):
		return v1.CauseForce
	}
	return v1.CauseRefresh
}
