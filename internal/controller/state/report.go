package state

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const (
	// debounce keeps an offender that is patched at once out of the status.
	debounce = 100 * time.Millisecond
	// After a burst, a busy kind costs one write of the status a second.
	statusBurst = 10
)

// view is what a rule knows: verdicts, or why it has none. While it is still listing it has neither, and the status stays.
type view struct {
	results *results
	failure *failure
}

// report keeps a rule's status.
type report struct {
	stale signal
	view  atomic.Pointer[view]

	// mutex orders the writes, so that none can take back a recorded deletion.
	mutex   sync.Mutex
	written datapiov1.StateReconcilerStatus
	// unsure is set after a failed write, which may have taken effect.
	unsure bool
}

func (e *enforcer) show(current view) {
	e.report.view.Store(&current)
	e.report.stale.raise()
}

func (e *enforcer) keepReporting(ctx context.Context) {
	pace := rate.NewLimiter(1, statusBurst)
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-e.report.stale:
		}
		if !sleep(ctx, max(debounce, pace.Reserve().Delay())) {
			return
		}
		e.report.stale.lower()
		err := e.publish(ctx)
		if err == nil {
			failures = 0
		} else if sleep(ctx, backoff(failures, longestWatchRetry)) {
			// A rule that has changed fails the write too, but its enforcer has been stopped by now.
			e.log.Error(err, "the status cannot be written")
			e.report.stale.raise()
			failures++
		}
	}
}

// publish brings the metrics and the status up to date.
func (e *enforcer) publish(ctx context.Context) error {
	e.report.mutex.Lock()
	defer e.report.mutex.Unlock()
	current := e.report.view.Load()
	if current == nil || *current == (view{}) {
		return nil
	}
	held, err := e.reviewHold(ctx, current.results)
	if err != nil {
		return err
	}
	before := e.report.written
	status := e.compose(*current, held.next, before.DeepCopy().Conditions)
	status.Confirmed = held.used
	e.metrics.show(e.reference.Name, status)
	if !e.report.unsure && equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	err = e.writeStatus(ctx, status, held.version)
	if e.report.unsure = err != nil; err != nil {
		return err
	}
	e.report.written = status
	e.announce(before, status)
	if held.confirmed != nil {
		e.release(held.confirmed, current.results)
	}
	return nil
}

// writeStatus fails for any other generation of the rule than the enforcer's, and for any other version than one that is given.
func (e *enforcer) writeStatus(ctx context.Context, status datapiov1.StateReconcilerStatus, version string) error {
	operations := []jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", e.reference.UID),
		jsonpatch.NewOperation("test", "/metadata/generation", e.generation),
		jsonpatch.NewOperation("add", "/status", status),
	}
	if version != "" {
		operations = append(operations, jsonpatch.NewOperation("test", "/metadata/resourceVersion", version))
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	_, err = e.stateReconcilers().Patch(ctx, e.reference.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}, "status")
	return err
}

// announce records a Warning for each condition that has turned false, or is false for another reason or generation.
func (e *enforcer) announce(before, after datapiov1.StateReconcilerStatus) {
	for _, now := range after.Conditions {
		was := meta.FindStatusCondition(before.Conditions, now.Type)
		if now.Status == metav1.ConditionFalse && (was == nil || was.Reason != now.Reason || was.ObservedGeneration != now.ObservedGeneration) {
			e.log.Info("a condition is false", "condition", now.Type, "reason", now.Reason, "message", now.Message)
			e.cluster.Events.Event(e.reference, corev1.EventTypeWarning, now.Reason, now.Message)
		}
	}
	if held := e.hold.Load(); held != nil && held.overLimit && e.holdIn(before) == nil && after.Hold != nil {
		e.cluster.Events.Event(e.reference, corev1.EventTypeWarning, datapiov1.ReasonTooManyDeletions, held.cause+", so it deletes none")
	}
}
