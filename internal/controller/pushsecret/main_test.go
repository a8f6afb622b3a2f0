package pushsecret_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/controller/clusterpushsecret"
	"inlay.dev/inlay/internal/controller/externalsecret"
	"inlay.dev/inlay/internal/controller/pushsecret"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/internal/secrets/generators/sshkey"
	"inlay.dev/inlay/internal/secrets/generators/vaultdynamic"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/testenv/controllertest"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/kubernetes"
	"inlay.dev/inlay/pkg/providers/providertest"
	"inlay.dev/inlay/pkg/providers/sops"
	"inlay.dev/inlay/pkg/providers/vault"
)

var (
	cluster     *kubetest.Cluster
	vaultServer *vaulttest.Server
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	if vaultServer, err = vaulttest.Start(); err != nil {
		log.Fatal(err)
	}
	defer vaultServer.Stop()
	if cluster, err = kubetest.Start(kubetest.InlayCRDs()); err != nil {
		panic(err)
	}
	defer cluster.Stop()
	m.Run()
}

const (
	planted  = providertest.Planted
	grace    = 200 * time.Millisecond
	deletes  = "deletionPolicy: Delete"
	ifAbsent = "updatePolicy: IfNotExists"
)

type fields = map[string]string

// world is one test's namespace and controller. Its store "vault" leads, through faults, to a folder of its own in the real Vault.
type world struct {
	controllertest.User
	controllertest.Process
	namespace, scope, folder string
	faults                   *providertest.Faults
	options                  pushsecret.Options
	// pulls means that ExternalSecrets are served too.
	pulls bool
	shard labels.Selector
}

func newWorld(t *testing.T, configure ...func(*world)) *world {
	w := &world{User: controllertest.User{TB: t, Client: cluster.Client}, namespace: cluster.Namespace(t), faults: providertest.NewFaults(t)}
	w.scope, w.folder, w.shard = w.namespace, w.namespace+"/", labels.Everything()
	w.options = pushsecret.Options{
		Class: stores.Class{Name: "default"}, Concurrent: 4, Grace: grace, FingerprintKey: fingerprint.Random(),
		Generators: generators.List{password.Generator{}, sshkey.Generator{}, vaultdynamic.Generator{}},
	}
	for _, change := range configure {
		change(w)
	}
	if w.scope != "" {
		t.Parallel()
	}
	w.secret("token", fields{"token": vaulttest.RootToken})
	w.vaultStore("vault", w.faults, "secret")
	w.start()
	t.Cleanup(func() {
		w.Stop(t)
		var all pushv1.PushSecretList
		require.NoError(t, cluster.Client.List(context.Background(), &all, client.InNamespace(w.namespace)))
		for _, ps := range all.Items {
			assert.NotContains(t, fmt.Sprint(ps.Status, w.events(ps.Name)), planted)
			require.NoError(t, client.IgnoreNotFound(cluster.Client.Patch(context.Background(), &ps, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))))
			require.NoError(t, client.IgnoreNotFound(cluster.Client.Delete(context.Background(), &ps)))
		}
		if assert.NotContains(t, w.Logged.String(), planted); t.Failed() {
			t.Log(w.Logged.String())
		}
	})
	return w
}

// clusterWide does not run in parallel: its controller would serve other tests' namespaces too.
func clusterWide(w *world) { w.scope = "" }

func (w *world) start() {
	w.Helper()
	w.Start(w, cluster.Config, w.scope, func(ctx context.Context, connected *kube.Cluster, registry prometheus.Registerer) (err error) {
		connected.Shard = w.shard
		all := metrics.NewCalls(registry).Counted([]providers.Provider{vault.Provider, kubernetes.Provider, sops.Provider})
		pool := stores.NewPool(connected, stores.Options{Providers: all, ProbeInterval: 50 * time.Millisecond})
		w.Cleanup(pool.Close)
		if w.options.Metrics = registry; w.scope == "" {
			err = clusterpushsecret.Add(ctx, connected, 1, registry)
		} else if w.pulls {
			err = externalsecret.Add(ctx, connected, pool, externalsecret.Options{
				Class: w.options.Class, Concurrent: 1, PushSecrets: true, FingerprintKey: w.options.FingerprintKey, Generators: w.options.Generators, Metrics: registry,
			})
		}
		return errors.Join(err, pushsecret.Add(connected, pool, w.options))
	})
}

func (w *world) restart() {
	w.Helper()
	w.Stop(w)
	w.start()
}

func (w *world) object(kind, name, rest string) *unstructured.Unstructured {
	w.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(w, yaml.Unmarshal([]byte("{"+strings.ReplaceAll(rest, "~/", w.folder)+"}"), &object.Object))
	object.SetAPIVersion(cmp.Or(map[string]string{
		"PushSecret": "external-secrets.io/v1alpha1", "ClusterPushSecret": "external-secrets.io/v1alpha1", "SecretStore": "external-secrets.io/v1",
		"ClusterSecretStore": "external-secrets.io/v1", "Password": "generators.external-secrets.io/v1alpha1", "VaultDynamicSecret": "generators.external-secrets.io/v1alpha1",
		"ExternalSecret": "external-secrets.io/v1", "SSHKey": "generators.external-secrets.io/v1alpha1",
	}[kind], "v1"))
	object.SetKind(kind)
	object.SetName(name)
	if !strings.HasPrefix(kind, "Cluster") && kind != "Namespace" {
		object.SetNamespace(cmp.Or(object.GetNamespace(), w.namespace))
	}
	return object
}

// apply takes the fields in flow style. ~/ stands for the test's folder in Vault.
func (w *world) apply(kind, name, rest string) {
	w.Helper()
	require.NoError(w, cluster.Client.Apply(w.Context(), client.ApplyConfigurationFromUnstructured(w.object(kind, name, rest)), client.FieldOwner("test"), client.ForceOwnership))
}

func (w *world) remove(kind, name string, options ...client.DeleteOption) {
	w.Helper()
	require.NoError(w, cluster.Client.Delete(w.Context(), w.object(kind, name, ""), options...))
}

// find gives nil for an object that does not exist.
func (w *world) find(kind, name string) *unstructured.Unstructured {
	object := w.object(kind, name, "")
	err := cluster.Client.Get(w.Context(), client.ObjectKeyFromObject(object), object)
	if require.NoError(w, client.IgnoreNotFound(err)); err != nil {
		return nil
	}
	return object
}

func (w *world) awaitGone(kind, name string) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) { assert.Nil(t, w.find(kind, name)) })
}

func (w *world) secret(name string, data fields, metadata ...string) {
	w.Helper()
	encoded := map[string][]byte{}
	for key, value := range data {
		encoded[key] = []byte(value)
	}
	w.apply("Secret", name, fmt.Sprintf("metadata: {%s}, data: %s", strings.Join(metadata, ", "), providers.CompactJSON(encoded)))
}

// vaultStore gives each store an address of its own.
func (w *world) vaultStore(name string, faults *providertest.Faults, mount string, spec ...string) {
	w.Helper()
	w.apply("SecretStore", name, fmt.Sprintf(`metadata: {labels: {store: %s}}, spec: {retrySettings: {maxRetries: 0},
		provider: {vault: {server: %q, path: %s, auth: {tokenSecretRef: {name: token, key: token}}}}, %s}`,
		name, faults.Serve(providertest.Proxy(w, vaultServer.Address, nil)), mount, strings.Join(spec, ", ")))
}

// declare applies a PushSecret. By default it pushes the whole Secret "source" to ~/app in the store "vault".
func (w *world) declare(name string, spec ...string) {
	w.Helper()
	w.apply("PushSecret", name, "spec: "+pushSpec(spec...))
}

func pushSpec(spec ...string) string {
	for field, fallback := range map[string]string{
		"secretStoreRefs": "secretStoreRefs: [{name: vault}]", "selector": "selector: {secret: {name: source}}", "data": "data: [" + entry("", "app", "") + "]",
	} {
		if !strings.Contains("\n"+strings.Join(spec, "\n"), "\n"+field) {
			spec = append(spec, fallback)
		}
	}
	return "{" + strings.Join(spec, ", ") + "}"
}

func entry(key, remoteKey, property string) string {
	return fmt.Sprintf("{match: {secretKey: %q, remoteRef: {remoteKey: %q, property: %q}}}", key, "~/"+remoteKey, property)
}

func data(entries ...string) string { return "data: [" + strings.Join(entries, ", ") + "]" }

func (w *world) annotate(kind, name, key, value string) {
	w.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, cmp.Or(value, rand.Text()))
	require.NoError(w, cluster.Client.Patch(w.Context(), w.object(kind, name, ""), client.RawPatch(types.MergePatchType, patch)))
}

// await waits until the status is of the present spec, with this reason and these texts in its message.
func (w *world) await(name, reason string, texts ...string) (ps *pushv1.PushSecret) {
	w.Helper()
	namespace, name, isQualified := strings.Cut(name, "/")
	if !isQualified {
		namespace, name = w.namespace, namespace
	}
	w.Eventually(func(t *assert.CollectT) {
		ps = &pushv1.PushSecret{}
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: namespace, Name: name}, ps))
		ready := ps.Status.Conditions.Ready()
		require.Equal(t, reason, ready.Reason, ready.Message)
		assert.Equal(t, ps.Generation, ps.Status.ObservedGeneration)
		if assert.Equal(t, reason == pushv1.ReasonSynced, ready.Status == metav1.ConditionTrue); reason == pushv1.ReasonSynced {
			assert.Equal(t, ps.SyncVersion(), ps.Status.SyncedResourceVersion)
			assert.NotNil(t, ps.Status.LastPush)
		}
		for _, text := range texts {
			assert.Contains(t, ready.Message, text)
		}
	})
	return ps
}

func (w *world) awaitSynced(name string) *pushv1.PushSecret {
	w.Helper()
	return w.await(name, pushv1.ReasonSynced)
}

// touch has a PushSecret reconciled, by an edit that asks for nothing.
func (w *world) touch(name string) *pushv1.PushSecret {
	w.Helper()
	w.annotate("PushSecret", name, "example.com/note", "")
	return w.awaitSynced(name)
}

// awaitRefresh goes by the metric, since the status leaves out a refresh that changes nothing.
func (w *world) awaitRefresh(name string) {
	w.Helper()
	const metric = "inlay_last_refresh_timestamp_seconds"
	before := w.Metric(w, metric, name)
	w.Eventually(func(t *assert.CollectT) { assert.Greater(t, w.Metric(t, metric, name), before) })
}

func (w *world) events(name string) string {
	return w.Events(controllertest.Object{Kind: "PushSecret", Namespace: w.namespace, Name: name})
}

func (w *world) awaitEvent(name, pattern string) {
	w.Helper()
	w.AwaitEvent(controllertest.Object{Kind: "PushSecret", Namespace: w.namespace, Name: name}, pattern)
}

// storedIn gives a secret of the test's folder and its version, or nil.
func (w *world) storedIn(mount, name string) (stored fields, version int) {
	secret, err := vaultServer.Client.KVv2(mount).Get(w.Context(), w.folder+name)
	if err != nil {
		require.ErrorContains(w, err, "secret not found")
		return nil, 0
	}
	return providertest.Fields(w, providers.CompactJSON(secret.Data)), secret.VersionMetadata.Version
}

func (w *world) stored(name string) fields {
	stored, _ := w.storedIn("secret", name)
	return stored
}

func (w *world) version(name string) int {
	_, version := w.storedIn("secret", name)
	return version
}

func (w *world) awaitStored(name string, want fields) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.stored(name)) })
}

// put writes to Vault as someone else.
func (w *world) put(name string, stored fields, isMarked bool) {
	w.Helper()
	vaultServer.Write(w, "secret/data/"+w.folder+name, map[string]any{"data": stored})
	if isMarked {
		vaultServer.Write(w, "secret/metadata/"+w.folder+name, map[string]any{"custom_metadata": fields{providers.MarkKey: providers.MarkValue}})
	}
}

func isWrite(request providertest.Request) bool { return request.Method != http.MethodGet }

// writes counts the requests through the store "vault" that change something.
func (w *world) writes() (count int) {
	for _, request := range w.faults.Requests() {
		if isWrite(request) {
			count++
		}
	}
	return count
}
