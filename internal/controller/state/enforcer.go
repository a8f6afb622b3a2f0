package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/staterules"
)

// enforcer serves one generation of a rule.
type enforcer struct {
	*controller
	reference  *corev1.ObjectReference
	generation int64
	log        logr.Logger

	rule    *staterules.Rule
	webhook *webhook
	budget  budget
	// hold is nil unless the rule waits for a person.
	hold atomic.Pointer[hold]
	// patched has a patchHistory by UID. It outlasts its entry in the results, since a patch can take its object out of scope.
	patched *utilcache.Expiring
	report  report
}

func (c *controller) newEnforcer(rule metav1.Object) *enforcer {
	return &enforcer{
		controller: c,
		reference:  &corev1.ObjectReference{APIVersion: datapiov1.GroupVersion.String(), Kind: datapiov1.StateReconcilerKind, Name: rule.GetName(), UID: rule.GetUID()},
		generation: rule.GetGeneration(),
		log:        c.cluster.GetLogger().WithValues("controller", "state", "rule", rule.GetName()),
		patched:    utilcache.NewExpiring(),
		report:     report{stale: newSignal()},
	}
}

func (e *enforcer) run(ctx context.Context) {
	manifest, loaded := e.load(ctx)
	if !loaded {
		return
	}
	var reporting sync.WaitGroup
	defer reporting.Wait()
	reporting.Go(func() { e.keepReporting(ctx) })

	err := staterules.CheckApplied(manifest)
	if err == nil {
		e.rule, err = staterules.Compile(manifest.Object)
	}
	if err != nil {
		e.show(view{failure: &failure{datapiov1.ReasonInvalidRule, err.Error()}})
		return
	}
	if e.rule.Action.Webhook != nil {
		e.webhook = newWebhook(e.rule.Action.Webhook)
		defer e.webhook.client.CloseIdleConnections()
	}
	e.keepObserving(ctx)
}

// load reads the rule live, since its watch may not yet show the deletions that the previous enforcer recorded last.
// If the rule has moved on, it waits to be replaced.
func (e *enforcer) load(ctx context.Context) (*unstructured.Unstructured, bool) {
	for failures := 0; ; failures++ {
		live, recorded, err := e.readRule(ctx)
		if err == nil && live.GetUID() == e.reference.UID && live.GetGeneration() == e.generation {
			e.report.written, e.budget.spent = recorded, recorded.DeepCopy().RecentDeletions
			if stored := e.holdIn(recorded); stored != nil {
				e.hold.Store(&hold{cause: stored.Cause})
			}
			return live, true
		}
		if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			e.log.Error(err, "the rule cannot be read")
		}
		if !sleep(ctx, backoff(failures, longestWatchRetry)) {
			return nil, false
		}
	}
}

func (e *enforcer) readRule(ctx context.Context) (*unstructured.Unstructured, datapiov1.StateReconcilerStatus, error) {
	var recorded datapiov1.StateReconciler
	live, err := e.stateReconcilers().Get(ctx, e.reference.Name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"status": live.Object["status"]}, &recorded)
	}
	return live, recorded.Status, err
}

// keepObserving starts over whenever a watch breaks. In between the rule does nothing, since it cannot know how many it would delete.
func (e *enforcer) keepObserving(ctx context.Context) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := e.observe(ctx)
		if ctx.Err() != nil {
			return
		}
		e.cluster.Kinds.Forget(e.rule.Kind.Group)
		// Asking for a missing kind every second is cheap, and needs no right to watch CRDs.
		if time.Since(began) > longestWatchRetry || errors.Is(err, kube.ErrUnknownKind) {
			failures = 0
		}
		if apierrors.IsResourceExpired(err) && failures == 0 {
			e.show(view{})
			continue
		}
		e.show(view{failure: e.explainWatch(err)})
		if !sleep(ctx, backoff(failures, longestWatchRetry)) {
			return
		}
	}
}

func (e *enforcer) explainWatch(err error) *failure {
	if known, isKnown := errors.AsType[*failure](err); isKnown {
		return known
	}
	kind := e.rule.Kind.GroupVersion().String() + " " + e.rule.Kind.Kind
	if errors.Is(err, kube.ErrUnknownKind) || apierrors.IsNotFound(err) {
		return &failure{datapiov1.ReasonKindNotFound, fmt.Sprintf("%s: %v", kind, kube.ErrUnknownKind)}
	}
	return &failure{reasonFor(err, datapiov1.ReasonWatchFailed), fmt.Sprintf("watching %s: %v", kind, redact.New(nil).Error(err))}
}
