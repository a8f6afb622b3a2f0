package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
)

// destination is a store of a PushSecret, with what finds the places in it.
type destination struct {
	store  v1.Store
	writer providers.Writer
}

// destinations gives a stand-in for a store that cannot be read here, and for a selector that matches none that can.
func (j *pushJob) destinations(ctx context.Context) (all []destination, _ error) {
	var found []v1.Store
	// dataTo may be for a store that is not known here, or go by labels that are not.
	isCertain, byLabels := true, slices.ContainsFunc(j.ps.Spec.DataTo, func(entry pushv1.DataTo) bool { return entry.StoreRef.Name == "" })
	for i, named := range j.ps.Spec.SecretStoreRefs {
		matching := j.matchingStores(ctx, named)
		isCertain = isCertain && named.LabelSelector == nil && (len(matching) > 0 || !byLabels)
		if len(matching) == 0 {
			matching = []v1.Store{standInStore(named.Reference(j.ps.Namespace), i)}
		}
		for _, store := range matching {
			if slices.ContainsFunc(found, func(other v1.Store) bool { return other.Reference() == store.Reference() }) {
				continue
			}
			writer, err := j.writer(ctx, store)
			if err != nil {
				return nil, fmt.Errorf("spec.secretStoreRefs[%d]: %w", i, err)
			}
			found, all = append(found, store), append(all, destination{store, writer})
		}
	}
	if !isCertain {
		return all, nil
	}
	return all, pipeline.CheckDataTo(j.ps, found)
}

func (j *pushJob) matchingStores(ctx context.Context, named pushv1.StoreRef) (matching []v1.Store) {
	refs := []v1.ObjectReference{named.Reference(j.ps.Namespace)}
	if like := refs[0]; named.LabelSelector != nil {
		refs = nil
		for _, object := range j.files.objects {
			if ref := reference(object); ref.Kind == like.Kind && ref.Namespace == like.Namespace {
				refs = append(refs, ref)
			}
		}
	}
	for _, ref := range refs {
		if store, err := j.files.Store(ctx, ref); err == nil && named.Matches(store) {
			matching = append(matching, store)
		}
	}
	return matching
}

func standInStore(ref v1.ObjectReference, index int) v1.Store {
	metadata := metav1.ObjectMeta{Namespace: ref.Namespace, Name: cmp.Or(ref.Name, fmt.Sprintf("(of secretStoreRefs[%d])", index))}
	if ref.Kind == v1.ClusterSecretStoreKind {
		return &v1.ClusterSecretStore{ObjectMeta: metadata}
	}
	return &v1.SecretStore{ObjectMeta: metadata}
}

// writer gives the provider's own if that opens with what the files have.
func (j *pushJob) writer(ctx context.Context, store v1.Store) (providers.Writer, error) {
	standIn := anyWriter{store: store.Reference()}
	// A store of a class may be another controller's.
	if !j.files.readable(store.Reference()) || store.StoreSpec().Controller != "" {
		return standIn, nil
	}
	if err := j.probes.CheckWrites(store); errors.Is(err, stores.ErrReadOnly) {
		return nil, err
	}
	writer, release, err := j.probes.Writer(ctx, store.Reference(), j.ps.Namespace)
	switch {
	case err == nil:
		// The pool keeps it open.
		release()
		return writer, nil
	case j.isAssumed, errors.Is(err, errRemote), errors.Is(err, stores.ErrUnsupported):
		return standIn, nil
	}
	return nil, err
}

// anyWriter takes every destination, and gives two one address only where every provider does. It cannot load.
type anyWriter struct {
	providers.Writer
	store v1.ObjectReference
}

func (w anyWriter) Locate(to providers.Destination) (providers.Address, error) {
	return providers.Address{Secret: fmt.Sprintf("%s %q %s", w.store, to.Key, to.Metadata), Part: cmp.Or(to.Property, "key "+to.SourceKey)}, nil
}

// probing makes providers open, which sends no request, with nothing of the user's. Why one does not open is of no use here.
func probing(all []providers.Provider) []providers.Provider {
	adapted := slices.Clone(all)
	for i, provider := range all {
		adapted[i].Open = func(ctx context.Context, config providers.Config) (providers.Client, error) {
			config.Credentials = localKeys{Credentials: config.Credentials}
			client, err := provider.Open(ctx, config)
			if err != nil {
				return nil, errRemote
			}
			return client, nil
		}
	}
	return adapted
}
