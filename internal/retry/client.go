package retry

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Client is for an SDK whose own retries are off. It repeats the requests of base that lose their connection, are throttled
// or meet a server's fault, and heeds Retry-After. The last answer is passed on as it is.
func Client(base *http.Client, settings *v1.RetrySettings) (*http.Client, error) {
	policy, err := NewPolicy(settings)
	if err != nil {
		return nil, err
	}
	heedful := *base
	heedful.Transport = Heed(base.Transport)
	return &http.Client{
		Transport: &retryablehttp.RoundTripper{Client: &retryablehttp.Client{
			HTTPClient:   &heedful,
			RetryMax:     policy.MaxRetries,
			CheckRetry:   mayPass,
			Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return policy.Interval },
			ErrorHandler: lastOutcome,
		}},
		// Only base decides which redirects are safe.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// lastOutcome gives an answer or an error, as a transport must. The body of a refused redirect is already closed.
func lastOutcome(response *http.Response, err error, _ int) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	return response, nil
}

func mayPass(ctx context.Context, response *http.Response, err error) (bool, error) {
	_, heldBack := errors.AsType[HeldBack](err)
	// Only a refused redirect gives both an answer and an error.
	if heldBack || response != nil && err != nil {
		return false, err
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}
