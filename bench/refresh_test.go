package bench

import (
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// BenchmarkShortInterval watches three rounds of refreshes that change nothing. The readers of a path are created at different times.
func BenchmarkShortInterval(b *testing.B) {
	const count, interval, rounds = 1000, 10 * time.Second, 3
	log.SetLogger(logr.Discard())
	r := prepare(b)
	running := startController(b, r.shell)
	declare(b, r.cluster.Client, targetKinds[0], count, nil, func(es *v1.ExternalSecret) { es.Spec.RefreshInterval = v1.Duration(interval.String()) })
	running.awaitReconciles(b, count)
	// In this round the readers of each path come together.
	time.Sleep(interval)
	syncs := func() float64 {
		text, err := running.scrape(b.Context())
		require.NoError(b, err)
		return sum(b, text, "externalsecret_sync_calls_total", func(map[string]string) bool { return true })
	}

	syncsBefore, readsBefore := syncs(), r.vault.reads(b)
	writesBefore, _ := writes(b, r.cluster)
	cpuBefore, _ := running.usage(b)
	time.Sleep(rounds * interval)
	cpu, _ := running.usage(b)
	refreshes, reads := syncs()-syncsBefore, r.vault.reads(b)-readsBefore
	written, _ := writes(b, r.cluster)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(refreshes, "refreshes")
	b.ReportMetric(written-writesBefore, "api-writes")
	b.ReportMetric(reads, "vault-reads")
	b.ReportMetric(cpu-cpuBefore, "cpu-s")
}
