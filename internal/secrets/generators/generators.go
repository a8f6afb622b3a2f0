// Package generators makes the values of dataFrom entries that name a generator.
package generators

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

const uuidKey = "uuid"

// ErrUnsupported means that a generator is of a kind that Inlay lacks.
var ErrUnsupported = errors.New("Inlay does not have this generator") //nolint:staticcheck // it starts with a name

// Vault asks Vault for a dynamic secret. It is passed in so that this package does not depend on Vault's SDK.
type Vault func(context.Context, providers.Credentials, *v1alpha1.VaultDynamicSecretSpec) (providers.Generated, error)

// Kinds gives an empty object of each kind of generator, by the kind's name.
func Kinds() map[string]v1alpha1.Generator {
	return map[string]v1alpha1.Generator{
		v1alpha1.PasswordKind:           &v1alpha1.Password{},
		v1alpha1.UUIDKind:               &v1alpha1.UUID{},
		v1alpha1.VaultDynamicSecretKind: &v1alpha1.VaultDynamicSecret{},
		v1alpha1.ClusterGeneratorKind:   &v1alpha1.ClusterGenerator{},
	}
}

// Reference is the generator that an ExternalSecret in namespace means.
func Reference(ref v1.GeneratorRef, namespace string) (v1.ObjectReference, error) {
	if Kinds()[ref.Kind] == nil || ref.APIVersion != "" && ref.APIVersion != v1alpha1.GroupVersion.String() {
		return v1.ObjectReference{}, fmt.Errorf("%s: %w", strings.TrimSpace(ref.APIVersion+" "+ref.Kind), ErrUnsupported)
	}
	if ref.Kind == v1alpha1.ClusterGeneratorKind {
		namespace = ""
	}
	return v1.ObjectReference{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}, nil
}

// Validate refuses a definition that cannot run.
func Validate(definition v1alpha1.ClusterGeneratorSpec) error {
	settings := definition.Generator
	isSet, known := map[string]bool{
		v1alpha1.PasswordKind:           settings.PasswordSpec != nil,
		v1alpha1.UUIDKind:               true,
		v1alpha1.VaultDynamicSecretKind: settings.VaultDynamicSecretSpec != nil,
	}[definition.Kind]
	if !known {
		return fmt.Errorf("spec.kind: %s: %w", definition.Kind, ErrUnsupported)
	}
	if !isSet {
		return fmt.Errorf("spec.generator: holds no settings for a %s", definition.Kind)
	}
	return nil
}

// Keys gives the keys that a definition would make, if they are known without running it.
func Keys(definition v1alpha1.ClusterGeneratorSpec) (keys []string, known bool) {
	if spec := definition.Generator.PasswordSpec; definition.Kind == v1alpha1.PasswordKind && spec != nil {
		return passwordKeys(spec), true
	}
	return []string{uuidKey}, definition.Kind == v1alpha1.UUIDKind
}

// Run makes new values.
func Run(ctx context.Context, definition v1alpha1.ClusterGeneratorSpec, credentials providers.Credentials, vault Vault) (providers.Generated, error) {
	if err := Validate(definition); err != nil {
		return providers.Generated{}, err
	}
	switch definition.Kind {
	case v1alpha1.PasswordKind:
		data, err := passwords(definition.Generator.PasswordSpec)
		return providers.Generated{Data: data}, err
	case v1alpha1.UUIDKind:
		return providers.Generated{Data: map[string][]byte{uuidKey: []byte(uuid.NewUUID())}}, nil
	}
	return vault(ctx, credentials, definition.Generator.VaultDynamicSecretSpec)
}
