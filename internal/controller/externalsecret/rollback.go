package externalsecret

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/suspension"
	"inlay.dev/inlay/internal/secrets/versions"
)

// rollbackError ends a reconcile whose rollback has written nothing.
type rollbackError struct{ cause error }

func (e rollbackError) Error() string {
	return v1.RollbackPrefix + e.cause.Error() + v1.AdviceRollback
}

func (e rollbackError) Unwrap() error { return e.cause }

// followRollback finds the revision that the ExternalSecret is to be held at, if any.
func (p *pass) followRollback() error {
	text, isSet := p.es.Annotations[v1.AnnotationRollback]
	if !isSet {
		p.status.RolledBackTo = 0
		p.setSuspended(nil)
		return nil
	}
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return rollbackError{errors.New("must be the number of a revision in status.history")}
	}
	revision := p.status.History.Find(number)
	if revision == nil && number == p.status.RolledBackTo && len(p.status.History) > 0 {
		// Repairs have pushed it out of the history, and each of them has its versions.
		revision = new(p.status.History[0])
		revision.Number = number
	}
	switch target := &p.es.Spec.Target; {
	case revision == nil:
		return rollbackError{fmt.Errorf("status.history has no revision %d", number)}
	case revision.NoRollback != "":
		return rollbackError{fmt.Errorf("revision %d cannot be restored: %s", number, revision.NoRollback)}
	case target.KeepsContent() || target.Creation() == v1.CreationNone:
		return rollbackError{errors.New("a target that is immutable, or under IfNotExists or None, is never rewritten")}
	}
	// Those versions cannot change, so there is nothing to refresh.
	p.rollback, p.schedule.Interval = revision.DeepCopy(), 0
	return nil
}

// startsRollback reports whether the target has yet to get the versions of the revision.
func (p *pass) startsRollback() bool {
	return p.rollback != nil && p.rollback.Number != p.status.RolledBackTo
}

// checkRollback refuses a rollback that a search has left incomplete.
func (p *pass) checkRollback(log *versions.Log) error {
	if p.rollback == nil || !slices.ContainsFunc(p.es.Spec.DataFrom, func(entry v1.DataFrom) bool { return entry.Find != nil }) {
		return nil
	}
	return log.CheckAllRead()
}

// recordRollback follows a success.
func (p *pass) recordRollback() {
	if p.rollback == nil {
		return
	}
	message := fmt.Sprintf("held at the versions of revision %d", p.rollback.Number)
	if p.status.LastSync != nil && len(p.status.LastSync.Generators) > 0 {
		message += "; generated values have no versions, and stay as they are"
	}
	p.status.RolledBackTo = p.rollback.Number
	p.setSuspended(suspension.Condition(v1.ReasonRolledBack, message))
}
