package cli

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"inlay.dev/inlay/internal/offline/check"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

const migrationFile = "testdata/migration.yaml"

var (
	lastingBlockers = []string{
		"dependency ClusterExternalSecret everywhere", "field SecretStore default/future", "generator ExternalSecret default/registry",
		"interpolation ExternalSecret default/pasted", "dependency PushSecret default/certificate", "provider ClusterSecretStore sdk",
		"webhook ValidatingWebhookConfiguration pushsecret-validate",
	}
	allowableBlockers = []string{
		"store SecretStore default/ambient --allow-ambient-credentials", "generator VaultDynamicSecret default/ambient --allow-ambient-credentials",
		"store SecretStore default/hook --webhook-allowed-hosts", "target ExternalSecret default/settings --unsafe-allow-non-secret-targets",
	}
	fetchedBlockers = slices.Concat(lastingBlockers, allowableBlockers, []string{"interpolation ExternalSecret default/injected"})
	changedKeys     = []string{
		"Secret default/app: data.fresh would be added", "Secret default/app: data.rotated would change", "Secret default/app: data.stale would be removed",
		"Secret default/app: data.generated would be made anew at the next refresh, since it is salted or generated",
	}
)

func runCheck(t *testing.T, args ...string) (blockers, changes []string) {
	t.Helper()
	stdout, stderr, code := runOffline(t, "", append([]string{"check", "--output=json"}, args...)...)
	require.Equal(t, exitFailed, code, stderr)
	assert.NotContains(t, stdout+stderr, "planted")
	assert.NotContains(t, stdout+stderr, base64.StdEncoding.EncodeToString([]byte("plante")))
	var report check.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &report), stderr)
	for _, finding := range report.Findings {
		if finding.Severity == check.Blocker {
			blockers = append(blockers, strings.TrimSpace(fmt.Sprint(finding.Topic, " ", finding.Object(), " ", finding.Flag)))
		} else if finding.Topic == check.TopicChange {
			changes = append(changes, finding.Message)
		}
	}
	return blockers, changes
}

func TestCheckOfFiles(t *testing.T) {
	blockers, changes := runCheck(t, migrationFile)
	assert.ElementsMatch(t, slices.Concat(lastingBlockers, allowableBlockers), blockers)
	assert.Empty(t, changes)

	blockers, _ = runCheck(t, migrationFile, "--allow-ambient-credentials", "--unsafe-allow-non-secret-targets", "--webhook-allowed-hosts=hook.invalid")
	assert.ElementsMatch(t, lastingBlockers, blockers, "each flag settles its finding")

	blockers, changes = runCheck(t, migrationFile, "--fetch")
	assert.ElementsMatch(t, fetchedBlockers, blockers)
	assert.ElementsMatch(t, changedKeys, changes)
}

func TestCheckPassesWhatWorks(t *testing.T) {
	stdout, stderr, code := runOffline(t, templated("app", "{{ .pw }}"), "check", "-", "--unsafe-allow-non-secret-targets")
	assert.Zero(t, code)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "not checked: SecretStore default/store is not among the files")

	stdout, _, code = runOffline(t, templated("app", "{{ .pw | unheardOf }}"), "check", "-", "--unsafe-allow-non-secret-targets")
	assert.Equal(t, exitFailed, code)
	assert.Regexp(t, `blocker +template +ExternalSecret default/app .*unheardOf.*<stdin>:2`, stdout)
}

func TestCheckOfAClusterWithOtherCRDsOnlyReads(t *testing.T) {
	cluster, err := kubetest.Start()
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	shell, err := cluster.NewShell(t.TempDir())
	require.NoError(t, err)
	kubectl := func(input string, args ...string) {
		_, err := shell.Run(t.Context(), input, "kubectl", args...)
		require.NoError(t, err)
	}

	var crds strings.Builder
	for kind, version := range map[string]string{
		"ExternalSecret": "v1", "SecretStore": "v1", "ClusterSecretStore": "v1", "ClusterExternalSecret": "v1", "PushSecret": "v1alpha1",
		"Password.generators": "v1alpha1", "VaultDynamicSecret.generators": "v1alpha1",
	} {
		kind, group, _ := strings.Cut(kind+".external-secrets.io", ".")
		scope := map[bool]string{true: "Cluster", false: "Namespaced"}[strings.HasPrefix(kind, "Cluster")]
		fmt.Fprintf(&crds, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.%[2]s}
spec:
  group: %[2]s
  scope: %[3]s
  names: {kind: %[4]s, plural: %[1]ss}
  versions: [{name: %[5]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, strings.ToLower(kind), group, scope, kind, version)
	}
	kubectl(crds.String(), "create", "--filename=-")
	kubectl("", "wait", "--for=condition=Established", "crd", "--all")
	objects, err := os.ReadFile(migrationFile)
	require.NoError(t, err)
	kubectl(strings.ReplaceAll(string(objects), "v1beta1", "v1"), "create", "--filename=-")

	kubectl("", "create", "clusterrole", "reader", "--verb=get,list", "--resource=*.*")
	kubectl("", "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
	user, err := cluster.Environment.AddUser(envtest.User{Name: "reader"}, nil)
	require.NoError(t, err)
	kubeconfig, err := user.KubeConfig()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, kubeconfig, 0o600))

	blockers, changes := runCheck(t, "--kubeconfig="+path, "--fetch")
	assert.ElementsMatch(t, fetchedBlockers, blockers)
	assert.ElementsMatch(t, append([]string{"ConfigMap default/settings would be created"}, changedKeys...), changes)
}

func TestRenderExpandsAClusterExternalSecret(t *testing.T) {
	stdout, stderr, code := runOffline(t, `
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: chosen, labels: {team: blue}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
  - apiVersion: external-secrets.io/v1
    kind: ClusterExternalSecret
    metadata: {name: app}
    spec:
      namespaces: [named]
      namespaceSelectors: [{matchLabels: {team: blue}}]
      externalSecretSpec: {secretStoreRef: {name: store}, data: [{secretKey: pw, remoteRef: {key: db}}]}
`, "render", "-")
	require.Zero(t, code, stderr)
	assert.Regexp(t, `(?s)namespace: chosen.*namespace: named`, stdout)
	assert.NotContains(t, stdout, "namespace: other")
}
