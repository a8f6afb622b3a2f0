package kustomization

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"inlay.dev/inlay/internal/flux/kubeconfig"
	"inlay.dev/inlay/internal/remote/sops"
)

// Options configures the controller. Start from DefaultOptions.
type Options struct {
	// Home is the controller's own namespace.
	Home string
	// Selector picks the Kustomizations to serve.
	Selector labels.Selector
	// SelectorText is the Selector as it was typed.
	SelectorText string
	// FluxNamespace is where kustomize-controller would hold its Lease. Lease names this process's own, in Home, if it takes one.
	FluxNamespace, Lease      string
	Metrics                   prometheus.Registerer
	Concurrent, ConcurrentSSA int
	Gates                     Gates

	// The ServiceAccounts, in each Kustomization's namespace, that stand in where it names none.
	DefaultServiceAccount, DefaultDecryptionServiceAccount, DefaultKubeConfigServiceAccount string
	// AllowAmbient lends the controller's own identity even to Kustomizations that a default ServiceAccount confines.
	AllowAmbient                        bool
	NoCrossNamespaceRefs, NoRemoteBases bool
	KubeConfig                          kubeconfig.Options
	OverrideManagers                    []string
	CustomStageKinds                    map[schema.GroupKind]struct{}
	// MinTimeout is the least that spec.timeout counts as. DefinitionTimeout limits the wait for a CRD, Namespace or class.
	MinTimeout, DefinitionTimeout time.Duration

	// AgeSecret, in Home, has the keys of Kustomizations that name no Secret.
	AgeSecret      string
	VaultAddresses []sops.VaultAddress
	// VaultConfigMap, in Home, lists the Vault servers at which a ServiceAccount logs in.
	VaultConfigMap string

	EventsAddress                                   string
	HTTPRetries                                     int
	JitterPercent                                   uint8
	MinRetryDelay, MaxRetryDelay, RequeueDependency time.Duration
	TokenCacheSize                                  int
	TokenCacheDuration                              time.Duration
}

// Gates are kustomize-controller's feature gates.
type Gates struct {
	AdditiveCELDependencyCheck     bool
	CacheSecretsAndConfigMaps      bool
	CancelHealthCheckOnNewRevision bool
	DisableCommitStatusEvent       bool
	DisableConfigWatchers          bool
	DisableFailFastBehavior        bool
	DisableStatusPollerCache       bool
	ExternalArtifact               bool
	GroupChangeLog                 bool
	MigrateAPIVersion              bool
	ObjectLevelWorkloadIdentity    bool
	StrictPostBuildSubstitutions   bool
}

// DefaultOptions are kustomize-controller's, but for two gates that are on. They have no Metrics.
func DefaultOptions() Options {
	return Options{
		Selector:           labels.Everything(),
		FluxNamespace:      "flux-system",
		MinTimeout:         30 * time.Second,
		DefinitionTimeout:  time.Minute,
		Concurrent:         4,
		ConcurrentSSA:      4,
		Gates:              Gates{CancelHealthCheckOnNewRevision: true, DisableStatusPollerCache: true, ExternalArtifact: true, StrictPostBuildSubstitutions: true},
		HTTPRetries:        9,
		JitterPercent:      5,
		MinRetryDelay:      750 * time.Millisecond,
		MaxRetryDelay:      15 * time.Minute,
		RequeueDependency:  30 * time.Second,
		TokenCacheSize:     100,
		TokenCacheDuration: time.Hour,
	}
}

// lendsIdentity reports whether a Kustomization may use the controller's own credentials.
// Without a default ServiceAccount it applies as the controller anyway, and so could read them.
func (o *Options) lendsIdentity() bool { return o.AllowAmbient || o.DefaultServiceAccount == "" }
