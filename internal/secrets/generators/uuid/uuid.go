// Package uuid is the UUID generator.
package uuid

import (
	"context"

	kubeuuid "k8s.io/apimachinery/pkg/util/uuid"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const key = "uuid"

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.UUID{} }

// Describe implements generators.Generator.
func (Generator) Describe(v1alpha1.GeneratorSpec) (generators.Description, error) {
	return generators.Description{Keys: []string{key}}, nil
}

// Generate implements generators.Generator.
func (Generator) Generate(context.Context, v1alpha1.GeneratorSpec, generators.Caller) (providers.Generated, error) {
	return providers.Generated{Data: map[string][]byte{key: []byte(kubeuuid.NewUUID())}}, nil
}
