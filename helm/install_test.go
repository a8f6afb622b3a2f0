package helm_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/kube/crds"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

// installation is an API server with no CRDs at first, and a namespace inlay under the restricted Pod Security level.
type installation struct {
	*kubetest.Cluster
	shell kubetest.Shell
}

func TestOnAnAPIServer(t *testing.T) {
	t.Parallel()
	cluster, err := kubetest.Start()
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	shell, err := cluster.NewShell(t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{"inlay", "apps"} {
		labels := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
		require.NoError(t, cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}))
	}

	i := installation{cluster, shell}
	t.Run("CRDs", i.testAdoption)
	t.Run("rights", i.testRights)
}

func (i installation) run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	output, err := i.shell.Run(t.Context(), input, program, append(args, "--namespace=inlay")...)
	require.NoError(t, err)
	return output
}

func (i installation) upgrade(t *testing.T, values string) {
	t.Helper()
	i.run(t, values, "helm", "upgrade", "--install", "--reset-values", "inlay", chart, "--values=-")
}

// admitPod asks whether the Deployment's pod may start. Pod Security only warns about a Deployment.
func (i installation) admitPod(t *testing.T) error {
	var deployment appsv1.Deployment
	require.NoError(t, i.Client.Get(t.Context(), client.ObjectKey{Namespace: "inlay", Name: "inlay"}, &deployment))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "inlay", Name: "inlay"}, Spec: deployment.Spec.Template.Spec}
	return i.Client.Create(t.Context(), pod, client.DryRunAll)
}

// upgradeAndUninstall takes an installed release through its life, which the CRDs and their objects must outlast.
func (i installation) upgradeAndUninstall(t *testing.T) {
	const crd = "crd/secretstores.external-secrets.io"
	require.NoError(t, i.admitPod(t))

	i.upgrade(t, `
commonLabels: {team: blue}
replicaCount: 2
shards: [a]
state: {enabled: true}
podDisruptionBudget: {enabled: true, maxUnavailable: 50%}
metrics: {service: {enabled: true}, listen: {secure: {enabled: true, secretName: tls}, auth: {enabled: true}}}
networkPolicy: {enabled: true, egress: [{ports: [{port: 443}]}]}
extraObjects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: "{{ .Release.Name }}-extra", labels: {app.kubernetes.io/instance: inlay}}}]
imagePullSecrets: [{name: registry}]
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
extraVolumes: [{name: keys, secret: {secretName: keys}}]
extraVolumeMounts: [{name: keys, mountPath: /keys}]
`)
	require.NoError(t, i.admitPod(t))
	assert.Equal(t, "blue", i.run(t, "", "kubectl", "get", crd, "--output=jsonpath={.metadata.labels.team}"), "CRDs upgrade with the chart")

	i.upgrade(t, "{installCRDs: false, securityContext: null}")
	require.ErrorContains(t, i.admitPod(t), "violates PodSecurity", "the level is in force")
	i.upgrade(t, "{}")

	i.run(t, "", "helm", "uninstall", "inlay")
	assert.Empty(t, i.run(t, "", "kubectl", "get", "deployments,networkpolicies,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings",
		"--selector=app.kubernetes.io/instance=inlay", "--output=name"))
	assert.Empty(t, i.run(t, "", "kubectl", "get", crd, "secretstore/other", "--output=jsonpath={.items[*].metadata.deletionTimestamp}"))
}

func TestCRDsAreThoseOfTheBinary(t *testing.T) {
	t.Parallel()
	const withDefaults = "crdsWithESODefaults: true"
	for values, pattern := range map[string]string{"{}": "*external-secrets.io_*.yaml", withDefaults: "*external-secrets.io_*.yaml", "state: {enabled: true}": "*.yaml"} {
		rendered := render(t, values, "--set=installCRDs=true", "--show-only=templates/crds.yaml")
		paths, err := filepath.Glob(filepath.Join(kubetest.InlayCRDs(), pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		require.Len(t, rendered, len(paths), values)
		for i, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			if values == withDefaults {
				text = crds.WithOperatorDefaults(text)
			}
			assert.Equal(t, parse(t, string(text))[0].Object["spec"], rendered[i].Object["spec"], path)
		}
	}
}
