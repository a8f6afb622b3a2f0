package rollout_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/controller/rollout"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv/controllertest"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

const (
	mark        = `metadata: {annotations: {replizieren.dev/rollout-on-update: "true"}}`
	argoCRD     = "testdata/rollouts.yaml"
	secretStamp = "secret.restartedAt"
)

var cluster *kubetest.Cluster

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	if cluster, err = kubetest.Start(argoCRD); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	m.Run()
}

type object = controllertest.Object

// world is one test's namespace, and a controller that serves only that and has a home of its own.
type world struct {
	controllertest.User
	controllertest.Process
	server    *kubetest.Cluster
	namespace string
	options   rollout.Options
	markers   int
}

func stoppedWorld(t testing.TB) *world { return stoppedWorldOn(t, cluster) }

func stoppedWorldOn(t testing.TB, server *kubetest.Cluster) *world {
	w := &world{User: controllertest.User{TB: t, Client: server.Client}, server: server, namespace: server.Namespace(t)}
	w.options = rollout.Options{Home: server.Namespace(t), Quiet: 50 * time.Millisecond}
	t.Cleanup(func() {
		if w.Stop(t); t.Failed() {
			t.Log(w.Logged.String())
		}
	})
	return w
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := stoppedWorld(t)
	w.start()
	return w
}

func (w *world) start() {
	w.Start(w, w.server.Config, w.namespace, func(ctx context.Context, connected *kube.Cluster, registry prometheus.Registerer) error {
		w.options.Metrics = registry
		return rollout.Add(ctx, connected, w.options)
	})
}

func (w *world) whileDown(do func()) {
	w.Stop(w)
	do()
	w.start()
}

func (w *world) named(kind, name string) object {
	return object{Kind: kind, Namespace: w.namespace, Name: name}
}

func (w *world) namespaceState() object {
	return object{Kind: "ConfigMap", Namespace: w.options.Home, Name: "inlay-rollout-" + w.namespace}
}

func (w *world) stateText() string {
	if namespaceState := w.Get(w.namespaceState()); namespaceState != nil {
		text, _, _ := unstructured.NestedString(namespaceState.Object, "data", "ledger.json")
		return text
	}
	return ""
}

// watched makes a marked object, and waits until the controller has seen it.
func (w *world) watched(kind, name string) object {
	w.Helper()
	o := w.named(kind, name)
	w.Create(o, o.Data("first")+", "+mark)
	w.Eventually(func(t *assert.CollectT) { assert.Contains(t, w.stateText(), fmt.Sprintf("%q", kind+" "+name)) })
	return o
}

func (w *world) change(o object, value string) { w.Patch(o, o.Data(value)) }

// spec is a workload's spec around these fields of a pod.
func spec(pod string) string {
	return "spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {" + pod + "}}}"
}

func container(fields string) string { return "containers: [{name: a, image: a, " + fields + "}]" }

func envFrom(objects ...object) string {
	list := ""
	for _, o := range objects {
		list += fmt.Sprintf("{%s: {name: %s}}, ", map[string]string{"Secret": "secretRef", "ConfigMap": "configMapRef"}[o.Kind], o.Name)
	}
	return "envFrom: [" + list + "]"
}

// user makes a Deployment that uses objects.
func (w *world) user(name string, objects ...object) object {
	w.Helper()
	o := w.named("Deployment", name)
	w.Create(o, spec(container(envFrom(objects...))))
	return o
}

// restarts counts the changes to a workload's spec since it was made.
func (w *world) restarts(workload object) int { return int(w.Get(workload).GetGeneration()) - 1 }

func (w *world) stamps(workload object) map[string]string {
	annotations, _, err := unstructured.NestedStringMap(w.Get(workload).Object, "spec", "template", "metadata", "annotations")
	require.NoError(w, err)
	return annotations
}

func (w *world) awaitRestarts(count int, workloads ...object) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) {
		for _, workload := range workloads {
			assert.Equal(t, count, w.restarts(workload), workload.Name)
		}
	})
}

// settle waits for a whole pass that has seen the changes so far, by making a later one of each kind.
func (w *world) settle() {
	w.Helper()
	w.markers++
	name := fmt.Sprint("marker-", w.markers)
	secret, configMap := w.watched("Secret", name), w.watched("ConfigMap", name)
	marker := w.user(name, secret, configMap)
	w.change(secret, "second")
	w.change(configMap, "second")
	w.Eventually(func(t *assert.CollectT) {
		assert.Len(t, w.stamps(marker), 2)
		assert.Contains(t, w.stateText(), `"restarts":{}`)
	})
}

// expect checks the number of restarts that the changes so far have led to.
func (w *world) expect(count int, workloads ...object) {
	w.Helper()
	w.settle()
	for _, workload := range workloads {
		assert.Equal(w, count, w.restarts(workload), workload.Name)
	}
}
