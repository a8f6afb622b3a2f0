package externalsecret

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/targets"
)

// kindRefused starts the message of every refusal of a target's kind.
const kindRefused = "spec.target.manifest: "

// admit checks the spec, and finds the target's kind.
func (p *pass) admit(ctx context.Context) (err error) {
	ref := p.es.TargetReference()
	if err = p.options.Guard.Check(ref); err == nil {
		p.target, err = p.locate(ctx, ref)
	}
	if err != nil {
		return fmt.Errorf("%s%w", kindRefused, err)
	}
	p.warnOfOpenTarget()

	if err := targets.Validate(p.es); err != nil {
		return err
	}
	p.schedule, err = parseSchedule(&p.es.Spec)
	return err
}

// warnOfOpenTarget warns once a generation, the first time that its kind is admitted. The status tells, so a restart does not repeat it.
func (p *pass) warnOfOpenTarget() {
	warned := p.status.ObservedGeneration == p.es.Generation && !strings.HasPrefix(p.status.Conditions.Ready().Message, kindRefused)
	if warned || p.target.ref.IsSecret() || p.options.Guard.DisableWarnings {
		return
	}
	p.cluster.Events.Eventf(p.es, corev1.EventTypeWarning, v1.EventNonSecretTarget,
		"%s is not a Secret: whoever can read it can read the values in it, so it should hold nothing sensitive", p.target.ref)
}
