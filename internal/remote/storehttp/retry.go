package storehttp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	defaultMaxRetries = 2
	defaultInterval   = 250 * time.Millisecond
	// maxBackoff ends the doubling. A longer retryInterval stays as it is.
	maxBackoff = 2 * time.Second
)

// retryPolicy is a store's retrySettings, with the defaults filled in.
type retryPolicy struct {
	maxRetries int
	interval   time.Duration
}

func newRetryPolicy(settings *v1.RetrySettings) (retryPolicy, error) {
	if settings == nil {
		settings = &v1.RetrySettings{}
	}
	interval, err := settings.RetryInterval.Or(defaultInterval)
	if err != nil {
		return retryPolicy{}, fmt.Errorf("spec.retrySettings.retryInterval: %w", err)
	}
	policy := retryPolicy{maxRetries: defaultMaxRetries, interval: interval}
	if settings.MaxRetries != nil {
		policy.maxRetries = int(*settings.MaxRetries)
	}
	return policy, nil
}

func (p retryPolicy) backoff() wait.Backoff {
	return wait.Backoff{Duration: p.interval, Factor: 2, Cap: max(p.interval, maxBackoff), Steps: math.MaxInt}
}

type writeKey struct{}

// AsWrite marks the requests that are sent with ctx as ones that change something, whatever their method.
// Such a request is repeated only if the server has certainly not acted on it.
func AsWrite(ctx context.Context) context.Context { return context.WithValue(ctx, writeKey{}, true) }

func isWrite(ctx context.Context) bool { return ctx.Value(writeKey{}) != nil }

type probeKey struct{}

// AsProbe has each request with ctx sent only once, to learn whether a store is up again.
func AsProbe(ctx context.Context) context.Context { return context.WithValue(ctx, probeKey{}, true) }

func isProbe(ctx context.Context) bool { return ctx.Value(probeKey{}) != nil }

// shouldRetry is the one rule for all stores. A timeout is not repeated: it has held its sync long enough.
func (t *transport) shouldRetry(err error, isWrite bool) bool {
	if lost, is := errors.AsType[connectionError](err); is {
		return !lost.final && (!isWrite || !lost.sent)
	}
	answer, is := errors.AsType[*StatusError](err)
	if !is {
		return false
	}
	declined := answer.Code == http.StatusTooManyRequests || t.options.Temporary != nil && t.options.Temporary(answer)
	return declined || !isWrite && answer.IsTemporary()
}

// IsTemporary reports throttling, or a fault of the server that may end by itself.
func (e *StatusError) IsTemporary() bool {
	return e.Code == http.StatusTooManyRequests || e.Code >= http.StatusInternalServerError && e.Code != http.StatusNotImplemented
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
