package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/stack"
)

func TestAStateReconcilerWorksWithTheChartsRights(t *testing.T) {
	install(t, readFile(t, stack.Example("state-reconciler/values.yaml")))
	controller := startPod(t, stack.Pod{Component: "state"})
	n := &tenant{t: t, namespace: servers.Cluster.Namespace(t)}
	n.apply("{apiVersion: v1, kind: Secret, metadata: {name: hand-made}, stringData: {password: " + newValue() + "}}")
	n.apply(strings.NewReplacer("[shop]", "["+n.namespace+"]", "dryRun: true", "").Replace(readFile(t, stack.Example("state-reconciler/no-hand-made-secrets.yaml"))))

	eventually(t, func(c *assert.CollectT) {
		metrics, err := controller.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		assert.Contains(c, metrics, `statereconciler_actions_total{action="delete",name="no-hand-made-secrets",result="success"} 1`)
	})
	assert.Empty(t, n.run("", "kubectl", "get", "secrets", "--output=name", "--namespace="+n.namespace))
	eventually(t, func(c *assert.CollectT) {
		events := n.run("", "kubectl", "get", "events", "--namespace=default", "--field-selector=reason=Deleted")
		assert.Contains(c, events, "Deleted Secret "+n.namespace+"/hand-made")
	})
	assert.NotContains(t, controller.Output.String(), "forbidden", "the chart's rights suffice")
}
