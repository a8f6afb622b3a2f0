package cli

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFlagsOfExternalSecretsOperatorAreTaken(t *testing.T) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := newControllerFlags(set)
	require.NoError(t, set.Parse(strings.Fields(`--controller-class=blue --concurrent=3 --namespace=shop --metrics-addr=:1 --live-addr=:2
		--loglevel=warn --enable-leader-election=true --leader-election-id=lock --client-qps=2.5 --client-burst=7 --store-requeue-interval=90s
		--template-left-delimiter=[[ --template-right-delimiter=]] --unsafe-allow-generic-targets`)))
	require.NoError(t, flags.validate())

	assert.Equal(t, []string{"blue", "shop", ":1", ":2", "lock", "[[", "]]"},
		[]string{flags.class.Name, flags.namespace, flags.metricsAddress, flags.liveAddress, flags.leaderElectionID, flags.delimiters.Left, flags.delimiters.Right})
	assert.Equal(t, []int{3, 7}, []int{flags.concurrent, flags.clientBurst})
	assert.InDelta(t, 2.5, flags.clientQPS, 0)
	assert.Equal(t, slog.LevelWarn, flags.logLevel)
	assert.Equal(t, 90*time.Second, flags.storeInterval)
	assert.True(t, flags.leaderElection)
	assert.True(t, flags.guard.AllowNonSecret)
}

func TestReloadersAnnotationsAreServedOnlyOnRequest(t *testing.T) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := newControllerFlags(set)
	assert.False(t, flags.reloaderAnnotations)
	require.NoError(t, set.Parse([]string{"--reloader-annotations"}))
	assert.True(t, flags.reloaderAnnotations)
}

func TestAWrongControllerFlagIsWrongUsage(t *testing.T) {
	for flag, cause := range map[string]string{
		"--controllers=externalsecrets":                          `"externalsecrets" is not one of externalsecret`,
		"--allowed-target-kinds=configmaps":                      `"configmaps" is not Kind, Kind.group`,
		"--metrics-auth":                                         "needs --metrics-secure",
		"--refresh-addr=127.0.0.1:0":                             "needs --refresh-token-file",
		"--refresh-token-file=token":                             "needs --refresh-addr",
		"--refresh-addr=127.0.0.1:0 --refresh-token-file=absent": "--refresh-token-file: ",
		"--refresh-addr=127.0.0.1:0 --refresh-token-file=absent --controllers=rollout": "needs externalsecret",
		"--concurrent=0":  "at least 1",
		"--loglevel=loud": "--loglevel",
	} {
		var stdout, stderr strings.Builder
		assert.Equal(t, exitUsage, Run(t.Context(), strings.Fields("controller --kubeconfig=absent "+flag), nil, &stdout, &stderr), flag)
		assert.Contains(t, stderr.String(), cause)
	}
}
