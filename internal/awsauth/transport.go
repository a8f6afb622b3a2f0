package awsauth

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"

	"inlay.dev/inlay/internal/retry"
	"inlay.dev/inlay/pkg/providers"
)

// sender reads each answer whole, so that one which breaks off is a failure of the connection and not of the parser.
type sender struct{ client http.Client }

func newSender(client *http.Client) *sender {
	sender := &sender{client: *client}
	sender.client.Transport = retry.Heed(client.Transport)
	return sender
}

func (s *sender) Do(request *http.Request) (*http.Response, error) {
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	// The SDK would read no answer as an empty list.
	if response.StatusCode/100 == 2 && len(bytes.TrimSpace(body)) == 0 {
		return nil, ErrUnreadable
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// newRetryer leaves it to the SDK to know which of AWS's failures pass.
func newRetryer(policy retry.Policy) aws.Retryer {
	return sdkretry.NewStandard(func(options *sdkretry.StandardOptions) {
		options.MaxAttempts = policy.MaxRetries + 1
		options.RateLimiter = ratelimit.None
		options.Backoff = sdkretry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return policy.Interval, nil })
		options.Retryables = append([]sdkretry.IsErrorRetryable{sdkretry.IsErrorRetryableFunc(isLasting)}, options.Retryables...)
	})
}

func isLasting(err error) aws.Ternary {
	if _, held := errors.AsType[retry.HeldBack](err); held || errors.Is(err, providers.ErrResponseSize) {
		return aws.FalseTernary
	}
	return aws.UnknownTernary
}
