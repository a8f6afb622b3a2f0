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
