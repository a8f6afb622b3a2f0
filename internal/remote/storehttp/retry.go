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
	// searchRetryFactor multiplies the retries of a search's requests that are throttled.
	searchRetryFactor = 4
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

// shouldRetry is the one rule for all stores.
func (t *transport) shouldRetry(ctx context.Context, err error, retries int) bool {
	switch lost, isLost := errors.AsType[connectionError](err); {
	case isProbe(ctx):
		return false
	case t.isDeclined(err) && isSearch(ctx):
		return retries < searchRetryFactor*t.policy.maxRetries
	case retries >= t.policy.maxRetries:
		return false
	case isLost:
		return !lost.final && (!isWrite(ctx) || !lost.sent)
	}
	answer := StatusOf(err)
	return t.isDeclined(err) || !isWrite(ctx) && answer.IsTemporary()
}

// isDeclined reports an answer by which the server says that it did nothing, and may later.
func (t *transport) isDeclined(err error) bool {
	answer, is := errors.AsType[*StatusError](err)
	return is && (answer.Code == http.StatusTooManyRequests || t.options.Temporary != nil && t.options.Temporary(answer))
}

// IsTemporary reports throttling, or a failure of the server that may end by itself.
func (e *StatusError) IsTemporary() bool {
	return e.Temporary || e.Code == http.StatusTooManyRequests || e.Code >= http.StatusInternalServerError && e.Code != http.StatusNotImplemented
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
