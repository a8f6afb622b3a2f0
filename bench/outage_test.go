package bench

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/proxytest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

const (
	outageUsers = 200
	// outageLength ends about 20 s before the next retry of an ExternalSecret, so only a wake can be quick.
	outageLength = 40 * time.Second
)

// outage is a controller whose ExternalSecrets are Ready, and which reaches Vault through a Service.
type outage struct {
	run
	service  *proxytest.Service
	requests atomic.Int64
	// answered tells whoever waits on it of the next request.
	answered chan struct{}
}

func prepareOutage(b *testing.B) *outage {
	o := &outage{run: prepare(b), answered: make(chan struct{})}
	counter := proxytest.Start(b, o.vault.Address)
	counter.Intercept(func(answer http.ResponseWriter, request *http.Request, server http.Handler) {
		o.requests.Add(1)
		server.ServeHTTP(answer, request)
		select {
		case o.answered <- struct{}{}:
		default:
		}
	})
	o.service = proxytest.StartService(b, strings.TrimPrefix(counter.URL, "http://"))
	o.kubectl(fmt.Sprintf(store, vaulttest.RootToken, "http://"+o.service.Address), "apply", "--server-side", "--force-conflicts", "--filename=-")
	declare(b, o.cluster.Client, targetKinds[0], outageUsers, nil)
	awaitSyncs := watchFor(b, o.cluster.Client, outageUsers, readyIs(metav1.ConditionTrue))
	startController(b, o.shell)
	awaitSyncs()
	b.ReportMetric(0, "ns/op")
	return o
}

func (o *outage) forceSyncs(names ...string) {
	o.kubectl("", append([]string{"annotate", "externalsecrets", "--overwrite"}, append(names, fmt.Sprint("force-sync=", time.Now().UnixNano()))...)...)
}

func (o *outage) seal() (unseal func()) {
	key := regexp.MustCompile(`Unseal Key: (\S+)`).FindStringSubmatch(o.vault.Output.String())
	require.NoError(o, o.vault.Client.Sys().Seal())
	return func() {
		_, err := o.vault.Client.Sys().Unseal(key[1])
		require.NoError(o, err)
	}
}

// BenchmarkOutage makes one run of each whatever b.N is.
func BenchmarkOutage(b *testing.B) {
	log.SetLogger(logr.Discard())
	b.Run("Sealed", func(b *testing.B) {
		o := prepareOutage(b)
		unseal, before := o.seal(), o.requests.Load()
		awaitFailures := watchFor(b, o.cluster.Client, outageUsers, readyIs(metav1.ConditionFalse))
		o.forceSyncs("--all")
		awaitFailures()
		failed := o.requests.Load()
		time.Sleep(outageLength)
		b.ReportMetric(float64(failed-before), "first-requests")
		b.ReportMetric(float64(o.requests.Load()-failed), "later-requests")

		awaitSyncs := watchFor(b, o.cluster.Client, outageUsers, readyIs(metav1.ConditionTrue))
		awaitFirst := watchFor(b, o.cluster.Client, 1, readyIs(metav1.ConditionTrue))
		// Just after a probe is the worst moment.
		<-o.answered
		unseal()
		start := time.Now()
		awaitFirst()
		b.ReportMetric(time.Since(start).Seconds(), "first-ready-s")
		awaitSyncs()
		b.ReportMetric(time.Since(start).Seconds(), "ready-s")
	})
	for name, fail := range map[string]func(*outage){
		"FailoverFromSealed": func(o *outage) { o.seal() },
		"FailoverFromSilent": func(o *outage) { o.service.Silence() },
	} {
		b.Run(name, func(b *testing.B) {
			o, next := prepareOutage(b), startVault(b)
			start := time.Now()
			awaitSync := watchFor(b, o.cluster.Client, 1, func(es *v1.ExternalSecret) (bool, error) {
				return es.Annotations["force-sync"] != "" && es.Status.SyncedResourceVersion == es.SyncVersion(), nil
			})
			fail(o)
			o.service.Switch(strings.TrimPrefix(next.Address, "http://"))
			o.forceSyncs("app-0")
			awaitSync()
			b.ReportMetric(time.Since(start).Seconds(), "synced-s")
		})
	}
}
