package fairqueue

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// slowAfter is how long a worker waits on a store.
	slowAfter = 100 * time.Millisecond
	// retryDetached stands in for the queue's backoff, which a worker resets when it lets a reconcile go.
	retryDetached = time.Second
)

// ErrInterrupted ends a wait whose answer no longer matters. The request is reconciled again.
var ErrInterrupted = errors.New("the store or its user has changed meanwhile")

type runKey struct{}

// run is one reconcile.
type run struct {
	lanes *Lanes
	lane  string
	// outcome gets one value, which lets the worker go on.
	outcome chan outcome

	// The lanes' mutex guards these.
	detached, again, outdated bool
	// cancel is set while a wait has gone on for longer than slowAfter.
	cancel context.CancelCauseFunc
}

type outcome struct {
	result reconcile.Result
	err    error
}

// Wait calls ask, which waits on a store. ctx is that of a reconcile.
func Wait(ctx context.Context, ask func(context.Context) error) error {
	current := ctx.Value(runKey{}).(*run)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	answered := false
	overdue := time.AfterFunc(slowAfter, func() {
		current.lanes.mutex.Lock()
		defer current.lanes.mutex.Unlock()
		if !answered {
			current.cancel = cancel
			current.detach()
			current.interruptIfOutdated()
		}
	})
	defer func() {
		overdue.Stop()
		current.lanes.mutex.Lock()
		defer current.lanes.mutex.Unlock()
		answered, current.cancel = true, nil
	}()

	err := ask(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrInterrupted) {
		return ErrInterrupted
	}
	if errors.Is(err, ErrInterrupted) {
		// It came through work shared with another reconcile. Nothing would bring this one back, so it must count as a failure.
		return errors.New(err.Error())
	}
	return err
}

// Interrupt says that a reconcile under way began from settings that have changed. If its store is slow, it starts over.
func (l *Lanes) Interrupt(request reconcile.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if current := l.running[request]; current != nil {
		current.outdated = true
		current.interruptIfOutdated()
	}
}

func (r *run) detach() {
	if !r.detached && !r.lanes.stopped {
		r.detached = true
		r.lanes.detached.Add(1)
		r.outcome <- outcome{}
	}
}

func (r *run) interruptIfOutdated() {
	if r.outdated && r.cancel != nil {
		r.again = true
		r.cancel(ErrInterrupted)
	}
}
