package cli

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/controller/clusterexternalsecret"
	"inlay.dev/inlay/internal/controller/externalsecret"
	"inlay.dev/inlay/internal/controller/store"
	"inlay.dev/inlay/internal/controller/takeover"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/stores"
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
			Generators:            calls.CountedGenerators(allGenerators),
			FingerprintKey:        key,
			Metrics:               runtimemetrics.Registry,
		}),
	)
}
