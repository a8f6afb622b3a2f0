package externalsecret

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/pkg/targets"
)

// writeAttempts is how often a write that lost a race is planned again from the same values.
const writeAttempts = 5

// result is the target after a sync.
type result struct {
	action targets.Action
	// stored is nil if the target does not exist, or was not looked at.
	stored *unstructured.Unstructured
}

// write renders, plans and commits.
func (p *pass) write(ctx context.Context, read inputs) (result, error) {
	if p.es.Spec.Target.Creation() == v1.CreationNone {
		return result{}, nil
	}
	situation := targets.Situation{ExternalSecret: p.es, Unread: p.createsUnread(ctx, read)}
	var err error
	if !situation.Unread {
		if situation.Live, err = p.target.read(ctx); err != nil {
			return result{}, err
		}
	}
	if p.unchanged(read, situation.Live) {
		return result{stored: situation.Live}, nil
	}
	if situation.Desired, err = p.render(ctx, read); err != nil {
		return result{}, err
	}
	if situation.Rivals, err = p.rivals(ctx); err != nil {
		return result{}, err
	}

	for attempt := 1; ; attempt++ {
		change, err := targets.Plan(situation)
		if err != nil || change.Action == targets.Leave || change.Action == targets.Await {
			return result{change.Action, situation.Live}, err
		}
		stored, err := targets.Commit(ctx, p.target.client, change)
		if err == nil {
			p.delivered = true
			p.announce(change.Action, p.target.ref)
			return result{change.Action, stored}, nil
		}
		if lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err); !lostRace || attempt == writeAttempts {
			p.delivered = p.mayHaveLanded(ctx, err, situation.Live)
			return result{}, fmt.Errorf("spec.target: writing %s: %w", p.target.ref, redactor(read, situation).Error(err))
		}
		situation.Unread = false
		if situation.Live, err = p.target.read(ctx); err != nil {
			return result{}, err
		}
	}
}

// createsUnread reports whether the sync is all but sure to create its target. That fails if the object exists, so no read need come first.
func (p *pass) createsUnread(ctx context.Context, read inputs) bool {
	target := &p.es.Spec.Target
	// A ServiceAccount that may not read must fail now, and not at its first refresh.
	impersonates := target.ServiceAccountName != "" || p.options.DefaultServiceAccount != ""
	isFirst := p.status.Target == nil && len(read.Data) > 0 && target.Creation() != v1.CreationMerge
	// No cache knows all the objects of another kind, so go by what suggests that there is one.
	isNew := p.target.isKeyValue() || p.status.ObservedGeneration == 0 && p.status.SyncedResourceVersion == "" && !target.Creation().Merges()
	return isFirst && !impersonates && isNew && p.watchedVersion(ctx) == ""
}

// mayHaveLanded reports whether a write that gave an error could still have been stored, so that its leases must stay.
func (p *pass) mayHaveLanded(ctx context.Context, failure error, before *unstructured.Unstructured) bool {
	if status := apierrors.APIStatus(nil); len(p.generated) == 0 || errors.As(failure, &status) && status.Status().Code < http.StatusInternalServerError {
		return false
	}
	after, err := p.target.read(ctx)
	return err != nil || after != nil && (before == nil || after.GetResourceVersion() != before.GetResourceVersion())
}

// unchanged reports whether the inputs and the target are as they were after the last sync.
// Rendering is then left out, or a template with a salt would rewrite its target at each refresh.
func (p *pass) unchanged(read inputs, live *unstructured.Unstructured) bool {
	if live == nil || len(read.Data) == 0 {
		return false
	}
	observed := targets.Observe(p.es, live)
	return p.status.Fingerprints == v1.Fingerprints{Inputs: p.inputsFingerprint(read, observed), Target: p.fingerprint(observed.Fields)}
}

// render gives nil when the stores gave no data at all.
func (p *pass) render(ctx context.Context, read inputs) (*targets.Desired, error) {
	if len(read.Data) == 0 {
		return nil, nil
	}
	input := targets.Input{ExternalSecret: p.es, Values: read.Data, Templates: read.templates, Delimiters: p.options.Delimiters}
	if template := p.es.Spec.Target.Template; template != nil && len(template.TemplateFrom) > 0 && !p.target.isKeyValue() {
		var err error
		if input.Schema, err = p.cluster.Kinds.Schema(ctx, kindOf(p.target.ref)); err != nil {
			return nil, fmt.Errorf("spec.target: reading the schema of %s: %w", p.target.resource.Kind, err)
		}
	}
	return targets.Render(input)
}

// redactor knows every value that the API server could quote in a refusal.
func redactor(read inputs, situation targets.Situation) *redact.Redactor {
	var objects []map[string]any
	if situation.Desired != nil {
		objects = append(objects, situation.Desired.Object.Object)
	}
	if situation.Live != nil {
		objects = append(objects, situation.Live.Object)
	}
	return redact.New(read.Data, objects...)
}

func (p *pass) announce(action targets.Action, ref v1.TargetReference) {
	reason := map[targets.Action]string{targets.Create: v1.EventCreated, targets.Update: v1.EventUpdated, targets.Delete: v1.EventDeleted}[action]
	p.cluster.Events.Eventf(p.es, corev1.EventTypeNormal, reason, "%s %s", reason, ref)
}
