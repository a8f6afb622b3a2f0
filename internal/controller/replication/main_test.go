package replication_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/controller/replication"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv/controllertest"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

const (
	replicate = "replizieren.dev/replicate"
	deleting  = "inlay.dev/replica-deletion: Delete"
	workers   = 16
)

var cluster *kubetest.Cluster

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	if cluster, err = kubetest.Start(); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	m.Run()
}

// world is one test's group: a kind, a name that no other test uses, and namespaces for a source and its copies.
type world struct {
	controllertest.User
	*controllertest.Process
	kind, name string
	home, a, b string
	options    replication.Options
	// connected is the view of the controller that this world started.
	connected *kube.Cluster
}

func newWorld(t testing.TB, kind string, process *controllertest.Process) *world {
	return &world{
		User: controllertest.User{TB: t, Client: cluster.Client}, Process: process, kind: kind, name: newName(),
		home: cluster.Namespace(t), a: cluster.Namespace(t), b: cluster.Namespace(t), options: replication.Options{Home: "default", Concurrent: workers},
	}
}

func newName() string { return "x" + strings.ToLower(rand.Text()[:12]) }

// shared is the controller of the parallel tests. It runs only while one of them does.
var shared struct {
	sync.Mutex
	process controllertest.Process
	users   int
}

func parallelWorld(t *testing.T, kind string) *world {
	t.Parallel()
	w := newWorld(t, kind, &shared.process)
	shared.Lock()
	defer shared.Unlock()
	if shared.users++; shared.users == 1 {
		w.start()
	}
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			w.Stop(t)
		}
	})
	return w
}

// soleWorld is for a test that starts and stops its own controller, and so must not run in parallel.
func soleWorld(t testing.TB, kind string) *world {
	w := newWorld(t, kind, &controllertest.Process{})
	t.Cleanup(func() { w.Stop(t) })
	return w
}

func forEachKind(t *testing.T, test func(*world)) {
	t.Parallel()
	for _, kind := range kube.KeyValueKinds {
		t.Run(kind, func(t *testing.T) { test(parallelWorld(t, kind)) })
	}
}

func (w *world) start() {
	w.Start(w, cluster.Config, "", func(ctx context.Context, connected *kube.Cluster, registry prometheus.Registerer) error {
		w.options.Metrics, w.connected = registry, connected
		return replication.Add(ctx, connected, w.options)
	})
}

// sibling is another group in the same namespaces.
func (w *world) sibling() *world {
	other := *w
	other.name = newName()
	return &other
}

func (w *world) in(namespace string) controllertest.Object {
	return controllertest.Object{Kind: w.kind, Namespace: namespace, Name: w.name}
}

func namespace(name string) controllertest.Object {
	return controllertest.Object{Kind: "Namespace", Name: name}
}

func annotated(annotations ...string) string {
	return "metadata: {annotations: {" + strings.Join(annotations, ", ") + "}}"
}

func to(namespaces ...string) string {
	return fmt.Sprintf("%s: %q", replicate, strings.Join(namespaces, ","))
}

func (w *world) data(value string) string { return w.in("").Data(value) }

func (w *world) put(namespace, value string, annotations ...string) *unstructured.Unstructured {
	w.Helper()
	return w.Create(w.in(namespace), w.data(value)+", "+annotated(annotations...))
}

// holds checks the value in each namespace. An empty one stands for no object.
func (w *world) holds(t require.TestingT, value string, namespaces ...string) {
	for _, name := range namespaces {
		if object := w.Get(w.in(name)); value == "" {
			assert.Nil(t, object, name)
		} else if assert.NotNil(t, object, name) {
			assert.Equal(t, w.Parse(w.in(name), w.data(value)).Object["data"], object.Object["data"], name)
		}
	}
}

func (w *world) await(value string, namespaces ...string) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) { w.holds(t, value, namespaces...) })
}

// reconcileCopy waits until the controller has dealt with the changes so far, by sending two later ones through its queue.
func (w *world) reconcileCopy() {
	w.Helper()
	marker := w.sibling()
	marker.put(w.home, "1", to(w.a))
	marker.await("1", w.a)
	marker.Patch(marker.in(w.home), marker.data("2"))
	marker.await("2", w.a)
}

// settleDeletions also outlasts the wait for a source's replacement.
func (w *world) settleDeletions() {
	w.Helper()
	marker := w.sibling()
	marker.put(w.home, "1", to(w.a), deleting)
	marker.await("1", w.a)
	marker.Delete(marker.in(w.home))
	marker.await("", w.a)
}

// changes lists the requests that change a copy which exists.
func (w *world) changes() []string { return w.Requests(`^(PUT|PATCH|DELETE) \S+/` + w.name + `\b`) }

func (w *world) awaitCopies(state string, count float64) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) {
		assert.InDelta(t, count, w.Metric(t, "inlay_replication_copies", w.kind, w.home, w.name, state), 0)
	})
}
