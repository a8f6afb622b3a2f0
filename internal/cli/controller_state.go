package cli

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/controller/state"
)

func addStateReconcilers(ctx context.Context, running *process) error {
	if running.flags.namespace != "" {
		return usageError{errors.New("StateReconcilers are cluster-scoped, so the state controller cannot run with --namespace")}
	}
	err := state.Add(ctx, running.cluster, state.Options{Home: running.home, Concurrent: running.flags.concurrent, Metrics: runtimemetrics.Registry})
	if meta.IsNoMatchError(err) {
		return errors.New("the cluster does not serve StateReconcilers; install their CRD with: inlay crds --controllers state | kubectl apply --server-side -f -")
	}
	return err
}
