// Package generators defines what a kind of generator must offer. Each kind has a package below it, and internal/cli has the list.
package generators

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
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
	// Keys is set if the generator runs in this process and makes each key by itself. Otherwise only running it tells the keys.
	Keys []string
	// Login is set if it reaches a service, as a store with this spec would.
	Login *v1.SecretStoreSpec
}

// Caller is the ExternalSecret that runs a generator.
type Caller struct {
	// Credentials reads its namespace.
	Credentials providers.Credentials
	// Namespaced says that the settings are a tenant's, and not a ClusterGenerator's.
	Namespaced bool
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
	generator  Generator
	settings   v1alpha1.GeneratorSpec
	namespaced bool
}

// Load refuses an object that cannot run.
func (l List) Load(object v1alpha1.Generator) (Instance, error) {
	definition := object.Definition()
	index := slices.IndexFunc(l, func(generator Generator) bool { return generator.Object().Definition().Kind == definition.Kind })
	if index < 0 {
		return Instance{}, fmt.Errorf("spec.kind: %s: %w", definition.Kind, ErrUnsupported)
	}
	description, err := l[index].Describe(definition.Generator)
	if errors.Is(err, ErrNoSettings) {
		err = fmt.Errorf("%w for a %s", err, definition.Kind)
	}
	if err != nil {
		return Instance{}, err
	}
	return Instance{description, l[index], definition.Generator, object.GetNamespace() != ""}, nil
}

// Generate makes new values.
func (i Instance) Generate(ctx context.Context, credentials providers.Credentials) (providers.Generated, error) {
	return i.generator.Generate(ctx, i.settings, Caller{Credentials: credentials, Namespaced: i.namespaced})
}
