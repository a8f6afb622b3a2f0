package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

const store = `
apiVersion: v1
kind: Secret
metadata: {name: vault}
stringData: {token: %s}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: vault}
spec:
  provider:
    vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: vault, key: token}}}
`

// BenchmarkSync makes one run whatever b.N is, and reports its own figures.
func BenchmarkSync(b *testing.B) {
	log.SetLogger(logr.Discard())
	for _, size := range []struct {
		count int
		kinds []targetKind
	}{{1000, targetKinds}, {10000, targetKinds[:1]}, {50000, targetKinds[:1]}} {
		count := size.count
		for _, kind := range size.kinds {
			b.Run(fmt.Sprint(kind.kind, "/", count), func(b *testing.B) {
				var plain time.Duration
				if count <= 10000 {
					plain = timePlainClient(b, kind, count)
				}
				r := prepare(b)
				r.declared = declare(b, r.cluster.Client, kind, count, nil)
				ready := r.firstSync()
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ready.Seconds(), "ready-s")
				if plain > 0 {
					b.ReportMetric(plain.Seconds(), "plain-s")
					b.ReportMetric(ready.Seconds()/plain.Seconds(), "ready/plain")
				}
				switch count {
				case 1000:
					r.restart()
				case 10000:
					r.shard()
				}
			})
		}
	}
}

// timePlainClient has an API server of its own, which is as fresh as the controller's.
func timePlainClient(b *testing.B, kind targetKind, count int) time.Duration {
	b.Helper()
	cluster := startCluster(b)
	defer cluster.Stop()
	require.NoError(b, cluster.Client.List(b.Context(), &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: kind.apiVersion, Kind: kind.kind}}))
	declared := declare(b, cluster.Client, kind, count, nil)
	await := watchSyncs(b, cluster.Client, count)
	start := time.Now()
	syncPlainly(b, cluster.Client, kind, declared)
	await()
	return time.Since(start)
}

// run is the controller's part of one benchmark.
type run struct {
	*testing.B
	cluster  *kubetest.Cluster
	vault    auditedVault
	shell    kubetest.Shell
	declared []*v1.ExternalSecret
}

func prepare(b *testing.B) run {
	b.Helper()
	r := run{B: b, cluster: startCluster(b), vault: startVault(b)}
	b.Cleanup(r.cluster.Stop)
	var err error
	r.shell, err = r.cluster.NewShell(b.TempDir())
	require.NoError(b, err)
	r.kubectl(r.store(), "create", "--filename=-")
	return r
}

func (r run) store() string { return fmt.Sprintf(store, vaulttest.RootToken, r.vault.Address) }

func (r run) kubectl(input string, arguments ...string) {
	r.Helper()
	_, err := r.shell.Run(r.Context(), input, "kubectl", arguments...)
	require.NoError(r, err)
}

// firstSync gives the time from the start of the process until all are Ready.
func (r run) firstSync() time.Duration {
	before, _ := writes(r.B, r.cluster)
	await := watchSyncs(r.B, r.cluster.Client, len(r.declared))
	start := time.Now()
	running := startController(r.B, r.shell)
	await()
	ready := time.Since(start)
	cpu, memory := running.usage(r.B)
	running.Stop()

	after, _ := writes(r.B, r.cluster)
	r.ReportMetric(cpu, "cpu-s")
	r.ReportMetric(memory, "MiB")
	r.ReportMetric(r.vault.reads(r.B), "vault-reads")
	r.ReportMetric((after-before)/float64(len(r.declared)), "writes/each")
	return ready
}

// idleMemory starts the controller with nothing due, for so many of the ExternalSecrets.
func (r run) idleMemory(count int, flags ...string) float64 {
	running := startController(r.B, r.shell, flags...)
	defer running.Stop()
	return running.awaitReconciles(r.B, count)
}

// shard compares a process for all the ExternalSecrets with one for a quarter of them.
func (r run) shard() {
	whole, shard := r.idleMemory(len(r.declared)), r.idleMemory(len(r.declared)/shards, "--watch-label-selector="+shardLabel)
	r.ReportMetric(whole, "restarted-MiB")
	r.ReportMetric(shard, "shard-MiB")
}

// restart starts the controller first alone, and then among unrelated objects.
func (r run) restart() {
	readsBefore := r.vault.reads(r.B)
	writesBefore, _ := writes(r.B, r.cluster)
	alone := r.idleMemory(len(r.declared))
	writesAfter, _ := writes(r.B, r.cluster)
	r.ReportMetric(r.vault.reads(r.B)-readsBefore, "restart-vault-reads")
	r.ReportMetric(writesAfter-writesBefore, "restart-writes")

	addUnrelated(r.B, r.cluster.Client)
	r.ReportMetric(r.idleMemory(len(r.declared))-alone, "unrelated-MiB")
}

// BenchmarkStart times the first sync of a process whose CRDs have just been installed.
func BenchmarkStart(b *testing.B) {
	log.SetLogger(logr.Discard())
	r := prepare(b)
	r.declared = declare(b, r.cluster.Client, targetKinds[0], 1, nil)
	await := watchSyncs(b, r.cluster.Client, 1)
	start := time.Now()
	startController(b, r.shell)
	await()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(start).Seconds(), "first-sync-s")
}
