package kustomization_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/controller/kustomization"
)

const (
	rolledOut = `{observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
		conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`
	byPhase = `healthCheckExprs: [{apiVersion: example.com/v1, kind: Widget,
		inProgress: "status.phase == 'busy'", failed: "status.phase == 'broken'", current: "status.phase != 'unknown'"}]`
)

func (w *world) awaitHealthChecks(revision string) {
	w.Helper()
	w.awaitCondition("app", "Reconciling", "Progressing", "Running health checks for revision "+revision)
}

func TestHealthChecksAndTimeout(t *testing.T) {
	w := newWorld(t)
	const checks = "healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: web}, {apiVersion: v1, kind: Namespace, name: NS, namespace: NS}]"
	revision := w.publish(deployment("web", ""), deployment("unchecked", ""))
	w.kustomize("app", checks+", timeout: 1s")
	app := w.await("app", "HealthCheckFailed", "timeout waiting for: [Deployment/NS/web status: 'InProgress']")
	assert.EqualValues(t, "False", condition(app, "Healthy").Status)
	assert.Empty(t, app.Status.LastAppliedRevision)
	assert.Len(t, inventoryOf(app), 2)

	w.kustomize("app", checks)
	w.awaitHealthChecks(revision)
	assert.EqualValues(t, "Unknown", condition(w.kustomization("app"), "Ready").Status)
	w.patchStatus("Deployment", "web", rolledOut)
	assert.EqualValues(t, "True", condition(w.awaitRevision("app", revision), "Healthy").Status)

	w.kustomize("app", "")
	assert.Zero(t, condition(w.awaitRevision("app", revision), "Healthy"))
}

func TestARequestThatTimesOutIsNoSignOfHealth(t *testing.T) {
	w := newWorld(t)
	w.onRequest(func(request *http.Request) error {
		if strings.HasSuffix(request.URL.Path, "/deployments/web") {
			return context.DeadlineExceeded
		}
		return nil
	})
	w.publish()
	w.kustomize("app", "healthChecks: [{kind: Deployment, name: web}]")
	w.await("app", "HealthCheckFailed", "did not answer in time about: [Deployment/NS/web")
}

func TestJobs(t *testing.T) {
	w := newWorld(t)
	revision := w.publish(manifest("Job", "once", "spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}"))
	w.kustomize("app", "wait: true, timeout: 1s")
	w.patchStatus("Job", "once", "{active: 1, startTime: '2026-01-01T00:00:00Z'}")
	w.await("app", "HealthCheckFailed", "Job/NS/once status: 'InProgress'")
	w.kustomize("app", "wait: true")
	w.awaitHealthChecks(revision)
	require.NoError(t, cluster.Client.Delete(t.Context(), w.stub("Job", "once"), client.PropagationPolicy("Background")))
	w.awaitRevision("app", revision)
}

func TestWait(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Gates.DisableStatusPollerCache = false })
	revision := w.publish(deployment("web", ""), deployment(annotated("ignored", "ssa", "Ignore"), ""))
	w.kustomize("app", "wait: true, healthChecks: [{apiVersion: v1, kind: Pod, name: never}]")
	w.awaitHealthChecks(revision)
	w.patchStatus("Deployment", "web", rolledOut)
	w.awaitRevision("app", revision)
	assert.Positive(t, w.count(`GET \S+/deployments(\?|$)`), "with the poller's cache, kinds are listed")
}

func TestHealthCheckExpressions(t *testing.T) {
	w := newWorld(t)
	revision := w.publish(manifest("Widget", "a", ""), manifest("Widget", "b", ""))
	w.kustomize("app", "wait: true, "+byPhase)
	w.patchStatus("Widget", "b", "{phase: busy}")
	w.patchStatus("Widget", "a", "{phase: broken}")
	w.await("app", "HealthCheckFailed", "failed early due to stalled resources: [Widget/NS/a status: 'Failed']")

	w.restart(func(o *kustomization.Options) { o.Gates.DisableFailFastBehavior = true })
	w.kustomize("app", "wait: true, timeout: 1s, "+byPhase)
	w.await("app", "HealthCheckFailed", "Widget/NS/b status: 'InProgress'")
	w.patchStatus("Widget", "a", "{phase: done}")
	w.patchStatus("Widget", "b", "{phase: done}")
	w.kustomize("app", "wait: true, "+byPhase)
	w.awaitRevision("app", revision)

	w.kustomize("app", "wait: true, healthCheckExprs: [{apiVersion: example.com/v1, kind: Widget, current: 'status.'}]")
	app := w.awaitCondition("app", "Stalled", "InvalidCELExpression", "spec.healthCheckExprs")
	assert.Equal(t, app.Generation, app.Status.ObservedGeneration)
	assert.Zero(t, condition(app, "Reconciling"))
}

// awaitPolls waits until the controller has read the Deployment web so many more times.
func (w *world) awaitPolls(count int) {
	w.Helper()
	const poll = `GET \S+/deployments/web`
	before := w.count(poll)
	w.eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, w.count(poll), before+count) })
}

func TestOnlyAChangeOfDataWakesAKustomization(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "one"))
	revision := w.publish(deployment("web", ""), configMap("a", "${key}"))
	w.kustomize("app", "wait: true, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}")
	w.awaitHealthChecks(revision)
	for i := range 3 {
		reads := w.count(`GET \S+/configmaps/vars`)
		w.patch("ConfigMap", "vars", fmt.Sprintf("metadata: {annotations: {seen: 'time %d'}, labels: {round: r%[1]d}}", i))
		w.eventually(func(c *assert.CollectT) { assert.Greater(c, w.count(`GET \S+/configmaps/vars`), reads) })
	}
	w.awaitPolls(3)
	assert.Equal(t, 1, w.count(`/configmaps/a\?dryRun`), "the health check has gone on")

	w.patch("ConfigMap", "vars", "data: {key: two}")
	w.awaitValue("a", "two")
	w.delete("ConfigMap", "vars")
	w.await("app", "BuildFailed", "not found")
	w.apply(configMap("vars", "three"))
	w.awaitValue("a", "three")
}

func TestAShortTimeoutCountsAsHalfAMinute(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.MinTimeout = kustomization.DefaultOptions().MinTimeout })
	revision := w.publish(deployment("web", ""))
	w.kustomize("app", "wait: true, timeout: 1ms")
	w.awaitHealthChecks(revision + " with a timeout of 30s")
	w.awaitPolls(3)
	w.patchStatus("Deployment", "web", rolledOut)
	w.awaitRevision("app", revision)
}

func TestWhatEndsAHealthCheck(t *testing.T) {
	w := newWorld(t)
	manifests := func(suffix string) []string { return []string{deployment("web", ""), configMap("a", "${name}"+suffix)} }
	w.secret("vars", files{"name": "one"})
	revision := w.publish(manifests("")...)
	w.kustomize("app", "wait: true, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")
	w.awaitHealthChecks(revision)
	w.secret("vars", files{"name": "rotated"})
	w.awaitValue("a", "rotated")
	w.awaitEvent("Normal HealthCheckCanceled")

	w.awaitHealthChecks(revision)
	revision = w.publish(manifests("-2")...)
	w.awaitValue("a", "rotated-2")

	w.restart(func(o *kustomization.Options) { o.Gates.CancelHealthCheckOnNewRevision = false })
	w.awaitPolls(10)
	w.awaitHealthChecks(revision)
	w.publish(manifests("-3")...)
	w.awaitPolls(4)
	assert.Equal(t, "rotated-2", w.value("a"), "with the gate off, a new revision waits")
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
}
