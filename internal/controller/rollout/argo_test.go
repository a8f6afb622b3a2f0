package rollout_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/controllertest"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

func TestTheStrategiesOfAnArgoRollout(t *testing.T) {
	w := reloaderWorld(t)
	used := w.plain("Secret", "app", "")
	pod := container(envFrom(used))
	with := func(strategy string) object {
		return w.subscriber("Rollout", strategy, auto+", R/rollout-strategy: "+strategy, "", pod)
	}
	restarting, rolling, misspelt := with("restart"), with("rollout"), with("restrat")
	w.Patch(restarting, `spec: {restartAt: "2999-01-01T00:00:00Z"}`)
	deployment := w.subscriber("Deployment", "app", auto+", R/rollout-strategy: restart", "", pod)
	referring, malformed := w.named("Rollout", "referring"), w.subscriber("Rollout", "malformed", auto, "", "containers: 3")
	w.Create(referring, annotated("secret.R/reload: app")+", spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: app}}")
	w.AwaitEvent(misspelt, `Warning InvalidAnnotation .*must be "rollout" or "restart"`)
	w.AwaitEvent(referring, "Warning InvalidAnnotation never restarted: it has spec.workloadRef")
	w.AwaitEvent(malformed, "Warning InvalidAnnotation never restarted: spec.template")
	w.awaitRecords(used)

	w.Intercept(`^PATCH \S+/rollouts/restart\b`, loseAnswer)
	for i, value := range []string{"second", "third"} {
		w.change(used, value)
		w.expect(i+1, rolling, misspelt, deployment)
		assert.Equal(t, i+2, w.restarts(restarting))
	}
	w.expect(0, referring, malformed)
	text, _, _ := unstructured.NestedString(w.Get(restarting).Object, "spec", "restartAt")
	restartAt, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), restartAt, testenv.Patience)
	assert.Empty(t, w.stamps(restarting))
	for _, stamped := range []object{rolling, misspelt, deployment} {
		assert.Contains(t, w.stamps(stamped), secretStamp)
		assert.NotContains(t, w.Get(stamped).Object["spec"], "restartAt")
	}
}

func TestArgosCRDMayComeLater(t *testing.T) {
	t.Parallel()
	server, err := kubetest.Start()
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	w := stoppedWorldOn(t, server)
	w.options.ReloaderAnnotations = true
	w.start()
	used, later := w.plain("Secret", "app", ""), w.plain("Secret", "later", "")
	app := w.subscriber("Deployment", "app", auto, "", container(envFrom(used)))
	w.awaitRecords(used)
	w.change(used, "second")
	w.expect(1, app)

	_, err = envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{Paths: []string{argoCRD}, MaxTime: testenv.Patience})
	require.NoError(t, err)
	argo := w.subscriber("Rollout", "app", auto, "", container(envFrom(later)))
	w.awaitRecords(later)
	w.change(later, "second")
	w.expect(1, argo, app)
	assert.NotContains(t, w.Logged.String(), `"ERROR"`)
}

func TestWithNoRightToArgoRolloutsTheRestIsServed(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.ReloaderAnnotations = true
	w.Intercept("argoproj", func(controllertest.Send) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader(""))}, nil
	})
	w.start()
	used := w.plain("Secret", "app", "")
	app := w.subscriber("Deployment", "app", auto, "", container(envFrom(used)))
	w.awaitRecords(used)
	w.change(used, "second")
	w.expect(1, app)
	assert.Contains(t, w.Logged.String(), "no Argo Rollout is restarted")
}
