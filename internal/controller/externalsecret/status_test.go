package externalsecret_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The zero values in this spec do not survive a trip through Go's types.
func TestAStatusLeavesTheSpecToWhoeverAppliedIt(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1", "v1beta1"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.store.set("app", `{"a": "1"}`)
			manifest := func(more string) string {
				return `{apiVersion: external-secrets.io/` + version + `, kind: ExternalSecret, metadata: {name: app},
					spec: {secretStoreRef: {name: store}, target: {immutable: false}, dataFrom: [{extract: {key: app}, rewrite: []}], ` + more + `}}`
			}
			applied := w.parse(manifest(`data: [{secretKey: b, remoteRef: {key: app, property: a, version: ""}}]`))
			require.NoError(w, w.tryApply(applied))
			w.awaitSync("app")
			assert.Equal(w, applied.GetManagedFields(), slices.DeleteFunc(w.get(externalSecrets, "app").GetManagedFields(),
				func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" }))

			w.apply(manifest(""))
			w.awaitSync("app")
			assert.Equal(w, keys{"a": "1"}, w.keys(secret))
		})
	}
}
