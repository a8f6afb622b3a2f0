// Package retry repeats the requests of one store as its retrySettings say, and holds them back for as long as its server asks.
package retry

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	defaultMaxRetries = 2
	defaultInterval   = 250 * time.Millisecond
	// A longer Retry-After fails the sync at once, so that it does not hold a worker.
	maxPatience = 10 * time.Second
	// One mistaken Retry-After must not stop a store for good.
	maxRetryAfter = 5 * time.Minute
)

// Policy is a store's retrySettings, with the defaults filled in.
type Policy struct {
	MaxRetries int
	Interval   time.Duration
}

// NewPolicy reads settings, which may be nil.
func NewPolicy(settings *v1.RetrySettings) (Policy, error) {
	if settings == nil {
		settings = &v1.RetrySettings{}
	}
	interval, err := settings.RetryInterval.Or(defaultInterval)
	if err != nil {
		return Policy{}, fmt.Errorf("spec.retrySettings.retryInterval: %w", err)
	}
	policy := Policy{MaxRetries: defaultMaxRetries, Interval: interval}
	if settings.MaxRetries != nil {
		policy.MaxRetries = max(0, int(*settings.MaxRetries))
	}
	return policy, nil
}

// Run calls send until it succeeds, fails for a reason that will not pass, or has used up its retries.
func (p Policy) Run(ctx context.Context, mayPass func(error) bool, send func() error) error {
	for attempt := 0; ; attempt++ {
		if err := send(); err == nil || !mayPass(err) || attempt >= p.MaxRetries || !sleep(ctx, p.Interval) {
			return err
		}
	}
}

// HeldBack is the failure of a request that was not sent, because the server asked for a pause.
type HeldBack struct{ Until time.Time }

func (h HeldBack) Error() string {
	return fmt.Sprintf("the server asked for no requests before %s (Retry-After)", h.Until.UTC().Format(time.RFC3339))
}

// Heed makes all the requests through next obey the Retry-After of any 429 or 503.
func Heed(next http.RoundTripper) http.RoundTripper { return &heeding{next: next} }

type heeding struct {
	next     http.RoundTripper
	mutex    sync.Mutex
	resumeAt time.Time
}

func (h *heeding) RoundTrip(request *http.Request) (*http.Response, error) {
	// Answers to requests that were under way can prolong the pause meanwhile.
	for until := h.prolong(0); time.Now().Before(until); until = h.prolong(0) {
		if wait := time.Until(until); wait > maxPatience || !sleep(request.Context(), wait) {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, HeldBack{Until: until}
		}
	}
	response, err := h.next.RoundTrip(request)
	// With no backoff of its own, this gives just the header, in either of its forms.
	h.prolong(min(retryablehttp.DefaultBackoff(0, 0, 0, response), maxRetryAfter))
	return response, err
}

// prolong makes the pause last at least so long from now, and gives its end.
func (h *heeding) prolong(pause time.Duration) time.Time {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if until := time.Now().Add(pause); pause > 0 && until.After(h.resumeAt) {
		h.resumeAt = until
	}
	return h.resumeAt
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
