package helm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestTheRefreshEndpoint(t *testing.T) {
	t.Parallel()
	_, err := helmTemplate(t, "refresh: {enabled: true}")
	require.ErrorContains(t, err, "refresh.tokenSecret.name")

	all := render(t, everyWorkload+"networkPolicy: {enabled: true}\nrefresh: {enabled: true, port: 9001, tokenSecret: {name: token}}")
	assert.Equal(t, 9001, typed[networkingv1.NetworkPolicy](t, all, "NetworkPolicy")[0].Spec.Ingress[0].Ports[2].Port.IntValue())
	service := typed[corev1.Service](t, all, "Service")[0]
	assert.Equal(t, "inlay-refresh", service.Name)
	for _, deployment := range typed[appsv1.Deployment](t, all, "Deployment") {
		pod := deployment.Spec.Template
		if deployment.Name == "inlay" {
			assert.Subset(t, pod.Labels, service.Spec.Selector)
		} else if deployment.Name != "inlay-shard-a" {
			assert.Empty(t, pod.Spec.Volumes, "%s needs no token", deployment.Name)
			continue
		}
		assert.Contains(t, pod.Spec.Containers[0].Args, "--refresh-addr=:9001")
		assert.Equal(t, "token", pod.Spec.Volumes[0].Secret.SecretName)
	}
}
