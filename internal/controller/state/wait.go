package state

import (
	"context"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	firstRetry         = time.Second
	longestWatchRetry  = 30 * time.Second
	longestActionRetry = 5 * time.Minute
)

func backoff(earlierFailures int, longest time.Duration) time.Duration {
	return retryablehttp.DefaultBackoff(firstRetry, longest, earlierFailures, nil)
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

// signal wakes one goroutine, once for any number of raises.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// lower reports whether it was raised.
func (s signal) lower() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}
