package helm_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/testenv"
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
	t.Run("install, upgrade and uninstall", i.testLifecycle)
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

func (i installation) testLifecycle(t *testing.T) {
	const crd = "crd/secretstores.external-secrets.io"
	i.upgrade(t, "{}")
	require.NoError(t, i.admitPod(t))
	i.run(t, "", "kubectl", "wait", "--for=condition=Established", "crd", "--all")
	i.run(t, `
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: kept}
spec: {provider: {fake: {data: []}}}
`, "kubectl", "create", "--filename=-")

	i.upgrade(t, `
commonLabels: {team: blue}
replicaCount: 2
podDisruptionBudget: {enabled: true, maxUnavailable: 50%}
metrics: {service: {enabled: true}}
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
	assert.Empty(t, i.run(t, "", "kubectl", "get", "deployments,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings",
		"--selector=app.kubernetes.io/instance=inlay", "--output=name"))
	assert.Empty(t, i.run(t, "", "kubectl", "get", crd, "secretstore/kept", "--output=jsonpath={.items[*].metadata.deletionTimestamp}"))
}

func (i installation) testRights(t *testing.T) {
	const widgets = "nonSecretTargets: {enabled: true, resources: [{apiGroup: example.com, resources: [widgets]}, {apiGroup: example.com, resources: [gadgets], watchOnly: true}]}"
	// A right is a verb, resource[.group][/subresource], a namespace and perhaps a name.
	for _, test := range []struct {
		reason, values  string
		allowed, denied []string
	}{
		{"by default only Secrets are written", "",
			[]string{"update secrets apps", "get configmaps apps", "create serviceaccounts/token apps", "list namespaces apps", "watch buckets.source.toolkit.fluxcd.io apps"},
			[]string{"create configmaps apps", "impersonate serviceaccounts apps", "create leases.coordination.k8s.io inlay", "delete secretstores.external-secrets.io apps"}},
		{"each target kind gets its own rights", widgets,
			[]string{"update configmaps apps", "patch widgets.example.com apps", "watch gadgets.example.com apps"},
			[]string{"patch gadgets.example.com apps", "list others.example.com apps"}},
		{"rights that are not needed can go", "rbac: {serviceAccountTokens: false, fluxSources: false}\nclusterExternalSecrets: false\nnonSecretTargets: {enabled: true, allowedKinds: [CustomResources]}",
			[]string{"get configmaps apps"},
			[]string{"create configmaps apps", "create serviceaccounts/token apps", "delete externalsecrets.external-secrets.io apps", "patch namespaces apps", "get buckets.source.toolkit.fluxcd.io apps"}},
		{"an enforced ServiceAccount does all writing", widgets + "\nimpersonation: {enabled: true, serviceAccountNames: [other], defaultServiceAccount: writer}",
			[]string{"impersonate serviceaccounts apps writer", "impersonate serviceaccounts apps other", "watch widgets.example.com apps", "create secrets inlay"},
			[]string{"impersonate serviceaccounts apps admin", "create secrets apps", "create configmaps apps", "patch widgets.example.com apps"}},
		{"one namespace means one", "scopedNamespace: apps\nreplicaCount: 2",
			[]string{"update secrets apps", "get secrets inlay inlay-fingerprint-key", "update leases.coordination.k8s.io inlay inlay-controller"},
			[]string{"get secrets default", "get secrets inlay other", "update leases.coordination.k8s.io inlay other", "list namespaces apps"}},
		{"extra rules are added", "rbac: {extraRules: [{apiGroups: [''], resources: [services], verbs: [get]}]}",
			[]string{"get services apps", "update secrets apps"}, []string{"list services apps"}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			i.upgrade(t, "installCRDs: false\n"+test.values)
			// The authorizer learns of new roles through a watch.
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				for want, rights := range map[bool][]string{true: test.allowed, false: test.denied} {
					for _, right := range rights {
						review := accessReview(right)
						require.NoError(c, i.Client.Create(t.Context(), review))
						assert.Equal(c, want, review.Status.Allowed, right)
					}
				}
			}, testenv.Patience, testenv.Poll)
		})
	}
}

func accessReview(right string) *authorizationv1.SubjectAccessReview {
	words := append(strings.Fields(right), "")
	resource, subresource, _ := strings.Cut(words[1], "/")
	resource, group, _ := strings.Cut(resource, ".")
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:inlay:inlay",
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: words[0], Group: group, Resource: resource, Subresource: subresource, Namespace: words[2], Name: words[3],
		},
	}}
}

func TestCRDsAreThoseOfTheBinary(t *testing.T) {
	rendered := render(t, "{}", "--set=installCRDs=true", "--show-only=templates/crds.yaml")
	paths, err := filepath.Glob(filepath.Join(kubetest.InlayCRDs(), "*external-secrets.io_*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	require.Len(t, rendered, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, parse(t, string(text))[0].Object["spec"], rendered[i].Object["spec"], path)
	}
}
