package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestTheRolloutMarkFollowsTheSpec(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	for _, policy := range []string{"updatePolicy: Replace", "updatePolicy: IfNotExists", "creationPolicy: Merge"} {
		w.declare("app", secret, "rollout: true, "+policy)
		w.awaitSync("app")
		assert.Equal(t, "true", w.get(secret, "app").GetAnnotations()[v1.AnnotationRollout], policy)

		w.declare("app", secret, policy)
		w.awaitSync("app")
		assert.NotContains(t, w.get(secret, "app").GetAnnotations(), v1.AnnotationRollout, policy)
	}
}
