package state_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkOneChange breaks one of many complying ConfigMaps, and waits until the rule has patched it.
func BenchmarkOneChange(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		b.Run(fmt.Sprint(size, " objects"), func(b *testing.B) {
			w := newWorld(b)
			w.fill(size)
			heapBefore := liveHeap()
			w.rule(configMaps + mustBeGood + makesGood)
			began := time.Now()
			w.awaitCounts(size, 0, 0)
			judging, heap := time.Since(began), liveHeap()-heapBefore
			require.Zero(b, w.writes(), "complying objects cause no write")

			changed := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: changed}}")
			changes, err := cluster.Client.Watch(b.Context(), &corev1.ConfigMapList{}, client.InNamespace(w.name),
				&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: changed.GetResourceVersion()}})
			require.NoError(b, err)
			defer changes.Stop()

			requestsBefore, next := w.count(`/namespaces/`), 0
			b.ReportAllocs()
			for b.Loop() {
				// A fourth patch of one object would be backed off as a fight.
				require.Less(b, next, 3*size, "run with -benchtime 300x or less")
				changed.SetName(fmt.Sprint("filler-", next%size))
				next++
				w.setState(changed, "bad")
				<-changes.ResultChan()
				patched := <-changes.ResultChan()
				require.Equal(b, "good", patched.Object.(*corev1.ConfigMap).Labels["state"])
			}
			b.ReportMetric(float64(w.count(`/namespaces/`)-requestsBefore)/float64(b.N), "requests/op")
			b.ReportMetric(judging.Seconds(), "s-to-judge-all")
			b.ReportMetric(heap/(1<<20), "MiB-held")
		})
	}
}

// BenchmarkOneDeletion is the time from an offender's creation to its end.
func BenchmarkOneDeletion(b *testing.B) {
	w := newWorld(b)
	w.rule(configMaps + mustBeGood + deletes + "maxDeletions: 10000")
	w.awaitCounts(0, 0, 0)
	for b.Loop() {
		w.awaitGone(w.configMap("offender", "bad"))
	}
}

func liveHeap() float64 {
	var memory runtime.MemStats
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}
