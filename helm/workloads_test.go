package helm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestOneWorkloadRunsByDefault(t *testing.T) {
	t.Parallel()
	assert.Len(t, typed[appsv1.Deployment](t, render(t, "{}"), "Deployment"), 1)
}

func TestTheKustomizationWorkload(t *testing.T) {
	t.Parallel()
	const only = "--show-only=templates/kustomization.yaml"
	rules := func(all objects) []rbacv1.PolicyRule {
		return typed[rbacv1.ClusterRole](t, all, "ClusterRole")[0].Rules
	}

	plain := render(t, "{kustomization: {enabled: true}, nodeSelector: {zone: a}, extraEnv: [{name: VAULT_TOKEN, value: a}], podLabels: {identity: a}}", only)
	pod := plain.pod(t)
	assert.Equal(t, "inlay-kustomization", pod.Spec.ServiceAccountName)
	assert.Equal(t, map[string]string{"zone": "a"}, pod.Spec.NodeSelector)
	assert.Len(t, pod.Spec.Containers[0].Env, 1, "the other controller's credentials stay its own")
	assert.NotContains(t, pod.Labels, "identity")
	assert.Equal(t, []string{"*"}, rules(plain)[0].Verbs)

	confined := render(t, `kustomization: {enabled: true, defaultServiceAccount: tenant, noCrossNamespaceRefs: true, noRemoteBases: true, sopsAgeSecret: age,
		eventsAddr: 'http://events/', sopsVaultConfigMap: vaults, sopsVaultAddresses: ['https://a', 'https://b'], featureGates: {GroupChangeLog: true, ExternalArtifact: false}}`, only)
	assert.Subset(t, confined.pod(t).Spec.Containers[0].Args, strings.Fields(`--controllers=kustomization --default-service-account=tenant
		--no-cross-namespace-refs --no-remote-bases --sops-age-secret=age --sops-vault-configmap=vaults --events-addr=http://events/ --sops-vault-addresses=https://a,https://b
		--feature-gates=ExternalArtifact=false,GroupChangeLog=true`))
	for _, rule := range rules(confined) {
		assert.NotContains(t, rule.Verbs, "*")
		assert.NotContains(t, rule.Verbs, "delete")
	}

	_, err := helmTemplate(t, "kustomization: {enabled: true, serviceAccount: {name: inlay}}")
	assert.ErrorContains(t, err, "must differ")
}

func TestTheStateWorkload(t *testing.T) {
	t.Parallel()
	pod := render(t, "{state: {enabled: true, containerResources: {limits: {memory: 1Gi}}}, extraEnv: [{name: VAULT_TOKEN, value: a}]}", "--show-only=templates/state.yaml").pod(t)
	container := pod.Spec.Containers[0]
	assert.Equal(t, "inlay-state", pod.Spec.ServiceAccountName)
	assert.Contains(t, container.Args, "--controllers=state")
	assert.Equal(t, "1Gi", container.Resources.Limits.Memory().String())
	assert.Len(t, container.Env, 1, "the other controller's credentials stay its own")
}

func TestShards(t *testing.T) {
	t.Parallel()
	// Names that differ only at their end, under the longest name of a release.
	name, east, west := strings.Repeat("n", 63), strings.Repeat("s", 20)+"east", strings.Repeat("s", 20)+"west"
	all := render(t, "{fullnameOverride: "+name+", shards: ["+east+", "+west+`], controllerClass: blue, leaderElection: {id: lock},
		replication: {enabled: true, sourceNamespaces: [a]}, serviceMonitor: {enabled: true}, podDisruptionBudget: {enabled: true}}`)

	var identities []string
	for _, object := range all {
		identity := object.GetKind() + "/" + object.GetName()
		assert.NotContains(t, identities, identity)
		identities = append(identities, identity)
	}
	deployments := typed[appsv1.Deployment](t, all, "Deployment")
	require.Len(t, deployments, 3)
	for i, flags := range [][]string{
		{"--controllers=externalsecret,rollout,replication", "--leader-election-id=lock", "--watch-label-selector=inlay.dev/shard notin (" + east + "," + west + ")"},
		{"--controllers=externalsecret", "--leader-election-id=lock-shard-" + east, "--watch-label-selector=inlay.dev/shard=" + east},
		{"--controllers=externalsecret", "--leader-election-id=lock-shard-" + west, "--watch-label-selector=inlay.dev/shard=" + west},
	} {
		pod := deployments[i].Spec.Template
		assert.LessOrEqual(t, len(deployments[i].Name), 63)
		assert.Equal(t, name, pod.Spec.ServiceAccountName)
		assert.Subset(t, pod.Spec.Containers[0].Args, append(flags, "--enable-leader-election", "--controller-class=blue"))
		for j, other := range deployments {
			assert.Equal(t, i == j, labels.SelectorFromSet(other.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)), "%s selects %s", other.Name, deployments[i].Name)
		}
	}
}
