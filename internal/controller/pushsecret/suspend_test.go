package pushsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

func TestASuspensionStopsPushesAndDeletions(t *testing.T) {
	for kind, name := range map[string]string{"PushSecret": "app", "SecretStore": "vault"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			w.secret("source", login)
			w.declare("app", deletes)
			w.awaitSynced("app")
			suspend := func() {
				w.annotate(kind, name, v1.AnnotationSuspend, "maintenance")
				w.Eventually(func(t *assert.CollectT) {
					assert.Contains(t, fmt.Sprint(w.find("PushSecret", "app").Object["status"]), "maintenance")
				})
			}
			suspend()
			w.secret("source", fields{"user": "new"})
			w.annotate("PushSecret", "app", "example.com/note", "")
			w.Eventually(func(t *assert.CollectT) {
				ps := &pushv1.PushSecret{}
				require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app"}, ps))
				assert.Equal(t, ps.SyncVersion(), ps.Status.ObservedVersion)
			})
			assert.Equal(t, login, w.stored("app"))

			w.annotate(kind, name, v1.AnnotationSuspend, "false")
			w.awaitStored("app", fields{"user": "new"})
			assert.Zero(t, w.awaitSynced("app").Status.Conditions.Of(v1.ConditionSuspended))

			suspend()
			w.remove("PushSecret", "app")
			w.await("app", pushv1.ReasonErrored, v1.AnnotationSuspend, "maintenance")
			assert.NotNil(t, w.stored("app"))
			w.annotate(kind, name, v1.AnnotationSuspend, "false")
			w.awaitGone("PushSecret", "app")
			assert.Nil(t, w.stored("app"))
		})
	}
}
