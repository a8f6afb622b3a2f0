package values

import (
	"cmp"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// StoreRefs lists the stores that some entry reads, each once, with its kind set, in the order of their first use.
func StoreRefs(spec *v1.ExternalSecretSpec) []v1.SecretStoreRef {
	var stores []v1.SecretStoreRef
	add := func(store v1.SecretStoreRef) {
		if store.Name != "" && !slices.Contains(stores, store) {
			stores = append(stores, store)
		}
	}
	for _, entry := range spec.DataFrom {
		if store, usesStore := DataFromStore(spec, entry); usesStore {
			add(store)
		}
	}
	for _, entry := range spec.Data {
		add(DataStore(spec, entry))
	}
	return stores
}

// DataStore is the store that a data entry reads.
func DataStore(spec *v1.ExternalSecretSpec, entry v1.Data) v1.SecretStoreRef {
	if entry.SourceRef == nil {
		return chooseStore(spec, nil)
	}
	return chooseStore(spec, entry.SourceRef.StoreRef)
}

// DataFromStore is the store that a dataFrom entry reads, unless it has a generator.
func DataFromStore(spec *v1.ExternalSecretSpec, entry v1.DataFrom) (store v1.SecretStoreRef, usesStore bool) {
	if entry.SourceRef == nil {
		return chooseStore(spec, nil), true
	}
	return chooseStore(spec, entry.SourceRef.StoreRef), entry.SourceRef.GeneratorRef == nil
}

func chooseStore(spec *v1.ExternalSecretSpec, own *v1.SecretStoreRef) v1.SecretStoreRef {
	store := *cmp.Or(own, &spec.SecretStoreRef)
	store.Kind = cmp.Or(store.Kind, v1.SecretStoreKind)
	return store
}
