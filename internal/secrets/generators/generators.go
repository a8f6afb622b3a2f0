// Package generators defines what a kind of generator must offer. Each kind has a package below it, and internal/cli has the list.
package generators

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// ErrUnsupported means that a generator is of a kind that Inlay lacks.
var ErrUnsupported = errors.New("Inlay does not have this generator") //nolint:staticcheck // it starts with a name

// ErrNoSettings means that a ClusterGenerator lacks the settings of the kind that it names.
var ErrNoSettings = errors.New("spec.generator: holds no settings")

// Generator is one kind of generator. No error may hold a value or a credential.
type Generator interface {
	// Object gives an empty object of the kind. The Kind of its Definition is the kind's name.
	Object() v1alpha1.Generator
	// Describe runs nothing. It refuses settings that could never work, with ErrNoSettings if they are those of another kind.
	Describe(settings v1alpha1.GeneratorSpec) (Description, error)
	// Generate makes new values, from settings that Describe has accepted. It must say when they end, if they do:
	// expiry.Describe reads that from a service's answer.
	Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller Caller) (providers.Generated, error)
}

// Description is what a generator's settings tell.
type Description struct {
	// Keys is set if the generator runs in this process and makes each key by itself. One of them can then be made anew without the others.
	Keys []string
	// Together is set in its place if the keys are known, but their values work only with those of the same run, as a key pair's do.
	Together []string
	// Derive, if set, gives those of the values that follow from the known ones.
	Derive func(known map[string][]byte) map[string][]byte
	// Fixed is set if the settings hold the values themselves. They are then read as a store's are, and nothing needs to keep them.
	Fixed map[string][]byte
	// Lifetime is how long the kind's values are known to last. It is for those that someone else has written, and that state no end.
	Lifetime time.Duration
	// Class is the controller class that the settings name. Load takes it from Login, if there is one.
	Class string

	// Login is set if it reaches a service, as a store with this spec would.
	Login *v1.SecretStoreSpec
	// Service names that service in metrics, if it is not the one that such a store reads.
	Service string
	// Check comes with Login. It finds what would stop a caller from logging in, and sends no request.
	Check func(ctx context.Context, caller Caller) error
}

// KnownKeys gives nil if only running the generator would tell its keys, or if they are Fixed.
func (d Description) KnownKeys() []string { return slices.Concat(d.Keys, d.Together) }

// Caller is the ExternalSecret that runs a generator.
type Caller struct {
	// Credentials reads its namespace.
	Credentials providers.Credentials
	// Generator is the object that holds the settings.
	Generator v1.ObjectReference
}

// Namespaced says that the settings are a tenant's, and not a ClusterGenerator's.
func (c Caller) Namespaced() bool { return c.Generator.Namespace != "" }

// HTTPOptions suit a client for an address in the settings.
func (c Caller) HTTPOptions() storehttp.Options { return storehttp.Options{Namespaced: c.Namespaced()} }

// Config opens a provider with a generator's Login.
func (c Caller) Config(login *v1.SecretStoreSpec) providers.Config {
	return providers.Config{Store: c.Generator, Spec: login, Credentials: c.Credentials}
}

// List is the kinds that a program has.
type List []Generator

// Objects gives an empty object of each kind, and a ClusterGenerator, by the kind's name.
func (l List) Objects() map[string]v1alpha1.Generator {
	objects := map[string]v1alpha1.Generator{v1alpha1.ClusterGeneratorKind: &v1alpha1.ClusterGenerator{}}
	for _, generator := range l {
		object := generator.Object()
		objects[object.Definition().Kind] = object
	}
	return objects
}

// Reference is the object that an ExternalSecret in namespace means.
func (l List) Reference(ref v1.GeneratorRef, namespace string) (v1.ObjectReference, error) {
	if l.Objects()[ref.Kind] == nil || ref.APIVersion != "" && ref.APIVersion != v1alpha1.GroupVersion.String() {
		return v1.ObjectReference{}, fmt.Errorf("%s: %w", strings.TrimSpace(ref.APIVersion+" "+ref.Kind), ErrUnsupported)
	}
	if ref.Kind == v1alpha1.ClusterGeneratorKind {
		namespace = ""
	}
	return v1.ObjectReference{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}, nil
}

// Instance is a generator with the settings of one object.
type Instance struct {
	Description
	generator Generator
	settings  v1alpha1.GeneratorSpec
	object    v1.ObjectReference
}

// Load refuses an object that cannot run.
func (l List) Load(object v1alpha1.Generator) (Instance, error) {
	definition := object.Definition()
	generator := l.find(definition.Kind)
	if generator == nil {
		return Instance{}, fmt.Errorf("spec.kind: %s: %w", definition.Kind, ErrUnsupported)
	}
	description, err := generator.Describe(definition.Generator)
	if errors.Is(err, ErrNoSettings) {
		err = fmt.Errorf("%w for a %s", err, definition.Kind)
	}
	if err != nil {
		return Instance{}, err
	}
	if description.Login != nil {
		description.Class = description.Login.Controller
	}
	ref := v1.ObjectReference{Kind: definition.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	return Instance{description, generator, definition.Generator, ref}, nil
}

// UsualKeys describes only the keys that a kind has by default, for an object that is not at hand.
func (l List) UsualKeys(kind string) Description {
	generator := l.find(kind)
	if generator == nil {
		return Description{}
	}
	description, _ := generator.Describe(generator.Object().Definition().Generator)
	return Description{Keys: description.Keys, Together: description.Together}
}

func (l List) find(kind string) Generator {
	for _, generator := range l {
		if generator.Object().Definition().Kind == kind {
			return generator
		}
	}
	return nil
}

// CheckLogin finds what would stop a caller with these credentials from logging in. It sends no request.
func (i Instance) CheckLogin(ctx context.Context, credentials providers.Credentials) error {
	if i.Check == nil {
		return nil
	}
	return i.Check(ctx, Caller{credentials, i.object})
}

// Generate makes new values.
func (i Instance) Generate(ctx context.Context, credentials providers.Credentials) (providers.Generated, error) {
	return i.generator.Generate(ctx, i.settings, Caller{credentials, i.object})
}
