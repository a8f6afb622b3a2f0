package state

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const (
	quietTime  = 200 * time.Millisecond
	gatherTime = 800 * time.Millisecond
)

// keepActing works in rounds. A round deletes last, when the webhook has been asked about every offender and their number is known.
func (s *session) keepActing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.ledger.work:
		case <-s.budget.nextRelease():
			s.report.stale.raise()
		}
		if s.rule.DryRun {
			continue
		}
		if s.rule.Action.Patch == nil {
			gather(ctx, s.ledger.work)
		}
		s.each(ctx, s.ledger.takeDue(), s.mend)
		s.deleteDoomed(ctx)
	}
}

// gather waits for a burst of offenders to end, so that they meet the limit on deletions together.
func gather(ctx context.Context, work signal) {
	for range gatherTime / quietTime {
		if !sleep(ctx, quietTime) || !work.lower() {
			return
		}
	}
}

// each acts on the objects side by side, and gives the number that it did not reach before ctx ended.
func (s *session) each(ctx context.Context, objects []judged, act func(context.Context, judged)) (skipped int) {
	var group errgroup.Group
	group.SetLimit(s.options.Concurrent)
	for i, object := range objects {
		if ctx.Err() != nil {
			skipped = len(objects) - i
			break
		}
		group.Go(func() error {
			act(ctx, object)
			return nil
		})
	}
	_ = group.Wait()
	return skipped
}

func (s *session) mend(ctx context.Context, target judged) {
	switch {
	case s.holdIfContested(target):
	case s.webhook != nil:
		s.consult(ctx, target)
	default:
		s.patch(ctx, target, s.rule.Action.Patch)
	}
}

func (s *session) consult(ctx context.Context, target judged) {
	live, err := s.objects.Namespace(target.key.Namespace).Get(ctx, target.key.Name, metav1.GetOptions{})
	if overtaken(err) || err == nil && live.GetResourceVersion() != target.version {
		s.ledger.lookAgain(target)
		return
	} else if err != nil {
		s.failed(ctx, actionWebhook, target, explainRead(err))
		return
	}
	answer, err := s.webhook.ask(ctx, live)
	if err != nil {
		s.failed(ctx, actionWebhook, target, &failure{datapiov1.ReasonWebhookFailed, "the webhook " + err.Error()})
		return
	}
	s.metrics.acted(s.reference.Name, actionWebhook, resultSuccess)
	switch {
	case answer.Patch != nil:
		s.ledger.pardon(target)
		s.patch(ctx, target, answer.Patch)
	case *answer.Delete:
		s.ledger.doom(target)
	default:
		s.ledger.spare(target)
	}
}

func (s *session) succeeded(action, event string, target judged) {
	s.metrics.acted(s.reference.Name, action, resultSuccess)
	s.log.Info("an offender was mended", "action", action, "kind", s.rule.Kind.Kind, "object", target.key.String(), "uid", target.uid)
	s.cluster.Events.Eventf(s.reference, corev1.EventTypeNormal, event, "%s %s %s", event, s.rule.Kind.Kind, target.key)
}

func (s *session) failed(ctx context.Context, action string, target judged, trouble *failure) {
	if ctx.Err() != nil {
		return
	}
	s.metrics.acted(s.reference.Name, action, resultError)
	s.log.Error(trouble, "an offender was not mended", "action", action, "kind", s.rule.Kind.Kind, "object", target.key.String())
	s.ledger.backOff(target, trouble, 0)
}
