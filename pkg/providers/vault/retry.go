package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	defaultMaxRetries    = 2
	defaultRetryInterval = 250 * time.Millisecond
	// A longer Retry-After fails the sync at once, so that it does not hold a worker.
	maxPatience = 10 * time.Second
	// One mistaken Retry-After must not stop a store for good.
	maxRetryAfter = 5 * time.Minute
)

// retries repeats the requests of one connection, and holds them all back for as long as Vault asks.
type retries struct {
	max      int
	interval time.Duration
	resumeAt atomic.Pointer[time.Time]
}

func newRetries(settings *v1.RetrySettings) (*retries, error) {
	if settings == nil {
		settings = &v1.RetrySettings{}
	}
	interval, err := settings.RetryInterval.Or(defaultRetryInterval)
	if err != nil {
		return nil, fmt.Errorf("spec.retrySettings.retryInterval: %w", err)
	}
	retries := &retries{max: defaultMaxRetries, interval: interval}
	if settings.MaxRetries != nil {
		retries.max = int(*settings.MaxRetries)
	}
	return retries, nil
}

func (r *retries) run(ctx context.Context, send func() ([]byte, error)) ([]byte, error) {
	for attempt := 0; ; attempt++ {
		if err := r.awaitTurn(ctx); err != nil {
			return nil, err
		}
		body, err := send()
		if refused, is := errors.AsType[*refusal](err); is && refused.retryAfter > 0 {
			r.resumeAt.Store(new(time.Now().Add(min(refused.retryAfter, maxRetryAfter))))
		}
		if !mayPass(err) || attempt >= r.max || !sleep(ctx, r.interval) {
			return body, err
		}
	}
}

func (r *retries) awaitTurn(ctx context.Context) error {
	resumeAt := r.resumeAt.Load()
	if resumeAt == nil {
		return nil
	}
	if wait := time.Until(*resumeAt); wait > maxPatience || wait > 0 && !sleep(ctx, wait) {
		return fmt.Errorf("the server asked for no requests before %s (Retry-After)", resumeAt.UTC().Format(time.RFC3339))
	}
	return nil
}

func mayPass(err error) bool {
	if refused, is := errors.AsType[*refusal](err); is {
		// 412 comes from a replica that has not caught up.
		return refused.status == http.StatusTooManyRequests || refused.status == http.StatusPreconditionFailed ||
			refused.status >= http.StatusInternalServerError && refused.status != http.StatusNotImplemented
	}
	_, isOutage := errors.AsType[outage](err)
	return isOutage
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
