package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/ssa/utils"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/remote/sops"
)

// kustomizationFlags are spelled as kustomize-controller's. Those that every controller has are in controllerFlags.
type kustomizationFlags struct {
	options        kustomization.Options
	vaultAddresses []string
	gates          map[string]string
	stageKinds     string
}

func (f *kustomizationFlags) register(flags *pflag.FlagSet) {
	f.options = kustomization.DefaultOptions()
	o := &f.options
	flags.String("watch-configs-label-selector", "", "has no effect: every Secret and ConfigMap that a Kustomization names is watched")
	flags.StringToStringVar(&f.gates, "feature-gates", nil, "Name=true or Name=false for any of "+strings.Join(slices.Sorted(maps.Keys(f.knownGates())), ", "))
	flags.IntVar(&o.ConcurrentSSA, "concurrent-ssa", o.ConcurrentSSA, "how many objects of one Kustomization are tried at once")
	flags.StringArrayVar(&o.OverrideManagers, "override-manager", nil, "a field manager whose changes to applied objects are undone, as kubectl's are")
	flags.StringVar(&f.stageKinds, "custom-apply-stage-kinds", "", "the kinds, each as group/Kind or Kind, that are applied after the definitions and before the rest")
	flags.StringVar(&o.FluxNamespace, "flux-namespace", o.FluxNamespace, "where kustomize-controller would run; no Kustomization is served while it holds its lease")
	flags.BoolVar(&o.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "keep a Kustomization's source and dependencies to its own namespace")
	flags.BoolVar(&o.NoRemoteBases, "no-remote-bases", false, "let kustomize read nothing but the source's files")
	flags.BoolVar(&o.KubeConfig.AllowExec, "insecure-kubeconfig-exec", false, "let a Kustomization's kubeconfig run a program in the controller")
	flags.BoolVar(&o.KubeConfig.AllowInsecureTLS, "insecure-kubeconfig-tls", false, "let a Kustomization's kubeconfig skip the check of the server's certificate")
	flags.StringVar(&o.DefaultKubeConfigServiceAccount, "default-kubeconfig-service-account", "", "the ServiceAccount whose token reaches a remote cluster where kubeConfig.configMapRef names none")
	flags.StringVar(&o.DefaultDecryptionServiceAccount, "default-decryption-service-account", "", "the ServiceAccount whose cloud identity decrypts where spec.decryption names none")
	flags.StringVar(&o.AgeSecret, "sops-age-secret", "", "a Secret in the controller's namespace with the age keys of Kustomizations that name none")
	flags.StringSliceVar(&f.vaultAddresses, "sops-vault-addresses", nil, "the only Vault servers to which a Kustomization's SOPS files can send a token (default $VAULT_ADDR)")
	flags.StringVar(&o.VaultConfigMap, "sops-vault-configmap", "", "a ConfigMap in the controller's namespace with the Vault servers at which a ServiceAccount logs in to decrypt")
	flags.StringVar(&o.EventsAddress, "events-addr", "", "the URL of notification-controller")
	flags.IntVar(&o.HTTPRetries, "http-retry", o.HTTPRetries, "how often the download of a Kustomization's artifact is tried again")
	flags.Uint8Var(&o.JitterPercent, "interval-jitter-percentage", o.JitterPercent, "by how many percent a Kustomization's interval varies")
	flags.DurationVar(&o.MinRetryDelay, "min-retry-delay", o.MinRetryDelay, "a Kustomization's first wait after a passing fault")
	flags.DurationVar(&o.MaxRetryDelay, "max-retry-delay", o.MaxRetryDelay, "a Kustomization's longest wait after a passing fault")
	flags.DurationVar(&o.RequeueDependency, "requeue-dependency", o.RequeueDependency, "the time between looks at a dependency that no watch covers")
	flags.IntVar(&o.TokenCacheSize, "token-cache-max-size", o.TokenCacheSize, "how many ServiceAccount tokens for Kustomizations are kept, or 0 for none")
	flags.DurationVar(&o.TokenCacheDuration, "token-cache-max-duration", o.TokenCacheDuration, "how long a ServiceAccount token for Kustomizations is kept at most")
}

func (f *kustomizationFlags) knownGates() map[string]*bool {
	gates := &f.options.Gates
	return map[string]*bool{
		"AdditiveCELDependencyCheck":     &gates.AdditiveCELDependencyCheck,
		"CacheSecretsAndConfigMaps":      &gates.CacheSecretsAndConfigMaps,
		"CancelHealthCheckOnNewRevision": &gates.CancelHealthCheckOnNewRevision,
		// A source is always read live, which is what this gate asks for.
		"DirectSourceFetch":            new(bool),
		"DisableCommitStatusEvent":     &gates.DisableCommitStatusEvent,
		"DisableConfigWatchers":        &gates.DisableConfigWatchers,
		"DisableFailFastBehavior":      &gates.DisableFailFastBehavior,
		"DisableStatusPollerCache":     &gates.DisableStatusPollerCache,
		"ExternalArtifact":             &gates.ExternalArtifact,
		"GroupChangeLog":               &gates.GroupChangeLog,
		"MigrateAPIVersion":            &gates.MigrateAPIVersion,
		"ObjectLevelWorkloadIdentity":  &gates.ObjectLevelWorkloadIdentity,
		"StrictPostBuildSubstitutions": &gates.StrictPostBuildSubstitutions,
	}
}

// parse completes the options.
func (f *kustomizationFlags) parse() error {
	o := &f.options
	receiver, err := url.Parse(o.EventsAddress)
	switch {
	case o.EventsAddress != "" && (err != nil || receiver.Host == "" || (receiver.Scheme != "http" && receiver.Scheme != "https")):
		return errors.New("--events-addr must be an http or https URL")
	case len(validation.IsDNS1123Label(o.FluxNamespace)) > 0:
		return errors.New("--flux-namespace must be a namespace's name")
	case o.ConcurrentSSA < 1:
		return errors.New("--concurrent-ssa must be at least 1")
	case o.HTTPRetries < 0 || o.TokenCacheSize < 0:
		return errors.New("--http-retry and --token-cache-max-size cannot be negative")
	case o.JitterPercent >= 100:
		return errors.New("--interval-jitter-percentage must be less than 100")
	case o.MinRetryDelay <= 0 || o.MaxRetryDelay < o.MinRetryDelay || o.RequeueDependency <= 0:
		return errors.New("--min-retry-delay and --requeue-dependency must be positive, and --max-retry-delay no less than --min-retry-delay")
	}
	if o.CustomStageKinds, err = utils.ParseGroupKindSet(f.stageKinds); err != nil {
		return fmt.Errorf("--custom-apply-stage-kinds: %w", err)
	}
	if err := f.parseGates(); err != nil {
		return err
	}
	if o.DefaultDecryptionServiceAccount+o.DefaultKubeConfigServiceAccount != "" && !o.Gates.ObjectLevelWorkloadIdentity {
		return errors.New("--default-decryption-service-account and --default-kubeconfig-service-account need --feature-gates=ObjectLevelWorkloadIdentity=true")
	}
	return f.parseVaultAddresses()
}

func (f *kustomizationFlags) parseGates() (err error) {
	for _, name := range slices.Sorted(maps.Keys(f.gates)) {
		gate, known := f.knownGates()[strings.TrimSpace(name)]
		if !known {
			return fmt.Errorf("--feature-gates: %s is not supported", name)
		}
		if *gate, err = strconv.ParseBool(strings.TrimSpace(f.gates[name])); err != nil {
			return fmt.Errorf("--feature-gates: %s must be true or false", name)
		}
	}
	return nil
}

func (f *kustomizationFlags) parseVaultAddresses() error {
	for _, text := range f.vaultAddresses {
		address, err := sops.ParseVaultAddress(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("--sops-vault-addresses: %w", err)
		}
		f.options.VaultAddresses = append(f.options.VaultAddresses, address)
	}
	if own, err := sops.ParseVaultAddress(os.Getenv("VAULT_ADDR")); err == nil && len(f.vaultAddresses) == 0 {
		f.options.VaultAddresses = []sops.VaultAddress{own}
	}
	return nil
}

func addKustomizations(_ context.Context, running *process) error {
	flags := running.flags
	options := flags.kustomization.options
	options.Home, options.Concurrent, options.Selector = running.home, flags.concurrent, flags.shard
	options.DefaultServiceAccount, options.AllowAmbient = flags.defaultServiceAccount, flags.allowAmbient
	options.SelectorText, options.Metrics = flags.selector, runtimemetrics.Registry
	if flags.leaderElection {
		options.Lease = flags.leaseName()
	}
	return kustomization.Add(running.cluster, options)
}
