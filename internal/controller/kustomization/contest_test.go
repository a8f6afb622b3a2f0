package kustomization_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTwoThatApplyAndReadOneConfigMapComeToRest(t *testing.T) {
	w := newWorld(t)
	revision := w.publish(configMap("vars", "one"))
	for _, name := range []string{"app", "other"} {
		w.kustomize(name, "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}")
		w.awaitRevision(name, revision)
	}
	w.eventually(func(c *assert.CollectT) {
		before := w.writes()
		w.settle()
		assert.Equal(c, before, w.writes())
	})
}

func TestDeletingItsOwnRightsDoesNotHoldAKustomization(t *testing.T) {
	w := newWorld(t)
	w.allow("tenant")
	w.deploy("serviceAccountName: tenant", configMap("a", "one"))

	// The right to look ends just after the last object is deleted, as when that object is the RoleBinding.
	var deleted atomic.Bool
	w.onRequest(func(request *http.Request) error {
		if strings.HasSuffix(request.URL.Path, "/configmaps/a") && deleted.Swap(request.Method == http.MethodDelete) {
			if err := cluster.Client.Delete(w.Context(), w.parse("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant}}")); err != nil {
				return err
			}
			w.awaitRights("tenant", false)
		}
		return nil
	})
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	assert.Nil(t, w.get("ConfigMap", "a"))
}

func TestForceSparesAResourceThatANewSchemaRefuses(t *testing.T) {
	w := newWorld(t)
	w.deploy("force: true", gadgets("v1", "a: {type: string}"), gadget("a: one"))

	// Whether the write is refused depends on how soon the API server takes up the schema. Either way nothing is deleted.
	revision := w.publish(gadgets("v1", "a: {type: string, enum: [one]}"), gadget("a: two"))
	w.eventually(func(c *assert.CollectT) {
		assert.Equal(c, revision, w.kustomization("app").Status.LastAttemptedRevision)
	})
	w.reconcile("app")
	assert.Zero(t, w.count(`^DELETE \S+/gadgets/`))
}
