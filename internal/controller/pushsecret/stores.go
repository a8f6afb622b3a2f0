package pushsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/suspension"
	"inlay.dev/inlay/pkg/providers"
)

// storeSet is the stores of one reconcile.
type storeSet struct {
	// own are those of the spec that this controller serves, and foreign the others.
	own, foreign []v1.Store
	faults       []error
	// unmatched is the path of a selector that matches no store.
	unmatched string

	open     map[pushv1.StoreKey]providers.Writer
	releases []func()
}

// findStores also notes what the PushSecret is woken by, before it reads that.
func (p *pass) findStores(ctx context.Context) {
	namespace, found := p.ps.Namespace, &p.stores
	needs := []v1.ObjectReference{{Kind: kube.NamespaceKind, Name: namespace}}
	for _, ref := range p.ps.Spec.SecretStoreRefs {
		if ref.LabelSelector != nil {
			ref.Name = ""
		}
		needs = append(needs, ref.Reference(namespace))
	}
	for key := range p.status.SyncedPushSecrets {
		needs = append(needs, pushv1.StoreKey(key).Reference(namespace))
	}
	p.needs.Set(p.key, append(needs, p.sourceObjects()...)...)

	for i, ref := range p.ps.Spec.SecretStoreRefs {
		matching, err := p.matchingStores(ctx, ref)
		if err != nil {
			found.faults = append(found.faults, fmt.Errorf("spec.secretStoreRefs[%d]: %w", i, err))
		} else if len(matching) == 0 {
			found.unmatched = fmt.Sprintf("spec.secretStoreRefs[%d].labelSelector", i)
		}
		for _, store := range matching {
			if !stores.Serves(p.options.Class, store.StoreSpec().Controller) {
				found.foreign = append(found.foreign, store)
			} else if !hasStore(found.own, pushv1.KeyOf(store.Reference())) {
				found.own = append(found.own, store)
				p.needs.Add(p.key, stores.Dependencies(store, namespace)...)
			}
		}
	}
	slices.SortFunc(found.own, func(a, b v1.Store) int { return cmp.Compare(a.Reference().String(), b.Reference().String()) })
}

func (p *pass) matchingStores(ctx context.Context, ref pushv1.StoreRef) ([]v1.Store, error) {
	named := ref.Reference(p.ps.Namespace)
	if ref.LabelSelector != nil {
		all, err := p.cluster.Stores(ctx, named.Kind, named.Namespace)
		return slices.DeleteFunc(all, func(store v1.Store) bool { return !ref.Matches(store) }), err
	}
	store, err := p.cluster.Store(ctx, named)
	if err != nil {
		return nil, err
	}
	return []v1.Store{store}, nil
}

func hasStore(all []v1.Store, key pushv1.StoreKey) bool {
	return slices.ContainsFunc(all, func(store v1.Store) bool { return pushv1.KeyOf(store.Reference()) == key })
}

// isServed goes by the stores' classes. Beside another controller, one whose stores have gone is still Inlay's if Inlay last pushed it.
func (p *pass) isServed(ctx context.Context) bool {
	found := &p.stores
	if !p.options.Class.Required {
		return len(found.own) > 0 || len(found.foreign) == 0
	}
	if len(found.own)+len(found.foreign) > 0 {
		return len(found.foreign) == 0
	}
	return len(p.status.Entries) > 0 && !slices.ContainsFunc(p.status.Entries, func(entry pushv1.Entry) bool {
		store, err := p.cluster.Store(ctx, entry.Store.Reference(p.ps.Namespace))
		return err == nil && !stores.Serves(p.options.Class, store.StoreSpec().Controller)
	})
}

// check refuses a set of stores that lacks one. Going on would take its entries for dropped.
func (s *storeSet) check(ps *pushv1.PushSecret) error {
	for _, store := range s.own {
		if store.GetDeletionTimestamp() != nil {
			return fmt.Errorf("spec.secretStoreRefs: %s is being deleted; delete this PushSecret, take the store out of it, or set deletionPolicy None to keep the entries", store.Reference())
		}
	}
	if len(s.faults)+len(s.own) == 0 {
		return errors.New("spec.secretStoreRefs: no store matches")
	}
	return cmp.Or(errors.Join(s.faults...), pipeline.CheckDataTo(ps, slices.Concat(s.own, s.foreign)))
}

// writer opens a store of the spec or of the status, until the reconcile ends.
func (p *pass) writer(ctx context.Context, key pushv1.StoreKey) (providers.Writer, error) {
	if writer, isOpen := p.stores.open[key]; isOpen {
		return writer, nil
	}
	ref := key.Reference(p.ps.Namespace)
	store, err := p.cluster.Store(ctx, ref)
	if err != nil {
		return nil, err
	}
	if class := store.StoreSpec().Controller; !stores.Serves(p.options.Class, class) {
		return nil, fmt.Errorf("%s is of the controller class %q", ref, class)
	}
	if suspended := suspension.Find(p.ps, store); suspended != nil {
		return nil, fmt.Errorf("%s: %s", v1.AnnotationSuspend, suspended.Message)
	}
	if err := p.pool.CheckWrites(store); err != nil {
		return nil, err
	}
	p.needs.Add(p.key, stores.Dependencies(store, p.ps.Namespace)...)
	writer, release, err := p.pool.Writer(ctx, ref, p.ps.Namespace)
	if err != nil {
		return nil, err
	}
	if p.stores.open == nil {
		p.stores.open = map[pushv1.StoreKey]providers.Writer{}
	}
	p.stores.open[key], p.stores.releases = writer, append(p.stores.releases, release)
	return writer, nil
}

func (s *storeSet) release() {
	for _, release := range s.releases {
		release()
	}
}

// isStopped reports whether the PushSecret or one of its stores has been suspended since this reconcile began.
func (p *pass) isStopped(ctx context.Context, key pushv1.StoreKey) bool {
	now := &pushv1.PushSecret{}
	store, err := p.cluster.Store(ctx, key.Reference(p.ps.Namespace))
	return err == nil && p.cluster.GetCache().Get(ctx, p.key, now, client.UnsafeDisableDeepCopy) == nil && suspension.Find(now, store) != nil
}
