package check

import (
	"context"
	"errors"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/fingerprint"
	"inlay.dev/inlay/internal/lastsync"
	"inlay.dev/inlay/pkg/targets"
)

// compareTarget says what the controller would refuse, hold or rewrite. The situation has only what was rendered.
func (c *checker) compareTarget(ctx context.Context, s subject, situation targets.Situation, names namer, unstable []string) {
	ref := writtenBy(s.es)
	found, err := c.input.find(ctx, s.es.TargetReference().APIVersion, ref)
	if failure, failed := errors.AsType[outOfReach](err); failed && (!failure.absent || c.input.cluster == nil) {
		c.report.add(s.owner, warning(TopicFetch, "was not compared: %v", err))
		return
	}
	live := asStored(found.Unstructured)
	situation.Live, situation.Rivals = live, c.rivals(s)
	intact := c.recall(&situation)
	// With no refresh to come, a target that is as it was left gets at most its marks.
	if !refreshes(s.es) && (intact || s.es.Spec.Target.Creation() == v1.CreationOrphan) {
		return
	}

	change, err := targets.Plan(situation)
	switch {
	case err != nil:
		c.report.add(s.owner, blocker(TopicTarget, "would be refused: %v", err))
	case change.Action == targets.Hold:
		c.report.add(s.owner, warning(TopicHold, "would be held: %s", change.Held.Message))
	case change.Action == targets.Create:
		c.report.add(s.owner, warning(TopicChange, "%s would be created", ref))
	case change.Action == targets.Delete:
		c.report.add(s.owner, warning(TopicChange, "%s would be deleted, since the stores give no data", ref))
	case change.Action.Writes():
		changes := differences(live, change.Preview(live))
		if len(changes) == 0 && s.es.Status.SyncedResourceVersion != "" {
			c.report.add(s.owner, warning(TopicChange, "%s would be rewritten, to set its marks and its owner", ref))
		}
		for _, difference := range changes {
			verb := difference.verb
			if verb == changed && slices.Contains(unstable, difference.place()) {
				if verb = "be made anew at each refresh, since it is salted or generated"; !refreshes(s.es) {
					verb = "keep its value, or hold the repair if that cannot be recovered, since it is salted or generated"
				}
			}
			c.report.add(s.owner, warning(TopicChange, "%s: %s would %s", ref, names.name(difference.path), verb))
		}
	}
}

// recall adds what the status says of the live object, as the controller does, and reports whether that is intact.
func (c *checker) recall(situation *targets.Situation) (intact bool) {
	es := situation.ExternalSecret
	// The controller's key is not at hand, so the object's marks must tell.
	situation.Key = fingerprint.Random()
	target := lastsync.Target(es)
	if situation.Live == nil || target == nil || *target != es.TargetReference() {
		return false
	}
	last, policy := es.Status.LastSync, es.Status.CreationPolicy
	if last == nil {
		assumed, assumedPolicy := lastsync.Assume(es)
		last, policy = &assumed, assumedPolicy
	}
	situation.Record, situation.Risks.SpecChanged = situation.Recall(situation.Key, ""), lastsync.Compare(es, last).Content
	if intact = situation.Intact(c.options.Delimiters); lastsync.IsTarget(last, situation.Live, intact) {
		situation.HeldUnder = policy
	}
	return intact
}

func (c *checker) rivals(s subject) (rivals []*v1.ExternalSecret) {
	for _, other := range c.writers[writtenBy(s.es)] {
		if other.Name != s.es.Name && other.Spec.Target.Creation() != v1.CreationNone {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

func writtenBy(es *v1.ExternalSecret) v1.ObjectReference {
	target := es.TargetReference()
	return v1.ObjectReference{Kind: target.Kind, Namespace: es.Namespace, Name: target.Name}
}

// refreshes is false for an ExternalSecret that has had its one sync.
func refreshes(es *v1.ExternalSecret) bool {
	interval, _ := es.Spec.Interval()
	once := es.Spec.RefreshPolicy == v1.RefreshCreatedOnce || interval == 0 && es.Spec.RefreshPolicy != v1.RefreshOnChange
	return !once || es.Status.SyncedResourceVersion == ""
}
