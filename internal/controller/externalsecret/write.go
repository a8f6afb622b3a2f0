package externalsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/pkg/targets"
)

// writeAttempts is how often a write that lost a race is planned again from the same values.
const writeAttempts = 5

// result is the target after a sync.
type result struct {
	composition
	change targets.Change
	// stored is nil if the target does not exist, or was not looked at.
	stored *unstructured.Unstructured
}

// write renders, plans and commits.
func (p *pass) write(ctx context.Context, read inputs) (result, error) {
	for attempt := 1; ; attempt++ {
		if err := p.lookBeforeWriting(ctx, read, attempt); err != nil {
			return result{}, err
		}
		if p.es.Spec.Target.Creation() == v1.CreationNone {
			if err := p.tryGenerators(ctx); err != nil {
				return result{}, err
			}
			return result{}, p.inheritKept(ctx)
		}
		composed, err := p.compose(ctx, read)
		if err != nil {
			return result{}, err
		}
		p.warnOfDocuments(composed.desired)
		input := p.live.PlanInput
		input.Desired, input.Risks.Regenerated = composed.desired, cmp.Or(composed.regenerated, p.droppedByRepair())
		change, stored, err := p.planAndCommit(ctx, input, read)
		if !lostRace(err) || attempt == writeAttempts {
			return result{composed, change, stored}, err
		}
	}
}

// warnOfDocuments tells once a generation where values are pasted with no protection. Values or a template's source may cause that at any sync.
func (p *pass) warnOfDocuments(desired *targets.Desired) {
	if desired == nil || p.attempts.warnedOfDocuments == p.es.Generation {
		return
	}
	if warnings := desired.Warnings(); len(warnings) > 0 {
		p.attempts.warnedOfDocuments = p.es.Generation
		p.cluster.Events.Event(p.es, corev1.EventTypeWarning, v1.EventUnprotectedDocument, kube.Message(strings.Join(warnings, "; ")))
	}
}

func lostRace(err error) bool {
	return !errors.Is(err, targets.ErrDeletedOnly) && (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err))
}

func (p *pass) lookBeforeWriting(ctx context.Context, read inputs, attempt int) (err error) {
	switch {
	case attempt == 1 && p.live != nil:
		return nil
	case p.es.Spec.Target.Creation() == v1.CreationNone:
		p.live = &inspection{}
		return nil
	case attempt == 1 && p.createsUnread(ctx, read):
		p.live, err = p.inspect(ctx, p.target.ref, nil)
		return err
	}
	return p.inspectTarget(ctx)
}

// tryGenerators shows the faults of the generators of an ExternalSecret that writes nothing.
func (p *pass) tryGenerators(ctx context.Context) error {
	if p.decision.storesOnly {
		return nil
	}
	for _, source := range p.sources {
		if err := p.runGenerator(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

// createsUnread reports whether the sync is all but sure to create its target. That fails if the object exists, so no read need come first.
func (p *pass) createsUnread(ctx context.Context, read inputs) bool {
	target := &p.es.Spec.Target
	// A ServiceAccount that may not read must fail now, and not at its first refresh.
	impersonates := target.ServiceAccountName != "" || p.options.DefaultServiceAccount != ""
	// A generated value would be kept before the create showed that the target has one.
	isFirst := p.history.target == nil && len(read.Data) > 0 && len(p.sources) == 0 && target.Creation() != v1.CreationMerge
	// No cache knows all the objects of another kind, so go by what suggests that there is one.
	isNew := p.target.isKeyValue() || p.status.ObservedGeneration == 0 && p.status.SyncedResourceVersion == "" && !target.Creation().Merges()
	return isFirst && !impersonates && isNew && p.watchedVersion(ctx) == ""
}

func (p *pass) planAndCommit(ctx context.Context, input targets.PlanInput, read inputs) (targets.Change, *unstructured.Unstructured, error) {
	change, err := p.plan(input, read)
	if isDeleted(ctx) {
		// Commit cannot be cancelled.
		return change, input.Live, errDeleted
	}
	if change.Action.Writes() && p.isStopped(ctx) {
		return change, input.Live, errChangedMeanwhile
	}
	if err == nil {
		err = p.writeKept(ctx, change.Action == targets.Await)
	}
	if err != nil || !change.Action.Writes() {
		return change, input.Live, err
	}
	stored, err := targets.Commit(ctx, p.target.client, change)
	if !input.Immutable && change.RefusedAsImmutable(err) && p.es.Spec.Target.UpdatePolicy == v1.UpdateRecreate {
		input.Immutable = true
		return p.planAndCommit(ctx, input, read)
	}
	if errors.Is(err, targets.ErrDeletedOnly) {
		p.announce(ctx, targets.Change{Action: targets.Delete}, p.target.ref, "it must be created again", nil)
	}
	if err != nil {
		p.delivered = !lostRace(err) && p.mayHaveLanded(ctx, err, input.Live)
		return change, nil, fmt.Errorf("spec.target: writing %s: %w", p.target.ref, p.redactor(read, input).Error(err))
	}
	p.delivered = change.ContentChanged
	var revision *v1.Revision
	if change.ContentChanged || change.Empties {
		revision = p.addRevision(p.cause(), change.Keys, read.versions)
	}
	p.announce(ctx, change, p.target.ref, "the stores have no data for it", revision)
	return change, stored, nil
}

// mayHaveLanded reports whether a write that gave an error could still have been stored, so that its leases must stay.
func (p *pass) mayHaveLanded(ctx context.Context, failure error, before *unstructured.Unstructured) bool {
	if status := apierrors.APIStatus(nil); len(p.sources) == 0 || errors.As(failure, &status) && status.Status().Code < http.StatusInternalServerError {
		return false
	}
	after, err := p.target.read(ctx)
	return err != nil || after != nil && (before == nil || after.GetResourceVersion() != before.GetResourceVersion())
}

// redactor knows every value that the API server could quote in a refusal.
func (p *pass) redactor(read inputs, input targets.PlanInput) *redact.Redactor {
	var objects []map[string]any
	if input.Desired != nil {
		objects = append(objects, input.Desired.Object.Object)
	}
	if input.Live != nil {
		objects = append(objects, input.Live.Object)
	}
	all := map[string][]byte{}
	maps.Copy(all, read.Data)
	for _, source := range p.sources {
		for key, value := range source.output.Data {
			all[source.name+"/"+key] = value
		}
	}
	return redact.New(all, objects...)
}

// announce tells of a write, with its revision if it has one. Whatever deletes or removes is told without a limit, a deletion with its cause.
func (p *pass) announce(ctx context.Context, change targets.Change, ref v1.TargetReference, whyDeleted string, revision *v1.Revision) {
	details := ""
	if revision != nil {
		details = ": " + revision.String()
	}
	tell := func(reason string) {
		message := kube.Message(fmt.Sprintf("%s %s%s", reason, ref, details))
		log.FromContext(ctx).Info(message, "reason", reason)
		p.cluster.Events.Event(p.es, corev1.EventTypeNormal, reason, message)
	}
	switch change.Action {
	case targets.Create:
		tell(v1.EventCreated)
	case targets.Update:
		tell(v1.EventUpdated)
	case targets.Delete:
		p.cluster.Audit(ctx, p.es, v1.EventDeleted, fmt.Sprintf("Deleted %s, because %s%s", ref, whyDeleted, details))
	case targets.Recreate:
		p.cluster.Audit(ctx, p.es, v1.EventRecreated, fmt.Sprintf("Deleted %s and created it again, because it is immutable%s", ref, details))
	}
	if len(change.Removed) > 0 {
		p.cluster.Audit(ctx, p.es, v1.EventKeysRemoved, fmt.Sprintf("Removed %s from %s", targets.List(change.Removed), ref))
	}
}
