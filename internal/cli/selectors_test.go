package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANullThatWidensASelectionIsAnError(t *testing.T) {
	object := func(version, kind, spec string) string {
		return "apiVersion: " + version + "\nkind: " + kind + "\nmetadata: {name: a, namespace: shop}\nspec: {" + spec + "}\n"
	}
	store := func(conditions string) string {
		return object("external-secrets.io/v1", "ClusterSecretStore", "provider: {fake: {data: []}}, conditions: "+conditions)
	}
	finding := func(find string) string { return "secretStoreRef: {name: s}, dataFrom: [{find: " + find + "}]" }
	parent := func(selection, find string) string {
		return object("external-secrets.io/v1beta1", "ClusterExternalSecret", selection+", externalSecretSpec: {"+finding(find)+"}")
	}
	secret := func(find string) string { return object("external-secrets.io/v1", "ExternalSecret", finding(find)) }
	rule := func(selection string) string {
		return object("datapio.co/v1", "StateReconciler", "observe: {apiVersion: v1, kind: Namespace, "+selection+"}, match: {cel: 'true'}, reconcile: {deleteExtras: true}")
	}
	const exists = "matchExpressions: [{key: a, operator: Exists, values: null}]"
	// With no field, the object is sound.
	for _, test := range []struct{ reason, manifest, field string }{
		{"a store's label", store("[{namespaceSelector: {matchLabels: {tier: }}}]"), "spec.conditions[0].namespaceSelector.matchLabels.tier"},
		{"one label of two", store("[{}, {namespaceSelector: {matchLabels: {a: b, example.com/tier: ~}}}]"), "spec.conditions[1].namespaceSelector.matchLabels[example.com/tier]"},
		{"the same in a block", strings.Replace(store("[]"), "spec: {provider: {fake: {data: []}}, conditions: []}",
			"spec:\n  provider: {fake: {data: []}}\n  conditions:\n  - namespaceSelector:\n      matchLabels:\n        tier:", 1), "spec.conditions[0].namespaceSelector.matchLabels.tier"},
		{"all labels", store("[{namespaceSelector: {matchLabels: }}]"), "spec.conditions[0].namespaceSelector.matchLabels"},
		{"all expressions", store("[{namespaceSelector: {matchLabels: {}, matchExpressions: }}]"), "spec.conditions[0].namespaceSelector.matchExpressions"},
		{"all conditions", store("null"), "spec.conditions"},
		{"a parent's selector", parent("namespaceSelector: {matchLabels: {tier: }}", "{path: a}"), "spec.namespaceSelector.matchLabels.tier"},
		{"one of its list", parent("namespaceSelectors: [{}, {matchLabels: {tier: }}]", "{path: a}"), "spec.namespaceSelectors[1].matchLabels.tier"},
		{"its children's find", parent("namespaces: [a]", "{tags: {team: }}"), "spec.externalSecretSpec.dataFrom[0].find.tags.team"},
		{"a find's name", secret("{path: a, name: {regexp: }}"), "spec.dataFrom[0].find.name.regexp"},
		{"a rule's label", rule("labelSelector: {matchLabels: {a: b, tier: }}"), "spec.observe.labelSelector.matchLabels.tier"},
		{"a value that it excludes", rule("labelSelector: {matchExpressions: [{key: a, operator: NotIn, values: [null]}]}"), "spec.observe.labelSelector.matchExpressions[0].values[0]"},
		{"its selector", rule("labelSelector: null"), "spec.observe.labelSelector"},
		{"its namespaces", rule("namespaces: null"), "spec.observe.namespaces"},

		{"a written {} selects all", store("[{namespaceSelector: {}}, {namespaceSelector: {matchLabels: {}}}]"), ""},
		{"so it does for a parent", parent("namespaceSelectors: [{}]", "{path: a}"), ""},
		{"an empty value is a value", store("[{namespaceSelector: {matchLabels: {tier: ''}}}]"), ""},
		{"no selector selects nothing", store("[{namespaceSelector: null, namespaces: [a]}]"), ""},
		{"a field that is not used", store("[{namespaceSelector: {matchLabels: null, " + exists + "}}]"), ""},
	} {
		t.Run(test.reason, func(t *testing.T) {
			folder := t.TempDir()
			putFile(t, folder, "cluster/sync.yaml", stateSync)
			putFile(t, folder, "apps/object.yaml", test.manifest)
			file := filepath.Join(folder, "apps", "object.yaml")
			for _, args := range [][]string{{"render", file}, {"check", file}, {"build", "--root=cluster", "--path=" + folder}, {"test", "--root=cluster", "--path=" + folder}} {
				stdout, stderr, code := runOffline(t, "", args...)
				output := strings.Join(strings.Fields(stdout+stderr), " ")
				if test.field == "" {
					assert.Zero(t, code, "%s: %s", args[0], output)
					continue
				}
				assert.Equal(t, 1, code, args[0])
				assert.Contains(t, output, "object.yaml:", args[0])
				assert.Contains(t, output, test.field+": has no value", args[0])
			}
		})
	}
}
