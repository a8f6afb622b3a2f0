package externalsecret

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/pkg/targets"
)

// repairInPlace repairs a target whose own data is intact. It reads no store and runs no generator.
func (p *pass) repairInPlace(ctx context.Context) error {
	input := p.live.PlanInput
	input.Desired = targets.Repair(p.es, p.options.Delimiters)
	change, stored, err := p.planAndCommit(ctx, input, inputs{})
	if lostRace(err) {
		return errChangedMeanwhile
	} else if err != nil {
		return err
	}
	p.countRepair(ctx, change)
	p.recordChange(change, stored)
	return nil
}

// countRepair slows the next repair down, and warns if the other writer is likely to come back.
func (p *pass) countRepair(ctx context.Context, change targets.Change) {
	// A new policy or name is the user's own doing.
	isEdit := p.stored.ObservedGeneration != p.es.Generation || p.history.of != p.es
	if !change.Action.Writes() || isEdit {
		return
	}
	conflict := change.Conflict
	subject := fmt.Sprintf("%s changes %s of %s", writerName(conflict.Manager), conflict.Fields, p.target.ref)
	remedy := "take that out of its manifest, or make it ignore it (spec.ignore in a Flux Kustomization, ignoreDifferences in Argo CD)"
	if change.Action == targets.Create {
		subject, remedy = fmt.Sprintf("something deletes %s", p.target.ref), "if a deployment tool prunes it, make that tool ignore it"
	}
	if again := p.attempts.repairs.Repaired(p.start, subject); again || conflict.Applies {
		p.warnOfConflict(ctx, fmt.Sprintf("%s, and each repair undoes that; %s", subject, remedy))
	}
}

// countRetry does the same for a failed sync that someone's write to the target has woken.
func (p *pass) countRetry(ctx context.Context) {
	subject := fmt.Sprintf("%s changes %s", writerName(targets.LastWriter(p.es, p.live.Live)), p.target.ref)
	if p.attempts.repairs.Repaired(p.start, subject) && !p.attempts.repairs.Until(p.start).IsZero() {
		p.warnOfConflict(ctx, subject+" while its sync fails, so each change leads to a retry later than the last")
	}
}

// putOff notes that a conflict holds the next attempt back.
func (p *pass) putOff() {
	p.attempts.repairs.Postpone()
	if p.decision.repair {
		message := fmt.Sprintf("spec.target: %s; the next repair is at %s", p.attempts.repairs.Subject(), p.attempts.repairs.Until(p.start).UTC().Format(time.RFC3339))
		p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionFalse, p.reason(v1.ReasonSecretSyncedError, v1.ReasonResourceSyncedError), kube.Message(message))
	}
}

func writerName(manager string) string {
	if manager != "" {
		manager = fmt.Sprintf("the field manager %q", manager)
	}
	return cmp.Or(manager, "another writer")
}

func (p *pass) warnOfConflict(ctx context.Context, message string) {
	message = kube.Message(message)
	log.FromContext(ctx).Info("conflict with another writer", "cause", message)
	p.cluster.Events.Event(p.es, corev1.EventTypeWarning, v1.EventWriteConflict, message)
}
