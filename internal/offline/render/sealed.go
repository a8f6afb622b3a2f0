package render

import (
	"context"
	"maps"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
)

// ciphertext joins the files that the ExternalSecret would read from SOPS stores, so that its placeholders change when those do.
func (j *job) ciphertext(ctx context.Context) string {
	var text strings.Builder
	add := func(ref v1.SecretStoreRef, key string) {
		store, err := j.files.Store(ctx, ref.Reference(j.es.Namespace))
		if err != nil || store.StoreSpec().Provider.SOPS == nil {
			return
		}
		for _, source := range sopsSources(store.StoreSpec().Provider.SOPS, j.es.Namespace) {
			// A source that is not at hand adds nothing.
			files, _ := j.files.Object(ctx, source)
			for _, name := range slices.Sorted(maps.Keys(files.Data)) {
				if key == "" || strings.HasSuffix("/"+name, "/"+key) {
					text.WriteString(strings.ReplaceAll(string(plaintext.Decode(files.Data[name])), "\r", ""))
				}
			}
		}
	}
	spec := &j.es.Spec
	for _, entry := range spec.Data {
		add(values.DataStore(spec, entry), entry.RemoteRef.Key)
	}
	for _, entry := range spec.DataFrom {
		if ref, usesStore := values.DataFromStore(spec, entry); usesStore && entry.Extract != nil {
			add(ref, entry.Extract.Key)
		} else if usesStore {
			add(ref, "")
		}
	}
	return text.String()
}

// sopsSources gives the object that holds a store's files, without that of its keys.
func sopsSources(settings *v1.SOPSProvider, namespace string) []v1.ObjectReference {
	return stores.Dependencies(&v1.SecretStore{Spec: v1.SecretStoreSpec{Provider: v1.Provider{SOPS: &v1.SOPSProvider{Source: settings.Source}}}}, namespace)
}
