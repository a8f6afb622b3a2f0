package externalsecret_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

func TestAControllerThatMayNotListIsNotReady(t *testing.T) {
	t.Parallel()
	w := &world{TB: t, namespace: cluster.Namespace(t)}
	limited := rest.CopyConfig(cluster.Config)
	limited.Impersonate.UserName = w.namespace
	connected, err := kube.Connect(limited, w.namespace, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	require.NoError(t, err)
	_, err = connected.GetCache().GetInformer(t.Context(), &v1.ExternalSecret{})
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { assert.NoError(t, connected.GetCache().Start(ctx)) })
	probe := httptest.NewRequest(http.MethodGet, "/readyz", nil)
	require.Error(t, connected.CachesSynced(probe))

	w.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admin},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: ` + w.namespace + `}]}`)
	w.eventually(func(t *assert.CollectT) { assert.NoError(t, connected.CachesSynced(probe)) })
}
