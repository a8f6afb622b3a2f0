package rollout_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/testenv/controllertest"
)

const pausedAt = "deployment.reloader.stakater.com/paused-at"

func pausing(period string) string { return auto + ", deployment.R/pause-period: " + period }

func (w *world) isPaused(deployment object) bool {
	paused, _, _ := unstructured.NestedBool(w.Get(deployment).Object, "spec", "paused")
	return paused
}

func (w *world) patchAs(manager string, o object, fields string) {
	patch, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(w, err)
	require.NoError(w, w.Client.Patch(w.Context(), w.Parse(o, ""), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(manager)))
}

func (w *world) awaitPauseEnd(deployment object) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) { assert.NotContains(t, w.Get(deployment).GetAnnotations(), pausedAt) })
}

func TestAPauseGathersChangesAndOutlivesTheController(t *testing.T) {
	w := reloaderWorld(t)
	used := w.plain("Secret", "app", "")
	app := w.subscriber("Deployment", "app", pausing("1h"), "", container(envFrom(used)))
	w.awaitRecords(used)
	w.change(used, "second")
	w.expect(1, app)
	require.True(t, w.isPaused(app))
	began, stamp := w.Get(app).GetAnnotations()[pausedAt], w.stamps(app)[secretStamp]
	start, err := time.Parse(time.RFC3339, began)
	require.NoError(t, err)

	w.whileDown(func() { w.change(used, "third") })
	w.expect(2, app)
	assert.True(t, w.isPaused(app))
	assert.Equal(t, began, w.Get(app).GetAnnotations()[pausedAt])
	assert.NotEqual(t, stamp, w.stamps(app)[secretStamp])

	period := time.Since(start) + time.Second
	w.whileDown(func() { w.Patch(app, annotated(pausing(period.String()))) })
	w.awaitPauseEnd(app)
	assert.GreaterOrEqual(t, time.Since(start), period)
	assert.False(t, w.isPaused(app))
	w.AwaitEvent(app, "Normal Resumed")
}

func TestAPauseBySomeoneElseStays(t *testing.T) {
	w := reloaderWorld(t)
	used := w.plain("Secret", "app", "")
	pod := container(envFrom(used))
	earlier, racing := w.subscriber("Deployment", "earlier", pausing("1ms"), "", pod), w.subscriber("Deployment", "racing", pausing("1ms"), "", pod)
	again := w.subscriber("Deployment", "again", pausing("1h"), "", pod)
	w.patchAs("kubectl-rollout", earlier, "spec: {paused: true}")
	pause := sync.OnceFunc(func() { w.patchAs("kubectl-rollout", racing, "spec: {paused: true}") })
	w.Intercept(`^PATCH \S+/deployments/racing`, func(send controllertest.Send) (*http.Response, error) {
		pause()
		return send()
	})
	w.awaitRecords(used)
	w.change(used, "second")
	w.settle()

	require.Contains(t, w.Get(again).GetAnnotations(), pausedAt)
	w.patchAs("kubectl-rollout", again, "spec: {paused: false}")
	w.patchAs("kubectl-rollout", again, "spec: {paused: true}")
	w.Patch(again, annotated(pausing("1ms")))
	for _, held := range []object{again, earlier, racing} {
		w.awaitPauseEnd(held)
		assert.True(t, w.isPaused(held), held.Name)
		assert.Contains(t, w.stamps(held), secretStamp, held.Name)
	}
	assert.NotContains(t, w.Events(racing), "Warning")
}

func TestAPauseThatReloaderLeftEnds(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.ReloaderAnnotations = true
	now := time.Now().Format(time.RFC3339)
	var left []object
	for i, c := range [][2]string{{pausing("1h"), "2020-01-01T00:00:00+02:00"}, {pausing("2s"), now}, {pausing("1h"), "garbage"}, {"", now}} {
		left = append(left, w.subscriber("Deployment", fmt.Sprint("left-", i), c[0], "", container("")))
		w.patchAs("Reloader", left[i], fmt.Sprintf("metadata: {annotations: {%s: %q}}, spec: {paused: true}", pausedAt, c[1]))
	}
	mend := w.Intercept(`^PATCH \S+/deployments/left-0`, loseRequest)
	w.start()
	w.AwaitEvent(left[0], "Warning RestartFailed its pause is over")
	mend()
	for _, deployment := range left {
		w.awaitPauseEnd(deployment)
		assert.False(t, w.isPaused(deployment), deployment.Name)
		assert.Empty(t, w.stamps(deployment), deployment.Name)
	}
}

func TestOnlyADeploymentWithAValidPeriodIsPaused(t *testing.T) {
	w := reloaderWorld(t)
	used := w.plain("Secret", "app", "")
	pod := container(envFrom(used))
	workloads := []object{
		w.subscriber("Deployment", "bad", pausing("soon"), "", pod), w.subscriber("Deployment", "negative", pausing("-1m"), "", pod),
		w.subscriber("StatefulSet", "set", pausing("1h"), "", pod), w.subscriber("Rollout", "argo", pausing("1h"), "", pod),
	}
	w.awaitRecords(used)
	w.settle()
	w.change(used, "second")
	w.expect(1, workloads...)
	for _, workload := range workloads {
		assert.False(t, w.isPaused(workload), workload.Name)
	}
	for _, workload := range workloads[:2] {
		w.AwaitEvent(workload, "Warning InvalidAnnotation .*pause-period must be a duration")
	}
}
