package externalsecret

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/suspension"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/targets"
)

const notApplied = "; the spec has been edited, but the refresh policy reads only once, so the edit is not applied"

// recordSync puts a successful sync into the next status.
func (p *pass) recordSync(read inputs, written result) {
	target, noData := &p.es.Spec.Target, written.desired == nil
	last := p.described()
	last.Stores, last.Generators = read.locations, p.generatedValues(written.change)
	targetless := target.Creation() == v1.CreationNone || written.change.Action == targets.Await
	if targetless {
		last.Generators = nil
	}
	if retained := noData && target.Deletion() == v1.DeletionRetain && target.Creation() != v1.CreationNone; retained {
		// The target is still what an earlier sync made of it.
		if before := p.status.LastSync; before != nil {
			last.Assumed, last.TargetUID, last.Stores = before.Assumed, before.TargetUID, before.Stores
		}
		p.status.LastSync = &last
	} else {
		p.status.LastSync, p.status.Fingerprints, p.status.EmptiedTime = &last, v1.Fingerprints{}, p.emptiedTime(written)
		p.recordTarget()
		if record := p.recordChange(written.change, written.stored); record != nil && !written.unverified {
			p.status.Fingerprints.Inputs = p.inputsFingerprint(record, read, &last)
		}
		if targetless && p.history.target != nil && (target.Creation() == v1.CreationNone || !p.isTarget(*p.history.target)) {
			p.carryHistory()
		}
	}
	if written.stored != nil && !noData && !written.change.ContentChanged {
		p.confirmRevision(read.versions, p.live.intact)
	}
	if p.regenerates() && p.live.Live != nil && target.KeepsContent() {
		p.cluster.Events.Eventf(p.es, corev1.EventTypeWarning, v1.EventNotRegenerated,
			"%s is immutable or under IfNotExists, so it keeps its values; to get new ones, delete it and any kept Secret", p.target.ref)
	}
	if p.regenerates() {
		p.status.Regenerated = p.status.Regenerated.With(p.es.Annotations[v1.AnnotationRegenerate])
	}
	p.attempts.intact = p.seen(versionOf(written.stored))
	p.recordRefresh(written.change.Action, noData, read)
}

// recordRefresh notes that the stores have been read with success, and when they are next due.
func (p *pass) recordRefresh(action targets.Action, noData bool, read inputs) {
	p.status.SyncedResourceVersion, p.status.SyncPending = p.syncVersion, false
	p.status.LastSync.ObjectVersions, p.attempts.contents.changed = p.attempts.contents.versions, false
	// Generators run an interval after the last refresh, which notifications must not put off.
	if !p.decision.storesOnly || !slices.ContainsFunc(p.sources, func(source *generatedSource) bool { return !source.ref.Keep }) {
		p.status.RefreshTime, p.attempts.refreshed = timeOrNil(p.start), p.start
	}
	p.setReady(action, noData, read)
	p.setRenewalTime()

	p.edits = lastsync.Edits{}
	p.metrics.Synced(p.key, false)
	p.planNextRefresh()
}

// leaveToPeriodicRefresh gives up a notified refresh that would have replaced a generated value.
func (p *pass) leaveToPeriodicRefresh() {
	p.status.SyncPending = false
	p.cluster.Events.Eventf(p.es, corev1.EventTypeWarning, v1.EventRefreshDeferred,
		"a store has changed, but %s cannot be rendered again without running a generator, so it waits for the periodic refresh", p.target.ref)
	p.planNextRefresh()
}

func (p *pass) planNextRefresh() {
	p.decision.again = timeOrZero(p.status.RenewalTime)
	if refreshed := later(timeOrZero(p.status.RefreshTime), p.attempts.refreshed); p.schedule.Interval > 0 {
		p.decision.again = kube.Sooner(p.decision.again, p.schedule.NextRefresh(later(p.slotAfter(refreshed), p.start)))
	}
}

// carryHistory leaves the last written target in the status while none is written, since only it holds the generated values.
func (p *pass) carryHistory() {
	last, before := p.status.LastSync, p.history.sync
	p.status.Target, p.status.Fingerprints, p.status.CreationPolicy = p.history.target, p.history.fingerprints, p.history.policy
	if p.es.Spec.Target.Creation() == v1.CreationNone {
		// To come back to the target is to adopt it.
		p.status.CreationPolicy = v1.CreationNone
	}
	last.Assumed, last.TargetUID = before.Assumed, before.TargetUID
	for _, source := range p.sources {
		// A value that the status does not list is made anew, unless it is kept.
		isReplaced := p.regenerates() || p.decision.refresh && !source.ref.Keep
		if values := p.history.generated(source.name); values != nil && values.RenewalTime == nil && !isReplaced {
			last.Generators = append(last.Generators, *values)
		}
	}
}

func (p *pass) emptiedTime(written result) *metav1.Time {
	switch {
	case written.change.Empties:
		return timeOrNil(p.start)
	case written.desired == nil:
		return p.status.EmptiedTime
	}
	return nil
}

// recordChange notes which of the stored object's fields are ours, unless the change has left the object to others.
func (p *pass) recordChange(change targets.Change, stored *unstructured.Unstructured) *targets.Record {
	record := change.Record(stored)
	if record == nil {
		return nil
	}
	if p.history.of != p.es && p.decision.action != read {
		// A target that is handed over brings its history along.
		p.status.LastSync, p.status.Fingerprints = p.history.sync.DeepCopy(), p.history.fingerprints
	}
	p.status.Fingerprints.Target, p.status.CreationPolicy = record.String(), p.es.Spec.Target.Creation()
	p.status.LastSync.UID, p.status.LastSync.TargetUID = p.es.UID, stored.GetUID()
	p.attempts.intact = p.seen(stored.GetResourceVersion())
	return record
}

// setRenewalTime leaves it out where the policies would let no new value in.
func (p *pass) setRenewalTime() {
	p.status.RenewalTime = nil
	if !p.es.Spec.Target.KeepsContent() {
		p.status.RenewalTime = first(p.status.LastSync, func(values v1.GeneratedValues) *metav1.Time { return values.RenewalTime })
	}
}

// finish sets the condition after a reconcile in which nothing failed.
func (p *pass) finish() error {
	p.status.Conditions = suspension.Settle(p.status.Conditions)
	if p.status.Hold != nil {
		p.status.Hold, p.status.Confirmed = nil, p.status.Confirmed.With(p.es.Annotations[v1.AnnotationConfirm])
	}
	if used := p.status.Regenerated.With(p.es.Annotations[v1.AnnotationRegenerate]); !p.regenerates() && !slices.Equal(used, p.status.Regenerated) {
		p.status.Regenerated = used
		p.cluster.Events.Eventf(p.es, corev1.EventTypeWarning, v1.EventNotRegenerated, "%s has had this value before; to get new values, give it a new one", v1.AnnotationRegenerate)
	}
	if expiry := first(p.status.LastSync, func(values v1.GeneratedValues) *metav1.Time { return values.ExpiryTime }); expiry != nil && p.es.Spec.Target.KeepsContent() {
		if p.decision.again = kube.Sooner(p.decision.again, expiry.Time); !expiry.After(p.start) {
			return fmt.Errorf("spec.target: the dynamic secret in %s ended at %s, and a target that is immutable or under IfNotExists gets no new one; delete it, or use updatePolicy Replace or Recreate",
				p.target.ref, expiry.UTC().Format(time.RFC3339))
		}
	}

	// A failure that has been put right may leave nothing to read.
	if p.status.Conditions.Ready().Status != metav1.ConditionTrue {
		p.status.SyncPending = false
		action := targets.Leave
		if p.attempts.intact.resourceVersion == "" && p.es.Spec.Target.Creation() == v1.CreationMerge {
			action = targets.Await
		}
		p.setReady(action, p.status.EmptiedTime != nil, inputs{})
	}
	ready := p.status.Conditions.Ready()
	message := strings.TrimSuffix(ready.Message, notApplied)
	// Under the other policies a new name is followed at once, as a repair.
	staysBehind := p.es.Spec.Target.Creation() == v1.CreationOrphan && !p.schedule.OnChange && p.status.Target != nil && !p.isTarget(*p.status.Target)
	if p.edits.Content || p.edits.Metadata || staysBehind {
		message += notApplied
	}
	p.status.Conditions = p.status.Conditions.WithReady(ready.Status, ready.Reason, message)

	if p.edits.Forced {
		// Or a later change of the refresh policy would take it for a new request.
		p.status.LastSync.Annotations = p.described().Annotations
	}
	p.status.Replaced = ""
	needsTarget := p.es.Spec.Target.Creation() != v1.CreationNone && slices.ContainsFunc(p.predecessors, lastsync.HasTarget)
	if !needsTarget || p.status.LastSync.TargetUID != "" && p.attempts.intact.resourceVersion != "" {
		p.status.Replaced = p.es.Annotations[v1.AnnotationReplaces]
	}
	return nil
}

// setReady describes a success.
func (p *pass) setReady(action targets.Action, noData bool, read inputs) {
	ref, target := p.es.TargetReference(), &p.es.Spec.Target
	reason, message := p.reason(v1.ReasonSecretSynced, v1.ReasonResourceSynced), ref.String()+" is synced"
	switch {
	case target.Creation() == v1.CreationNone:
		message = "creationPolicy None writes no target"
	case action == targets.Await:
		reason, message = p.reason(v1.ReasonSecretMissing, v1.ReasonResourceMissing), ref.String()+" does not exist, and creationPolicy Merge does not create it"
		if p.stored.Conditions.Ready().Reason != reason {
			p.cluster.Events.Event(p.es, corev1.EventTypeWarning, v1.EventTargetMissing, message)
		}
	case noData && target.Deletion() == v1.DeletionDelete:
		reason, message = p.reason(v1.ReasonSecretDeleted, v1.ReasonResourceDeleted), "the stores gave no data, so "+ref.String()+" is deleted"
	case noData && target.Deletion() == v1.DeletionRetain:
		message = "the stores gave no data, so " + ref.String() + " is left as it is"
	}
	if len(read.Missing) > 0 {
		var skipped []string
		for _, missing := range read.Missing {
			skipped = append(skipped, describeMissing(missing))
		}
		message += "; skipped, as not in the store: " + strings.Join(skipped, ", ")
	}
	p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionTrue, reason, kube.Message(message))
}

func describeMissing(missing values.Missing) string {
	return fmt.Sprintf("%s (%s)", missing.Path, missing.Key)
}
