package helm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const everyWorkload = "shards: [a]\nstate: {enabled: true}\nkustomization: {enabled: true}\n"

func TestTheNetworkPolicyLimitsEgressOnlyWhenTold(t *testing.T) {
	t.Parallel()
	policy := func(all objects) networkingv1.NetworkPolicySpec {
		return typed[networkingv1.NetworkPolicy](t, all, "NetworkPolicy")[0].Spec
	}
	all := render(t, everyWorkload+"networkPolicy: {enabled: true}\nmetrics: {port: 9000}")
	plain := policy(all)
	assert.Equal(t, []networkingv1.PolicyType{"Ingress"}, plain.PolicyTypes)
	ports := plain.Ingress[0].Ports
	assert.Equal(t, []int{9000, 8082}, []int{ports[0].Port.IntValue(), ports[1].Port.IntValue()})
	require.Len(t, plain.PodSelector.MatchLabels, 2)
	for _, deployment := range typed[appsv1.Deployment](t, all, "Deployment") {
		assert.Subset(t, deployment.Spec.Template.Labels, plain.PodSelector.MatchLabels)
	}

	strict := policy(render(t, "networkPolicy: {enabled: true, ingress: [], egress: [{ports: [{port: 443}]}]}"))
	assert.Equal(t, []networkingv1.PolicyType{"Ingress", "Egress"}, strict.PolicyTypes)
	assert.Empty(t, strict.Ingress)
	assert.Equal(t, 443, strict.Egress[0].Ports[0].Port.IntValue())
}

func TestExtraObjectsAreTemplates(t *testing.T) {
	t.Parallel()
	found := typed[corev1.ConfigMap](t, render(t, `
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ include "inlay.fullname" . }}-map'}, data: {a: '{{ "{{ .password }}" }}'}}
  - |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Release.Name }}-text
`), "ConfigMap")
	require.Len(t, found, 2)
	assert.Equal(t, []string{"inlay-map", "{{ .password }}", "inlay-text"}, []string{found[0].Name, found[0].Data["a"], found[1].Name})
}

func TestPrometheusScrapesSecuredMetricsAsAReader(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"metrics: {listen: {secure: {enabled: true}}}\nserviceMonitor: {enabled: true}":                             "{scheme: https, tlsConfig: {insecureSkipVerify: true}}",
		"metrics: {listen: {secure: {enabled: true}}}\nserviceMonitor: {enabled: true, tlsConfig: {serverName: a}}": "{scheme: https, tlsConfig: {serverName: a}}",
		"metrics: {listen: {secure: {enabled: true, secretName: tls}, auth: {enabled: true}}}\nserviceMonitor: {enabled: true}": `{scheme: https,
			tlsConfig: {serverName: inlay-metrics.ops.svc, ca: {secret: {name: tls, key: ca.crt}}}, authorization: {type: Bearer, credentials: {name: inlay-metrics-reader, key: token}}}`,
	} {
		endpoints, _, _ := unstructured.NestedSlice(render(t, values, "--namespace=ops").first(t, "ServiceMonitor").Object, "spec", "endpoints")
		var fields map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(want), &fields))
		assert.Subset(t, endpoints[0], fields)
	}

	values := everyWorkload + "metrics: {listen: {secure: {enabled: true, secretName: tls}, auth: {enabled: true}}}\nserviceMonitor: {enabled: true}"
	deployments := typed[appsv1.Deployment](t, render(t, values), "Deployment")
	require.Len(t, deployments, 4)
	for _, deployment := range deployments {
		pod := deployment.Spec.Template.Spec
		assert.Subset(t, pod.Containers[0].Args, []string{"--metrics-secure", "--metrics-auth", "--metrics-cert-dir=" + pod.Containers[0].VolumeMounts[0].MountPath})
		assert.Equal(t, "tls", pod.Volumes[0].Secret.SecretName)
	}
	reader := render(t, values, "--show-only=templates/metrics-reader.yaml")
	assert.Equal(t, []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}}, typed[rbacv1.ClusterRole](t, reader, "ClusterRole")[0].Rules)
	assert.Equal(t, "inlay-metrics-reader", typed[rbacv1.ClusterRoleBinding](t, reader, "ClusterRoleBinding")[0].Subjects[0].Name)
	assert.Equal(t, "inlay-metrics-reader", reader.first(t, "Secret").GetAnnotations()[corev1.ServiceAccountNameKey])
}
