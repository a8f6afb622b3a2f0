// Package providers defines what a secret store must offer, and holds the parts that all providers share.
//
// A provider is opened once for a store and an identity, and the Client then serves many syncs at once. It is closed when the store,
// or an object that the store refers to, changes, so it may keep what it read through Credentials.
//
// No error may hold a secret's value or a credential: errors are shown in conditions, Events and logs.
package providers

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
)

var (
	// ErrNotFound means that the service said that a secret does not exist. It can delete a target,
	// so a refusal, a server's fault or a timeout must never wrap it.
	ErrNotFound = errors.New("not found in the store")
	// ErrNoMetadata means that the service has no metadata under a key. An optional entry is skipped, but no deletion policy acts on it.
	ErrNoMetadata = errors.New("the store has no metadata for this key")
	// ErrCannotCheck is what Check returns when only a read could tell whether the store works.
	ErrCannotCheck = errors.New("the store cannot be checked without reading a secret")
)

// CredentialError means that the service does not accept the store's credential, whatever is asked for. The store then backs off
// as a whole, so the denial of one key must never be one. Its text is shown to all the store's users, and must name no key.
type CredentialError = storehttp.CredentialError

// Provider is one kind of secret store.
type Provider struct {
	// Name is the provider's key under spec.provider.
	Name string
	// Open validates the settings and makes a Client. Its errors start with the path of the field, from spec.provider on.
	// The context ends when Open returns.
	Open func(ctx context.Context, config Config) (Client, error)
	// Validate, if set, refuses settings that no namespace could use. It also runs for a store that only its users can open.
	Validate func(store v1.ObjectReference, settings *v1.Provider) error
	// PerNamespace, if set, reports whether these settings make the identity depend on Config.Namespace
	// in some other way than through a reference with no namespace.
	PerNamespace func(settings *v1.Provider) bool
	// Writes says that its Clients are Writers.
	Writes bool
	// Watches says that its Clients are Watchers.
	Watches bool
	// RefreshSpacing, if set, is the time between the refreshes that a lasting stream of notifications may cause. It is for a small quota.
	RefreshSpacing time.Duration
	// Contents, if set, lists the objects that hold the store's secrets. A change to one refreshes the store's users,
	// but does not close the Client, which must read these objects anew.
	Contents func(settings *v1.Provider) []v1.ObjectReference
}

// Config is all that a provider gets.
type Config struct {
	// Store identifies the store. Its namespace is empty for a cluster-scoped one.
	Store v1.ObjectReference
	// Spec is the store's spec, with the provider's own block set. It must not be changed.
	Spec *v1.SecretStoreSpec
	// Namespace is that of the ExternalSecrets which the Client serves. It is empty if the Client serves all namespaces.
	Namespace string
	// Credentials reads the objects that Spec refers to.
	Credentials Credentials
}

// Reader reads secrets. The caller may keep, but must not change, what it returns.
type Reader interface {
	// Get gives one value.
	Get(ctx context.Context, ref Ref) ([]byte, error)
	// Extract gives one secret, split into its keys.
	Extract(ctx context.Context, ref Ref) (map[string][]byte, error)
	// Find gives every secret that matches, by name. No match is an empty result, but a place that holds nothing at all,
	// such as the query's path, is ErrNotFound: it was moved, deleted or mistyped.
	Find(ctx context.Context, query Query) (map[string][]byte, error)
}

// Client is an open store. It is safe for concurrent use.
type Client interface {
	Reader
	// Check reports whether the store can be reached with its credentials.
	Check(ctx context.Context) error
	// Close gives up logins and connections. No call is running when it is called.
	Close(ctx context.Context) error
}

// Ref locates a value in a store.
type Ref struct {
	Key, Property, Version string
	// Metadata asks for the secret's tags or metadata in place of its value.
	Metadata bool
}

// Query is a search of a store. Its fields are empty where the user gave none.
type Query struct {
	Path string
	// EmptyPath means that the user wrote a path, and left it empty.
	EmptyPath bool
	Name      *regexp.Regexp
	Tags      map[string]string
}

// NothingUnder is the error of a search whose path holds no secret, whatever its name or tags.
func NothingUnder(path string) error { return fmt.Errorf("path %q: %w", path, ErrNotFound) }
