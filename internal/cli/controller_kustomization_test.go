package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/remote/sops"
)

func parseControllerFlags(t *testing.T, args string) (*controllerFlags, error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := newControllerFlags(set)
	require.NoError(t, set.Parse(strings.Fields(args)))
	return flags, flags.validate()
}

func TestKustomizeControllersArgumentsAreAccepted(t *testing.T) {
	t.Setenv("VAULT_ADDR", "https://vault.example.com")
	flags, err := parseControllerFlags(t, `--events-addr=http://notification-controller.flux-system.svc.cluster.local./ --watch-all-namespaces=true
		--kube-api-qps=500 --kube-api-burst=1000 --custom-apply-stage-kinds=rbac.authorization.k8s.io/Role
		--feature-gates=MigrateAPIVersion=false,DirectSourceFetch=true,DisableCommitStatusEvent=false --log-level=trace --log-encoding=json --enable-leader-election --health-addr=:9440 --watch-configs-label-selector=owner!=helm
		--watch-label-selector=!sharding.fluxcd.io/key --feature-gates=ExternalArtifact=false --feature-gates=GroupChangeLog=true,StrictPostBuildSubstitutions=false`)
	require.NoError(t, err)
	options := flags.kustomization.options
	assert.Equal(t, ":9440", flags.liveAddress)
	assert.Equal(t, "DEBUG", flags.logLevel.String())
	assert.Equal(t, "!sharding.fluxcd.io/key", flags.shard.String())
	assert.Equal(t, kustomization.Gates{CancelHealthCheckOnNewRevision: true, DisableStatusPollerCache: true, GroupChangeLog: true}, options.Gates)
	assert.Contains(t, options.CustomStageKinds, schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "Role"})
	own, err := sops.ParseVaultAddress("https://vault.example.com")
	require.NoError(t, err)
	assert.Equal(t, []sops.VaultAddress{own}, options.VaultAddresses)
}

func TestFluxsRateLimitIsOnlyForAServerWithoutItsOwn(t *testing.T) {
	flags, err := parseControllerFlags(t, "--kube-api-qps=7")
	require.NoError(t, err)
	limiter := func(header string) flowcontrol.RateLimiter {
		server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) { writer.Header().Set(header, "a") }))
		defer server.Close()
		return rateLimiter(t.Context(), &rest.Config{Host: server.URL}, flags)
	}
	assert.Nil(t, limiter("X-Kubernetes-PF-FlowSchema-UID"))
	assert.InDelta(t, 7, limiter("X-Other").QPS(), 0)
}

func TestBadKustomizationFlagsAreNamed(t *testing.T) {
	for _, argument := range []string{
		"--feature-gates=Unheard=true", "--flux-namespace=", "--feature-gates=GroupChangeLog=yes", "--watch-label-selector=a=(", "--events-addr=notification-controller",
		"--sops-vault-addresses=*", "--interval-jitter-percentage=100", "--concurrent-ssa=0", "--http-retry=-1", "--min-retry-delay=1h", "--log-encoding=xml",
		"--default-decryption-service-account=kms",
	} {
		flag, _, _ := strings.Cut(argument, "=")
		_, err := parseControllerFlags(t, argument)
		assert.ErrorContains(t, err, flag, argument)
	}
}

func TestTheKustomizationCRDsAreFluxs(t *testing.T) {
	stdout, stderr, code := runOffline(t, "", "crds", "--controllers=kustomization")
	assert.Zero(t, code)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "flux install")
}

func TestEachShardHasItsOwnLease(t *testing.T) {
	lease := func(args string) string {
		flags, err := parseControllerFlags(t, args)
		require.NoError(t, err)
		return flags.leaseName()
	}
	assert.Equal(t, "inlay-controller", lease(""))
	assert.NotEqual(t, lease("--watch-label-selector=shard=a"), lease("--watch-label-selector=shard=b"))
	assert.Equal(t, lease("--watch-label-selector=a=1,b=2"), lease("--watch-label-selector=b=2,a=1"))
	assert.Equal(t, "own", lease("--watch-label-selector=shard=a --leader-election-id=own"))
}
