package check

import (
	"context"
	"errors"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// target is a subject's live object, held against its status as the controller would.
type target struct {
	subject
	// PlanInput has no Desired.
	targets.PlanInput
	ref v1.ObjectReference
	// synced means that the status tells of a sync, and left that this left an object behind.
	synced, left bool
	// intact means that the object has all that the sync wrote.
	intact bool
	edits  lastsync.Edits
}

// inspect reads the target. Only a cluster can tell that there is none.
func (c *checker) inspect(ctx context.Context, s subject, schema template.Schema) (*target, error) {
	es := s.es
	t := &target{subject: s, ref: writtenBy(es), synced: es.Status.SyncedResourceVersion != ""}
	found, err := c.input.find(ctx, es.TargetReference().APIVersion, t.ref)
	if failure, failed := errors.AsType[outOfReach](err); failed && (!failure.absent || c.input.cluster == nil) {
		return nil, err
	}
	// The controller's key is not at hand, so the object's marks must tell.
	t.PlanInput = targets.PlanInput{ExternalSecret: es, Live: asStored(found.Unstructured), Schema: schema, OtherWriters: c.otherWriters(s), Key: fingerprint.Random()}
	if !t.synced {
		return t, nil
	}

	last, policy := es.Status.LastSync, es.Status.CreationPolicy
	if last == nil {
		assumed, assumedPolicy := lastsync.Assume(es)
		last, policy = &assumed, assumedPolicy
	}
	t.edits, t.left = lastsync.Compare(es, last), lastsync.HasTarget(es) && !lastsync.SaysAbsent(&es.Status)
	t.Risks.SpecChanged = t.edits.Content
	if written := lastsync.Target(es); t.Live != nil && written != nil && *written == es.TargetReference() {
		t.Record = t.Recall(t.Key, "", policy)
		if t.intact = t.Intact(c.options.Delimiters); lastsync.IsTarget(last, t.Live, t.intact) {
			t.HeldUnder = policy
		}
	}
	return t, nil
}

// isPeriodic is false where only an edit or a repair reads the stores.
func (t *target) isPeriodic() bool {
	interval, _ := t.es.Spec.Interval()
	return interval > 0 && t.es.Spec.RefreshPolicy != v1.RefreshCreatedOnce && t.es.Spec.RefreshPolicy != v1.RefreshOnChange
}

// refreshes reports whether the stores will be read with no further edit, whatever state the target is in.
func (t *target) refreshes() bool {
	return !t.synced || t.isPeriodic() || t.es.Spec.RefreshPolicy == v1.RefreshOnChange && t.edits.Any
}

// isWatched reports whether a change to the target is undone at once.
func (t *target) isWatched() bool {
	policy := t.es.Spec.Target.Creation()
	return policy != v1.CreationOrphan && policy != v1.CreationNone && (t.left || t.Live != nil && lastsync.Target(t.es) != nil)
}

func (t *target) plan(desired *targets.Desired) (targets.Change, error) {
	input := t.PlanInput
	input.Desired = desired
	return targets.Plan(input)
}

// compareUnsynced says what becomes of a target for which no store is read. It gives false if one is.
func (c *checker) compareUnsynced(t *target, names *mask.Keys) bool {
	return !t.refreshes() && (!t.isWatched() || c.compareRepair(t, names))
}

// compareRepair says what fixing an intact target would change. It gives false if the target needs more than that.
func (c *checker) compareRepair(t *target, names *mask.Keys) bool {
	if !t.intact {
		return false
	}
	change, err := t.plan(targets.Repair(t.es, c.options.Delimiters))
	if err != nil || change.Action == targets.Hold {
		return false
	}
	c.describe(t, change, nil, names, func(d difference) string { return d.verb })
	return true
}

// compareRendered says what a sync would refuse, hold or rewrite. unstable lists the places that differ from one rendering to the next.
func (c *checker) compareRendered(t *target, desired *targets.Desired, names *mask.Keys, unstable []string) {
	change, err := t.plan(desired)
	c.describe(t, change, err, names, func(d difference) string {
		switch {
		case d.verb != changed || !slices.Contains(unstable, d.place()):
			return d.verb
		case t.isPeriodic():
			return "be made anew at the next refresh, since it is salted or generated"
		}
		return "be made anew, since it is salted or generated"
	})
}

// describe reports the outcome of a plan. verb says what would become of a place, or nothing to leave it out.
func (c *checker) describe(t *target, change targets.Change, refusal error, names *mask.Keys, verb func(difference) string) {
	switch {
	case refusal != nil:
		c.report.add(t.owner, blocker(TopicTarget, "would be refused: %v", refusal))
	case change.Action == targets.Hold:
		c.report.add(t.owner, warning(TopicHold, "would be held: %s", change.Held.Message))
	case change.Action == targets.Create:
		c.report.add(t.owner, warning(TopicChange, "%s would be created", t.ref))
	case change.Action == targets.Delete:
		c.report.add(t.owner, warning(TopicChange, "%s would be deleted, since the stores give no data", t.ref))
	case change.Action.Writes():
		changes := differences(t.Live, change.Preview(t.Live))
		// Without the values, a wrong hash does not show that only the marks would change.
		if len(changes) == 0 && t.synced && (t.intact || c.options.Fetch) {
			c.report.add(t.owner, warning(TopicChange, "%s would be rewritten, to set its marks and its owner", t.ref))
		}
		for _, difference := range changes {
			if verb := verb(difference); verb != "" {
				c.report.add(t.owner, warning(TopicChange, "%s: %s would %s", t.ref, names.Path(difference.path), verb))
			}
		}
	}
}

func (c *checker) otherWriters(s subject) (otherWriters []*v1.ExternalSecret) {
	for _, other := range c.writers[writtenBy(s.es)] {
		if other.Name != s.es.Name && other.Spec.Target.Creation() != v1.CreationNone {
			otherWriters = append(otherWriters, other)
		}
	}
	return otherWriters
}

func writtenBy(es *v1.ExternalSecret) v1.ObjectReference {
	target := es.TargetReference()
	return v1.ObjectReference{Kind: target.Kind, Namespace: es.Namespace, Name: target.Name}
}
