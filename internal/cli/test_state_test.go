package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const stateSync = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "https://example.com/fleet", interval: 1m}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 1m
  prune: true
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild:
    substituteFrom: [{kind: Secret, name: known}, {kind: Secret, name: fetched}]
---
apiVersion: v1
kind: Secret
metadata: {name: known, namespace: flux-system}
stringData: {KNOWN: hunter2}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: fetched, namespace: flux-system}
spec:
  secretStoreRef: {name: vault}
  data: [{secretKey: FETCHED, remoteRef: {key: a}}]
`

func TestTestJudgesByStateReconcilers(t *testing.T) {
	const (
		configMaps = "observe: {apiVersion: v1, kind: ConfigMap, namespaces: '*'}, "
		secrets    = "observe: {apiVersion: v1, kind: Secret, namespaces: [shop]}, "
		deletes    = "reconcile: {deleteExtras: true}, "
		wantsA     = "match: {field: data.key, where: [$eq, a]}"
	)
	configMap := func(namespace, name, value string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: " + namespace + ", name: " + name + "}\ndata:\n  key: " + value
	}
	externalSecret := func(name, policy string) string {
		return "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {namespace: shop, name: " + name +
			"}, spec: {secretStoreRef: {name: vault}, target: {creationPolicy: " + policy + "}, data: [{secretKey: key, remoteRef: {key: a}}]}}"
	}
	for name, test := range map[string]struct {
		rule    string
		objects []string
		// want has a pattern for each finding.
		want  []string
		fails bool
	}{
		"an offender, outside the protected namespaces": {
			rule:    configMaps + deletes + wantsA,
			objects: []string{configMap("shop", "good", "a"), configMap("shop", "bad", "b"), configMap("kube-system", "bad", "b"), configMap("inlay", "bad", "b")},
			want:    []string{`objects.yaml:7: .*ConfigMap shop/bad: it offends the StateReconciler rule \(spec.match: data.key fails \$eq\), which would delete it`},
			fails:   true,
		},
		"a dry run warns": {
			rule: configMaps + deletes + "dryRun: true, " + wantsA, objects: []string{configMap("shop", "bad", "b")}, want: []string{"shop/bad: .* dry run"},
		},
		"a comparison that cannot be made warns": {
			rule: configMaps + deletes + "match: {field: data.key, where: [$lt, 3]}", objects: []string{configMap("shop", "a", "b")}, want: []string{"shop/a: it cannot be judged"},
		},
		"an invalid rule": {
			rule: configMaps + deletes + "match: {oneOf: [{feild: a}]}", want: []string{`rule.yaml:1: .*unknown field "feild"`}, fails: true,
		},
		"a rule without namespaces is reported once": {
			rule:    "observe: {apiVersion: v1, kind: ConfigMap}, " + deletes + wantsA,
			objects: []string{configMap("shop", "a", "b"), configMap("shop", "b", "b")},
			want:    []string{"spec.observe.namespaces"}, fails: true,
		},
		"a value out of reach offends nothing": {
			rule:    configMaps + deletes + "match: {allOf: [{field: data.key, where: [$eq, a]}, {cel: 'object.data.key == \"a\" && object.data == {\"key\": \"a\"}'}]}",
			objects: []string{configMap("shop", "a", "${FETCHED}")},
		},
		"a rule out of reach warns": {
			rule: configMaps + deletes + "match: {field: data.key, where: [$eq, '${FETCHED}']}", objects: []string{configMap("shop", "a", "b")}, want: []string{"out of reach"},
		},
		"a secret in a rule or a name stays hidden": {
			rule:    configMaps + deletes + "match: {field: 'data[\"key\", \"${KNOWN}\"]', where: [$eq, a]}",
			objects: []string{configMap("shop", "'a-${KNOWN}'", "${KNOWN}")},
			want:    []string{"it offends"}, fails: true,
		},
		"a Secret is judged as it is stored": {
			rule:    secrets + deletes + "match: {cel: 'object.type == \"Opaque\" && object.data.key == \"YQ==\" && !has(object.stringData)'}",
			objects: []string{"{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: a}, stringData: {key: a}}"},
		},
		"a target is judged, unless it is merged into another": {
			rule:    secrets + "reconcile: {webhook: 'http://127.0.0.1:1'}, match: {cel: 'has(object.data.other)'}",
			objects: []string{externalSecret("owned", "Owner"), externalSecret("merged", "Merge")},
			want:    []string{"Secret shop/owned: .* would ask its webhook"}, fails: true,
		},
		"a target has its owner": {
			rule:    secrets + deletes + "match: {cel: 'object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == \"ExternalSecret\")'}",
			objects: []string{externalSecret("owned", "Owner"), externalSecret("orphan", "Orphan")},
			want:    []string{"Secret shop/orphan: it offends"}, fails: true,
		},
		"a field left blank is missing": {
			rule:    "observe: {apiVersion: apps/v1, kind: Deployment, namespaces: '*'}, " + deletes + "match: {field: spec.replicas, where: [$eq, 1]}",
			objects: []string{"{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: a}, spec: {replicas: null}}"},
		},
		"a rule without namespaces is reported with no object to judge": {
			rule: "observe: {apiVersion: v1, kind: Pod}, " + deletes + wantsA, want: []string{"spec.observe.namespaces"}, fails: true,
		},
		"a cluster-scoped kind": {
			rule:    "observe: {apiVersion: v1, kind: Namespace}, reconcile: {deleteExtras: false}, match: {cel: 'object.metadata.labels[\"kubernetes.io/metadata.name\"] == \"a\"'}",
			objects: []string{"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", "{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}"},
			want:    []string{"Namespace shop: it offends"}, fails: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			for path, content := range map[string]string{
				".inlay.yaml":       "checks: [{references: off, schema: off}]",
				"cluster/sync.yaml": stateSync,
				"apps/rule.yaml":    "{apiVersion: datapio.co/v1, kind: StateReconciler, metadata: {name: rule}, spec: {" + test.rule + "}}",
				"apps/objects.yaml": strings.Join(test.objects, "\n---\n"),
			} {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, path)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(folder, path), []byte(content), 0o600))
			}
			stdout, stderr, code := runOffline(t, "", "test", "--path", folder, "--root", "cluster")
			findings := regexp.MustCompile(`.*\.yaml:\d+: .*`).FindAllString(stdout, -1)
			require.Len(t, findings, len(test.want), stdout+stderr)
			for i, pattern := range test.want {
				assert.Regexp(t, pattern, findings[i])
			}
			assert.Equal(t, test.fails, code == exitFailed, stdout+stderr)
			assert.NotContains(t, stdout+stderr, "hunter2")
		})
	}
}
