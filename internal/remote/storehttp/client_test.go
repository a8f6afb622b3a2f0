package storehttp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// server stands in for the network. It gets the number of each attempt, from 1.
type server struct {
	answer   func(attempt int) (*http.Response, error)
	attempts atomic.Int64
}

func (s *server) RoundTrip(*http.Request) (*http.Response, error) {
	return s.answer(int(s.attempts.Add(1)))
}

func (s *server) client(t *testing.T, options Options) Client {
	options.Transport = func(*http.Transport) http.RoundTripper { return s }
	client, err := New(options)
	require.NoError(t, err)
	return client
}

func answer(code int, retryAfter string) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Retry-After": {retryAfter}}, Body: http.NoBody}
}

func answering(code int, retryAfter string) *server {
	return &server{answer: func(int) (*http.Response, error) { return answer(code, retryAfter), nil }}
}

func failing(err error) *server {
	return &server{answer: func(int) (*http.Response, error) { return nil, err }}
}

func send(ctx context.Context, client Client) error {
	_, err := client.Send(ctx, http.MethodGet, "http://store.invalid", nil, "")
	return err
}

func TestRetrySettings(t *testing.T) {
	for _, test := range []struct {
		reason   string
		settings *v1.RetrySettings
		attempts int
		takes    time.Duration
	}{
		{"the default is two retries, the second twice as late", nil, 3, 750 * time.Millisecond},
		{"the doubling ends", &v1.RetrySettings{MaxRetries: new(int32(6))}, 7, 7750 * time.Millisecond},
		{"the settings count retries", &v1.RetrySettings{MaxRetries: new(int32(4)), RetryInterval: "2s"}, 5, 8 * time.Second},
		{"zero turns them off", &v1.RetrySettings{MaxRetries: new(int32(0))}, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			broken, start := answering(http.StatusBadGateway, ""), time.Now()
			require.EqualError(t, send(t.Context(), broken.client(t, Options{Retry: test.settings})), "the server answered 502 Bad Gateway")
			assert.EqualValues(t, test.attempts, broken.attempts.Load(), test.reason)
			assert.Equal(t, test.takes, time.Since(start), test.reason)
		})
	}
}

func TestWhatIsRetried(t *testing.T) {
	for reason, test := range map[string]struct {
		code        int
		err         error
		read, write bool
	}{
		"throttling":                   {code: http.StatusTooManyRequests, read: true, write: true},
		"what the service declines":    {code: http.StatusPreconditionFailed, read: true, write: true},
		"no connection":                {err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}, read: true, write: true},
		"no such host":                 {err: &net.DNSError{}, read: true, write: true},
		"a server's fault":             {code: http.StatusInternalServerError, read: true},
		"a gateway's fault":            {code: http.StatusServiceUnavailable, read: true},
		"a connection that is reset":   {err: &net.OpError{Op: "read", Err: syscall.ECONNRESET}, read: true},
		"an answer that breaks off":    {err: io.ErrUnexpectedEOF, read: true},
		"a timeout":                    {err: os.ErrDeadlineExceeded},
		"what the server cannot do":    {code: http.StatusNotImplemented},
		"a refusal":                    {code: http.StatusForbidden},
		"a credential that is refused": {code: http.StatusUnauthorized},
	} {
		synctest.Test(t, func(t *testing.T) {
			for ctx, retried := range map[context.Context]bool{t.Context(): test.read, AsWrite(t.Context()): test.write} {
				store := answering(test.code, "")
				if test.err != nil {
					store = failing(test.err)
				}
				options := Options{Temporary: func(answer *StatusError) bool { return answer.Code == http.StatusPreconditionFailed }}
				require.Error(t, send(ctx, store.client(t, options)))
				assert.Equal(t, retried, store.attempts.Load() > 1, "%s, as a write: %v", reason, isWrite(ctx))
			}
		})
	}
}

func TestAWriteIsSentOnceOnAReusedConnectionThatIsLost(t *testing.T) {
	var writes atomic.Int64
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/creds" {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	defer store.Close()
	client, err := New(Options{})
	require.NoError(t, err)
	_, err = client.Send(t.Context(), http.MethodGet, store.URL+"/login", nil, "")
	require.NoError(t, err)
	_, err = client.Send(AsWrite(t.Context()), http.MethodGet, store.URL+"/creds", nil, "")
	require.Error(t, err)
	assert.EqualValues(t, 1, writes.Load())
}

var noRetries = Options{Retry: &v1.RetrySettings{MaxRetries: new(int32(0))}}

func isThrottling(err error) bool { return StatusOf(err).Code == http.StatusTooManyRequests }

func TestAShortPauseIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, start := answering(http.StatusTooManyRequests, "3").client(t, noRetries), time.Now()
		require.True(t, isThrottling(send(t.Context(), client)))
		require.True(t, isThrottling(send(t.Context(), client)))
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestALongPauseFailsAtOnceAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, start := answering(http.StatusTooManyRequests, "86400").client(t, noRetries), time.Now()
		require.True(t, isThrottling(send(t.Context(), client)))
		require.Equal(t, ThrottledError{Until: start.Add(maxRetryAfter)}, send(t.Context(), client))
		time.Sleep(maxRetryAfter)
		require.True(t, isThrottling(send(t.Context(), client)))
	})
}

func TestTheLongestOfOverlappingPausesHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := &server{answer: func(attempt int) (*http.Response, error) {
			time.Sleep(time.Duration(attempt) * time.Second)
			return answer(http.StatusTooManyRequests, []string{"5", "60", "1", "1"}[attempt-1]), nil
		}}
		client, start := late.client(t, noRetries), time.Now()
		for range 3 {
			go func() { assert.True(t, isThrottling(send(t.Context(), client))) }()
		}
		time.Sleep(1500 * time.Millisecond)
		assert.Equal(t, ThrottledError{Until: start.Add(62 * time.Second)}, send(t.Context(), client))
	})
}

func TestErrorsQuoteNoCredential(t *testing.T) {
	err := StatusError{Code: http.StatusUnauthorized, Message: "bad\n  token s3cret" + strings.Repeat("!", 1000), Body: []byte("s3cret")}.Err("s3cret", "")
	require.ErrorAs(t, err, &CredentialError{})
	assert.Regexp(t, `^bad token \*\*\*!{387} \(401 Unauthorized\)$`, err.Error())

	unresolved := &net.DNSError{Name: "s3cret.invalid"}
	for _, cause := range []error{unresolved, errors.New(`malformed HTTP response "s3cret"`)} {
		err := send(t.Context(), failing(cause).client(t, Options{Retry: noRetries.Retry, SecretAddress: true}))
		assert.NotContains(t, cmp.Or(err, cause).Error(), "s3cret")
	}
	assert.ErrorContains(t, send(t.Context(), failing(unresolved).client(t, noRetries)), unresolved.Name)
}

// Neither part opens a connection: the first has no network behind it, and the second asks the dialer's check alone.
func TestATenantReachesNoLinkLocalAddress(t *testing.T) {
	for host, refused := range map[string]bool{
		"169.254.0.7": true, "[::ffff:169.254.0.7]": true, "[fe80::7]": true, "[fe80::7%25eth0]": true, "[fd00:ec2::7]": true,
		"10.0.0.7": false, "127.0.0.1": false, "[fd00::7]": false, "vault.invalid": false,
	} {
		for _, namespaced := range []bool{true, false} {
			store := answering(http.StatusOK, "")
			_, err := store.client(t, Options{Namespaced: namespaced}).Send(t.Context(), http.MethodGet, "http://"+host+":8200", nil, "")
			assert.Equal(t, refused && namespaced, errors.Is(err, ErrLinkLocal), host)
			assert.Equal(t, refused && namespaced, store.attempts.Load() == 0, host)
		}
		assert.Equal(t, refused, errors.Is(tenantDialer.Control("tcp", host+":8200", nil), ErrLinkLocal), host)
	}
}
