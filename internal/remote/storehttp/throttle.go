package storehttp

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	// A longer Retry-After fails the sync at once, so that it does not hold a worker.
	maxThrottleWait = 10 * time.Second
	// One mistaken Retry-After must not stop a store for good.
	maxRetryAfter = 5 * time.Minute
)

// ThrottledError is the failure of a request that was not sent, because the server asked for a pause.
type ThrottledError struct{ Until time.Time }

func (e ThrottledError) Error() string {
	return fmt.Sprintf("the server asked for no requests before %s (Retry-After)", e.Until.UTC().Format(time.RFC3339))
}

// throttle makes all the requests of a store obey the Retry-After of any 429 or 503.
type throttle struct {
	mutex    sync.Mutex
	resumeAt time.Time
}

func (t *throttle) wait(ctx context.Context) error {
	// Answers to requests that were under way can prolong the pause meanwhile.
	for until := t.prolong(0); time.Now().Before(until); until = t.prolong(0) {
		if wait := time.Until(until); wait > maxThrottleWait || !sleep(ctx, wait) {
			return ThrottledError{Until: until}
		}
	}
	return nil
}

// obey takes a response that may be nil.
func (t *throttle) obey(response *http.Response) {
	// With no backoff of its own, this gives just the header, in either of its forms.
	t.prolong(min(retryablehttp.DefaultBackoff(0, 0, 0, response), maxRetryAfter))
}

// prolong makes the pause last at least so long from now, and gives its end.
func (t *throttle) prolong(pause time.Duration) time.Time {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if until := time.Now().Add(pause); pause > 0 && until.After(t.resumeAt) {
		t.resumeAt = until
	}
	return t.resumeAt
}

// searchTurn lets a search's request be retried alone. The others would use up the quota before each of its retries.
type searchTurn struct {
	slot chan struct{}
	held bool
}

// wait returns when no other request of a search is being retried. One that was throttled keeps the turn until release.
func (s *searchTurn) wait(ctx context.Context, throttled bool) error {
	if s.held || !isSearch(ctx) || isProbe(ctx) {
		return nil
	}
	select {
	case s.slot <- struct{}{}:
		s.held = true
	case <-ctx.Done():
		return fmt.Errorf("waiting for the server: %w", context.Cause(ctx))
	}
	if !throttled {
		s.release()
	}
	return nil
}

func (s *searchTurn) release() {
	if s.held {
		s.held = false
		<-s.slot
	}
}
