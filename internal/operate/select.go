package operate

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/values"
)

// Selection is some objects by name, or else the ExternalSecrets and PushSecrets that pass every filter.
type Selection struct {
	Names []v1.ObjectReference
	// Namespace is empty for all.
	Namespace string
	Labels    labels.Selector
	Store     StoreFilter
	// Key leaves only the ExternalSecrets that read it.
	Key string
}

// StoreFilter matches any name or kind where it has none.
type StoreFilter v1.SecretStoreRef

// Matches reports whether a store passes.
func (f StoreFilter) Matches(store v1.ObjectReference) bool {
	return (f.Name == "" || f.Name == store.Name) && (f.Kind == "" || f.Kind == store.Kind)
}

// Select gives the objects, and notes on what it could not read.
func (c *Cluster) Select(ctx context.Context, selection Selection) (objects []client.Object, notes []string, err error) {
	for i, ref := range selection.Names {
		if slices.Contains(selection.Names[:i], ref) {
			continue
		}
		object, err := c.Read(ctx, ref)
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, object)
	}
	if len(objects) > 0 {
		return objects, nil, nil
	}

	byLabel := client.MatchingLabelsSelector{Selector: selection.Labels}
	if objects, err = c.ReadAll(ctx, ExternalSecrets, selection.Namespace, byLabel); err != nil {
		return nil, nil, err
	}
	if selection.Key != "" {
		return c.readersOf(ctx, objects, selection)
	}
	pushes, err := c.ReadAll(ctx, PushSecrets, selection.Namespace, byLabel)
	if apierrors.IsForbidden(err) {
		notes = append(notes, err.Error())
	} else if err != nil && !meta.IsNoMatchError(err) {
		return nil, nil, err
	}
	return slices.DeleteFunc(append(objects, pushes...), func(object client.Object) bool {
		return selection.Store.Name != "" && !slices.ContainsFunc(StoresOf(object), selection.Store.Matches)
	}), notes, nil
}

func (c *Cluster) readersOf(ctx context.Context, objects []client.Object, selection Selection) (readers []client.Object, notes []string, _ error) {
	providers := map[v1.ObjectReference]*v1.Provider{}
	for _, kind := range Stores {
		stores, err := c.ReadAll(ctx, kind, selection.Namespace)
		if apierrors.IsForbidden(err) {
			notes = append(notes, fmt.Sprintf("%v, so their keys match only as they are written", err))
		} else if err != nil && !meta.IsNoMatchError(err) {
			return nil, nil, err
		}
		for _, store := range stores {
			providers[Reference(store)] = &store.(v1.Store).StoreSpec().Provider
		}
	}
	return slices.DeleteFunc(objects, func(object client.Object) bool {
		spec := &object.(*v1.ExternalSecret).Spec
		return !slices.ContainsFunc(values.StoreRefs(spec), func(named v1.SecretStoreRef) bool {
			store := named.Reference(object.GetNamespace())
			return selection.Store.Matches(store) && values.ReadsKey(spec, named, providers[store], selection.Key) != values.NoMatch
		})
	}), notes, nil
}

// StoresOf lists the stores of an ExternalSecret or PushSecret. Those that labels select are known once it has pushed to them.
func StoresOf(object client.Object) (stores []v1.ObjectReference) {
	add := func(store v1.ObjectReference) {
		if !slices.Contains(stores, store) {
			stores = append(stores, store)
		}
	}
	switch object := object.(type) {
	case *v1.ExternalSecret:
		for _, named := range values.StoreRefs(&object.Spec) {
			add(named.Reference(object.Namespace))
		}
	case *pushv1.PushSecret:
		for _, named := range object.Spec.SecretStoreRefs {
			if named.LabelSelector == nil {
				add(named.Reference(object.Namespace))
			}
		}
		for _, entry := range object.Status.Entries {
			add(entry.Store.Reference(object.Namespace))
		}
	}
	return stores
}

// RemoteKey is a secret in a store.
type RemoteKey struct {
	Store v1.ObjectReference
	Key   string
}

// PushedKeys lists the secrets that a PushSecret keeps in stores.
func PushedKeys(ps *pushv1.PushSecret) (keys []RemoteKey) {
	for _, entry := range ps.Status.Entries {
		if key := (RemoteKey{entry.Store.Reference(ps.Namespace), entry.Match.RemoteRef.RemoteKey}); !entry.Obsolete && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
