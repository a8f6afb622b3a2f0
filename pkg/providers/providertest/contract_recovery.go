package providertest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/version"
	"inlay.dev/inlay/pkg/providers"
)

const (
	probeInterval = 25 * time.Millisecond
	recoveryWait  = time.Minute
)

// pooled is a store as the controller uses it, behind its circuit breaker.
type pooled struct {
	stores.Objects
	pool    *stores.Pool
	store   v1.SecretStore
	faults  *Faults
	resumed chan struct{}
}

func (c Contract) openPooled(t *testing.T, interval time.Duration) *pooled {
	p := &pooled{faults: NewFaults(t), resumed: make(chan struct{}, 1)}
	config := c.Config(t, p.faults)
	p.store.Namespace, p.store.Spec.Provider.Fake = Namespace, &v1.FakeProvider{}
	p.pool = stores.NewPool(p, stores.Options{ProbeInterval: interval, Providers: []providers.Provider{{
		Name: p.store.Spec.Provider.Name(),
		Open: func(ctx context.Context, _ providers.Config) (providers.Client, error) {
			return c.Provider.Open(ctx, config)
		},
	}}})
	p.pool.Resumed.Listen(func(v1.ObjectReference) {
		select {
		case p.resumed <- struct{}{}:
		default:
		}
	})
	t.Cleanup(p.pool.Close)
	return p
}

func (p *pooled) Store(context.Context, v1.ObjectReference) (v1.Store, error) { return &p.store, nil }

func (p *pooled) read(t *testing.T, key string) error {
	reader, err := p.pool.Reader(t.Context(), p.store.Reference(), Namespace)
	require.NoError(t, err)
	_, err = reader.Extract(t.Context(), providers.Ref{Key: key})
	return err
}

// failReads has so many users read a key of their own.
func (p *pooled) failReads(t *testing.T, users int) {
	requireFailure(t, p.read(t, login.Name), false, login.Name)
	for i := range users - 1 {
		requireFailure(t, p.read(t, fmt.Sprint("contract-user-", i)), false, "a read during the outage")
	}
}

func (c Contract) runRecovery(t *testing.T) {
	for _, fault := range []Fault{Broken, Dropped, Throttled, Unauthorized} {
		if !slices.Contains(c.Lacks.Faults, fault) {
			t.Run("recovers from "+string(fault), func(t *testing.T) { c.recoverFrom(t, fault, true) })
		}
	}
	if !slices.Contains(c.Lacks.Faults, Broken) {
		t.Run("recovers from broken before the login", func(t *testing.T) { c.recoverFrom(t, Broken, false) })
		t.Run("recovers from dropped before the login", func(t *testing.T) { c.recoverFrom(t, Dropped, false) })
		t.Run("failover", c.failover)
		t.Run("user agent", c.userAgent)
	}
	if !slices.Contains(c.Lacks.Faults, Unauthorized) {
		t.Run("refused login", c.refusedLogin)
	}
}

// recoverFrom checks that a store in trouble gets only probes, and that its users are woken when it is well again.
func (c Contract) recoverFrom(t *testing.T, fault Fault, loggedIn bool) {
	p := c.openPooled(t, probeInterval)
	if loggedIn {
		require.NoError(t, p.read(t, login.Name))
	}
	p.faults.Set(fault)
	p.failReads(t, 2)
	start, before := time.Now(), len(p.faults.Requests())
	p.failReads(t, 200)
	require.Eventually(t, func() bool { return len(p.faults.Requests()) > before+1 }, recoveryWait, probeInterval, "no probes")

	// A 401 may be followed by a login, and by the request again.
	perProbe := map[bool]int{false: 1, true: 3}[fault == Unauthorized]
	sent := len(p.faults.Requests()) - before
	assert.LessOrEqual(t, sent, perProbe*(int(time.Since(start)/probeInterval)+2))
	assert.Empty(t, p.resumed)

	p.faults.Set(Healthy)
	require.Eventually(t, func() bool { return len(p.resumed) > 0 && p.read(t, login.Name) == nil }, recoveryWait, probeInterval)
}

func (c Contract) refusedLogin(t *testing.T) {
	p := c.openPooled(t, time.Hour)
	p.faults.Set(Unauthorized)
	p.failReads(t, 2)
	before := len(p.faults.Requests())
	p.failReads(t, 200)
	assert.Len(t, p.faults.Requests(), before)

	p.faults.Set(Healthy)
	err := p.read(t, login.Name)
	require.True(t, refusesCredential(err), "is %q a CredentialError?", err)
	p.store.Generation++
	assert.NoError(t, p.read(t, login.Name), "a change is tried at once")
}

// failover has the old node go on answering, with errors, on the connections that it has.
func (c Contract) failover(t *testing.T) {
	client, faults := c.open(t)
	_, err := client.Extract(t.Context(), providers.Ref{Key: login.Name})
	require.NoError(t, err)
	faults.BreakConnections()
	_, err = client.Extract(t.Context(), providers.Ref{Key: login.Name})
	assert.NoError(t, err)
}

func (c Contract) userAgent(t *testing.T) {
	client, faults := c.open(t)
	_ = client.Check(t.Context())
	_, err := client.Extract(t.Context(), providers.Ref{Key: login.Name})
	require.NoError(t, err)
	require.NotEmpty(t, faults.Requests())
	for _, request := range faults.Requests() {
		assert.Regexp(t, "^"+version.UserAgent()+"( |$)", request.Header.Get("User-Agent"), request.URL.Path)
	}
}
