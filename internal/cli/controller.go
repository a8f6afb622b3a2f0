package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"

	fairness "github.com/fluxcd/cli-utils/pkg/flowcontrol"
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/version"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// process is what the controllers of one run share.
type process struct {
	flags   *controllerFlags
	cluster *kube.Cluster
	// home is the controller's own namespace.
	home string
	// tls is for every listener but that of the probes. It is nil without --metrics-secure.
	tls *tls.Config
	// cleanups run once every controller has stopped.
	cleanups []func()
}

func controllerCommand() *cobra.Command {
	command := &cobra.Command{Use: "controller", Short: "Run the controllers", Args: cobra.NoArgs}
	flags := newControllerFlags(command.Flags())
	kubeconfig := flag.NewFlagSet("", flag.ContinueOnError)
	config.RegisterFlags(kubeconfig)
	command.Flags().AddGoFlagSet(kubeconfig)

	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := flags.validate(); err != nil {
			return usageError{err}
		}
		setUpLogging(command.ErrOrStderr(), flags.logLevel, flags.logEncoding)
		return runControllers(command.Context(), flags)
	}
	return command
}

func runControllers(ctx context.Context, flags *controllerFlags) error {
	running, err := connect(ctx, flags)
	if err != nil {
		return err
	}
	defer func() {
		for _, cleanup := range running.cleanups {
			cleanup()
		}
	}()
	for _, kind := range flags.controllers.chosen {
		if err := kind.add(ctx, running); err != nil {
			if meta.IsNoMatchError(err) {
				return fmt.Errorf("%w; install the CRDs with: inlay crds | kubectl apply --server-side -f -", err)
			}
			return err
		}
	}
	controllerPace.start()
	log.Log.Info("starting", "version", version.Version, "controllers", flags.controllers.String())
	return running.cluster.Start(ctx)
}

func connect(ctx context.Context, flags *controllerFlags) (*process, error) {
	restConfig, err := config.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster by --kubeconfig, KUBECONFIG or the pod's ServiceAccount: %w", err)
	}
	restConfig.UserAgent = version.UserAgent()
	// One limiter for all clients, or each would have the whole rate.
	restConfig.RateLimiter = rateLimiter(ctx, restConfig, flags)
	// Outside a pod there is no such file.
	podNamespace, _ := os.ReadFile(podNamespaceFile)
	running := &process{flags: flags, home: cmp.Or(os.Getenv("RUNTIME_NAMESPACE"), string(podNamespace), "default")}
	if !flags.allNamespaces {
		flags.namespace = cmp.Or(flags.namespace, running.home)
	}
	if running.tls, err = flags.serving.tls(ctx); err != nil {
		return nil, err
	}
	running.cluster, err = kube.Connect(restConfig, flags.namespace, manager.Options{
		Metrics:                       running.metricsOptions(),
		HealthProbeBindAddress:        flags.liveAddress,
		LeaderElection:                flags.leaderElection,
		LeaderElectionID:              flags.leaseName(),
		LeaderElectionNamespace:       running.home,
		LeaderElectionReleaseOnCancel: flags.releaseLease,
		LeaseDuration:                 &flags.leaseDuration,
		RenewDeadline:                 &flags.leaseDeadline,
		RetryPeriod:                   &flags.leaseRetry,
	})
	if err != nil {
		return nil, err
	}
	running.cluster.Shard = flags.shard
	return running, errors.Join(running.cluster.AddHealthzCheck("ping", healthz.Ping), running.cluster.AddReadyzCheck("caches", running.cluster.CachesSynced))
}

// rateLimiter is nil for no limit. As in Flux, --kube-api-qps gives way to a server that limits its clients itself.
func rateLimiter(ctx context.Context, server *rest.Config, flags *controllerFlags) flowcontrol.RateLimiter {
	if flags.clientQPS > 0 {
		return flowcontrol.NewTokenBucketRateLimiter(flags.clientQPS, flags.clientBurst)
	}
	if flags.kubeAPIQPS > 0 {
		if limitsClients, _ := fairness.IsEnabled(ctx, server); !limitsClients {
			return flowcontrol.NewTokenBucketRateLimiter(flags.kubeAPIQPS, max(flags.kubeAPIBurst, 1))
		}
	}
	return nil
}

// setUpLogging offers no level below debug: further down, client-go logs the bodies of requests.
func setUpLogging(out io.Writer, level slog.Level, encoding string) {
	options := &slog.HandlerOptions{Level: max(level, slog.LevelDebug)}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(out, options))
	if encoding == "console" {
		logger = logr.FromSlogHandler(slog.NewTextHandler(out, options))
	}
	log.SetLogger(logger)
	klog.SetLogger(logger)
}
