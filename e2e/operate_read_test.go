package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/stack"
)

const withReplication = "replication: {enabled: true, sourceNamespaces: ['*']}"

func TestOperatorFollowsTheChain(t *testing.T) {
	install(t, withReplication)
	start(t)
	n, other := newTenant(t), servers.Cluster.Namespace(t)
	n.rotate("database")
	n.read("database", "target: {template: {metadata: {annotations: {replizieren.dev/replicate: "+other+"}}}}")
	require.NoError(t, servers.Apply(t.Context(), other, readFile(t, stack.Example("replication/deployment.yaml"))))
	n.apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: writer}, stringData: {token: %q}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: writer},
 spec: {provider: {vault: {server: %[2]q, path: secret, auth: {tokenSecretRef: {name: writer, key: token}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: locked},
 spec: {provider: {vault: {server: %[2]q, path: secret, auth: {tokenSecretRef: {name: lost, key: token}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: stuck}, spec: {secretStoreRef: {name: locked}, dataFrom: [{extract: {key: other}}]}}
---
{apiVersion: external-secrets.io/v1alpha1, kind: PushSecret, metadata: {name: backup},
 spec: {secretStoreRefs: [{name: writer}], selector: {secret: {name: database}}, data: [{match: {remoteRef: {remoteKey: %s}}}]}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop},
 spec: {suspend: true, interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: shop}, postBuild: {substituteFrom: [{kind: Secret, name: database}]}}}
`, servers.Vault.Client.Token(), servers.Vault.Address, n.key("restored")))
	t.Cleanup(func() {
		require.NoError(t, servers.Cluster.Client.DeleteAllOf(context.Background(), &pushv1.PushSecret{}, client.InNamespace(n.namespace)))
	})
	n.awaitReady("database", "True")
	n.awaitReady("stuck", "False")
	assert.Contains(t, n.inlay(0, "sync ps/backup"), "synced")
	n.read("restored", "")
	n.awaitReady("restored", "True")
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, servers.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: other, Name: "database"}, &corev1.Secret{}))
	})

	assert.Regexp(t, `NEXT REFRESH +MESSAGE\nstuck +locked +Secret/stuck +Failed .*lost.*\ndatabase +vault +Secret/database +Ready +\w+ ago +in \w+\n.*\nps/backup `, n.inlay(0, "status"))
	var rows []operate.Row
	require.NoError(t, json.Unmarshal([]byte(n.inlay(0, "status -l app=shop --store vault -o json")), &rows))
	assert.Len(t, rows, 2)

	chain := `(?s)writes Secret \S+/database.*copied to Secret ` + other + `/database.*used by Deployment ` + other + `/checkout.*feeds Kustomization.*pushed by PushSecret.*read by ExternalSecret \S+/restored.*`
	assert.Regexp(t, `(?s)reads SecretStore.*needs ServiceAccount.*`+chain+`REVISION.*added password`, n.inlay(0, "why database"))
	assert.Regexp(t, chain+"reaches 2 ExternalSecrets, 3 Secrets, 1 Deployment", n.inlay(0, "uses -A secret/data/"+n.key("database")))
	assert.Contains(t, n.inlay(0, "uses "+n.key("restored")), "written by PushSecret")
	assert.True(t, json.Valid([]byte(n.inlay(0, "why ps/backup -o json"))))
	broken := n.inlay(0, "why stuck")
	assert.Regexp(t, `needs Secret \S+/lost +Missing ✗\n.*→ create this Secret`, broken)
	assert.Equal(t, 1, strings.Count(broken, "✗"), "only the cause is marked")

	n.apply(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: proxy, annotations: {secret.reloader.stakater.com/reload: "data.*, rest.*", secrets.exclude.reloader.stakater.com/reload: restored}},
 spec: {selector: {matchLabels: {app: proxy}}, template: {metadata: {labels: {app: proxy}}, spec: {containers: [{name: proxy, image: proxy}]}}}}`)
	assert.Regexp(t, `used by Deployment \S+/proxy`, n.inlay(0, "why database"))
	assert.NotContains(t, n.inlay(0, "why restored"), "/proxy")

	reader := n.reader()
	for _, line := range []string{"why database", "uses " + n.key("database")} {
		assert.Regexp(t, `(?s)writes Secret \S+ +Unknown.*incomplete: you may not list Deployments, StatefulSets.* in `+n.namespace, n.inlay(0, line+reader))
	}
	assertOneLine(t, n.inlay(1, "status -A"+reader), "you may not list ExternalSecrets in all namespaces")
	assertOneLine(t, n.inlay(1, "sync database"+reader), "you may not patch")
	assertOneLine(t, n.inlay(1, "uses nothing -A"), "nothing uses")

	plugins := t.TempDir()
	for _, name := range []string{"kubectl-inlay", "kubectl_complete-inlay"} {
		require.NoError(t, os.Symlink(filepath.Join(binaries, "inlay"), filepath.Join(plugins, name)))
	}
	assert.Regexp(t, `(?s)  kubectl inlay why NAME.*  kubectl inlay why database`, n.shell(plugins, "kubectl inlay why --help"))
	assert.Regexp(t, `(?m)^database$`, n.shell(plugins, "kubectl __complete inlay why -n "+n.namespace+" da"))
	assert.Regexp(t, `(?m)^ss/writer$`, n.shell(binaries, "inlay __complete suspend -n "+n.namespace+" ss/w"))
}

func TestOperatorMistakes(t *testing.T) {
	n := &tenant{t: t, namespace: servers.Cluster.Namespace(t)}
	address, err := testenv.FreeAddress()
	require.NoError(t, err)
	closed := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(closed, regexp.MustCompile(`server: \S+`).ReplaceAll(servers.Cluster.Environment.KubeConfig, []byte("server: https://"+address)), 0o600))
	for _, command := range []string{"status", "why", "sync", "suspend", "resume", "rollback", "confirm"} {
		assertOneLine(t, n.inlay(1, command+" absent"), "ExternalSecret "+n.namespace+"/absent does not exist")
	}
	assertOneLine(t, n.inlay(1, "uses key --kubeconfig "+closed), "cannot reach the cluster at https://"+address)
	assertOneLine(t, n.inlay(1, "status --context absent"), "absent")
	assertOneLine(t, n.inlay(1, "sync -l app=none"), "nothing matches")
	for _, line := range []string{"sync", "suspend -A", "resume a -A", "sync a -l b=c", "status -l =", "why pod/a", "rollback a --to 0", "suspend a --reason false", "confirm", "sync --key= --store vault", "suspend --store es/a"} {
		n.inlay(2, line)
	}
}

func TestOperatorGuide(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	old := n.rotate("database")
	n.read("database", "")
	n.awaitReady("database", "True")
	bad, good := n.rotate("database"), newValue()
	n.inlay(0, "sync database")

	guide := readFile(t, filepath.Join(testenv.Root(), "docs", "bad-rotation.md"))
	here := strings.NewReplacer("-n shop", "-n "+n.namespace, "shop/database", n.key("database"))
	var passwords []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		n.shell(binaries, "GOOD_PASSWORD="+good+"\n"+here.Replace(block[1]))
		passwords = append(passwords, n.password("database"))
	}
	assert.Equal(t, []string{bad, bad, bad, old, old, good, good}, passwords)
}
