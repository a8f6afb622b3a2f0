package rollout_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/testenv/controllertest"
)

func loseRequest(controllertest.Send) (*http.Response, error) { return nil, controllertest.ErrNetwork }

func loseAnswer(send controllertest.Send) (*http.Response, error) {
	if response, err := send(); err == nil {
		response.Body.Close()
	}
	return nil, controllertest.ErrNetwork
}

func TestAChangeWhileTheControllerIsDownRestartsOnce(t *testing.T) {
	w := newWorld(t)
	changed, remade, same := w.watched("Secret", "changed"), w.watched("Secret", "remade"), w.watched("Secret", "same")
	a, b, c := w.user("a", changed), w.user("b", remade), w.user("c", same)
	untouched := w.Get(same)
	w.whileDown(func() {
		w.change(changed, "second")
		w.Delete(remade)
		w.Create(remade, remade.Data("second")+", "+mark)
	})
	w.expect(1, a, b)
	w.whileDown(func() {})
	w.expect(1, a, b)
	assert.Zero(t, w.restarts(c))
	assert.Equal(t, untouched, w.Get(same), "a watched object is never written")
}

func TestAWorkloadMadeAfterTheChangeIsNotRestarted(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	var before, after object
	w.whileDown(func() {
		w.AwaitNextSecond()
		before = w.user("before", used)
		w.change(used, "second")
		after = w.user("after", used)
		// As the Deployment controller would, this leaves the older one with the newer version.
		w.Patch(before, "metadata: {labels: {written: later}}")
	})
	w.expect(1, before)
	assert.Zero(t, w.restarts(after))
}

func TestTimestampsDecideOnceThePastIsGone(t *testing.T) {
	w := newWorld(t)
	w.Intercept("resourceVersionMatch=Exact", loseRequest)
	changed, shrunk, gone := w.watched("Secret", "changed"), w.watched("Secret", "shrunk"), w.watched("Secret", "gone")
	w.Patch(shrunk, "data: {other: AAAA}")
	w.Delete(gone)
	w.settle()

	var restarted, spared []object
	w.whileDown(func() {
		restarted = append(restarted, w.user("before", changed))
		w.change(changed, "second")
		w.AwaitNextSecond()
		spared = append(spared, w.user("after", changed), w.user("while-missing", gone))
		restarted = append(restarted, w.user("before-removal", shrunk))
		w.Patch(shrunk, "data: {other: null}")
		w.Create(gone, gone.Data("second")+", "+mark)
	})
	w.expect(1, restarted...)
	w.expect(0, spared...)
}

func TestAChangeAfterAnObjectsReturnRestartsAWorkloadMadeSinceItWent(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	w.Delete(used)
	w.Eventually(func(t *assert.CollectT) { assert.Contains(t, w.stateText(), `"gone"`) })
	var app object
	w.whileDown(func() {
		w.Create(used, used.Data("first")+", "+mark)
		w.AwaitNextSecond()
		app = w.user("app", used)
		w.change(used, "second")
	})
	w.expect(1, app)
}

func TestAHalfDoneRolloutIsFinishedWithoutARepeat(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	failing, unanswered, fine, remade := w.user("a", used), w.user("b", used), w.user("c", used), w.user("d", used)
	mend := w.Intercept(`^PATCH \S+/deployments/[ad]\b`, loseRequest)
	w.Intercept(`^PATCH \S+/deployments/b\b`, loseAnswer)
	w.change(used, "second")
	w.awaitRestarts(1, unanswered, fine)
	w.AwaitEvent(failing, "Warning RestartFailed Secret app changed, but the restart failed")
	w.Eventually(func(t *assert.CollectT) {
		assert.InDelta(t, 2, w.Metric(t, "inlay_rollout_pending_restarts", w.namespace), 0)
	})
	assert.Positive(t, w.Metric(t, "inlay_rollout_restarts_total", "Deployment", "error"))

	w.whileDown(func() {
		mend()
		w.Delete(remade)
		w.user(remade.Name, used)
	})
	w.expect(1, failing, unanswered, fine)
	assert.Zero(t, w.restarts(remade))
	assert.Zero(t, w.Metric(t, "inlay_rollout_pending_restarts"))
}

func TestAFailureBeforeTheRestartLosesNoChange(t *testing.T) {
	t.Parallel()
	for pattern, fault := range map[string]controllertest.Hook{"^GET .*/statefulsets": loseRequest, "^PUT .*/inlay-rollout-": loseAnswer} {
		t.Run(pattern, func(t *testing.T) {
			w := newWorld(t)
			used := w.watched("Secret", "app")
			app := w.user("app", used)
			mend := w.Intercept(pattern, fault)
			w.change(used, "second")
			w.AwaitEvent(used, "Warning RestartFailed .*restarts wait")
			mend()
			w.expect(1, app)
		})
	}
}

func TestLosingTheKeyOrTheStateRestartsNothing(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	app := w.user("app", used)
	for i, lose := range []func(){
		func() { w.Delete(object{Kind: "Secret", Namespace: w.options.Home, Name: fingerprint.SecretName}) },
		func() { w.Delete(w.namespaceState()) },
		func() { w.Patch(w.namespaceState(), "data: {ledger.json: garbage}") },
	} {
		w.whileDown(lose)
		w.expect(i, app)
		w.change(used, strings.Repeat("x", i))
		w.expect(i+1, app)
	}
}

func TestEqualContentHasUnequalFingerprints(t *testing.T) {
	w := newWorld(t)
	w.watched("Secret", "a")
	w.watched("Secret", "b")
	fingerprints := regexp.MustCompile(`"fingerprint":"[^"]+"`).FindAllString(w.stateText(), -1)
	require.Len(t, fingerprints, 2)
	assert.NotEqual(t, fingerprints[0], fingerprints[1])
}

func TestTheStateGoesWithItsLastRecord(t *testing.T) {
	w := newWorld(t)
	unmarked, deleted := w.watched("Secret", "unmarked"), w.watched("Secret", "deleted")
	w.Delete(deleted)
	w.Eventually(func(t *assert.CollectT) { assert.Contains(t, w.stateText(), `"gone"`) })
	w.whileDown(func() {
		w.Patch(unmarked, "metadata: {annotations: null}")
		longAgo := regexp.MustCompile(`"gone":"\d{4}`).ReplaceAllString(w.stateText(), `"gone":"2001`)
		w.Patch(w.namespaceState(), fmt.Sprintf("data: {ledger.json: %q}", longAgo))
	})
	w.Eventually(func(t *assert.CollectT) { assert.Nil(t, w.Get(w.namespaceState())) })
}

func TestWithNoHomeItStillRestarts(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.Home = "absent"
	used := w.named("Secret", "app")
	w.Create(used, used.Data("first")+", "+mark)
	app := w.user("app", used)
	w.start()
	w.Eventually(func(t *assert.CollectT) { assert.Contains(t, w.Logged.String(), "the rollout state cannot be saved") })
	for i, value := range []string{"second", "third"} {
		w.change(used, value)
		w.awaitRestarts(i+1, app)
	}
}

func TestAStateThatIsRefusedNeitherStopsNorRepeatsARestart(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	app := w.user("app", used)
	// The API server then answers as it does for an admission policy, or a stored state past the size limit.
	w.whileDown(func() { w.Patch(w.namespaceState(), "immutable: true") })
	w.change(used, "second")
	w.awaitRestarts(1, app)
	w.whileDown(func() {})
	w.expect(1, app)
}

func TestTwoProcessesRestartOnce(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	app := w.user("app", used)
	twin := stoppedWorld(t)
	twin.namespace, twin.options = w.namespace, w.options
	twin.start()
	w.settle()
	w.change(used, "second")
	w.expect(1, app)
}
