package externalsecret_test

import (
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"inlay.dev/inlay/internal/controller/clusterexternalsecret"
	"inlay.dev/inlay/internal/controller/externalsecret"
	"inlay.dev/inlay/internal/controller/store"
	"inlay.dev/inlay/internal/controller/takeover"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/internal/secrets/generators/uuid"
	"inlay.dev/inlay/internal/secrets/generators/vaultdynamic"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

var cluster *kubetest.Cluster

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	if cluster, err = kubetest.Start(kubetest.InlayCRDs(), "testdata"); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	m.Run()
}

// world is one test's namespace, store and controller.
type world struct {
	testing.TB
	namespace string
	store     *memoryStore
	options   externalsecret.Options
	// scope is the controller's --namespace.
	scope     string
	shard     labels.Selector
	log       testenv.Output
	registry  *prometheus.Registry
	connected *kube.Cluster
	// interrupt begins the controller's shutdown, and stop waits for its end too.
	interrupt, stop func()

	mutex    sync.Mutex
	requests []string
	// intercept, if set, sees each of the controller's requests before the API server does.
	intercept func(*http.Request)
	// transport, if set, wraps the controller's connection to the API server.
	transport func(http.RoundTripper) http.RoundTripper
	// fault, if set, fails the next request that matches it: before it is sent or, with faultAfter, once it is answered.
	fault      *regexp.Regexp
	faultAfter bool
	// lag, while locked, holds back what the watch of ExternalSecrets tells.
	lag sync.RWMutex
}

// newWorld starts a controller that serves only the test's namespace, so that tests can run side by side.
func newWorld(t testing.TB, configure ...func(*world)) *world {
	t.Helper()
	w := &world{TB: t, namespace: cluster.Namespace(t), store: &memoryStore{}, shard: labels.Everything()}
	w.scope = w.namespace
	// One worker takes events in order, which settle relies on.
	w.options = externalsecret.Options{Class: stores.Class{Name: "default"}, Concurrent: 1, Guard: pipeline.Guard{AllowNonSecret: true, Kinds: pipeline.DefaultKinds}}
	w.options.Generators = generators.List{password.Generator{}, uuid.Generator{}, vaultdynamic.Generator{}}
	for _, change := range configure {
		change(w)
	}
	w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store}, spec: {provider: {fake: {data: []}}}}`)
	w.start()
	t.Cleanup(func() {
		w.stop()
		assert.NoError(t, cluster.Client.DeleteAllOf(context.Background(), object("external-secrets.io/v1", "ExternalSecret", ""), client.InNamespace(w.namespace)))
		if t.Failed() {
			t.Log(w.log.String())
		}
	})
	return w
}

// clusterWide must not run in parallel: its controller would serve other tests' namespaces too.
func clusterWide(w *world) { w.scope = "" }

func (w *world) start() {
	w.Helper()
	counted := rest.CopyConfig(cluster.Config)
	counted.Wrap(w.transport)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper { return observer{w, next} })
	connected, err := kube.Connect(counted, w.scope, manager.Options{
		Logger:     logr.FromSlogHandler(slog.NewJSONHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(w, err)
	connected.Shard, w.connected = w.shard, connected

	ctx, cancel := context.WithCancel(context.Background())
	w.registry = prometheus.NewRegistry()
	w.options.Metrics = w.registry
	w.options.FingerprintKey, err = fingerprint.Load(ctx, connected.Core.Secrets(w.namespace))
	require.NoError(w, err)
	pool := stores.NewPool(connected, stores.Options{Providers: w.store.providers()})
	require.NoError(w, store.Add(connected, pool, store.Options{Class: w.options.Class, Interval: time.Hour, Metrics: w.registry}))
	require.NoError(w, externalsecret.Add(ctx, connected, pool, w.options))

	if w.scope == "" && !w.options.Class.Required {
		require.NoError(w, takeover.Add(connected))
		require.NoError(w, clusterexternalsecret.Add(ctx, connected, 1, w.registry))
	}

	var running sync.WaitGroup
	running.Go(func() { assert.NoError(w, connected.Start(ctx)) })
	w.interrupt = cancel
	w.stop = func() {
		cancel()
		running.Wait()
		pool.Close()
	}
}

func (w *world) restart() {
	w.Helper()
	w.stop()
	w.start()
}

type observer struct {
	world *world
	next  http.RoundTripper
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	line := request.Method + " " + request.URL.RequestURI()
	o.world.mutex.Lock()
	o.world.requests = append(o.world.requests, line)
	intercept := o.world.intercept
	fails, after := o.world.fault != nil && o.world.fault.MatchString(line), o.world.faultAfter
	if fails {
		o.world.fault = nil
	}
	o.world.mutex.Unlock()
	if intercept != nil {
		intercept(request)
	}
	if !fails {
		response, err := o.next.RoundTrip(request)
		if err == nil && request.URL.Query().Has("watch") && strings.HasSuffix(request.URL.Path, "/externalsecrets") {
			response.Body = laggingBody{response.Body, &o.world.lag}
		}
		return response, err
	}
	if after {
		if response, err := o.next.RoundTrip(request); err == nil {
			response.Body.Close()
		}
	}
	return nil, errors.New("the network is down")
}

type laggingBody struct {
	io.ReadCloser
	lag *sync.RWMutex
}

func (b laggingBody) Read(buffer []byte) (int, error) {
	count, err := b.ReadCloser.Read(buffer)
	b.lag.RLock()
	defer b.lag.RUnlock()
	return count, err
}

func (w *world) loseRequest(pattern string) { w.setFault(pattern, false) }
func (w *world) loseAnswer(pattern string)  { w.setFault(pattern, true) }

func (w *world) setFault(pattern string, after bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.fault, w.faultAfter = regexp.MustCompile(pattern), after
}

// beforeFirstWrite runs race just before the controller's next write to the target arrives.
func (w *world) beforeFirstWrite(kind targetKind, race func()) {
	var once sync.Once
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.intercept = func(request *http.Request) {
		if request.Method != http.MethodGet && strings.Contains(request.URL.Path+"/", "/"+kind.plural+"/") {
			once.Do(race)
		}
	}
}

// count gives the number of the controller's requests that match.
func (w *world) count(pattern string) int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	matches, expression := 0, regexp.MustCompile(pattern)
	for _, request := range w.requests {
		if expression.MatchString(request) {
			matches++
		}
	}
	return matches
}

// writes counts the requests that could change the target called app.
func (w *world) writes(kind targetKind) int {
	return w.count(`^(POST|PUT|PATCH|DELETE) \S+/` + kind.plural + `(/app\b|\?\S*fieldManager=\S+app\b)`)
}
