package rollout_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/testenv/controllertest"
)

func TestTheSwitchRestartsNothingAndLeavesReloadersHashes(t *testing.T) {
	w := newWorld(t)
	used := w.plain("Secret", "app", "")
	app := w.subscriber("Deployment", "app", auto, `R/last-reloaded-from: '{"hash":"old"}'`, container("env: [{name: STAKATER_APP_SECRET, value: old}], "+envFrom(used)))
	w.change(used, "under Reloader")
	before := w.Get(app)
	w.whileDown(func() { w.options.ReloaderAnnotations = true })
	w.awaitRecords(used)
	w.settle()
	require.Equal(t, before, w.Get(app))

	w.change(used, "second")
	w.expect(1, app)
	after := w.Get(app)
	unstructured.RemoveNestedField(after.Object, "spec", "template", "metadata", "annotations", secretStamp)
	assert.Equal(t, before.Object["spec"], after.Object["spec"])
	assert.Equal(t, before.GetAnnotations(), after.GetAnnotations())
	assert.NotContains(t, w.stateText()+w.Events(app)+w.Logged.String(), fmt.Sprintf("%x", sha1.Sum([]byte("key=second")))[:16])
}

func TestASubscriberRestartsOnceForEachChangeOfContent(t *testing.T) {
	w := reloaderWorld(t)
	used, later := w.plain("ConfigMap", "app", ""), w.named("Secret", "later")
	app := w.subscriber("StatefulSet", "app", auto, "", container(envFrom(used, later)))
	w.awaitRecords(used)
	w.awaitRecords(w.plain("Secret", "later", ""))
	w.Patch(used, "metadata: {labels: {a: b}}")
	w.Delete(later)
	w.expect(0, app)

	w.Patch(used, "binaryData: {binary: AP8=}")
	w.expect(1, app)
	// The workloads are listed last, as in a large cluster.
	w.whileDown(func() {
		w.change(used, "while down")
		mend := w.Intercept(`^GET \S+/statefulsets`, loseRequest)
		asked := len(w.Requests(`/statefulsets`))
		go func() {
			defer mend()
			w.Eventually(func(t *assert.CollectT) { assert.Greater(t, len(w.Requests(`/statefulsets`)), asked+1) })
		}()
	})
	w.expect(2, app)
	w.whileDown(func() {})
	w.expect(2, app)

	w.Patch(app, "metadata: {annotations: null}")
	w.Eventually(func(t *assert.CollectT) { assert.NotContains(t, w.stateText(), "ConfigMap app") })
}

func TestAChangeRightAfterTheAnnotationCounts(t *testing.T) {
	w := reloaderWorld(t)
	used := w.plain("Secret", "app", "")
	app := w.named("StatefulSet", "app")
	w.Create(app, spec(container(envFrom(used))))
	w.settle()
	change := sync.OnceFunc(func() { w.change(used, "second") })
	w.Intercept(`^GET \S+/secrets/app\b`, func(send controllertest.Send) (*http.Response, error) {
		change()
		return send()
	})
	w.Patch(app, annotated(auto))
	w.awaitRestarts(1, app)
	w.expect(1, app)
}

func TestJobsAreLeftAlone(t *testing.T) {
	w := reloaderWorld(t)
	used := w.plain("Secret", "app", "")
	template := "template: {spec: {restartPolicy: Never, " + container(envFrom(used)) + "}}"
	job := w.Create(w.named("Job", "job"), annotated(auto)+", spec: {"+template+"}")
	w.Create(w.named("CronJob", "cron"), annotated(auto)+`, spec: {schedule: "@daily", jobTemplate: {spec: {`+template+"}}}")
	app := w.subscriber("Deployment", "app", auto, "", container(envFrom(used)))
	w.awaitRecords(used)
	w.change(used, "second")
	w.expect(1, app)
	assert.Equal(t, job, w.Get(w.named("Job", "job")))
	assert.Empty(t, w.Requests("/apis/batch"))
}

func TestObjectsThatNoSubscriberUsesAreNeverRead(t *testing.T) {
	w := reloaderWorld(t)
	used, lock, release := w.plain("Secret", "app", ""), w.plain("ConfigMap", "churn-lock", ""), w.plain("Secret", "churn-release", "")
	w.user("unannotated", lock, release)
	w.subscriber("Deployment", "app", auto+", secret.R/reload: app-.*", "", container(envFrom(used)))
	w.awaitRecords(used)
	for i := range 5 {
		w.change(lock, fmt.Sprint(i))
		w.change(release, fmt.Sprint(i))
	}
	w.settle()
	assert.Empty(t, w.Requests("churn-"))
	assert.NotContains(t, w.stateText(), "churn-")
}

func TestAPatternNeverMatchesTheStoredState(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.Home, w.options.ReloaderAnnotations = w.namespace, true
	used := w.plain("ConfigMap", "app", "")
	app := w.subscriber("Deployment", "app", `configmap.R/reload: "app,inlay-.*"`, "", container(""))
	w.start()
	w.awaitRecords(used)
	w.change(used, "second")
	w.expect(1, app)
	assert.NotContains(t, w.stateText(), "ConfigMap inlay-")
}
