package kustomization_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fifty are the manifests of a middling application. One of them uses the variable name.
func fifty() []string {
	manifests := []string{configMap("target", "${name}")}
	for i := range 49 {
		manifests = append(manifests, []string{configMap(fmt.Sprint("c", i), "a"), deployment(fmt.Sprint("d", i), "")}[i%2])
	}
	return manifests
}

// within runs the benchmark's rounds, and fails if their mean misses the goal.
func within(b *testing.B, goal time.Duration, round func(i int) time.Duration) {
	var total, slowest time.Duration
	for i := 0; b.Loop(); i++ {
		took := round(i)
		total, slowest = total+took, max(slowest, took)
	}
	b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
	require.Less(b, total/time.Duration(b.N), goal)
}

func BenchmarkChangedVariable(b *testing.B) {
	w := newWorld(b)
	w.secret("vars", files{"name": "initial"})
	w.deploy("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}", fifty()...)
	within(b, time.Second, func(i int) time.Duration {
		w.awaitRevision("app", "")
		start, value := time.Now(), fmt.Sprint("value", i)
		w.secret("vars", files{"name": value})
		w.awaitValue("target", value)
		return time.Since(start)
	})
}

func BenchmarkChainOfFiveDependencies(b *testing.B) {
	w := newWorld(b, func(w *world) { w.options.Concurrent = 4 })
	w.kustomize("link0", "namePrefix: link0-")
	for i := 1; i <= 5; i++ {
		w.kustomize(fmt.Sprint("link", i), fmt.Sprintf("namePrefix: link%d-, dependsOn: [{name: link%d}]", i, i-1))
	}
	within(b, 3*time.Second, func(i int) time.Duration {
		start := time.Now()
		w.awaitRevision("link5", w.publish(configMap("a", fmt.Sprint("value", i))))
		return time.Since(start)
	})
}

func BenchmarkUnchangedReconcile(b *testing.B) {
	w := newWorld(b)
	w.deploy("", fifty()...)
	writes := w.writes()
	require.Equal(b, 50, writes)
	for b.Loop() {
		w.reconcile("app")
	}
	b.ReportMetric(float64(w.writes()-writes), "writes")
	require.Equal(b, writes, w.writes())
}
