package helm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestTheKustomizationWorkload(t *testing.T) {
	const only = "--show-only=templates/kustomization.yaml"
	rules := func(all objects) []rbacv1.PolicyRule {
		var role rbacv1.ClusterRole
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(all.first(t, "ClusterRole").Object, &role))
		return role.Rules
	}
	for _, object := range render(t, "{}") {
		assert.NotContains(t, object.GetName(), "kustomization", "it is off by default")
	}

	plain := render(t, "{kustomization: {enabled: true}, nodeSelector: {zone: a}, extraEnv: [{name: VAULT_TOKEN, value: a}], podLabels: {identity: a}}", only)
	pod := plain.pod(t)
	assert.Equal(t, "inlay-kustomization", pod.Spec.ServiceAccountName)
	assert.Equal(t, map[string]string{"zone": "a"}, pod.Spec.NodeSelector)
	assert.Len(t, pod.Spec.Containers[0].Env, 1, "the other controller's credentials stay its own")
	assert.NotContains(t, pod.Labels, "identity")
	assert.Equal(t, []string{"*"}, rules(plain)[0].Verbs)

	confined := render(t, `kustomization: {enabled: true, defaultServiceAccount: tenant, noCrossNamespaceRefs: true, noRemoteBases: true, sopsAgeSecret: age,
		eventsAddr: 'http://events/', sopsVaultAddresses: ['https://a', 'https://b'], featureGates: {GroupChangeLog: true, ExternalArtifact: false}}`, only)
	assert.Subset(t, confined.pod(t).Spec.Containers[0].Args, strings.Fields(`--controllers=kustomization --default-service-account=tenant
		--no-cross-namespace-refs --no-remote-bases --sops-age-secret=age --events-addr=http://events/ --sops-vault-addresses=https://a,https://b
		--feature-gates=ExternalArtifact=false,GroupChangeLog=true`))
	for _, rule := range rules(confined) {
		assert.NotContains(t, rule.Verbs, "*")
		assert.NotContains(t, rule.Verbs, "delete")
	}

	_, err := helmTemplate(t, "kustomization: {enabled: true, serviceAccount: {name: inlay}}")
	assert.ErrorContains(t, err, "must differ")
}
