package helm_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

func (i installation) testRights(t *testing.T) {
	t.Parallel()
	const widgets = "nonSecretTargets: {enabled: true, resources: [{apiGroup: example.com, resources: [widgets]}, {apiGroup: example.com, resources: [gadgets], watchOnly: true}]}"
	// A right is a verb, resource[.group][/subresource], a namespace and perhaps a name. It is the main ServiceAccount's, unless it starts with state:.
	for _, test := range []struct {
		reason, values  string
		allowed, denied []string
	}{
		{"by default only Secrets are written", "",
			[]string{"update secrets apps", "get configmaps apps", "create serviceaccounts/token apps", "list namespaces apps", "watch buckets.source.toolkit.fluxcd.io apps", "patch daemonsets.apps apps", "update configmaps inlay"},
			[]string{"create configmaps apps", "impersonate serviceaccounts apps", "create leases.coordination.k8s.io inlay", "delete secretstores.external-secrets.io apps", "delete deployments.apps apps", "state:list statereconcilers.datapio.co apps"}},
		{"every kind of generator is watched", "", watchesOfGenerators(t), []string{"create webhooks.generators.external-secrets.io apps"}},
		{"each target kind gets its own rights", widgets,
			[]string{"update configmaps apps", "patch widgets.example.com apps", "watch gadgets.example.com apps"},
			[]string{"patch gadgets.example.com apps", "list others.example.com apps"}},
		{"rights that are not needed can go", "rbac: {serviceAccountTokens: false, fluxSources: false}\nrollout: {enabled: false}\nclusterExternalSecrets: false\nnonSecretTargets: {enabled: true, allowedKinds: [CustomResources]}",
			[]string{"get configmaps apps"},
			[]string{"create configmaps apps", "create serviceaccounts/token apps", "delete externalsecrets.external-secrets.io apps", "patch namespaces apps", "get buckets.source.toolkit.fluxcd.io apps", "list deployments.apps apps", "update configmaps inlay"}},
		{"an enforced ServiceAccount does all writing", widgets + "\nimpersonation: {enabled: true, serviceAccountNames: [other], defaultServiceAccount: writer}",
			[]string{"impersonate serviceaccounts apps writer", "impersonate serviceaccounts apps other", "watch widgets.example.com apps", "create secrets inlay"},
			[]string{"impersonate serviceaccounts apps admin", "create secrets apps", "create configmaps apps", "patch widgets.example.com apps"}},
		{"one namespace means one", "scopedNamespace: apps\nreplicaCount: 2",
			[]string{"update secrets apps", "get secrets inlay inlay-fingerprint-key", "update leases.coordination.k8s.io inlay rights-controller"},
			[]string{"get secrets default", "get secrets inlay other", "update leases.coordination.k8s.io inlay other", "list namespaces apps"}},
		{"extra rules, replication and shards add theirs", "rbac: {extraRules: [{apiGroups: [''], resources: [services], verbs: [get]}]}\nreplication: {enabled: true, sourceNamespaces: [a]}\nshards: [a]",
			[]string{"get services apps", "update secrets apps", "delete configmaps apps", "update leases.coordination.k8s.io inlay rights-shard-a-controller"},
			[]string{"list services apps", "update leases.coordination.k8s.io inlay rights-shard-b-controller"}},
		{"reviews and Argo Rollouts are not granted unasked", "", nil, []string{"create tokenreviews.authentication.k8s.io apps", "patch rollouts.argoproj.io apps"}},
		{"each identity may review tokens", "metrics: {listen: {secure: {enabled: true}, auth: {enabled: true}}}\nstate: {enabled: true}\nrollout: {reloaderAnnotations: true}",
			[]string{"create tokenreviews.authentication.k8s.io apps", "state:create subjectaccessreviews.authorization.k8s.io apps", "watch rollouts.argoproj.io apps", "patch rollouts.argoproj.io apps"},
			[]string{"delete rollouts.argoproj.io apps"}},
		{"the state controller reaches only what is listed", "state: {enabled: true, resources: [{apiGroup: '', resources: [services]}, {apiGroup: apps, resources: [deployments], watchOnly: true}]}",
			[]string{"state:delete services apps", "state:watch deployments.apps apps", "state:patch statereconcilers.datapio.co/status apps"},
			[]string{"state:patch deployments.apps apps", "state:list secrets apps", "state:create services apps", "delete services apps"}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			i.run(t, test.values, "helm", "upgrade", "--install", "--reset-values", "rights", chart, "--set=installCRDs=false,fullnameOverride=rights", "--values=-")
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

func watchesOfGenerators(t *testing.T) (rights []string) {
	paths, err := filepath.Glob(filepath.Join(kubetest.InlayCRDs(), "generators.*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		group, plural, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".yaml"), "_")
		rights = append(rights, "watch "+plural+"."+group+" apps")
	}
	return rights
}

func accessReview(right string) *authorizationv1.SubjectAccessReview {
	account := "rights"
	if component, rest, found := strings.Cut(right, ":"); found {
		account, right = account+"-"+component, rest
	}
	words := append(strings.Fields(right), "")
	resource, subresource, _ := strings.Cut(words[1], "/")
	resource, group, _ := strings.Cut(resource, ".")
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:inlay:" + account,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: words[0], Group: group, Resource: resource, Subresource: subresource, Namespace: words[2], Name: words[3],
		},
	}}
}
