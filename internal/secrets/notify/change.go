// Package notify takes notifications that a secret has changed, and carries them to every process of the controller.
package notify

import (
	"errors"
	"strings"
	"sync/atomic"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// maxKeyLength is that of the longest name or ARN in any store.
const maxKeyLength = 2048

// Change says that a key of some stores has changed. An empty key stands for all, so the zero Change is about everything.
type Change struct {
	Key   string `json:"key,omitempty"`
	Store Stores `json:"store,omitzero"`
}

// Stores selects stores. An empty field matches any.
type Stores struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Only selects one store.
func Only(store v1.ObjectReference) Stores {
	return Stores{Kind: store.Kind, Namespace: store.Namespace, Name: store.Name}
}

// Matches reports whether a store is selected.
func (s Stores) Matches(store v1.ObjectReference) bool {
	return (s.Kind == "" || s.Kind == store.Kind) && (s.Namespace == "" || s.Namespace == store.Namespace) && (s.Name == "" || s.Name == store.Name)
}

// parseChange quotes nothing in its errors, since a sender may have put a value in the wrong place.
func parseChange(key, store string) (change Change, err error) {
	if key == "" || len(key) > maxKeyLength || strings.ContainsFunc(key, unicode.IsControl) {
		return change, errors.New("key: must be one line of 1 to 2048 bytes")
	}
	change.Key = key
	if store != "" {
		change.Store, err = parseStores(store)
	}
	return change, err
}

func parseStores(text string) (stores Stores, _ error) {
	for _, kind := range []string{v1.SecretStoreKind, v1.ClusterSecretStoreKind} {
		if first, rest, has := strings.Cut(text, "/"); has && stores.Kind == "" && strings.EqualFold(first, kind) {
			stores.Kind, text = kind, rest
		}
	}
	stores.Name = text
	isValid := true
	if namespace, name, has := strings.Cut(text, "/"); has {
		stores.Namespace, stores.Name = namespace, name
		isValid = stores.Kind != v1.ClusterSecretStoreKind && validation.IsDNS1123Label(namespace) == nil
	}
	if !isValid || validation.IsDNS1123Subdomain(stores.Name) != nil {
		return Stores{}, errors.New("store: must be NAME, NAMESPACE/NAME, SecretStore/NAME or ClusterSecretStore/NAME")
	}
	return stores, nil
}

// Receipt counts the work that some changes still cause. Until none is left, the next leader would be given them again. A nil one counts nothing.
type Receipt struct{ open atomic.Int64 }

// Add notes more work or, with a negative count, its end.
func (r *Receipt) Add(count int64) {
	if r != nil {
		r.open.Add(count)
	}
}
