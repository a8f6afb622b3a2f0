package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/proxytest"
	"inlay.dev/inlay/internal/testenv/stack"
)

// sharded has a lease that outlasts every wait, so that only one that is given up can pass to another process.
const sharded = `
shards: [a]
extraArgs: [--leader-election-lease-duration=1h, --leader-election-renew-deadline=5m, --leader-election-retry-period=200ms]
`

func lease(name string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: stack.Namespace, Name: name}}
}

func holderOf(t require.TestingT, name string) string {
	held := lease(name)
	require.NoError(t, servers.Cluster.Client.Get(context.Background(), client.ObjectKeyFromObject(held), held))
	return *held.Spec.HolderIdentity
}

// hasSynced says whether this process has tried to sync the target's ExternalSecret.
func (n *tenant) hasSynced(controller *stack.Controller, target target) bool {
	n.t.Helper()
	metrics, err := controller.Get(n.t.Context(), "metrics", "/metrics")
	require.NoError(n.t, err)
	return strings.Contains(metrics, fmt.Sprintf("externalsecret_sync_calls_total{name=%q,namespace=%q}", target.externalSecret, n.namespace))
}

// mark merges labels or annotations into the target's ExternalSecret.
func (n *tenant) mark(target target, field, key, value string) {
	n.t.Helper()
	es := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: target.externalSecret}}
	patch := fmt.Appendf(nil, `{"metadata": {%q: {%q: %q}}}`, field, key, value)
	require.NoError(n.t, servers.Cluster.Client.Patch(n.t.Context(), es, client.RawPatch(types.MergePatchType, patch)))
}

// rotateNow changes the value in Vault, and asks for a sync of the targets.
func (n *tenant) rotateNow(targets ...target) {
	n.t.Helper()
	n.rotateVault()
	for _, target := range targets {
		n.mark(target, "annotations", "force-sync", rand.Text())
	}
}

// hold keeps the requests that match at the proxy, until release is called. A request whose client has given up is dropped.
func hold(t *testing.T, proxy *proxytest.Proxy, match func(*http.Request) bool) (await, release func()) {
	var held atomic.Bool
	released := make(chan struct{})
	proxy.Intercept(func(answer http.ResponseWriter, request *http.Request, server http.Handler) {
		if match(request) {
			held.Store(true)
			select {
			case <-released:
			case <-request.Context().Done():
				return
			}
		}
		server.ServeHTTP(answer, request)
	})
	await = func() {
		eventually(t, func(c *assert.CollectT) { assert.True(c, held.Load(), "no such request came") })
	}
	return await, sync.OnceFunc(func() { close(released) })
}

func TestAStandbyTakesOver(t *testing.T) {
	install(t, sharded)
	n := newTenant(t)
	first := start(t)
	n.askForThreeTargets("1h")
	n.awaitValues(threeTargets...)

	// It becomes ready without the lease, or a rolling update could never finish.
	second := start(t)
	n.rotateNow(threeTargets...)
	n.awaitValues(threeTargets...)
	assert.False(t, n.hasSynced(second, toSecret), "a standby does no work")

	first.Stop()
	n.rotateNow(threeTargets...)
	n.awaitValues(threeTargets...)

	third := start(t)
	second.Kill()
	n.rotateNow(threeTargets...)
	// A leader that crashed gives nothing up. This stands for the passing of its hour.
	expire := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"leaseDurationSeconds": 1}}`))
	require.NoError(t, servers.Cluster.Client.Patch(t.Context(), lease("inlay-controller"), expire))
	n.awaitValues(threeTargets...)
	assert.NotContains(t, third.Output.String(), "forbidden")
}

func TestEachShardServesItsOwn(t *testing.T) {
	const label = "inlay.dev/shard"
	install(t, sharded)
	n := newTenant(t)
	n.askForThreeTargets("1h")
	n.mark(toSecret, "labels", label, "a")
	n.mark(toConfigMap, "labels", label, "no-such-shard")

	shard := startPod(t, stack.Pod{Component: "shard-a"})
	n.awaitValues(toSecret)
	rest := start(t)
	n.awaitValues(threeTargets...)
	n.rotateNow(threeTargets...)
	n.awaitValues(threeTargets...)
	for _, target := range threeTargets {
		assert.Equal(t, target == toSecret, n.hasSynced(shard, target), "the shard and %s", target.externalSecret)
		assert.Equal(t, target != toSecret, n.hasSynced(rest, target), "the main controller and %s", target.externalSecret)
	}
	assert.NotEqual(t, holderOf(t, "inlay-controller"), holderOf(t, "inlay-shard-a-controller"))

	// To the process that loses it, an ExternalSecret that moves looks deleted.
	before := n.mustGet(toCustomResource.TargetReference).GetUID()
	n.mark(toCustomResource, "labels", label, "a")
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, n.hasSynced(shard, toCustomResource))
		assert.False(c, n.hasSynced(rest, toCustomResource), "its series go with it")
	})
	n.rotateNow(toCustomResource)
	n.awaitValues(toCustomResource)
	assert.Equal(t, before, n.mustGet(toCustomResource.TargetReference).GetUID())
	assert.NotContains(t, shard.Output.String()+rest.Output.String(), "forbidden")
}

// startUnsynced starts a process that is alive and not ready, since its list of a resource is held up.
func startUnsynced(t *testing.T, resource string) (controller *stack.Controller, release func()) {
	t.Helper()
	proxy, address := proxytest.StartForCluster(t, servers.Cluster.Config)
	await, release := hold(t, proxy, func(request *http.Request) bool { return path.Base(request.URL.Path) == resource })
	controller = startPod(t, stack.Pod{APIServer: address, Unready: true})
	await()
	_, err := controller.Get(t.Context(), "health", "/readyz")
	require.ErrorContains(t, err, "500 Internal Server Error", resource)
	return controller, release
}

func TestReadinessWaitsForTheCaches(t *testing.T) {
	install(t, sharded)
	// The first process becomes the leader. The second is a standby, which must be able to work as soon as it leads.
	for _, resource := range []string{"externalsecrets", "secrets"} {
		controller, release := startUnsynced(t, resource)
		release()
		eventually(t, func(c *assert.CollectT) {
			_, err := controller.Get(t.Context(), "health", "/readyz")
			require.NoError(c, err)
			assert.NotEmpty(c, holderOf(c, "inlay-controller"))
		})
	}
}

func TestShutdownDoesNotWaitForTheCaches(t *testing.T) {
	install(t, sharded)
	controller, _ := startUnsynced(t, "secrets")
	controller.Stop()
	code, _ := controller.ExitCode()
	assert.Zero(t, code, "it had to be killed")
}

func TestShutdownFinishesTheWritesInFlight(t *testing.T) {
	install(t, sharded)
	proxy, address := proxytest.StartForCluster(t, servers.Cluster.Config)
	controller := startPod(t, stack.Pod{APIServer: address})
	n := newTenant(t)
	n.askForThreeTargets("1h")
	n.awaitValues(threeTargets...)
	before := read[v1.ExternalSecret](n, toSecret.externalSecret).Status

	await, release := hold(t, proxy, func(request *http.Request) bool {
		return request.Method != http.MethodGet && strings.HasSuffix(request.URL.Path, "/secrets/"+toSecret.Name)
	})
	n.rotateNow(toSecret)
	await()
	var stopping sync.WaitGroup
	stopping.Go(controller.Stop)
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, controller.Output.String(), "Shutdown signal received")
	})
	assert.NotEmpty(t, holderOf(t, "inlay-controller"), "no other process may write meanwhile")
	release()
	stopping.Wait()

	code, _ := controller.ExitCode()
	assert.Zero(t, code)
	assert.Empty(t, holderOf(t, "inlay-controller"))
	require.Equal(t, n.clientID, string(read[corev1.Secret](n, toSecret.Name).Data["clientID"]))
	after := read[v1.ExternalSecret](n, toSecret.externalSecret).Status
	assert.NotEqual(t, before.SyncedResourceVersion, after.SyncedResourceVersion, "the status is written too")
	assert.Equal(t, metav1.ConditionTrue, after.Conditions.Ready().Status)
}
