package cli

import (
	"context"

	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/controller/rollout"
)

func addRollouts(ctx context.Context, running *process) error {
	return rollout.Add(ctx, running.cluster, rollout.Options{
		Home: running.home, Concurrent: running.flags.concurrent, Metrics: runtimemetrics.Registry, ReloaderAnnotations: running.flags.reloaderAnnotations,
	})
}
