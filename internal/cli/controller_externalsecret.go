package cli

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/controller/clusterexternalsecret"
	"inlay.dev/inlay/internal/controller/clusterpushsecret"
	"inlay.dev/inlay/internal/controller/externalsecret"
	"inlay.dev/inlay/internal/controller/pushsecret"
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

	notifications, err := addRefresh(ctx, running)
	if err != nil {
		return err
	}

	generators := calls.CountedGenerators(allGenerators(flags.webhookHosts...))
	var failures []error
	// These have no class, so beside another controller they are all its own.
	clusterWide := flags.namespace == "" && !flags.class.Required
	if flags.clusterExternalSecrets && clusterWide {
		failures = append(failures, clusterexternalsecret.Add(ctx, cluster, flags.concurrent, runtimemetrics.Registry), takeover.Add(cluster))
	}
	if flags.clusterPushSecrets && clusterWide {
		failures = append(failures, clusterpushsecret.Add(ctx, cluster, flags.concurrent, runtimemetrics.Registry))
	}
	if flags.pushSecrets {
		failures = append(failures, pushsecret.Add(cluster, pool, pushsecret.Options{
			Class: flags.class, Concurrent: flags.concurrent, Delimiters: flags.delimiters, Generators: generators, FingerprintKey: key, Metrics: runtimemetrics.Registry,
		}))
	}
	return cmp.Or(append(failures,
		store.Add(cluster, pool, store.Options{Class: flags.class, Interval: flags.storeInterval, Concurrent: flags.concurrent, Metrics: runtimemetrics.Registry}),
		externalsecret.Add(ctx, cluster, pool, externalsecret.Options{
			Class:                 flags.class,
			Concurrent:            flags.concurrent,
			Guard:                 flags.guard,
			DefaultServiceAccount: flags.defaultServiceAccount,
			Delimiters:            flags.delimiters,
			Generators:            generators,
			FingerprintKey:        key,
			PushSecrets:           flags.pushSecrets,
			Notifications:         notifications,
			Metrics:               runtimemetrics.Registry,
		}),
	)...)
}
