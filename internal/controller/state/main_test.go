package state_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/controller/state"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

// home is the controller's own namespace.
const home = "inlay"

var (
	cluster *kubetest.Cluster
	shell   kubetest.Shell
	// inlay serves every test, since rules are cluster-scoped. A test that restarts it must not be parallel.
	inlay process
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	folder, err := os.MkdirTemp("", "state")
	must(err)
	defer os.RemoveAll(folder)
	cluster, err = kubetest.Start(kubetest.InlayCRDs()+"/datapio.co_statereconcilers.yaml", "testdata/widgets.yaml")
	must(err)
	defer cluster.Stop()
	must(errors.Join(datapiov1.AddToScheme(cluster.Client.Scheme()), apiextensionsv1.AddToScheme(cluster.Client.Scheme())))
	shell, err = cluster.NewShell(folder)
	must(err)
	rights, err := os.ReadFile("testdata/rights.yaml")
	must(err)
	_, err = shell.Run(context.Background(), string(rights), "kubectl", "create", "--validate=false", "--filename=-")
	must(err)
	user, err := cluster.Environment.AddUser(envtest.User{Name: "state"}, cluster.Config)
	must(err)

	inlay.config = user.Config()
	inlay.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return observer{next} })
	inlay.start()
	defer func() { inlay.stop() }()
	m.Run()
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

type process struct {
	config  *rest.Config
	log     testenv.Output
	metrics *prometheus.Registry
	stop    func()
	// worlds has each test's world by its name.
	worlds sync.Map
}

func (p *process) start() {
	connected, err := kube.Connect(p.config, "", manager.Options{
		Logger:  logr.FromSlogHandler(slog.NewJSONHandler(&p.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	must(err)
	ctx, cancel := context.WithCancel(context.Background())
	p.metrics = prometheus.NewRegistry()
	must(state.Add(ctx, connected, state.Options{Home: home, Concurrent: 4, Metrics: p.metrics}))
	var running sync.WaitGroup
	running.Go(func() { must(connected.Start(ctx)) })
	p.stop = func() {
		cancel()
		running.Wait()
	}
}

// observer shows each of the controller's requests to the world that its path names.
type observer struct{ next http.RoundTripper }

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	for segment := range strings.SplitSeq(request.URL.Path, "/") {
		if w, found := inlay.worlds.Load(segment); found {
			if intercept := w.(*world).see(request); intercept != nil {
				if response, err := intercept(request); response != nil || err != nil { //nolint:bodyclose // The caller closes it.
					return response, err
				}
			}
		}
	}
	return o.next.RoundTrip(request)
}
