package kustomization_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/controller/kustomization"
)

// receiver stands in for notification-controller.
type receiver struct {
	url      string
	received chan eventv1.Event
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{received: make(chan eventv1.Event, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var event eventv1.Event
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&event))
		r.received <- event
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) listen(w *world) { w.options.EventsAddress = r.url }

func (r *receiver) next(w *world) eventv1.Event {
	w.Helper()
	w.eventually(func(c *assert.CollectT) { require.NotEmpty(c, r.received) })
	return <-r.received
}

// upToSuccess gives the severity and reason of each notification, up to that of the next success.
func (r *receiver) upToSuccess(w *world) (kinds []string) {
	w.Helper()
	for {
		event := r.next(w)
		if kinds = append(kinds, event.Severity+" "+event.Reason); event.Reason == "ReconciliationSucceeded" {
			return kinds
		}
	}
}

func TestEvents(t *testing.T) {
	notified := newReceiver(t)
	w := newWorld(t, notified.listen)
	revision := w.deploy("", configMap("a", "one"), configMap("b", "one")).Status.LastAppliedRevision
	changes := notified.next(w)
	assert.Equal(t, w.expand("ConfigMap/NS/a created\nConfigMap/NS/b created"), changes.Message)
	assert.Equal(t, "Kustomization app", changes.InvolvedObject.Kind+" "+changes.InvolvedObject.Name)
	assert.Equal(t, map[string]string{"kustomize.toolkit.fluxcd.io/revision": revision, "kustomize.toolkit.fluxcd.io/commit_status": "update"}, notified.next(w).Metadata)
	w.awaitEvent("Normal Progressing " + changes.Message)
	w.awaitEvent("Normal ReconciliationSucceeded Reconciliation finished in")
	assert.Contains(t, w.log.String(), w.expand(`"ConfigMap/NS/a":"created"`))

	w.stop()
	w.publish(configMap("a", "two"), configMap("b", "two"))
	w.restart(func(o *kustomization.Options) { o.Gates.GroupChangeLog, o.Gates.DisableCommitStatusEvent = true, true })
	assert.Equal(t, "Progressing", notified.next(w).Reason)
	assert.Contains(t, w.log.String(), w.expand(`"configured":["ConfigMap/NS/a","ConfigMap/NS/b"]`))
	w.awaitRevision("app", "")
	w.kustomize("app", "path: missing")
	failure := notified.next(w)
	assert.Equal(t, "error ArtifactFailed", failure.Severity+" "+failure.Reason, "the gate has dropped the success")
}

// The lists are what kustomize-controller 1.9.4 sends for the same steps.
func TestNotificationsAreFluxs(t *testing.T) {
	const change, success = "info Progressing", "info ReconciliationSucceeded"
	notified := newReceiver(t)
	w := newWorld(t, notified.listen, quickRetries)
	w.deploy("wait: true", configMap("a", "one"), configMap("slow"+held, "one"))
	assert.Equal(t, []string{change, change, success}, notified.upToSuccess(w), "the objects, and that they are healthy")

	w.update(configMap("a", "one"), configMap("slow"+held, "one"))
	assert.Equal(t, []string{success}, notified.upToSuccess(w), "a revision that changes nothing")

	w.patch("ConfigMap", "a", "data: {key: drifted}")
	w.reconcile("app")
	assert.Equal(t, []string{change, success}, notified.upToSuccess(w), "drift is no news of health")

	w.update(configMap("a", "one"))
	assert.Equal(t, []string{change, success}, notified.upToSuccess(w))
	looks := w.count(`GET \S+/configmaps/slow`)
	w.eventually(func(c *assert.CollectT) { assert.Greater(c, w.count(`GET \S+/configmaps/slow`), looks+1) })
	w.patch("ConfigMap", "slow", released)
	w.eventually(func(c *assert.CollectT) { assert.Len(c, inventoryOf(w.kustomization("app")), 1) })

	w.kustomize("app", "dependsOn: [{name: absent}]")
	assert.Regexp(t, "^Dependencies do not meet ready condition, retrying in ", notified.next(w).Message, "waiting for a finalizer has sent nothing")
}

func TestFluxsMetricLastsAsLongAsTheKustomization(t *testing.T) {
	w := newWorld(t)
	w.deploy("")
	w.eventually(func(c *assert.CollectT) { assert.Equal(c, 1, w.series("gotk_reconcile_duration_seconds")) })
	w.delete("Kustomization", "app")
	w.eventually(func(c *assert.CollectT) { assert.Zero(c, w.series("gotk_reconcile_duration_seconds")) })
}
