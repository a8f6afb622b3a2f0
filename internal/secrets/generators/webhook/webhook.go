// Package webhook is the Webhook generator. The webhook provider sends its request, under the same rules as a store's.
package webhook

import (
	"context"
	"errors"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/webhook"
)

const storePath = "spec.provider.webhook."

// Generator implements generators.Generator.
type Generator struct {
	// AllowedHosts are all that a namespaced one may reach.
	AllowedHosts []string
}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.Webhook{} }

// Describe implements generators.Generator.
func (g Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	spec := settings.WebhookSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	return generators.Description{Login: login(spec), Check: func(ctx context.Context, caller generators.Caller) error {
		client, err := g.open(ctx, spec, caller)
		if err != nil {
			return err
		}
		return client.Close(ctx)
	}}, nil
}

// Generate implements generators.Generator.
func (g Generator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (made providers.Generated, _ error) {
	client, err := g.open(ctx, settings.WebhookSpec, caller)
	if err != nil {
		return made, err
	}
	defer client.Close(ctx)
	// The service may issue something for each request.
	made.Data, err = client.Extract(storehttp.AsWrite(ctx), providers.Ref{})
	switch {
	case errors.Is(err, providers.ErrNotFound):
		// No secret is missing, so no deletion policy may act on it.
		return made, errors.New("url: the server answered 404 Not Found")
	case err != nil:
		return made, generators.RenameFields(err, storePath, "")
	}
	err = expiry.Describe(&made, made.Data, time.Now())
	return made, err
}

func (g Generator) open(ctx context.Context, spec *v1alpha1.WebhookSpec, caller generators.Caller) (providers.Client, error) {
	client, err := webhook.New(g.AllowedHosts).Open(ctx, caller.Config(login(spec)))
	return client, generators.RenameFields(err, storePath, "", "a SecretStore reaches", "a Webhook reaches")
}

func login(spec *v1alpha1.WebhookSpec) *v1.SecretStoreSpec {
	return &v1.SecretStoreSpec{Provider: v1.Provider{Webhook: &spec.WebhookProvider}}
}
