// Package fake is the Fake generator.
package fake

import (
	"context"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.Fake{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	if settings.FakeSpec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	return generators.Description{Fixed: values(settings.FakeSpec), Class: settings.FakeSpec.Controller}, nil
}

// Generate implements generators.Generator.
func (Generator) Generate(_ context.Context, settings v1alpha1.GeneratorSpec, _ generators.Caller) (providers.Generated, error) {
	return providers.Generated{Data: values(settings.FakeSpec)}, nil
}

func values(spec *v1alpha1.FakeSpec) map[string][]byte {
	data := make(map[string][]byte, len(spec.Data))
	for key, value := range spec.Data {
		data[key] = []byte(value)
	}
	return data
}
