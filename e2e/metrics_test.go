package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/fluxtest"
	"inlay.dev/inlay/internal/testenv/stack"
)

var (
	seriesLine = regexp.MustCompile(`(?m)^(\w+)\{(.*)\} \S+$`)
	labelValue = regexp.MustCompile(`="[^"]*"`)
	// In a query, a metric's name is followed by a selector, a range or a comparison.
	queriedName = regexp.MustCompile(`(\w+_\w+)(?:[{\[]|\) [=>])|label_values\((\w+)`)
	// These have no series here. The chart's test in Prometheus, and the PushSecret controller's tests, have them.
	testedElsewhere = regexp.MustCompile(`^(inlay_(suspended|refresh_overdue|credential|pushsecret)|pushsecret)_`)
)

// holdAClaim has a variable rename a Kustomization's claim.
func (n *tenant) holdAClaim() {
	source := fluxtest.Source{Kind: "GitRepository", Namespace: n.namespace, Name: "claim"}
	_, err := servers.Artifacts.Publish(n.t.Context(), servers.Cluster.Client, source, map[string]string{
		"claim.yaml": "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: '${name:=a}'}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
	})
	require.NoError(n.t, err)
	n.apply(`---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: claim}, spec: {interval: 1h, prune: true, targetNamespace: ` + n.namespace + `,
  sourceRef: {kind: GitRepository, name: claim}, postBuild: {substitute: {unused: a}, substituteFrom: [{kind: ConfigMap, name: claim, optional: true}]}}}`)
	n.run("", "kubectl", "wait", "--for=condition=Ready", "kustomization/claim", "--timeout="+testenv.Patience.String(), "--namespace="+n.namespace)
	n.run("", "kubectl", "create", "configmap", "claim", "--from-literal=name=b", "--namespace="+n.namespace)
}

func TestMetricsAreThoseThatDashboardsAndAlertsName(t *testing.T) {
	install(t, readFile(t, stack.Example("state-reconciler/values.yaml"))+"\nkustomization: {enabled: true}")
	controller, state := start(t), startPod(t, stack.Pod{Component: "state"})
	applier := watchOver(t, servers.StartKustomizationController)
	n := newTenant(t)
	n.holdAClaim()
	n.askForThreeTargets("1h")
	const clusterObjects = `
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: metrics}
spec: {provider: {fake: {data: []}}}
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: metrics}
spec: {externalSecretSpec: {secretStoreRef: {name: none}, dataFrom: [{extract: {key: none}}]}}
---
apiVersion: datapio.co/v1
kind: StateReconciler
metadata: {name: metrics}
spec: {observe: {apiVersion: v1, kind: Secret, namespaces: [none]}, match: {cel: "true"}, reconcile: {deleteExtras: false}}
`
	n.apply(clusterObjects)
	defer n.run(clusterObjects, "kubectl", "delete", "--filename=-")
	const waiting = `
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: fake}
spec: {provider: {fake: {data: [{key: app, value: '%s'}]}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: held}
spec: {refreshInterval: 1s, secretStoreRef: {name: fake}, dataFrom: [{extract: {key: app}}]}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: merges}
spec: {secretStoreRef: {name: fake}, dataFrom: [{extract: {key: app}}], target: {creationPolicy: Merge}}
`
	n.apply(fmt.Sprintf(waiting, `{"a": "1", "b": "1", "c": "1"}`))
	n.awaitReady("held", metav1.ConditionTrue)
	n.apply(fmt.Sprintf(waiting, `{"a": "1"}`))

	// These are External Secrets Operator's names and labels.
	want := map[string]string{
		"externalsecret_sync_calls_total":         "name,namespace",
		"externalsecret_sync_calls_error":         "name,namespace",
		"externalsecret_provider_api_calls_count": "call,provider,status",
	}
	for _, kind := range []string{"externalsecret", "secretstore", "clustersecretstore", "clusterexternalsecret"} {
		want[kind+"_status_condition"], want[kind+"_reconcile_duration"] = "condition,name,namespace,status", "name,namespace"
	}
	want["statereconciler_held"] = "name"
	want["inlay_externalsecret_held"], want["inlay_externalsecret_target_missing"] = "name,namespace", "name,namespace"
	want["inlay_kustomization_held_objects"], want["gotk_reconcile_duration_seconds_count"] = "name,namespace", "kind,name,namespace"
	exported := map[string]string{}
	eventually(t, func(c *assert.CollectT) {
		text, err := controller.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		ofState, err := state.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		ofApplier, err := applier.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		for _, series := range seriesLine.FindAllStringSubmatch(ofState+ofApplier+text, -1) {
			exported[series[1]] = labelValue.ReplaceAllString(series[2], "")
		}
		assert.Subset(c, exported, want)
		assert.Contains(c, text, `externalsecret_provider_api_calls_count{call="ReadSecretData",provider="HashiCorp/Vault",status="success"}`)
		assert.Contains(c, text, `workqueue_depth{controller="externalsecret",name="externalsecret"`)
	})

	for _, file := range []string{"alerts", "dashboard"} {
		text, err := servers.Run(t.Context(), "", "helm", "template", filepath.Join(testenv.Root(), "helm", "inlay"),
			"--set=prometheusRule.enabled=true,grafanaDashboard.enabled=true", "--show-only=templates/"+file+".yaml")
		require.NoError(t, err)
		names := queriedName.FindAllStringSubmatch(text, -1)
		require.GreaterOrEqual(t, len(names), strings.Count(text, "expr"), "every query names a metric")
		require.NotEmpty(t, names, file)
		for _, name := range names {
			if !testedElsewhere.MatchString(name[1]) {
				assert.Contains(t, exported, name[1]+name[2], file)
			}
		}
	}
}
