package kustomization_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/testenv/fluxtest"
)

func TestDependencies(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Concurrent = 2 })
	revision := w.publishFiles(files{"base/a.yaml": manifest("Widget", "a", ""), "app/a.yaml": configMap("a", "one")})
	w.kustomize("app", "path: app, dependsOn: [{name: base}]")
	w.await("app", "DependencyNotReady", "dependency 'NS/base' not found")
	w.kustomize("base", "path: base, wait: true, "+byPhase)
	w.await("app", "DependencyNotReady", "dependency 'NS/base' is not ready")
	assert.Empty(t, w.value("a"))
	w.patchStatus("Widget", "a", "{phase: done}")
	w.awaitRevision("app", revision)

	w.kustomize("base", "path: base, suspend: true")
	revision = w.publishFiles(files{"base/a.yaml": manifest("Widget", "a", ""), "app/a.yaml": configMap("a", "two")})
	w.await("app", "DependencyNotReady", "has not applied revision "+revision)
	w.kustomize("base", "path: base")
	w.awaitValue("a", "two")
}

func TestADependencyDoesNotWakeASatisfiedDependant(t *testing.T) {
	w := newWorld(t)
	w.kustomize("base", "")
	w.deploy("dependsOn: [{name: base}]")
	w.settle()
	reads := w.count(`GET \S+/kustomizations/app$`)
	w.reconcile("base")
	w.settle()
	assert.Positive(t, reads)
	assert.Equal(t, reads, w.count(`GET \S+/kustomizations/app$`))
}

func TestReadyExpression(t *testing.T) {
	w := newWorld(t)
	revision := w.publish()
	w.kustomize("base", "suspend: true")
	w.kustomize("app", `dependsOn: [{name: base, readyExpr: "dep.metadata.labels.version == self.metadata.labels.version"}]`)
	w.await("app", "DependencyNotReady", "no such key")
	w.patch("Kustomization", "app", "metadata: {labels: {version: v2}}")
	w.patch("Kustomization", "base", "metadata: {labels: {version: v1}}")
	w.await("app", "DependencyNotReady", "according to readyExpr")
	w.patch("Kustomization", "base", "metadata: {labels: {version: v2}}")
	w.awaitRevision("app", revision)

	w.restart(func(o *kustomization.Options) { o.Gates.AdditiveCELDependencyCheck = true })
	w.await("app", "DependencyNotReady", "is not ready")
	w.kustomize("base", "")
	w.awaitRevision("app", revision)

	w.kustomize("app", `dependsOn: [{name: base, readyExpr: "other.ready"}]`)
	w.awaitCondition("app", "Stalled", "InvalidCELExpression", "spec.dependsOn[0].readyExpr")
}

func TestAnExpressionSeesDurationsAsFluxPrintsThem(t *testing.T) {
	w := newWorld(t)
	w.kustomize("base", "suspend: true")
	w.deploy(`dependsOn: [{name: base, readyExpr: "dep.spec.interval == '1h0m0s' && self.spec.interval == dep.spec.interval && dep.kind == 'Kustomization'"}]`)
}

func TestASuspendedKustomizationBlocksNoOne(t *testing.T) {
	w := newWorld(t)
	child := func(fields string) string {
		return manifest("Kustomization", "child", "spec: {interval: 1h, prune: true, path: child, sourceRef: {kind: Bucket, name: other}"+fields+"}")
	}
	_, err := artifacts.Publish(t.Context(), cluster.Client, fluxtest.Source{Kind: "Bucket", Namespace: w.namespace, Name: "other"}, files{"child/a.yaml": ""})
	require.NoError(t, err)
	w.restart(func(o *kustomization.Options) { o.Concurrent = 2 })
	w.deploy("wait: true", child(""))
	revision := w.update(child(", suspend: true")).Status.LastAppliedRevision
	suspended := w.reconcile("child")
	assert.Equal(t, suspended.Generation, suspended.Status.ObservedGeneration)
	w.kustomize("dependant", "dependsOn: [{name: child}], path: /, namePrefix: x-")
	w.awaitRevision("dependant", revision)
}

func TestCycles(t *testing.T) {
	w := newWorld(t)
	revision := w.publish()
	for name, dependency := range map[string]string{"a": "b", "b": "c", "c": "a", "outside": "a", "self": "self"} {
		w.kustomize(name, "dependsOn: [{name: "+dependency+"}]")
	}
	w.await("a", "DependencyNotReady", "dependency cycle: NS/a -> NS/b -> NS/c -> NS/a")
	w.await("b", "DependencyNotReady", "dependency cycle: NS/b -> NS/c -> NS/a -> NS/b")
	w.await("c", "DependencyNotReady", "dependency cycle: NS/c -> NS/a -> NS/b -> NS/c")
	w.await("self", "DependencyNotReady", "dependency cycle: NS/self -> NS/self")
	w.await("outside", "DependencyNotReady", "dependency 'NS/a' is not ready")

	w.settle()
	reads := w.count(`GET \S+/kustomizations/[abc]$`)
	w.settle()
	assert.Equal(t, reads, w.count(`GET \S+/kustomizations/[abc]$`), "the members do not keep each other awake")

	w.kustomize("c", "")
	w.awaitRevision("outside", revision)
	w.kustomize("c", `dependsOn: [{name: a, readyExpr: "dep.spec.prune == true"}]`)
	w.awaitRevision("c", revision)
}
