package state

import (
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/log"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

// keepActing runs until ctx ends. Offenders are fixed one by one, so that a call which hangs holds up no other.
func (s *session) keepActing(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer s.ledger.due.ShutDown()
	for range s.options.Concurrent {
		workers.Go(func() { s.ledger.serve(func(target judged) { s.remediate(ctx, target) }) })
	}
	s.keepDeleting(ctx)
}

func (s *session) remediate(ctx context.Context, target judged) {
	switch {
	case ctx.Err() != nil || s.backOffIfContested(target):
	case s.webhook != nil:
		s.consult(ctx, target)
	default:
		s.patch(ctx, target, s.rule.Action.Patch)
	}
}

func (s *session) consult(ctx context.Context, target judged) {
	live, err := s.read(ctx, target)
	if overtaken(err) || err == nil && !target.is(live) {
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
		s.patch(ctx, target, withoutEchoes(answer.Patch))
	case *answer.Delete:
		s.ledger.queueDelete(target)
	default:
		s.ledger.spare(target)
	}
}

func (s *session) succeeded(ctx context.Context, action, event string, target judged) {
	s.metrics.acted(s.reference.Name, action, resultSuccess)
	s.audit(ctx, event, event, target)
}

// audit records a write. Every patch gets one, since any can remove or replace something.
func (s *session) audit(ctx context.Context, event, verb string, target judged) {
	ctx = log.IntoContext(ctx, s.log.WithValues("kind", s.rule.Kind.Kind, "object", target.key.String(), "uid", target.uid))
	s.cluster.Audit(ctx, s.reference, event, fmt.Sprintf("%s %s %s", verb, s.rule.Kind.Kind, target.key))
}

func (s *session) failed(ctx context.Context, action string, target judged, trouble *failure) {
	if ctx.Err() != nil {
		return
	}
	s.metrics.acted(s.reference.Name, action, resultError)
	s.log.Error(trouble, "an offender was not mended", "action", action, "kind", s.rule.Kind.Kind, "object", target.key.String())
	s.ledger.backOff(target, trouble, 0)
}
