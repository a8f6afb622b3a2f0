package state

import (
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/log"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/redact"
)

// keepActing runs until ctx ends. Offenders are fixed one by one, so that a call which hangs holds up no other.
func (s *session) keepActing(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer s.results.due.ShutDown()
	for range s.options.Concurrent {
		workers.Go(func() { s.results.serve(func(target objectVersion) { s.remediate(ctx, target) }) })
	}
	s.keepDeleting(ctx)
}

func (s *session) remediate(ctx context.Context, target objectVersion) {
	switch {
	case ctx.Err() != nil || s.backOffIfUndone(target):
	case s.webhook != nil:
		s.callWebhook(ctx, target)
	default:
		s.patch(ctx, target, s.rule.Action.Patch)
	}
}

func (s *session) callWebhook(ctx context.Context, target objectVersion) {
	live, err := s.read(ctx, target)
	if isOutdated(err) || err == nil && !target.is(live) {
		s.results.lookAgain(target)
		return
	} else if err != nil {
		s.failed(ctx, actionWebhook, target, &failure{reasonFor(err, datapiov1.ReasonActionFailed), fmt.Sprintf("reading it for the webhook failed: %v", redact.New(nil).Error(err))})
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
		s.results.markForPatch(target)
		s.patch(ctx, target, withoutRedacted(answer.Patch))
	case *answer.Delete:
		s.results.queueDelete(target)
	default:
		s.results.leaveAlone(target)
	}
}

func (s *session) succeeded(ctx context.Context, action, event string, target objectVersion) {
	s.metrics.acted(s.reference.Name, action, resultSuccess)
	s.audit(ctx, event, event, target)
}

// audit records a write. Every patch gets one, since any can remove or replace something.
func (s *session) audit(ctx context.Context, event, verb string, target objectVersion) {
	ctx = log.IntoContext(ctx, s.log.WithValues("kind", s.rule.Kind.Kind, "object", target.key.String(), "uid", target.uid))
	s.cluster.Audit(ctx, s.reference, event, fmt.Sprintf("%s %s %s", verb, s.rule.Kind.Kind, target.key))
}

func (s *session) failed(ctx context.Context, action string, target objectVersion, lastError *failure) {
	if ctx.Err() != nil {
		return
	}
	s.metrics.acted(s.reference.Name, action, resultError)
	s.log.Error(lastError, "an offender was not mended", "action", action, "kind", s.rule.Kind.Kind, "object", target.key.String())
	s.results.backOff(target, lastError, 0)
}
