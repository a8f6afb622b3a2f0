package kustomization_test

import (
	"context"
	"log"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/fluxtest"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

var (
	// cluster has Flux's CRDs and none of Inlay's.
	cluster   *kubetest.Cluster
	artifacts *fluxtest.Server
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	folder, err := os.MkdirTemp("", "flux-crds")
	must(err)
	defer os.RemoveAll(folder)
	crds, err := fluxtest.CRDs(folder)
	must(err)
	cluster, err = kubetest.Start(crds, "testdata")
	must(err)
	defer cluster.Stop()
	must(kustomizev1.AddToScheme(cluster.Client.Scheme()))
	artifacts = fluxtest.NewServer()
	defer artifacts.Close()
	m.Run()
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// world is one test's namespace and controller.
type world struct {
	testing.TB
	cluster   *kubetest.Cluster
	namespace string
	metrics   *prometheus.Registry
	options   kustomization.Options
	// config is the controller's identity, and scope its --namespace.
	config *rest.Config
	scope  string
	log    testenv.Output
	stop   func()

	mutex    sync.Mutex
	requests []string
	// intercept, if set, sees each of the controller's requests first, and can fail it.
	intercept func(*http.Request) error
}

// newWorld starts a controller that serves only the test's namespace, so that tests can run side by side.
func newWorld(t testing.TB, configure ...func(*world)) *world {
	t.Helper()
	if test, isTest := t.(*testing.T); isTest {
		test.Parallel()
	}
	return newWorldIn(t, cluster, configure...)
}

func newWorldIn(t testing.TB, cluster *kubetest.Cluster, configure ...func(*world)) *world {
	t.Helper()
	w := &world{TB: t, cluster: cluster, namespace: cluster.Namespace(t), options: kustomization.DefaultOptions(), config: cluster.Config}
	w.scope, w.options.Home = w.namespace, w.namespace
	// Whatever happens in a test is then owed to a watch. One worker takes events in order, which settle relies on.
	w.options.RequeueDependency, w.options.Concurrent = w.options.MaxRetryDelay, 1
	w.options.MinTimeout = time.Second
	// No test may reach for the identity of the machine that runs it.
	w.options.DefaultDecryptionServiceAccount = "none"
	for _, change := range configure {
		change(w)
	}
	w.start()
	t.Cleanup(func() {
		w.stop()
		if t.Failed() {
			t.Log(w.log.String())
		}
	})
	return w
}

func (w *world) start() {
	w.Helper()
	observed := rest.CopyConfig(w.config)
	observed.Wrap(func(next http.RoundTripper) http.RoundTripper { return observer{w, next} })
	connected, err := kube.Connect(observed, w.scope, manager.Options{
		Logger:     logr.FromSlogHandler(slog.NewJSONHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(w, err)
	w.metrics = prometheus.NewRegistry()
	w.options.Metrics = w.metrics
	require.NoError(w, kustomization.Add(connected, w.options))

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(w, connected.Start(ctx)) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
}

// restart starts the controller anew, with other options.
func (w *world) restart(change func(*kustomization.Options)) {
	w.Helper()
	w.stop()
	change(&w.options)
	w.start()
}

type observer struct {
	world *world
	next  http.RoundTripper
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	o.world.mutex.Lock()
	o.world.requests = append(o.world.requests, request.Method+" "+request.URL.RequestURI())
	intercept := o.world.intercept
	o.world.mutex.Unlock()
	if intercept != nil {
		if err := intercept(request); err != nil {
			return nil, err
		}
	}
	return o.next.RoundTrip(request)
}

func (w *world) onRequest(intercept func(*http.Request) error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.intercept = intercept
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

// writes counts the requests that could change anything but a Kustomization or an Event.
func (w *world) writes() int {
	const write = `^(POST|PUT|PATCH|DELETE) `
	return w.count(write) - w.count(write+`.*(dryRun=All|/kustomizations/|/events)`)
}
