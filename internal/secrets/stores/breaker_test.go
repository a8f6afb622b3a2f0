package stores_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
)

var (
	errRevoked   = providers.CredentialError{Cause: errors.New("revoked")}
	errSealed    = &storehttp.StatusError{Code: http.StatusServiceUnavailable, Message: "sealed"}
	errForbidden = &storehttp.StatusError{Code: http.StatusForbidden}
)

// service is a store on a fake clock. Its health check always passes, as that of a cached login does.
type service struct {
	*fixture
	providers     []providers.Provider
	mutex         sync.Mutex
	failure       func(namespace, key string) error
	sent, resumed atomic.Int32
	// before, if set, runs at the start of each read.
	before func(context.Context)
}

type serviceClient struct {
	echo
	service   *service
	namespace string
}

func (c *serviceClient) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	c.service.sent.Add(1)
	if c.service.before != nil {
		c.service.before(ctx)
	}
	c.service.mutex.Lock()
	err := c.service.failure(c.namespace, ref.Key)
	c.service.mutex.Unlock()
	if errors.Is(err, context.DeadlineExceeded) {
		<-ctx.Done()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref.Key, err)
	}
	return nil, nil
}

// withService has a ClusterSecretStore with an identity for each namespace.
func withService(t *testing.T, test func(*testing.T, *service)) {
	synctest.Test(t, func(t *testing.T) {
		s := &service{fixture: newFixture(t, &v1.ClusterSecretStore{}, tokenIn(""), false)}
		s.providers = []providers.Provider{{Name: "vault", Open: func(_ context.Context, config providers.Config) (providers.Client, error) {
			return &serviceClient{echo: echo{fixture: s.fixture}, service: s, namespace: config.Namespace}, nil
		}}}
		s.Pool = stores.NewPool(s, stores.Options{Providers: s.providers})
		defer func() { s.Close() }()
		s.Resumed.Listen(func(v1.ObjectReference) { s.resumed.Add(1) })
		test(t, s)
	})
}

func (s *service) fail(failure func(namespace, key string) error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.failure = failure
}

func (s *service) failAll(err error) { s.fail(func(string, string) error { return err }) }

// failBad fails the keys that start with "bad".
func (s *service) failBad(err error) {
	s.fail(func(_, key string) error { return map[bool]error{true: err}[strings.HasPrefix(key, "bad")] })
}

func (s *service) getIn(namespace, key string) error {
	reader, err := s.Reader(context.Background(), s.store.Reference(), namespace)
	if err == nil {
		_, err = reader.Get(context.Background(), providers.Ref{Key: key})
	}
	return err
}

func (s *service) get(key string) error { return s.getIn("blue", key) }

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func TestAStoreThatIsDownGetsOneProbeEveryFourSeconds(t *testing.T) {
	for name, test := range map[string]struct{ namespaces, keys, firstReads int }{
		"many keys":       {1, 100, 2},
		"one key":         {1, 1, 1},
		"many identities": {20, 1, 20},
	} {
		withService(t, func(t *testing.T, s *service) {
			readAll := func(check func(require.TestingT, error, ...any)) {
				for i := range 100 {
					check(t, s.getIn(fmt.Sprint("team-", i%test.namespaces), fmt.Sprint("key-", i%test.keys)), name)
				}
			}
			s.failAll(errSealed)
			for range 600 {
				readAll(require.Error)
				pass(time.Second)
			}
			assert.EqualValues(t, test.firstReads+150, s.sent.Load(), name)

			s.failAll(nil)
			pass(4 * time.Second)
			assert.EqualValues(t, 1, s.resumed.Load(), name)
			readAll(require.NoError)
			before := s.sent.Load()
			pass(time.Minute)
			assert.Equal(t, before, s.sent.Load(), "the probes have ended")
		})
	}
}

func TestARefusedCredentialCostsFewReads(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.failAll(errRevoked)
		for i := range 3600 {
			if err := s.get(fmt.Sprint("key-", i%100)); i >= 2 {
				require.EqualError(t, err, "revoked", "it names no other user's key")
			}
			pass(time.Second)
		}
		assert.EqualValues(t, 2+30+58, s.sent.Load(), "one a minute, after the first two minutes")

		s.failAll(providers.ErrNotFound)
		pass(time.Minute)
		assert.EqualValues(t, 1, s.resumed.Load(), "any answer shows that the credential works")
	})
}

func TestARefusedCredentialStopsNoOtherAndItsReplacementIsTriedAtOnce(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.fail(func(namespace, _ string) error { return map[string]error{"blue": errRevoked}[namespace] })
		require.Error(t, errors.Join(s.get("a"), s.get("b")))
		require.NoError(t, s.getIn("red", "a"))

		s.failAll(nil)
		require.Error(t, s.get("c"))
		s.version.Add(1)
		assert.NoError(t, s.get("c"))
	})
}

func TestOneRefusedKeyStopsNoOther(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.failBad(errRevoked)
		for range 3 {
			require.EqualError(t, s.get("bad"), "bad: revoked")
		}
		assert.EqualValues(t, 1, s.sent.Load())
		require.NoError(t, s.get("good"))

		s.failAll(nil)
		assert.NoError(t, s.get("bad"), "a store that answers is asked for every key")
	})
}

func TestOtherFailuresStopNothing(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.failAll(errForbidden)
		require.Error(t, errors.Join(s.get("a"), s.get("b"), s.get("a")))
		pass(time.Minute)
		assert.EqualValues(t, 3, s.sent.Load())
	})
}

func TestKeysThatAlwaysFailStopTheOthersOnlyOnce(t *testing.T) {
	for _, failure := range []error{errRevoked, errSealed} {
		withService(t, func(t *testing.T, s *service) {
			s.failBad(failure)
			require.Error(t, errors.Join(s.get("bad-1"), s.get("bad-2")))
			require.Error(t, s.get("good"))
			for range 20 {
				pass(4 * time.Second)
				require.Error(t, errors.Join(s.get("bad-1"), s.get("bad-2")))
				require.NoError(t, s.get("good"))
			}
			assert.EqualValues(t, 1, s.resumed.Load())
		})
	}
}

func TestKeysThatFailAfterAnAnswerStopNoOther(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.failBad(errSealed)
		require.NoError(t, s.get("good"))
		require.Error(t, errors.Join(s.get("bad-1"), s.get("bad-2")))
		synctest.Wait()
		assert.NoError(t, s.get("other"))
	})
}

func TestACommandAsksForEveryKey(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.Pool = stores.NewPool(s, stores.Options{OnePass: true, Providers: s.providers})
		s.failBad(errSealed)
		require.Error(t, errors.Join(s.get("bad-1"), s.get("bad-2")))
		assert.NoError(t, s.get("good"))
	})
}

func TestNeitherForbiddenKeysNorAProbeThatHangsDelayRecovery(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.failAll(errSealed)
		for _, key := range []string{"good", "bad-1", "bad-2", "bad-3"} {
			require.Error(t, s.get(key))
		}
		s.failAll(context.DeadlineExceeded)
		pass(4 * time.Second)
		s.failBad(errForbidden)
		pass(4 * time.Second)
		assert.NoError(t, s.get("good"))
	})
}

func TestAHealthCheckThatPassesWhileReadsFailWakesNoOne(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.store.StoreSpec().Provider.Vault.Auth.TokenSecretRef.Namespace = "vault"
		s.failAll(errRevoked)
		require.Error(t, errors.Join(s.get("a"), s.get("b")))
		for range 10 {
			require.EqualError(t, s.Check(t.Context(), s.store), "revoked")
			pass(4 * time.Second)
		}
		assert.Zero(t, s.resumed.Load())
	})
}

func TestProbesEndWhenNoOneAsksAnyMore(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.failAll(errSealed)
		require.Error(t, s.get("a"))
		pass(12 * time.Minute)
		before := s.sent.Load()
		pass(time.Hour)
		assert.Equal(t, before, s.sent.Load())
	})
}

func TestAHeldReadNamesNoOtherKey(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		s.fail(func(_, key string) error {
			return &storehttp.StatusError{Code: http.StatusTooManyRequests, Message: "quota exceeded for " + key}
		})
		require.Error(t, errors.Join(s.get("a"), s.get("b")))
		assert.EqualError(t, s.get("c"), "the server answered 429 Too Many Requests")
	})
}

func TestAReadThatFailsAfterManyAnswersIsProbedSeldom(t *testing.T) {
	withService(t, func(t *testing.T, s *service) {
		client, err := storehttp.New(storehttp.Options{Transport: func(*http.Transport) http.RoundTripper { return alwaysOK{} }})
		require.NoError(t, err)
		s.before = func(ctx context.Context) {
			for range 400 {
				_, _ = client.Send(ctx, http.MethodGet, "http://store.invalid", nil, "")
			}
		}
		s.failAll(errSealed)
		require.Error(t, s.get("a"))
		pass(10 * time.Minute)
		assert.EqualValues(t, 1+2, s.sent.Load())
	})
}

type alwaysOK struct{}

func (alwaysOK) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}
