package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/stack"
)

func TestOperatorSyncsAndSuspends(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	for name, spec := range map[string]string{"a": "", "b": "refreshPolicy: OnChange", "once": "refreshPolicy: CreatedOnce"} {
		n.rotate(name)
		n.read(name, spec)
		n.awaitReady(name, "True")
	}
	n.read("absent", "")

	a, b := n.rotate("a"), n.rotate("b")
	assert.Contains(t, n.inlay(0, "sync --key secret/"+n.key("a")), "synced: changed password (revision 2)")
	assert.Equal(t, a, n.password("a"))
	assert.NotEqual(t, b, n.password("b"))
	output := n.inlay(1, "sync --store vault")
	for _, pattern := range []string{`✓ \S+ \S+/a +synced: no change`, `✗ \S+ \S+/once .*CreatedOnce`, `✗ \S+ \S+/absent .*not found`, `\[4/4\]`, "2 of 4 failed"} {
		assert.Regexp(t, pattern, output)
	}
	assert.Equal(t, b, n.password("b"))
	assert.Empty(t, n.annotations("once"))
	assert.Contains(t, n.run("", "kubectl", "get", "es/a", "-n", n.namespace, "-o", "jsonpath={..managedFields[?(@.manager=='inlay-cli')].fieldsV1}"), v1.AnnotationSync)

	n.inlay(0, "suspend -l app=shop --reason incident")
	a = n.rotate("a")
	assert.Regexp(t, `Suspended .*incident`, n.inlay(0, "status a"))
	n.run("", "kubectl", "delete", "secret/b", "-n", n.namespace)
	assert.Regexp(t, `writes Secret \S+ +Missing ✗(?s:.*)until the suspension ends`, n.inlay(0, "why b"))
	assertOneLine(t, n.inlay(1, "sync a"), "suspended; first run: inlay resume a -n "+n.namespace)
	assert.Contains(t, n.inlay(0, "resume a b -o json"), `"ok": true`)
	assert.Equal(t, a, n.password("a"))
	assert.Contains(t, n.inlay(0, "resume a"), "was not suspended")

	n.inlay(0, "suspend --store vault")
	assertOneLine(t, n.inlay(1, "sync a"), "suspended")
	assertOneLine(t, n.inlay(1, "rollback a"), "inlay resume ss/vault")
	assert.Contains(t, n.inlay(0, "why a"), "inlay resume ss/vault")
	n.inlay(0, "resume ss/vault")
	a = n.rotate("a")
	n.inlay(0, "sync a")
	assert.Equal(t, a, n.password("a"))
}

func TestOperatorRollsBack(t *testing.T) {
	install(t, withReplication)
	controller := start(t)
	n := newTenant(t)
	var passwords []string
	for range 4 {
		passwords = append(passwords, n.rotate("db"))
		n.read("db", "")
		n.inlay(0, "sync db")
	}
	for _, want := range []string{passwords[2], passwords[1]} {
		n.inlay(0, "rollback db")
		assert.Equal(t, want, n.password("db"))
	}
	assert.Regexp(t, `(?s)RolledBack.*inlay resume db.*rolled back to this`, n.inlay(0, "why db"))
	assertOneLine(t, n.inlay(1, "sync db"), "rolled back to revision 2")
	assertOneLine(t, n.inlay(1, "rollback db --to 99"), "no revision 99")

	// No failed rollback may overwrite a fix by hand.
	n.inlay(0, "suspend db --reason fixing")
	byHand, before := newValue(), n.annotations("db")
	n.apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + byHand + "}}")
	require.NoError(t, servers.Vault.Client.KVv2("secret").Destroy(t.Context(), n.key("db"), []int{4}))
	assertOneLine(t, n.inlay(1, "rollback db --to 4"), "suspended again")
	assert.Equal(t, before, n.annotations("db"))
	n.inlay(0, "suspend db")
	assert.Equal(t, byHand, n.password("db"))

	controller.Stop()
	assertOneLine(t, n.inlay(1, "rollback db --to 3 --timeout 100ms"), "no controller answered.*suspended again")
	assert.Equal(t, before, n.annotations("db"))
	stops := []os.Signal{os.Interrupt}
	// A process that nohup has started passes that on.
	if !signal.Ignored(syscall.SIGHUP) {
		stops = append(stops, syscall.SIGHUP)
	}
	for _, stop := range stops {
		waiting := n.begin("rollback db --to 3")
		eventually(t, func(c *assert.CollectT) { assert.NotContains(c, n.annotations("db"), v1.AnnotationSuspend) })
		require.NoError(t, waiting.Process.Signal(stop))
		assertOneLine(t, n.finished(1, waiting), "interrupted.*suspended again")
		assert.Equal(t, before, n.annotations("db"))
	}
	assertOneLine(t, n.inlay(1, "resume db --timeout 100ms"), "the request stands; check that")
	assert.Contains(t, n.inlay(0, "status"), "Pending")
}

func TestOperatorsSuspensionOutlastsAnEditOfTheParent(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	n.rotate(n.key("db"))
	declare := func(interval string) {
		n.apply(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret, metadata: {name: db}, spec: {namespaces: [%s],
			externalSecretSpec: {refreshInterval: %s, secretStoreRef: {name: vault}, dataFrom: [{extract: {key: %s}}]}}}`, n.namespace, interval, n.key("db")))
		eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, interval, n.run("", "kubectl", "get", "externalsecrets", "--namespace="+n.namespace, "--output=jsonpath={.items[*].spec.refreshInterval}"))
		})
	}
	declare("1h")
	defer n.run("", "kubectl", "delete", "clusterexternalsecret/db")
	n.inlay(0, "suspend db --reason fixing")
	declare("2h")
	assert.Equal(t, "fixing", n.annotations("db")[v1.AnnotationSuspend])
}

func TestOperatorConfirms(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	n.putVault(n.key("db"), map[string]any{"password": newValue(), "user": newValue(), "host": newValue()})
	n.read("db", "")
	n.awaitReady("db", "True")
	assertOneLine(t, n.inlay(1, "confirm db --yes"), "nothing is held")

	n.putVault(n.key("db"), map[string]any{"user": newValue()})
	n.inlay(1, "sync db")
	assert.Contains(t, n.answer(1, "confirm db", "n", func() {}), "nothing was confirmed")
	var password string
	assert.Contains(t, n.answer(1, "confirm db", "y", func() {
		password = n.rotate("db")
		n.inlay(1, "sync db")
	}), "has changed since it was shown")
	assert.Regexp(t, `(?s)Held ✗.*inlay confirm db`, n.inlay(0, "why db"))
	assert.Regexp(t, `(?s)is held:.*host.*add --yes`, n.inlay(1, "confirm db"))
	assert.NotContains(t, n.annotations("db"), v1.AnnotationConfirm)
	assert.Regexp(t, `confirmed: .*removed host, user`, n.answer(0, "confirm db", "y", func() {}))
	assert.Equal(t, password, n.password("db"))
}

func TestOperatorConfirmsARule(t *testing.T) {
	install(t, readFile(t, stack.Example("state-reconciler/values.yaml")))
	startPod(t, stack.Pod{Component: "state"})
	n := &tenant{t: t, namespace: servers.Cluster.Namespace(t)}
	for _, name := range []string{"a", "b", "c"} {
		n.apply("{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {password: " + newValue() + "}}")
	}
	rule := strings.NewReplacer("[shop]", "["+n.namespace+"]", "dryRun: true", "maxDeletions: 1", "name: no-hand-made-secrets", "name: held")
	n.apply(rule.Replace(readFile(t, stack.Example("state-reconciler/no-hand-made-secrets.yaml"))))
	t.Cleanup(func() { n.run("", "kubectl", "delete", "statereconciler/held") })
	n.run("", "kubectl", "wait", "--for=jsonpath={.status.hold.objects}", "statereconciler/held")

	assert.Regexp(t, `(?s)would be deleted: \d.*offender: .*confirmed`, n.inlay(0, "confirm strecon/held --yes"))
	eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, n.run("", "kubectl", "get", "secrets", "--output=name", "--namespace="+n.namespace))
	})
}

// No controller serves this Kustomization: its status is written as that controller writes it.
func TestOperatorConfirmsAPrune(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	n.rotate("db")
	n.read("db", "")
	n.awaitReady("db", "True")
	n.apply(readFile(t, stack.Example("replication/deployment.yaml")))
	n.apply(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop},
  spec: {interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: shop}, postBuild: {substituteFrom: [{kind: Secret, name: db}]}}}`)
	t.Cleanup(func() { n.run("", "kubectl", "delete", "kustomization/shop", "-n", n.namespace) })
	setStatus := func(status string) {
		patch, err := yaml.YAMLToJSON([]byte("{status: " + status + "}"))
		require.NoError(t, err)
		n.run("", "kubectl", "patch", "kustomization/shop", "-n", n.namespace, "--subresource=status", "--type=merge", "--patch", string(patch))
	}
	const when = `"2026-01-01T00:00:00Z"`
	setStatus(`{inventory: {entries: [{id: ` + n.namespace + `_checkout_apps_Deployment, v: v1}]},
  conditions: [{type: Ready, status: "False", reason: BuildFailed, message: ` + newValue() + `, lastTransitionTime: ` + when + `}],
  history: [{digest: a, firstReconciled: ` + when + `, lastReconciled: ` + when + `, lastReconciledDuration: 1s, lastReconciledStatus: a, totalReconciliations: 1,
    metadata: {inlay.dev/held: '{"objects": {"shop_data__PersistentVolumeClaim": [], "shop_db_helm.toolkit.fluxcd.io_HelmRelease": []},
      "updates": ["shop_db_helm.toolkit.fluxcd.io_HelmRelease"]}'}}]}`)
	assert.Regexp(t, `(?s)feeds Kustomization \S+ +Failed ✗ +BuildFailed.*applies Deployment`, n.inlay(0, "why db"))

	waiting := n.begin("confirm ks/shop --yes")
	n.run("", "kubectl", "wait", `--for=jsonpath={.metadata.annotations.inlay\.dev/confirm}`, "kustomization/shop", "-n", n.namespace)
	setStatus("{history: null}")
	assert.Regexp(t, `(?s)PersistentVolumeClaim shop/data would be deleted.*HelmRelease shop/db would be uninstalled.*confirmed`, n.finished(0, waiting))
}
