package e2e

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/stack"
)

func TestAVaultValueReachesCopiesAndRestartsTheirUsers(t *testing.T) {
	install(t, "replication: {enabled: true, sourceNamespaces: ['*']}")
	controller := start(t)
	n, cluster := newTenant(t), servers.Cluster.Client
	copies := []string{servers.Cluster.Namespace(t), servers.Cluster.Namespace(t)}
	everywhere := append([]string{n.namespace}, copies...)
	for _, namespace := range everywhere {
		require.NoError(t, servers.Apply(t.Context(), namespace, readFile(t, stack.Example("replication/deployment.yaml"))))
	}
	rotate := func() (password string) {
		password = newValue()
		n.putVault("shop/database", map[string]any{"password": password})
		return password
	}
	await := func(password string, restarts int64) {
		eventually(t, func(c *assert.CollectT) {
			for _, namespace := range everywhere {
				var secret corev1.Secret
				var user appsv1.Deployment
				require.NoError(c, cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "database"}, &secret))
				require.NoError(c, cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "checkout"}, &user))
				assert.Equal(c, password, string(secret.Data["password"]))
				assert.Equal(c, restarts, user.Generation-1)
				assert.Equal(c, restarts > 0, user.Spec.Template.Annotations["secret.restartedAt"] != "")
			}
		})
	}

	first := rotate()
	n.apply(strings.Replace(readFile(t, stack.Example("replication/externalsecret.yaml")), "replicate: checkout", "replicate: "+strings.Join(copies, ","), 1))
	await(first, 0)
	n.assertCommandsAgree()
	await(rotate(), 1)

	eventually(t, func(c *assert.CollectT) {
		metrics, err := controller.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		assert.Contains(c, metrics, `inlay_rollout_restarts_total{kind="Deployment",status="success"} 3`+"\n")
		assert.Contains(c, metrics, `inlay_replication_copies{kind="Secret",name="database",namespace="`+n.namespace+`",state="current"} 2`+"\n")
	})
	assertNoValues(t, "the rollout states", n.run("", "kubectl", "get", "configmaps", "--output=json", "--namespace="+stack.Namespace))

	require.NoError(t, cluster.Delete(t.Context(), &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: "database"}}))
	eventually(t, func(c *assert.CollectT) {
		for _, namespace := range everywhere {
			assert.True(c, apierrors.IsNotFound(cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "database"}, &corev1.Secret{})))
		}
	})
	assert.NotContains(t, controller.Output.String(), "forbidden", "the chart's rights suffice")
}

func TestReplizierensFlagsAndMetricsWork(t *testing.T) {
	home, target := servers.Cluster.Namespace(t), servers.Cluster.Namespace(t)
	metrics, err := testenv.FreeAddress()
	require.NoError(t, err)
	probes, err := testenv.FreeAddress()
	require.NoError(t, err)
	command := servers.Command(t.Context(), filepath.Join(testenv.Root(), "bin", "inlay"), "controller", "--controllers=replication,rollout",
		"--leader-elect", "--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes, "--replication-source-namespaces="+home)
	command.Env = []string{"KUBECONFIG=" + servers.Kubeconfig(), "RUNTIME_NAMESPACE=" + home}
	controller, err := testenv.StartProcess(command, func(ctx context.Context) error {
		_, liveErr := stack.Fetch(ctx, probes, "/healthz")
		_, readyErr := stack.Fetch(ctx, probes, "/readyz")
		return errors.Join(liveErr, readyErr)
	})
	require.NoError(t, err)
	defer controller.Stop()

	source := "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, annotations: {replizieren.dev/replicate: " + target + "}}}"
	require.NoError(t, servers.Apply(t.Context(), home, source))
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, servers.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: target, Name: "shared"}, &corev1.ConfigMap{}))
		text, err := stack.Fetch(t.Context(), metrics, "/metrics")
		require.NoError(c, err)
		for _, name := range []string{
			"controller_runtime_reconcile_total", "controller_runtime_reconcile_errors_total", "controller_runtime_reconcile_time_seconds_count",
			"workqueue_depth", "workqueue_adds_total",
		} {
			assert.Contains(c, text, name+`{controller="replication"`)
		}
		assert.Contains(c, text, `leader_election_master_status{name="inlay-controller"} 1`)
	})
}
