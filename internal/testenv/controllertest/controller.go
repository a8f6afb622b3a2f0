// Package controllertest runs controllers in the test's process, and shows what they ask of the API server.
package controllertest

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv"
)

// ErrNetwork is for a Hook that loses a request or its answer.
var ErrNetwork = errors.New("the network is down")

// Send passes a request on to the API server.
type Send = func() (*http.Response, error)

// Hook stands between a controller and the API server.
type Hook func(Send) (*http.Response, error)

// Process stands for `inlay controller`. It can be stopped and started again. The zero value is ready for use.
type Process struct {
	// Logged is its log.
	Logged testenv.Output

	registry *prometheus.Registry
	stop     func() error

	mutex    sync.Mutex
	requests []string
	hooks    map[*regexp.Regexp]Hook
}

// Start runs the controllers that add adds, over one namespace or all, and returns once their caches have synced.
func (p *Process) Start(t testing.TB, server *rest.Config, namespace string, add func(context.Context, *kube.Cluster, prometheus.Registerer) error) {
	t.Helper()
	server = rest.CopyConfig(server)
	server.QPS = -1
	server.WrapTransport = transport.Wrappers(server.WrapTransport, func(next http.RoundTripper) http.RoundTripper { return observer{p, next} })
	cluster, err := kube.Connect(server, namespace, manager.Options{
		Logger:     logr.FromSlogHandler(slog.NewJSONHandler(&p.Logged, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	p.registry = prometheus.NewRegistry()
	if err := add(ctx, cluster, p.registry); err != nil {
		cancel()
		require.NoError(t, err)
	}
	go func() { ended <- cluster.Start(ctx) }()
	p.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	waiting, done := context.WithTimeout(ctx, testenv.Patience)
	defer done()
	require.True(t, cluster.GetCache().WaitForCacheSync(waiting))
}

// Stop ends the controllers, if they run, and waits until they have.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	if p.stop != nil {
		require.NoError(t, p.stop())
	}
}

// Requests lists those so far that match a pattern, each as its method, a space and its URI.
func (p *Process) Requests(pattern string) []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	expression := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(p.requests), func(line string) bool { return !expression.MatchString(line) })
}

// Intercept gives the requests that match a pattern to hook, until release is called.
func (p *Process) Intercept(pattern string, hook Hook) (release func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.hooks == nil {
		p.hooks = map[*regexp.Regexp]Hook{}
	}
	expression := regexp.MustCompile(pattern)
	p.hooks[expression] = hook
	return func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		delete(p.hooks, expression)
	}
}

// Metric sums the counters and gauges of a name that have all these label values.
func (p *Process) Metric(t require.TestingT, name string, labelValues ...string) (sum float64) {
	families, err := p.registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			missing := slices.Clone(labelValues)
			for _, label := range series.GetLabel() {
				missing = slices.DeleteFunc(missing, func(value string) bool { return value == label.GetValue() })
			}
			if family.GetName() == name && len(missing) == 0 {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}

type observer struct {
	process *Process
	next    http.RoundTripper
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	line := request.Method + " " + request.URL.RequestURI()
	var hook Hook = func(send Send) (*http.Response, error) { return send() }
	o.process.mutex.Lock()
	o.process.requests = append(o.process.requests, line)
	for expression, candidate := range o.process.hooks {
		if expression.MatchString(line) {
			hook = candidate
		}
	}
	o.process.mutex.Unlock()
	return hook(func() (*http.Response, error) { return o.next.RoundTrip(request) })
}
