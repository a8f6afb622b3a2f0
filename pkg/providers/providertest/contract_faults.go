package providertest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
)

const (
	// hopelessWait ends a call to a service that never answers.
	hopelessWait = 100 * time.Millisecond
	// faultWait ends the retries of an SDK that would go on for longer.
	faultWait = 3 * time.Second
)

// meet checks that a fault is an error, but not one that could delete a target, and that the client outlives it.
func (c Contract) meet(t *testing.T, fault Fault) {
	client, faults := c.open(t)
	calls := map[string]func(context.Context) error{
		"Extract": func(ctx context.Context) error {
			_, err := client.Extract(ctx, providers.Ref{Key: login.Name})
			return err
		},
	}
	// A provider that passes an answer on whole cannot know that it is garbled.
	if fault != Garbled || !c.Lacks.Property {
		calls["Get"] = func(ctx context.Context) error {
			_, err := client.Get(ctx, providers.Ref{Key: login.Name, Property: "password"})
			return err
		}
	}
	if !c.Lacks.Find {
		calls["Find"] = func(ctx context.Context) error {
			_, err := client.Find(ctx, providers.Query{Name: batchName})
			return err
		}
	}
	wait := faultWait
	if fault == TimedOut {
		wait = hopelessWait
	}

	// With the login done, the fault meets the reads themselves.
	require.NoError(t, calls["Extract"](t.Context()))
	faults.Set(fault)
	for name, call := range calls {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		err := call(ctx)
		cancel()
		requireFailure(t, err, false, name)
		// Where everything is denied, a new login is too.
		if fault != Denied {
			require.Equal(t, fault == Unauthorized, refusesCredential(err), "%s: is %q a CredentialError?", name, err)
		}
	}

	faults.Set(Healthy)
	require.Eventually(t, func() bool { return calls["Extract"](t.Context()) == nil }, time.Minute, hopelessWait, "the client must work again")

	if fault == Denied {
		faults.Plan(Denied, 0, 1)
		require.False(t, refusesCredential(calls["Extract"](t.Context())), "one denied key must not stop the store")
	}
}

func refusesCredential(err error) bool {
	_, is := errors.AsType[providers.CredentialError](err)
	return is
}

func (c Contract) throttledOnce(t *testing.T) {
	client, faults := c.open(t)
	_, err := client.Extract(t.Context(), providers.Ref{Key: login.Name})
	require.NoError(t, err)

	before := len(faults.Requests())
	faults.Plan(Throttled, 0, 1)
	fields, err := client.Extract(t.Context(), providers.Ref{Key: login.Name})
	require.NoError(t, err)
	require.Equal(t, login.Fields, Strings(fields))
	require.GreaterOrEqual(t, len(faults.Requests()), before+2, "the throttled request and its repeat")
}

// findFailsHalfway rules out a partial result, which would remove keys from a target.
func (c Contract) findFailsHalfway(t *testing.T) {
	client, faults := c.open(t)
	requests := 0
	// The first round may include a login.
	for range 2 {
		before := len(faults.Requests())
		_, err := client.Find(t.Context(), providers.Query{Name: batchName})
		require.NoError(t, err)
		requests = len(faults.Requests()) - before
	}

	faults.Plan(Denied, requests-1, -1)
	_, err := client.Find(t.Context(), providers.Query{Name: batchName})
	requireFailure(t, err, false, "the last request was denied")
}

func requireFailure(t *testing.T, err error, notFound bool, what string) {
	t.Helper()
	require.Error(t, err, what)
	require.Equal(t, notFound, errors.Is(err, providers.ErrNotFound), "%s: is %q ErrNotFound?", what, err)
	require.NotContains(t, err.Error(), Planted, what)
}
