package cli

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/controller/clusterexternalsecret"
	"inlay.dev/inlay/internal/controller/externalsecret"
	"inlay.dev/inlay/internal/controller/store"
	"inlay.dev/inlay/internal/controller/takeover"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/vault"
)

// addExternalSecrets adds the controllers of the external-secrets.io API.
func addExternalSecrets(ctx context.Context, running *process) error {
	flags, cluster := running.flags, running.cluster
	calls := metrics.NewCalls(runtimemetrics.Registry)
	pool := stores.NewPool(cluster, stores.Options{Providers: calls.Counted(allProviders(flags.webhookHosts...)), AllowAmbient: flags.allowAmbient})
	running.cleanups = append(running.cleanups, pool.Close)

	key, err := fingerprint.Load(ctx, cluster.Core.Secrets(running.home))
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		// Syncing matters more than what the key saves.
		log.Log.Error(err, "the fingerprint key cannot be kept, so salted templates will render once more after each restart", "namespace", running.home)
		key = fingerprint.Random()
	} else if err != nil {
		return fmt.Errorf("reading the fingerprint key: %w", err)
	}

	spreads := flags.clusterExternalSecrets && flags.namespace == ""
	if spreads {
		if err := clusterexternalsecret.Add(ctx, cluster, flags.concurrent, runtimemetrics.Registry); err != nil {
			return err
		}
	}
	return errors.Join(
		takeover.Add(cluster, takeover.Options{Class: flags.class, ClusterExternalSecrets: spreads}),
		store.Add(cluster, pool, store.Options{Class: flags.class, Interval: flags.storeInterval, Concurrent: flags.concurrent, Metrics: runtimemetrics.Registry}),
		externalsecret.Add(ctx, cluster, pool, externalsecret.Options{
			Class:                 flags.class,
			Concurrent:            flags.concurrent,
			Guard:                 flags.guard,
			DefaultServiceAccount: flags.defaultServiceAccount,
			Delimiters:            flags.delimiters,
			VaultGenerator:        countedGenerator(calls),
			FingerprintKey:        key,
			Metrics:               runtimemetrics.Registry,
		}),
	)
}

func countedGenerator(calls metrics.Calls) generators.Vault {
	return func(ctx context.Context, credentials providers.Credentials, spec *v1alpha1.VaultDynamicSecretSpec) (providers.Generated, error) {
		return vault.Generate(calls.Observe(ctx, &v1.Provider{Vault: &spec.Provider}, "Generate"), credentials, spec)
	}
}
