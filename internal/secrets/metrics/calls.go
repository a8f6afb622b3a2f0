package metrics

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

// callLabels are the label values of one service.
type callLabels struct{ provider, read, find string }

// labelsOf gives External Secrets Operator's values, where it has any.
func labelsOf(settings *v1.Provider) callLabels {
	switch {
	case settings.Vault != nil:
		return callLabels{"HashiCorp/Vault", "ReadSecretData", "ListSecrets"}
	case settings.AWS != nil && settings.AWS.Service == "ParameterStore":
		return callLabels{"AWS/ParameterStore", "GetParameter", "GetParametersByPath"}
	case settings.AWS != nil:
		return callLabels{"AWS/SecretsManager", "GetSecretValue", "ListSecrets"}
	case settings.GCPSM != nil:
		return callLabels{"GCP/SecretManager", "AccessSecretVersion", "ListSecrets"}
	case settings.AzureKV != nil:
		return callLabels{"Azure/KeyVault", "GetSecret", "GetSecrets"}
	case settings.Kubernetes != nil:
		return callLabels{"Kubernetes", "GetSecret", "ListSecrets"}
	case settings.OnePasswordSDK != nil:
		return callLabels{"1Password/SDK", "Resolve", "ItemsList"}
	case settings.Infisical != nil:
		return callLabels{"infisical", "GetSecretByKeyV3", "GetSecretsV3"}
	case settings.Webhook != nil:
		return callLabels{"Webhook", "HTTPRequest", "HTTPRequest"}
	}
	return callLabels{settings.Name(), "GetSecret", "ListSecrets"}
}

// Calls counts the requests that reach stores. A read that is shared sends none, and a retry or a page is one more.
type Calls struct{ count *prometheus.CounterVec }

// NewCalls registers the counter.
func NewCalls(registry prometheus.Registerer) Calls {
	return Calls{promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Subsystem: "externalsecret", Name: "provider_api_calls_count", Help: "How many requests were sent to secret stores.",
	}, []string{"provider", "call", "status"})}
}

// Observe counts the requests that are sent with the context that it gives.
func (c Calls) Observe(ctx context.Context, settings *v1.Provider, call string) context.Context {
	return c.observe(ctx, labelsOf(settings).provider, call)
}

func (c Calls) observe(ctx context.Context, provider, call string) context.Context {
	return storehttp.WithObserver(ctx, func(failed bool) {
		// Both series exist from the first request on, or increase() would miss the first failure.
		successes, failures := c.count.WithLabelValues(provider, call, "success"), c.count.WithLabelValues(provider, call, "error")
		if failed {
			failures.Inc()
		} else {
			successes.Inc()
		}
	})
}

// Counted gives providers whose clients' requests are counted.
func (c Calls) Counted(all []providers.Provider) []providers.Provider {
	counted := slices.Clone(all)
	for i, provider := range all {
		counted[i].Open = func(ctx context.Context, config providers.Config) (providers.Client, error) {
			client, err := provider.Open(ctx, config)
			if err != nil {
				return nil, err
			}
			reader := countedClient{client, c, &config.Spec.Provider, labelsOf(&config.Spec.Provider)}
			if writer, writes := client.(providers.Writer); writes {
				return countedWriter{reader, writer}, nil
			}
			return reader, nil
		}
	}
	return counted
}

type countedClient struct {
	providers.Client
	calls    Calls
	settings *v1.Provider
	labels   callLabels
}

func (c countedClient) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	return c.Client.Get(c.calls.Observe(ctx, c.settings, c.labels.read), ref)
}

func (c countedClient) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	return c.Client.Extract(c.calls.Observe(ctx, c.settings, c.labels.read), ref)
}

func (c countedClient) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	return c.Client.Find(c.calls.Observe(ctx, c.settings, c.labels.find), query)
}

func (c countedClient) Check(ctx context.Context) error {
	return c.Client.Check(c.calls.Observe(ctx, c.settings, "Check"))
}

// Watch implements providers.Watcher, for the clients that do.
func (c countedClient) Watch(ctx context.Context, interest providers.Interest, changed func(key string)) {
	if watcher, watches := c.Client.(providers.Watcher); watches {
		watcher.Watch(c.calls.Observe(ctx, c.settings, "Watch"), interest, changed)
	}
}

// CountedGenerators does the same for the generators that reach a service.
func (c Calls) CountedGenerators(all generators.List) (counted generators.List) {
	for _, generator := range all {
		counted = append(counted, countedGenerator{generator, c})
	}
	return counted
}

type countedGenerator struct {
	generators.Generator
	calls Calls
}

func (g countedGenerator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (providers.Generated, error) {
	if description, _ := g.Describe(settings); description.Login != nil {
		ctx = g.calls.observe(ctx, cmp.Or(description.Service, labelsOf(&description.Login.Provider).provider), "Generate")
	}
	return g.Generator.Generate(ctx, settings, caller)
}
