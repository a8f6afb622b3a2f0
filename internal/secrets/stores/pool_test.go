package stores_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
)

// fixture is one store, in a cluster where every Secret exists and holds its own reference.
type fixture struct {
	*stores.Pool
	store         v1.Store
	version       atomic.Int32
	opened, shut  atomic.Int32
	openFailure   error
	lastConfig    providers.Config
	duringTheRead func()
	duringTheOpen func(context.Context) error
}

func newFixture(t *testing.T, store v1.Store, spec string, allowAmbient bool) *fixture {
	t.Helper()
	store.SetName("store")
	require.NoError(t, yaml.Unmarshal([]byte(spec), store.StoreSpec()))
	f := &fixture{store: store, duringTheRead: func() {}}
	f.Pool = stores.NewPool(f, stores.Options{AllowAmbient: allowAmbient, Providers: []providers.Provider{{Name: "vault", Open: f.open}}})
	t.Cleanup(f.Close)
	return f
}

func namespaced() v1.Store {
	store := &v1.SecretStore{}
	store.Namespace = "blue"
	return store
}

func tokenIn(namespace string) string {
	return fmt.Sprintf("provider: {vault: {auth: {tokenSecretRef: {name: token, namespace: %q}}}}", namespace)
}

func (f *fixture) Store(context.Context, v1.ObjectReference) (v1.Store, error) { return f.store, nil }

func (f *fixture) NamespaceLabels(_ context.Context, name string) (map[string]string, error) {
	return map[string]string{"name": name}, nil
}

func (f *fixture) Object(_ context.Context, ref v1.ObjectReference) (providers.Object, error) {
	return providers.Object{Reference: ref}, nil
}

func (f *fixture) Version(context.Context, v1.ObjectReference) string {
	return fmt.Sprint(f.version.Load())
}

func (f *fixture) Token(_ context.Context, account v1.ObjectReference, _ time.Duration, audiences []string) (string, error) {
	return fmt.Sprint(account, audiences), nil
}

func (f *fixture) open(ctx context.Context, config providers.Config) (providers.Client, error) {
	f.opened.Add(1)
	f.lastConfig = config
	if f.duringTheOpen != nil {
		if err := f.duringTheOpen(ctx); err != nil {
			return nil, err
		}
	}
	token, err := config.Credentials.Object(ctx, config.Spec.Provider.Vault.Auth.TokenSecretRef.Reference())
	return &echo{fixture: f, identity: token.Reference.String()}, errors.Join(err, f.openFailure)
}

// identity says whose token serves a namespace.
func (f *fixture) identity(namespace string) (string, error) {
	reader, err := f.Reader(context.Background(), f.store.Reference(), namespace)
	if err != nil {
		return "", err
	}
	value, err := reader.Get(context.Background(), providers.Ref{})
	return string(value), err
}

type echo struct {
	providers.Reader
	fixture  *fixture
	identity string
	closed   atomic.Bool
}

func (e *echo) Get(context.Context, providers.Ref) ([]byte, error) {
	if e.fixture.duringTheRead(); e.closed.Load() {
		return nil, errors.New("closed during a call")
	}
	return []byte(e.identity), nil
}

func (e *echo) Check(context.Context) error { return nil }

func (e *echo) Close(context.Context) error {
	e.closed.Store(true)
	e.fixture.shut.Add(1)
	return nil
}

func TestASecretStoreReachesOnlyItsNamespace(t *testing.T) {
	f := newFixture(t, namespaced(), tokenIn("red"), false)
	_, err := f.identity("blue")
	require.ErrorContains(t, err, "spec.provider.vault.auth.tokenSecretRef.namespace")
	require.Error(t, f.Check(t.Context(), f.store))
	assert.Zero(t, f.opened.Load())

	f = newFixture(t, namespaced(), tokenIn(""), false)
	identity, err := f.identity("blue")
	require.NoError(t, err)
	assert.Equal(t, "Secret blue/token", identity)

	// Nor can a provider ask for what the settings do not show.
	credentials := f.lastConfig.Credentials
	_, err = credentials.Object(t.Context(), v1.ObjectReference{Kind: v1.SecretKind, Namespace: "red", Name: "token"})
	require.ErrorContains(t, err, "outside the namespace blue")
	_, err = credentials.Token(t.Context(), v1.ServiceAccountSelector{Namespace: "red", Name: "admin"}, time.Hour)
	require.ErrorContains(t, err, "outside the namespace blue")
}

func TestAGeneratorReachesOnlyItsCallersNamespace(t *testing.T) {
	credentials := newFixture(t, namespaced(), tokenIn(""), false).CallersCredentials("blue")
	token, err := credentials.Token(t.Context(), v1.ServiceAccountSelector{Namespace: "red", Name: "admin", Audiences: []string{"a"}}, time.Hour, "b")
	require.NoError(t, err)
	assert.Equal(t, "ServiceAccount blue/admin [a b]", token)
	assert.ErrorIs(t, credentials.Ambient(), stores.ErrAmbient)
}

func TestWhoMayUseTheControllersIdentity(t *testing.T) {
	for name, test := range map[string]struct {
		store v1.Store
		flag  bool
		want  error
	}{
		"a SecretStore":               {namespaced(), false, stores.ErrAmbient},
		"a SecretStore with the flag": {namespaced(), true, nil},
		"a ClusterSecretStore":        {&v1.ClusterSecretStore{}, false, nil},
	} {
		f := newFixture(t, test.store, tokenIn("blue"), test.flag)
		require.NoError(t, f.Check(t.Context(), f.store))
		assert.Equal(t, test.want, f.lastConfig.Credentials.Ambient(), name)
	}
}

func TestNamespacesShareAClientOnlyWhereTheyShareAnIdentity(t *testing.T) {
	shared, own := newFixture(t, &v1.ClusterSecretStore{}, tokenIn("vault"), false), newFixture(t, &v1.ClusterSecretStore{}, tokenIn(""), false)
	for _, namespace := range []string{"blue", "red", "blue"} {
		identity, err := shared.identity(namespace)
		require.NoError(t, err)
		assert.Equal(t, "Secret vault/token", identity)
		identity, err = own.identity(namespace)
		require.NoError(t, err)
		assert.Equal(t, "Secret "+namespace+"/token", identity)
	}
	assert.EqualValues(t, 1, shared.opened.Load())
	assert.EqualValues(t, 2, own.opened.Load())
	assert.ErrorIs(t, own.Check(t.Context(), own.store), providers.ErrCannotCheck)
}

func TestConditions(t *testing.T) {
	const conditions = "\nconditions: [{namespaces: [listed]}, {namespaceRegexes: [team-]}, {namespaceSelector: {matchLabels: {name: labelled}}}]"
	f := newFixture(t, &v1.ClusterSecretStore{}, tokenIn("vault")+conditions, false)
	for namespace, admitted := range map[string]bool{"listed": true, "my-team-a": true, "labelled": true, "listed-not": false} {
		_, err := f.identity(namespace)
		assert.Equal(t, admitted, err == nil, namespace)
	}

	_, err := newFixture(t, namespaced(), tokenIn("")+conditions, false).identity("blue")
	require.NoError(t, err, "a SecretStore ignores them")

	_, err = newFixture(t, &v1.ClusterSecretStore{}, tokenIn("vault")+"\nconditions: [{namespaces: [blue]}, {namespaceRegexes: ['(']}]", false).identity("blue")
	assert.ErrorContains(t, err, "spec.conditions[1].namespaceRegexes[0]")
}

func TestAClientIsOpenedOnceAndReplacedWhenItsStoreOrCredentialChanges(t *testing.T) {
	f := newFixture(t, namespaced(), tokenIn(""), false)
	burst := func() {
		var syncs sync.WaitGroup
		for range 20 {
			syncs.Go(func() {
				_, err := f.identity("blue")
				assert.NoError(t, err)
			})
		}
		syncs.Wait()
	}
	burst()
	f.version.Add(1)
	burst()
	f.store.SetGeneration(2)
	burst()
	assert.EqualValues(t, 3, f.opened.Load())
	assert.Eventually(t, func() bool { return f.shut.Load() == 2 }, testenv.Patience, testenv.Poll)
}

func TestAClientIsNotClosedDuringACall(t *testing.T) {
	f := newFixture(t, namespaced(), tokenIn(""), false)
	f.duringTheRead = f.Close
	_, err := f.identity("blue")
	require.NoError(t, err)
	f.Close()
	assert.EqualValues(t, 1, f.shut.Load())
}

func TestAFailureToOpenIsNotKept(t *testing.T) {
	f := newFixture(t, namespaced(), tokenIn(""), false)
	f.openFailure = errors.New("refused")
	_, err := f.identity("blue")
	require.EqualError(t, err, "SecretStore blue/store: refused")

	f.openFailure = nil
	_, err = f.identity("blue")
	assert.NoError(t, err)
}

func TestOneSyncReadsThroughOneSession(t *testing.T) {
	f := newFixture(t, namespaced(), tokenIn(""), false)
	reader, err := f.Reader(t.Context(), f.store.Reference(), "blue")
	require.NoError(t, err)
	_, err = reader.Get(t.Context(), providers.Ref{})
	require.NoError(t, err)

	f.version.Add(1)
	_, err = f.identity("blue")
	require.NoError(t, err)
	_, err = reader.Get(t.Context(), providers.Ref{})
	assert.ErrorIs(t, err, stores.ErrReplaced)
}

func TestACallerThatGivesUpFailsNoOtherWhoWaitsForTheStoreToOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, namespaced(), tokenIn(""), false)
		f.duringTheOpen = func(ctx context.Context) error {
			time.Sleep(time.Second)
			return ctx.Err()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		var first sync.WaitGroup
		first.Go(func() { assert.ErrorIs(t, f.Check(impatient, f.store), context.DeadlineExceeded) })
		synctest.Wait()

		_, err := f.identity("blue")
		require.NoError(t, err)
		first.Wait()
	})
}
