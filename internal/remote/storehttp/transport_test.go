package storehttp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// slowSets answers after the delay of each set of connections. The last delay holds for all later sets.
func slowSets(t *testing.T, options Options, delays ...time.Duration) Client {
	var made atomic.Int64
	options.Transport = func(*http.Transport) http.RoundTripper {
		delay := delays[min(int(made.Add(1)), len(delays))-1]
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if !sleep(request.Context(), delay) {
				return nil, request.Context().Err()
			}
			return answer(http.StatusOK, ""), nil
		})
	}
	client, err := New(options)
	require.NoError(t, err)
	return client
}

func TestASilentConnectionIsLeft(t *testing.T) {
	const silent = time.Hour
	for reason, test := range map[string]struct {
		options Options
		write   bool
		delays  []time.Duration
		takes   time.Duration
		fails   bool
	}{
		"a read is also sent on a new one":  {delays: []time.Duration{silent, 0}, takes: 8 * time.Second},
		"and again while those are silent":  {delays: []time.Duration{silent, silent, silent, 0}, takes: 24 * time.Second},
		"a slow server loses no time by it": {delays: []time.Duration{20 * time.Second}, takes: 20 * time.Second},
		"the time limit holds":              {delays: []time.Duration{silent}, takes: RequestTimeout, fails: true},
		"a write starts on a new one":       {write: true, delays: []time.Duration{silent, 0}},
		"a write is never copied":           {write: true, delays: []time.Duration{0, silent, 0}, takes: RequestTimeout, fails: true},
		"nor is a read without retries":     {options: noRetries, delays: []time.Duration{silent, 0}, takes: RequestTimeout, fails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, start := t.Context(), time.Now()
			if test.write {
				ctx = AsWrite(ctx)
			}
			err := send(ctx, slowSets(t, test.options, test.delays...))
			assert.Equal(t, test.fails, err != nil, reason)
			assert.Equal(t, test.fails, Outage(err) != nil, reason)
			assert.Equal(t, test.takes, time.Since(start), reason)
		})
	}
}

func TestABusyHTTP2ConnectionIsLeftAfterAFailure(t *testing.T) {
	var oldNode atomic.Value
	busy := make(chan struct{})
	store := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		if oldNode.CompareAndSwap(nil, r.RemoteAddr) {
			close(busy)
			<-r.Context().Done()
		} else if oldNode.Load() == r.RemoteAddr {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	store.EnableHTTP2 = true
	store.StartTLS()
	t.Cleanup(store.Close)
	client, err := New(Options{TLS: store.Client().Transport.(*http.Transport).TLSClientConfig})
	require.NoError(t, err)

	go client.Send(t.Context(), http.MethodGet, store.URL, nil, "") //nolint:errcheck // it ends with the test
	<-busy
	_, err = client.Send(t.Context(), http.MethodGet, store.URL, nil, "")
	assert.NoError(t, err)
}

func TestAProbeIsSentOnceUntilItIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &server{answer: func(attempt int) (*http.Response, error) {
			return answer([]int{503, 200, 503, 200}[attempt-1], ""), nil
		}}
		answers := 0
		client, ctx := store.client(t, Options{}), AsProbe(t.Context(), func() { answers++ })
		require.Error(t, send(ctx, client))
		require.NoError(t, errors.Join(send(ctx, client), send(ctx, client)))
		assert.Equal(t, 2, answers)
	})
}

func TestThrottlingSlowsASearchDownAndDoesNotFailIt(t *testing.T) {
	for _, perSecond := range []int{5, 20, 100} {
		synctest.Test(t, func(t *testing.T) {
			quota, start := rate.NewLimiter(rate.Limit(perSecond), perSecond), time.Now()
			store := &server{answer: func(attempt int) (*http.Response, error) {
				time.Sleep(time.Duration(1+attempt%7) * time.Millisecond)
				if !quota.Allow() {
					return answer(http.StatusTooManyRequests, ""), nil
				}
				return answer(http.StatusOK, ""), nil
			}}
			client := store.client(t, Options{})
			var reads errgroup.Group
			reads.SetLimit(8)
			for range 400 {
				reads.Go(func() error { return send(AsSearch(t.Context()), client) })
			}
			require.NoError(t, reads.Wait(), perSecond)
			assert.Less(t, time.Since(start), 3*400*time.Second/time.Duration(perSecond), perSecond)
		})
	}
}

func TestUserAgent(t *testing.T) {
	for _, test := range []struct {
		keep        bool
		given, want string
	}{{false, "", "inlay/dev"}, {false, "inlay/dev", "inlay/dev"}, {false, "sdk/2", "inlay/dev sdk/2"}, {true, "", "inlay/dev"}, {true, "mine", "mine"}} {
		client, err := New(Options{KeepUserAgent: test.keep, Transport: func(*http.Transport) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				echo := httptest.NewRecorder()
				_, err := io.WriteString(echo, request.UserAgent())
				return echo.Result(), err
			})
		}})
		require.NoError(t, err)
		got, err := client.Send(context.Background(), http.MethodGet, "http://store.invalid", http.Header{"User-Agent": {test.given}}, "")
		require.NoError(t, err)
		assert.Equal(t, test.want, string(got))
	}
}
