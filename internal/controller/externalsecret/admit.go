package externalsecret

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// admit checks the spec, and finds the target's kind.
func (p *pass) admit(ctx context.Context) (err error) {
	var refusal error
	p.schedule, refusal = p.pipeline.Admit(ctx, p.es)
	if _, ofKind := errors.AsType[pipeline.KindError](refusal); ofKind {
		return refusal
	}
	if p.target, err = p.locate(ctx, p.es.TargetReference()); err != nil {
		return pipeline.KindError{Cause: err}
	}
	p.warnOfOpenTarget()
	return refusal
}

// warnOfOpenTarget warns once a generation, the first time that its kind is admitted. The status tells, so a restart does not repeat it.
func (p *pass) warnOfOpenTarget() {
	warned := p.status.ObservedGeneration == p.es.Generation && !strings.HasPrefix(p.status.Conditions.Ready().Message, pipeline.KindPath)
	if warned || p.target.ref.IsSecret() || p.options.Guard.DisableWarnings {
		return
	}
	p.cluster.Events.Eventf(p.es, corev1.EventTypeWarning, v1.EventNonSecretTarget,
		"%s is not a Secret: whoever can read it can read the values in it, so it should hold nothing sensitive", p.target.ref)
}
