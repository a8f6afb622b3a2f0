package externalsecret

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/pkg/targets"
)

// inspection is a live object, held against the history.
type inspection struct {
	// PlanInput has no Desired. Its Record is nil unless the object is the one that the history describes.
	targets.PlanInput
	// intact means that the object has all the data that the last sync rendered.
	intact bool
}

func (i *inspection) version() string {
	if i == nil {
		return ""
	}
	return versionOf(i.Live)
}

func versionOf(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	return object.GetResourceVersion()
}

// findDrift looks at the target, if its policy has it repaired at once or it may have been in the way, and it has changed.
func (p *pass) findDrift(ctx context.Context) (drift, error) {
	synced := p.status.SyncedResourceVersion != ""
	takesOver := len(p.predecessors) > 0 && p.es.Spec.Target.Creation() != v1.CreationNone
	repairs := synced && (repairsAtOnce(p.es) || takesOver)
	if p.attempts.failure.count == 0 && (!repairs || p.attempts.intact == p.seen(p.watchedVersion(ctx))) {
		return noDrift, nil
	}
	if err := p.inspectTarget(ctx); err != nil || !repairs || p.attempts.intact == p.seen(p.live.version()) {
		return noDrift, err
	}

	found := damaged
	switch {
	case p.live.intact:
		// Only rendering can show a refusal to be right.
		if change, err := p.planRepair(); err == nil && change.Action == targets.Update {
			found = metadataOnly
		} else if err == nil && change.Action == targets.Leave {
			found = noDrift
			p.recordIntact(change)
		}
	case p.live.Live == nil && !p.hadTarget(), p.history.target == nil:
		found = noDrift
		p.attempts.intact = p.seen(p.live.version())
	}
	return found, nil
}

// recordIntact notes that the target needs no repair. If it has just been found so under an assumed status, that is no reason to write it.
func (p *pass) recordIntact(change targets.Change) {
	isFirstLook := p.status.LastSync.Assumed && p.status.LastSync.TargetUID == ""
	p.recordChange(change, p.live.Live)
	if assumed := p.attempts.assumed; assumed != nil {
		for _, status := range []*v1.ExternalSecretStatus{&assumed.completed, &p.stored} {
			status.LastSync, status.Fingerprints = p.status.LastSync.DeepCopy(), p.status.Fingerprints
		}
	}
	if isFirstLook && p.schedule.Interval > 0 && p.live.SharesOperatorFields() {
		p.status.SyncPending = true
	}
	if p.history.of == p.es {
		p.history.fingerprints = p.status.Fingerprints
	}
}

// hadTarget reports whether the last sync left an object that should still be there.
func (p *pass) hadTarget() bool {
	if p.history.target == nil {
		return false
	}
	return !p.isTarget(*p.history.target) || p.history.wroteTarget() && !lastsync.SaysAbsent(&p.stored)
}

func (p *pass) seen(resourceVersion string) seenTarget {
	return seenTarget{syncVersion: p.syncVersion, fingerprint: p.status.Fingerprints.Target, resourceVersion: resourceVersion}
}

func (p *pass) planRepair() (targets.Change, error) {
	input := p.live.PlanInput
	input.Desired = targets.Repair(p.es, p.options.Delimiters)
	return targets.Plan(input)
}

// inspectTarget reads the target anew.
func (p *pass) inspectTarget(ctx context.Context) error {
	live, err := p.target.read(ctx)
	if err == nil {
		p.live, err = p.inspect(ctx, p.target.ref, live)
	}
	return err
}

// inspect takes nil for an object that does not exist.
func (p *pass) inspect(ctx context.Context, ref v1.TargetReference, live *unstructured.Unstructured) (_ *inspection, err error) {
	found := &inspection{PlanInput: targets.PlanInput{ExternalSecret: p.es, Live: live, Key: p.options.FingerprintKey}}
	if found.OtherWriters, err = p.otherWriters(ctx); err != nil {
		return nil, err
	}
	for _, predecessor := range p.predecessors {
		found.Predecessors = append(found.Predecessors, predecessor.Name)
	}
	template := p.es.Spec.Target.Template
	if !p.target.isKeyValue() && (live != nil || template != nil && len(template.TemplateFrom) > 0) {
		if found.Schema, err = p.cluster.Kinds.Schema(ctx, kindOf(p.target.ref)); err != nil {
			return nil, fmt.Errorf("spec.target: reading the schema of %s: %w", p.target.resource.Kind, err)
		}
	}
	if last := p.history.target; last == nil || kube.TargetObject(p.es.Namespace, *last) != kube.TargetObject(p.es.Namespace, ref) {
		return found, nil
	}

	// Only the ExternalSecret that made the sync can read a fingerprint of the first format.
	writer := found.PlanInput
	writer.ExternalSecret = p.history.of
	if p.history.wroteTarget() {
		found.Record = writer.Recall(p.options.FingerprintKey, p.history.fingerprints.Target, p.history.policy)
	}
	found.intact = found.Intact(p.options.Delimiters)
	switch {
	case lastsync.IsTarget(p.history.sync, live, found.intact):
		found.HeldUnder = p.history.policy
	case !found.intact:
		found.Record = nil
	}
	return found, nil
}
