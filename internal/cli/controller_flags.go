package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers/webhook"
)

const defaultLease = "inlay-controller"

// controllerFlags are spelled as External Secrets Operator's, where it has them, and else as Flux's.
type controllerFlags struct {
	controllers *controllerSet

	namespace, metricsAddress, liveAddress   string
	logLevel                                 slog.Level
	leaderElection                           bool
	leaderElectionID                         string
	logEncoding                              string
	allNamespaces, releaseLease              bool
	leaseDuration, leaseDeadline, leaseRetry time.Duration
	clientQPS, kubeAPIQPS                    float32
	clientBurst, kubeAPIBurst, concurrent    int
	defaultServiceAccount, selector          string
	shard                                    labels.Selector

	class                                                   stores.Class
	storeInterval                                           time.Duration
	clusterExternalSecrets, pushSecrets, clusterPushSecrets bool
	allowAmbient                                            bool
	webhookHosts                                            []string
	delimiters                                              v1.Delimiters
	guard                                                   pipeline.Guard

	serving       servingFlags
	kustomization kustomizationFlags
	replication   replicationFlags

	reloaderAnnotations bool
}

func newControllerFlags(flags *pflag.FlagSet) *controllerFlags {
	f := &controllerFlags{controllers: controllersFlag(flags)}
	flags.StringVar(&f.namespace, "namespace", "", "serve this namespace only, and nothing cluster-scoped")
	flags.StringVar(&f.selector, "watch-label-selector", "", "serve only the ExternalSecrets, PushSecrets, their cluster-wide kinds and the Kustomizations with these labels, and check only such stores")
	flags.StringVar(&f.metricsAddress, "metrics-addr", ":8080", "the address of /metrics, or 0 for none")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", ":8080", "the same as --metrics-addr")
	flags.StringVar(&f.liveAddress, "live-addr", ":8082", "the address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&f.liveAddress, "health-addr", ":8082", "the same as --live-addr")
	flags.StringVar(&f.liveAddress, "health-probe-bind-address", ":8082", "the same as --live-addr")
	flags.BoolVar(&f.allNamespaces, "watch-all-namespaces", true, "if false, the same as --namespace with the controller's own")
	flags.TextVar(&f.logLevel, "loglevel", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
	flags.Func("log-level", "the same as --loglevel, with the `level` trace for debug", func(level string) error {
		return f.logLevel.UnmarshalText([]byte(strings.Replace(level, "trace", "debug", 1)))
	})
	flags.StringVar(&f.logEncoding, "log-encoding", "json", "json or console")
	flags.BoolVar(&f.leaderElection, "enable-leader-election", false, "work only while holding a lease, so that several replicas can run")
	flags.BoolVar(&f.leaderElection, "leader-elect", false, "the same as --enable-leader-election")
	flags.StringVar(&f.leaderElectionID, "leader-election-id", "", "the name of the lease, which processes with other controllers must not share (default inlay-controller, with a suffix for each selector)")
	flags.DurationVar(&f.leaseDuration, "leader-election-lease-duration", 15*time.Second, "how long the others wait for a leader that has gone silent")
	flags.DurationVar(&f.leaseDeadline, "leader-election-renew-deadline", 10*time.Second, "how long the leader tries to renew its lease")
	flags.DurationVar(&f.leaseRetry, "leader-election-retry-period", 2*time.Second, "the time between two tries to take or renew the lease")
	flags.BoolVar(&f.releaseLease, "leader-election-release-on-cancel", true, "give the lease up on stopping")
	flags.Float32Var(&f.clientQPS, "client-qps", 0, "the most requests a second to the API server, or 0 to leave that to the server")
	flags.IntVar(&f.clientBurst, "client-burst", 100, "how many requests may go at once under --client-qps")
	flags.Float32Var(&f.kubeAPIQPS, "kube-api-qps", 0, "as --client-qps, but only for an API server without priority and fairness")
	flags.IntVar(&f.kubeAPIBurst, "kube-api-burst", 300, "how many requests may go at once under --kube-api-qps")
	flags.IntVar(&f.concurrent, "concurrent", 16, "how many objects each controller works on at once")
	flags.StringVar(&f.defaultServiceAccount, "default-service-account", "", "the ServiceAccount, in each object's namespace, to write as where the object names none")

	flags.StringVar(&f.class.Name, "controller-class", "default", "serve the stores with this spec.controller, and those with none")
	flags.BoolVar(&f.class.Required, "require-controller-class", false, "serve only the stores of --controller-class and their users, and leave all else to External Secrets Operator")
	flags.BoolVar(&f.pushSecrets, "enable-push-secret-reconciler", true, "serve PushSecrets, and the finalizers of their stores")
	flags.BoolVar(&f.clusterPushSecrets, "enable-cluster-push-secret-reconciler", true, "serve ClusterPushSecrets; turn it off while another controller does")
	flags.DurationVar(&f.storeInterval, "store-requeue-interval", 5*time.Minute, "the time between health checks of a store")
	flags.BoolVar(&f.clusterExternalSecrets, "enable-cluster-external-secret-reconciler", true, "serve ClusterExternalSecrets; turn it off while another controller does")
	flags.StringSliceVar(&f.webhookHosts, "webhook-allowed-hosts", nil, "the hosts that namespaced webhook stores and generators may reach, each as host, host:port or *.suffix")
	flags.BoolVar(&f.allowAmbient, "allow-ambient-credentials", false, "let namespaced stores, and Kustomizations under --default-service-account, use the controller's own identity")
	flags.StringVar(&f.delimiters.Left, "template-left-delimiter", "{{", "what opens an action in a template")
	flags.StringVar(&f.delimiters.Right, "template-right-delimiter", "}}", "what closes an action in a template")
	flags.BoolVar(&f.guard.AllowNonSecret, "unsafe-allow-non-secret-targets", false, "allow targets that are not Secrets, which more people can usually read")
	flags.BoolVar(&f.guard.AllowNonSecret, "unsafe-allow-generic-targets", false, "the same as --unsafe-allow-non-secret-targets")
	flags.BoolVar(&f.guard.DisableWarnings, "disable-non-secret-target-warnings", false, "leave out the Warning Event about a target that is not a Secret")
	flags.StringSliceVar(&f.guard.Kinds, "allowed-target-kinds", pipeline.DefaultKinds, "the kinds that --unsafe-allow-non-secret-targets allows, each as Kind, Kind.group, *.group or CustomResources")

	flags.BoolVar(&f.reloaderAnnotations, "reloader-annotations", false, "restart the workloads that ask for it with Stakater Reloader's annotations, Argo Rollouts included")

	f.serving.register(flags)
	f.kustomization.register(flags)
	f.replication.register(flags)
	return f
}

func (f *controllerFlags) validate() (err error) {
	if f.shard, err = labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--watch-label-selector: %w", err)
	}
	if f.concurrent < 1 || f.clientBurst < 1 {
		return errors.New("--concurrent and --client-burst must be at least 1")
	}
	if f.class.Required && (f.class.Name == "" || f.class.Name == "default") {
		return errors.New("--require-controller-class needs a --controller-class of Inlay's own, such as inlay")
	}
	if err := webhook.CheckHosts(f.webhookHosts); err != nil {
		return fmt.Errorf("--webhook-allowed-hosts: %w", err)
	}
	if f.logEncoding != "json" && f.logEncoding != "console" {
		return errors.New("--log-encoding must be json or console")
	}
	if err := f.serving.validate(); err != nil {
		return err
	}
	if err := f.kustomization.parse(); err != nil {
		return err
	}
	if err := f.guard.Validate(); err != nil {
		return fmt.Errorf("--allowed-target-kinds: %w", err)
	}
	return nil
}

// leaseName differs between shards, since one lease for all would leave all but one of them idle.
func (f *controllerFlags) leaseName() string {
	switch {
	case f.leaderElectionID != "":
		return f.leaderElectionID
	case f.shard.Empty():
		return defaultLease
	}
	digest := sha256.Sum256([]byte(f.shard.String()))
	return fmt.Sprintf("%s-%x", defaultLease, digest[:4])
}
