package replication_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/controller/replication"
	"inlay.dev/inlay/internal/controller/rollout"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv"
)

func plainClient(b *testing.B) *corev1client.CoreV1Client {
	config := rest.CopyConfig(cluster.Config)
	config.QPS, config.ContentType = -1, kuberuntime.ContentTypeProtobuf
	core, err := corev1client.NewForConfig(config)
	require.NoError(b, err)
	return core
}

func concurrently(b *testing.B, count int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	require.NoError(b, group.Wait())
}

// timeUntilSeen times write until a watch has shown that many Secrets of a name with the value.
func timeUntilSeen(b *testing.B, core *corev1client.CoreV1Client, name, value string, count int, write func()) time.Duration {
	ctx, cancel := context.WithTimeout(b.Context(), testenv.Patience)
	defer cancel()
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + name}
	present, err := core.Secrets("").List(ctx, options)
	require.NoError(b, err)
	options.ResourceVersion = present.ResourceVersion
	changes, err := core.Secrets("").Watch(ctx, options)
	require.NoError(b, err)
	defer changes.Stop()

	start, seen := time.Now(), make(chan time.Duration, 1)
	go func() {
		defer close(seen)
		for change := range changes.ResultChan() {
			if change.Type != watch.Error && string(change.Object.(*corev1.Secret).Data["key"]) == value {
				if count--; count == 0 {
					seen <- time.Since(start)
					return
				}
			}
		}
	}()
	write()
	took, finished := <-seen
	require.True(b, finished, "the watch ended early")
	return took
}

// BenchmarkFanOut compares one change of a source with a client that makes the same writes, as many at once, and reads nothing.
func BenchmarkFanOut(b *testing.B) {
	const namespaces = 500
	w, core, ctx := soleWorld(b, "Secret"), plainClient(b), b.Context()
	concurrently(b, namespaces, func(i int) error {
		metadata := metav1.ObjectMeta{Name: fmt.Sprint(w.name, "-", i), Labels: map[string]string{"team": w.name}}
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metadata}, metav1.CreateOptions{})
		return err
	})
	w.start()
	w.put(w.home, "first", "inlay.dev/replicate-selector: team="+w.name)
	w.awaitCopies("current", namespaces)

	// The plain client's Secrets are the copies under another name. The controller is stopped while it writes them.
	copies, err := core.Secrets("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + w.name + ",metadata.namespace!=" + w.home})
	require.NoError(b, err)
	plain, plainName := make([]*corev1.Secret, namespaces), newName()
	concurrently(b, namespaces, func(i int) (err error) {
		model := copies.Items[i]
		model.ObjectMeta = metav1.ObjectMeta{Namespace: model.Namespace, Name: plainName, Annotations: model.Annotations}
		plain[i], err = core.Secrets(model.Namespace).Create(ctx, &model, metav1.CreateOptions{})
		return err
	})

	var ours, theirs time.Duration
	idleWrites := 0
	for b.Loop() {
		value := newName()
		ours += timeUntilSeen(b, core, w.name, value, namespaces+1, func() { w.Patch(w.in(w.home), w.data(value)) })
		w.Stop(b)
		theirs += timeUntilSeen(b, core, plainName, value, namespaces, func() {
			concurrently(b, namespaces, func(i int) (err error) {
				plain[i].Data["key"], plain[i].ManagedFields = []byte(value), nil
				plain[i], err = core.Secrets(plain[i].Namespace).Update(ctx, plain[i], metav1.UpdateOptions{})
				return err
			})
		})
		before := len(w.changes())
		w.start()
		w.awaitCopies("current", namespaces)
		idleWrites += len(w.changes()) - before
	}

	b.ReportMetric(ours.Seconds()/float64(b.N), "s/change")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "s/plain")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
	b.ReportMetric(float64(len(w.changes())-idleWrites)/float64(b.N), "writes/change")
	b.ReportMetric(float64(idleWrites)/float64(b.N), "writes/restart")
}

// BenchmarkUnrelatedSecrets gives the heap that both controllers keep for 5,000 Secrets of 50 KiB that are none of their business.
func BenchmarkUnrelatedSecrets(b *testing.B) {
	const secrets, size = 5000, 50 << 10
	w, core := soleWorld(b, "Secret"), plainClient(b)
	heapWhileRunning := func() float64 {
		w.Start(b, cluster.Config, "", func(ctx context.Context, connected *kube.Cluster, registry prometheus.Registerer) error {
			w.options.Metrics = registry
			return errors.Join(replication.Add(ctx, connected, w.options), rollout.Add(ctx, connected, rollout.Options{Home: w.home, Metrics: registry}))
		})
		defer w.Stop(b)
		w.reconcileCopy()
		var stats runtime.MemStats
		// The second run empties the pools.
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse) / (1 << 20)
	}

	without := heapWhileRunning()
	concurrently(b, secrets, func(i int) error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("unrelated-", i)}, Data: map[string][]byte{"key": bytes.Repeat([]byte{'x'}, size)}}
		_, err := core.Secrets(w.b).Create(b.Context(), secret, metav1.CreateOptions{})
		return err
	})
	var with float64
	for b.Loop() {
		with = max(with, heapWhileRunning())
	}
	b.ReportMetric(with-without, "MiB-added")
	b.ReportMetric(float64(len(w.Requests("/unrelated-"))), "reads")
}
