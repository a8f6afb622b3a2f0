package onepasswordsdk

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/1password/onepassword-sdk-go"
	"golang.org/x/sync/semaphore"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// longestPause holds a store that keeps failing to 144 requests a day. Failed requests count against the quota too.
const longestPause = 10 * time.Minute

// core is the SDK. It has one WebAssembly instance for the process, and does not guard its start.
type core struct {
	signIn              func(ctx context.Context, token string, info v1.OnePasswordIntegrationInfo) (*onepassword.Client, error)
	turn                *semaphore.Weighted
	timeout, firstPause time.Duration
}

// run makes one call. A caller that gives up leaves it running, since a call that is cut off could harm the instance that all stores share.
func run[T any](ctx context.Context, sdk *core, call func(context.Context) (T, error)) (none T, _ error) {
	if err := sdk.turn.Acquire(ctx, 1); err != nil {
		return none, fmt.Errorf("waiting for 1Password: %w", context.Cause(ctx))
	}
	var value T
	done := make(chan error, 1)
	go func() {
		defer sdk.turn.Release(1)
		own, cancel := context.WithTimeout(context.WithoutCancel(ctx), sdk.timeout)
		defer cancel()
		err := errUnknown
		defer func() {
			_ = recover()
			storehttp.Observe(ctx, err != nil)
			done <- explain(err)
		}()
		value, err = call(own)
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, fmt.Errorf("waiting for 1Password: %w", context.Cause(ctx))
	}
}

// session is one service account's use of the SDK. Its store's turn guards it.
type session struct {
	core   *core
	token  string
	info   v1.OnePasswordIntegrationInfo
	client *onepassword.Client

	// failure is given in place of any request until resumeAt.
	failure  error
	pause    time.Duration
	resumeAt time.Time
}

// ask makes one request, after signing in if need be.
func ask[T any](ctx context.Context, s *session, call func(context.Context, *onepassword.Client) (T, error)) (none T, err error) {
	if time.Now().Before(s.resumeAt) {
		return none, s.failure
	}
	if s.client == nil {
		client, err := run(ctx, s.core, func(ctx context.Context) (*onepassword.Client, error) { return s.core.signIn(ctx, s.token, s.info) })
		if err != nil {
			return none, s.fail(ctx, storehttp.LoginFailure(settingsPath+".auth.serviceAccountSecretRef: signing in: "+err.Error(), err))
		}
		s.client = client
	}
	client := s.client
	value, err := run(ctx, s.core, func(ctx context.Context) (T, error) {
		// The client's finalizer ends its session, and the SDK's own calls do not keep it alive.
		defer runtime.KeepAlive(client)
		return call(ctx, client)
	})
	if _, refused := errors.AsType[providers.CredentialError](err); refused {
		s.client = nil
	}
	if storehttp.Outage(err) != nil {
		return none, s.fail(ctx, err)
	}
	return value, err
}

// fail pauses the session, for twice as long each time while the failures go on. A pause that has begun is not prolonged.
func (s *session) fail(ctx context.Context, err error) error {
	if ctx.Err() != nil || time.Now().Before(s.resumeAt) {
		return err
	}
	if time.Since(s.resumeAt) > longestPause {
		s.pause = 0
	}
	s.pause = min(max(2*s.pause, s.core.firstPause), longestPause)
	s.failure, s.resumeAt = err, time.Now().Add(s.pause)
	return err
}
