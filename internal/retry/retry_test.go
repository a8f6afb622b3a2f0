package retry

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestRun(t *testing.T) {
	for _, test := range []struct {
		reason   string
		settings *v1.RetrySettings
		passes   bool
		attempts int
		takes    time.Duration
	}{
		{"the default is two retries", nil, true, 3, 500 * time.Millisecond},
		{"the settings count retries", &v1.RetrySettings{MaxRetries: new(int32(4)), RetryInterval: "2s"}, true, 5, 8 * time.Second},
		{"zero turns them off", &v1.RetrySettings{MaxRetries: new(int32(0))}, true, 1, 0},
		{"a lasting failure is not repeated", nil, false, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			policy, err := NewPolicy(test.settings)
			require.NoError(t, err)
			start, attempts := time.Now(), 0
			err = policy.Run(t.Context(), func(error) bool { return test.passes }, func() error { attempts++; return assert.AnError })
			require.ErrorIs(t, err, assert.AnError)
			assert.Equal(t, test.attempts, attempts, test.reason)
			assert.Equal(t, test.takes, time.Since(start), test.reason)
		})
	}
}

// throttling answers 429 with this Retry-After.
type throttling string

func (pause throttling) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {string(pause)}}, Body: http.NoBody}, nil
}

func send(transport http.RoundTripper) error {
	response, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, "/", nil))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestAShortPauseIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, start := Heed(throttling("3")), time.Now()
		require.NoError(t, errors.Join(send(transport), send(transport)))
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestALongPauseFailsAtOnceAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, start := Heed(throttling("86400")), time.Now()
		require.NoError(t, send(transport))
		require.Equal(t, HeldBack{Until: start.Add(maxRetryAfter)}, send(transport))
		time.Sleep(maxRetryAfter)
		require.NoError(t, send(transport))
	})
}

// lateThrottling answers each request a second later than the one before, with the next Retry-After.
type lateThrottling struct {
	pauses []throttling
	asked  atomic.Int64
}

func (l *lateThrottling) RoundTrip(request *http.Request) (*http.Response, error) {
	turn := l.asked.Add(1)
	time.Sleep(time.Duration(turn) * time.Second)
	return l.pauses[turn-1].RoundTrip(request)
}

func TestTheLongestOfOverlappingPausesHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, start := Heed(&lateThrottling{pauses: []throttling{"5", "60", "1", "1"}}), time.Now()
		for range 3 {
			go func() { assert.NoError(t, send(transport)) }()
		}
		time.Sleep(1500 * time.Millisecond)
		assert.Equal(t, HeldBack{Until: start.Add(62 * time.Second)}, send(transport))
	})
}
