package kustomization_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/controller/kustomization"
)

// gadgets defines a cluster-scoped kind in the test's own group.
func gadgets(version, fields string) string {
	return manifest("CustomResourceDefinition", "gadgets.NS.example.com", fmt.Sprintf(`spec: {group: NS.example.com, scope: Cluster, names: {kind: Gadget, plural: gadgets},
  versions: [{name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%s}}}}]}`, version, fields))
}

func gadget(fields string) string {
	return "---\n{apiVersion: NS.example.com/v1, kind: Gadget, metadata: {name: g}, " + fields + "}\n"
}

func TestStages(t *testing.T) {
	w := newWorld(t)
	needsClass := "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {priorityClassName: NS, containers: [{name: c, image: i}]}}\n" +
		"---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: NS}, value: 1}\n"
	app := w.deploy("", gadget("a: one"), gadgets("v1", "a: {type: string}"), needsClass)
	assert.Equal(t, []string{
		"NS_p__Pod v1", "_NS_scheduling.k8s.io_PriorityClass v1", "_g_NS.example.com_Gadget v1",
		"_gadgets.NS.example.com_apiextensions.k8s.io_CustomResourceDefinition v1",
	}, inventoryOf(app))
	w.update(gadget("b: two"), gadgets("v1", "a: {type: string}, b: {type: string}"), needsClass)
	assert.NotContains(t, w.events(), "Warning", "a new field and its first use can come together")
}

func TestEachStageIsTriedAfterTheOneBeforeIsWritten(t *testing.T) {
	w := newWorld(t)
	space := func(level string) string {
		return manifest("Namespace", "NS-pods, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	w.deploy("targetNamespace: null", space("restricted"))
	w.update(space("privileged"), "---\n{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: NS-pods}, spec: {hostPID: true, containers: [{name: c, image: i}]}}\n")

	// The tenant may change its own role, and so gains a right together with its first use.
	role := func(resources string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: [" +
			"{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [NS], verbs: ['*']}, {apiGroups: [''], resources: [" + resources + "], verbs: ['*']}]}\n"
	}
	w.apply(role("configmaps"))
	w.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS}, roleRef: {kind: ClusterRole, name: NS}, subjects: [{kind: ServiceAccount, name: tenant, namespace: NS}]}")
	w.awaitRights("tenant", true)
	w.deploy("prune: false, serviceAccountName: tenant", role("configmaps, secrets"), manifest("Secret", "s", ""))
}

func TestTwoThatSupplyEachOthersNamespaceConverge(t *testing.T) {
	w := newWorld(t)
	revision := w.publishFiles(files{
		"a/all.yaml": w.expand(manifest("Namespace", "NS-a", "") + configMap("c, namespace: NS-b", "one")),
		"b/all.yaml": w.expand(manifest("Namespace", "NS-b", "") + configMap("c, namespace: NS-a", "one")),
	})
	for _, name := range []string{"a", "b"} {
		w.kustomize(name, "targetNamespace: null, retryInterval: 100ms, path: "+name)
	}
	w.awaitRevision("a", revision)
	w.awaitRevision("b", revision)
}

func TestCustomStageKinds(t *testing.T) {
	w := newWorld(t, func(w *world) {
		w.options.CustomStageKinds = map[schema.GroupKind]struct{}{{Kind: "ServiceAccount"}: {}}
	})
	w.publish(manifest("ServiceAccount", "early", ""), configMap("late", "one"), manifest("Widget", "w", "spec: {size: big}"))
	w.kustomize("app", "")
	w.await("app", "ReconciliationFailed", "\nServiceAccount/NS/early created")
	assert.Nil(t, w.get("ConfigMap", "late"))
}

func TestTheWaitForADefinition(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.DefinitionTimeout = 500 * time.Millisecond })
	// No controller empties this Namespace, so it stays terminating.
	w.apply(manifest("Namespace", "NS-going", ""))
	w.delete("Namespace", "NS-going")
	w.publish(manifest("Namespace", "NS-going", ""), configMap("a, namespace: NS", "one"))
	w.kustomize("app", "targetNamespace: null")
	w.await("app", "ReconciliationFailed", "timeout waiting for: [Namespace/NS-going status: 'Terminating']")
	assert.Equal(t, "ReconciliationFailed", condition(w.reconcile("app"), "Ready").Reason, "also when there was nothing to write")

	const poll = `GET \S+/namespaces/\S+-going`
	before := w.count(poll)
	w.restart(func(o *kustomization.Options) {
		o.DefinitionTimeout, o.Gates.CancelHealthCheckOnNewRevision = time.Hour, false
	})
	w.eventually(func(c *assert.CollectT) { assert.Greater(c, w.count(poll), before+3) })
	w.update(configMap("a, namespace: NS", "fixed"))
}

func TestASlowServerGetsOneDryRunForEachObjectAndAllTheTimeItNeeds(t *testing.T) {
	w := newWorld(t)
	w.onRequest(func(request *http.Request) error {
		if request.Method == http.MethodPatch && strings.Contains(request.URL.Path, "/configmaps/") {
			time.Sleep(100 * time.Millisecond)
		}
		return nil
	})
	var manifests []string
	for i := range 16 {
		manifests = append(manifests, configMap(fmt.Sprint("c", i), "one"))
	}
	w.deploy("timeout: 1s", manifests...)
	assert.Equal(t, 16, w.count(`/configmaps/c\d+\?dryRun`))
	assert.Equal(t, 16, w.writes())
}

func TestForceKeepsTheOrderOfKinds(t *testing.T) {
	w := newWorld(t)
	manifests := func(value, metadata string) []string {
		return []string{deployment("web", "minReadySeconds: "+value+", "), manifest("Secret", "s"+metadata, "immutable: true\nstringData: {key: '"+value+"'}")}
	}
	w.deploy("force: true", manifests("1", "")...)
	w.update(manifests("2", held)...)
	w.awaitEvent("Secret/NS/s created\nDeployment/NS/web configured")
	w.awaitEvent("Secret/NS/s deleted, to be created again")

	// The old Secret now waits for its finalizer.
	w.publish(manifests("3", "")...)
	w.eventually(func(c *assert.CollectT) { assert.NotEmpty(c, w.field("Secret", "s", "metadata", "deletionTimestamp")) })
	assert.Equal(t, "2", w.field("Deployment", "web", "spec", "minReadySeconds"))
	w.update(deployment("web", "minReadySeconds: 4, "))
}

func TestMigrateAPIVersion(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Gates.MigrateAPIVersion = true })
	const scaler = "{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
	w.apply(fmt.Sprintf(scaler, "v1"))
	w.deploy("", fmt.Sprintf(scaler, "v2"))
	live := w.parse(fmt.Sprintf(scaler, "v2"))
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(live), live))
	require.Len(t, live.GetManagedFields(), 2)
	for _, entry := range live.GetManagedFields() {
		assert.Equal(t, "autoscaling/v2", entry.APIVersion, entry.Manager)
	}
}

func TestDriftAndTheSSAAnnotation(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.OverrideManagers = []string{"lens"} })
	w.deploy("", configMap("deleted", "source"), configMap("override", "source"), configMap("paused", "source"),
		configMap(annotated("merge", "ssa", "Merge"), "source"),
		configMap(annotated("once", "ssa", "IfNotPresent"), "source"),
		configMap(annotated("ignored", "ssa", "Ignore"), "source"))
	assert.Nil(t, w.get("ConfigMap", "ignored"))

	w.delete("ConfigMap", "deleted")
	w.patch("ConfigMap", "paused", "metadata: {annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}")
	for _, name := range []string{"merge", "once", "paused"} {
		w.patchAs("kubectl-edit", "ConfigMap", name, "data: {key: edited, added: edited}")
	}
	for _, manager := range []string{"kubectl-edit", "lens-desktop", "flux-client-side-apply"} {
		w.patchAs(manager, "ConfigMap", "override", "data: {"+manager+": edited}")
	}
	w.reconcile("app")
	for name, data := range map[string]string{
		"deleted":  "map[key:source]",
		"override": "map[flux-client-side-apply:edited key:source]",
		"merge":    "map[added:edited key:source]",
		"once":     "map[added:edited key:edited]",
		"paused":   "map[added:edited key:edited]",
	} {
		assert.Equal(t, data, w.field("ConfigMap", name, "data"), name)
	}
}

func TestANewBuildSavesOnlyNeedlessDryRuns(t *testing.T) {
	w := newWorld(t)
	const dryRun = `/configmaps/still\?dryRun`
	w.deploy("", configMap("still", "source"), configMap("edited", "source"), configMap("changed", "one"))
	w.reconcile("app")
	w.patch("ConfigMap", "edited", "data: {key: drifted}")
	before := w.count(dryRun)
	w.update(configMap("still", "source"), configMap("edited", "source"), configMap("changed", "two"))
	assert.Equal(t, "two", w.value("changed"))
	assert.Equal(t, "source", w.value("edited"))
	assert.Equal(t, before, w.count(dryRun))
	w.reconcile("app")
	assert.Greater(t, w.count(dryRun), before)
}

func TestIgnoreRules(t *testing.T) {
	w := newWorld(t)
	w.deploy("ignore: [{paths: [/spec/replicas], target: {name: scaled}}]", deployment("scaled", "replicas: 1, "), deployment("fixed", "replicas: 1, "))
	w.patch("Deployment", "scaled", "spec: {replicas: 5}")
	w.patch("Deployment", "fixed", "spec: {replicas: 5}")
	w.update(deployment("scaled", "replicas: 1, paused: true, "), deployment("fixed", "replicas: 1, "))
	assert.Equal(t, "5", w.field("Deployment", "scaled", "spec", "replicas"))
	assert.Equal(t, "true", w.field("Deployment", "scaled", "spec", "paused"))
	assert.Equal(t, "1", w.field("Deployment", "fixed", "spec", "replicas"))

	w.kustomize("app", "ignore: [{paths: [spec.replicas]}]")
	w.awaitCondition("app", "Stalled", "ReconciliationFailed", "spec.ignore[0].paths[0]")
}

func TestForce(t *testing.T) {
	w := newWorld(t)
	immutable := func(name, value string) string { return configMap(name, value) + "immutable: true\n" }
	w.deploy("", immutable("a", "one"))
	w.publish(immutable("a", "two"))
	w.await("app", "ReconciliationFailed", "immutable")
	assert.Equal(t, "one", w.value("a"))
	w.kustomize("app", "force: true")
	w.awaitValue("a", "two")
	w.deploy("", immutable(annotated("a", "force", "Enabled"), "three"))
	assert.Equal(t, "three", w.value("a"))

	job := func(image string) string {
		return manifest("Job", "j", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "+image+"}]}}}")
	}
	service := func(ip string) string {
		return manifest("Service", "s", "spec: {type: NodePort, clusterIP: "+ip+", ports: [{port: 80, nodePort: 30080}]}")
	}
	w.deploy("force: true", job("one"), service("10.0.0.10"))
	w.update(job("two"), service("10.0.0.11"))
	assert.Contains(t, w.field("Job", "j", "spec"), "image:two")
	assert.Equal(t, "10.0.0.11", w.field("Service", "s", "spec", "clusterIP"), "the old Service's port does not count against the new")

	w.apply(manifest("Service", "other", "spec: {clusterIP: 10.0.0.12, ports: [{port: 80}]}"))
	w.publish(job("two"), service("10.0.0.12"))
	w.await("app", "ReconciliationFailed", "already allocated")
	assert.Equal(t, "10.0.0.11", w.field("Service", "s", "spec", "clusterIP"), "another Service's address does")
}

// The objects are written as kustomize-controller writes them.
func TestTakeoverChangesAndPrunesNothing(t *testing.T) {
	w := newWorld(t)
	w.stop()
	const labels = ", labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: NS}"
	role := func(metadata string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'NS:view'" + metadata + "}}\n"
	}
	for _, text := range []string{configMap("a"+labels, "one"), deployment("web"+labels, ""), manifest("Secret", "s"+labels, "data: {key: b25l}"), role(labels)} {
		require.NoError(t, cluster.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(w.parse(text)), client.FieldOwner("kustomize-controller")))
	}
	revision := w.publish(configMap("a", "one"), deployment("web", ""), manifest("Secret", "s", "stringData: {key: one}"), role(""))
	w.kustomize("app", "")
	w.patch("Kustomization", "app", "metadata: {finalizers: [finalizers.fluxcd.io]}")
	// The last entry gives a namespace to a cluster-scoped object, as Flux does for one that it skips.
	w.patchStatus("Kustomization", "app", `{inventory: {entries: [{id: NS_a__ConfigMap, v: v1}, {id: NS_s__Secret, v: v1}, {id: NS_web_apps_Deployment, v: v1},
		{id: NS_NS__view_rbac.authorization.k8s.io_ClusterRole, v: v1}]}}`)

	w.start()
	app := w.awaitRevision("app", revision)
	assert.Zero(t, w.writes())
	assert.Equal(t, []string{"finalizers.fluxcd.io"}, app.Finalizers)
	assert.Equal(t, []string{"NS_a__ConfigMap v1", "NS_s__Secret v1", "NS_web_apps_Deployment v1", "_NS__view_rbac.authorization.k8s.io_ClusterRole v1"}, inventoryOf(app))

	w.update(configMap("a", "two"))
	managers := w.get("ConfigMap", "a").GetManagedFields()
	require.Len(t, managers, 1)
	assert.Equal(t, "kustomize-controller", managers[0].Manager)
	assert.Nil(t, w.get("Secret", "s"))
}

func TestAKustomizationThatAppliesItself(t *testing.T) {
	w := newWorld(t)
	w.deploy("wait: true", manifest("Kustomization", "app",
		"spec: {interval: 1h, prune: true, wait: true, targetNamespace: NS, sourceRef: {kind: GitRepository, name: repo}}"))
	writes := w.count(`PATCH \S+/kustomizations/app\?fieldManager=kustomize-controller`)
	assert.Equal(t, []string{"finalizers.fluxcd.io"}, w.reconcile("app").Finalizers)
	assert.Equal(t, writes, w.count(`PATCH \S+/kustomizations/app\?fieldManager=kustomize-controller`))
	assert.Positive(t, writes)
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
}
