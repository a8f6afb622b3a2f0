package stores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// ErrUnsupported means that the store's provider is one that Inlay lacks.
var ErrUnsupported = errors.New("Inlay does not have this provider") //nolint:staticcheck // it starts with a name

// Options configures a Pool.
type Options struct {
	Providers []providers.Provider
	// AllowAmbient lends the process's own identity to namespaced stores too.
	AllowAmbient bool
	// ProbeInterval is the time between the probes of a store that is down. By default, 4 s.
	ProbeInterval time.Duration
	// OnePass is for a command, which cannot wait for a probe. It asks for every key, unless the credential is refused.
	OnePass bool
}

// Pool keeps one open client for each store and identity, and replaces it when the store or its credentials change.
type Pool struct {
	// Failed tells of a store whose read has failed, and Resumed of one that answers again after an outage.
	Failed, Resumed Notifier

	objects  Objects
	options  Options
	sessions sessions
	// validated has a validation for each store's reference. It is needed several times in each sync.
	validated sync.Map
}

type validation struct {
	uid        types.UID
	generation int64
	provider   providers.Provider
	err        error
}

// NewPool makes a Pool over the stores in objects.
func NewPool(objects Objects, options Options) *Pool {
	p := &Pool{objects: objects, options: options}
	p.sessions = sessions{
		probeInterval: cmp.Or(options.ProbeInterval, defaultProbeInterval), resumed: &p.Resumed,
		current: map[sessionKey]*session{}, probeTurns: map[v1.ObjectReference]chan struct{}{},
	}
	return p
}

// Reader gives a store to an ExternalSecret of namespace, if that namespace may use it.
func (p *Pool) Reader(ctx context.Context, ref v1.ObjectReference, namespace string) (providers.Reader, error) {
	opened := &reader{pool: p, store: ref, namespace: namespace}
	session, err := opened.acquire(ctx)
	if err != nil {
		return nil, err
	}
	session.release()
	return opened, nil
}

// Check reports whether a store works. It gives providers.ErrCannotCheck for one whose identity depends on its user.
func (p *Pool) Check(ctx context.Context, store v1.Store) error {
	provider, err := p.provider(store)
	if err != nil {
		return err
	}
	if store.GetNamespace() == "" && dependsOnUser(provider, store) {
		return fmt.Errorf("%w: its credentials depend on the namespace of each ExternalSecret", providers.ErrCannotCheck)
	}
	session, err := p.open(ctx, store, store.GetNamespace())
	if err != nil {
		return err
	}
	defer session.release()
	repeat := session.repeatable(session.client.Check)
	if err := session.breaker.admit(healthCheck, repeat); err != nil {
		return err
	}
	if err = session.client.Check(ctx); ctx.Err() == nil {
		session.breaker.record(healthCheck, repeat, err)
	}
	return err
}

// Contents lists the objects that hold a store's secrets, for the ExternalSecrets of a namespace.
func (p *Pool) Contents(store v1.Store, namespace string) []v1.ObjectReference {
	provider, err := p.provider(store)
	if err != nil || provider.Contents == nil {
		return nil
	}
	contents := provider.Contents(&store.StoreSpec().Provider)
	for i := range contents {
		contents[i].Namespace = cmp.Or(contents[i].Namespace, namespace)
	}
	return contents
}

// Forget closes the clients of a store that is gone.
func (p *Pool) Forget(ref v1.ObjectReference) {
	p.validated.Delete(ref)
	p.sessions.retireIf(func(key sessionKey) bool { return key.store == ref })
}

// Close closes every client, and waits until they have given up their logins.
func (p *Pool) Close() {
	p.sessions.retireIf(func(sessionKey) bool { return true })
	p.sessions.closing.Wait()
}

// provider gives that of a store whose settings are valid.
func (p *Pool) provider(store v1.Store) (providers.Provider, error) {
	found, _ := p.validated.Load(store.Reference())
	known, _ := found.(*validation)
	if known == nil || known.uid != store.GetUID() || known.generation != store.GetGeneration() {
		known = &validation{uid: store.GetUID(), generation: store.GetGeneration()}
		// A store from a file has no generation to go by.
		if known.provider, known.err = p.validate(store); known.generation > 0 {
			p.validated.Store(store.Reference(), known)
		}
	}
	return known.provider, known.err
}

func (p *Pool) validate(store v1.Store) (providers.Provider, error) {
	name := store.StoreSpec().Provider.Name()
	index := slices.IndexFunc(p.options.Providers, func(provider providers.Provider) bool { return provider.Name == name })
	switch {
	case name == "":
		return providers.Provider{}, errors.New("spec.provider: names no provider")
	case index < 0:
		return providers.Provider{}, fmt.Errorf("spec.provider.%s: %w", name, ErrUnsupported)
	}
	provider := p.options.Providers[index]
	err := validate(store)
	if err == nil && provider.Validate != nil {
		err = provider.Validate(store.Reference(), &store.StoreSpec().Provider)
	}
	return provider, err
}

// open gives a session that the caller must release.
func (p *Pool) open(ctx context.Context, store v1.Store, namespace string) (*session, error) {
	provider, err := p.provider(store)
	if err != nil {
		return nil, err
	}
	confined := store.GetNamespace() != ""
	if !confined && !dependsOnUser(provider, store) {
		namespace = ""
	}

	versions := []string{string(store.GetUID()), fmt.Sprint(store.GetGeneration())}
	contents := p.Contents(store, namespace)
	for _, ref := range Dependencies(store, namespace) {
		// A client outlives a change to its contents. An object that is named again also holds credentials.
		if i := slices.Index(contents, ref); i >= 0 {
			contents = slices.Delete(contents, i, i+1)
			continue
		}
		versions = append(versions, p.objects.Version(ctx, ref))
	}
	key := sessionKey{store: store.Reference(), namespace: namespace}
	return p.sessions.acquire(ctx, key, strings.Join(versions, " "), func() (providers.Client, error) {
		return provider.Open(ctx, providers.Config{
			Store:       store.Reference(),
			Spec:        store.StoreSpec().DeepCopy(),
			Namespace:   namespace,
			Credentials: credentials{objects: p.objects, namespace: namespace, confined: confined, ambient: !confined || p.options.AllowAmbient},
		})
	})
}

// dependsOnUser reports whether a ClusterSecretStore has another identity in each namespace.
func dependsOnUser(provider providers.Provider, store v1.Store) bool {
	settings := &store.StoreSpec().Provider
	return slices.ContainsFunc(references(settings), func(ref reference) bool { return ref.Namespace == "" }) ||
		provider.PerNamespace != nil && provider.PerNamespace(settings)
}
