package state_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

func TestOffendersAreDeletedAsTheyAppear(t *testing.T) {
	w := parallelWorld(t)
	good, bad := w.configMap("good", "good"), w.configMap("bad", "bad")
	unlabelled := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: unlabelled}}")
	w.rule(configMaps + mustBeGood + deletes)
	w.awaitGone(bad)
	w.assertUntouched(good)

	w.setState(good, "bad")
	w.awaitGone(good, w.configMap("new", "bad"))
	assert.Equal(t, 3, recentDeletions(w.awaitCounts(1, 0, 0)))
	assert.InDelta(t, 3, w.metrics()["statereconciler_actions_total delete success"], 0)
	assert.Equal(t, 1, w.count(`configmaps\?limit=`), "changes come from the watch")
	w.assertUntouched(unlabelled)
}

func TestActionsAreRecorded(t *testing.T) {
	w := parallelWorld(t)
	offender := w.configMap("a", "bad")
	w.rule(configMaps + mustBeGood + makesGood)
	assert.Equal(t, "Patched ConfigMap "+w.name+"/a", w.awaitEvent(datapiov1.EventPatched).Message)
	w.changeRule("{match: {where: [$eq, better]}, reconcile: {patch: null, deleteExtras: true}}")
	assert.Equal(t, "Deleted ConfigMap "+w.name+"/a", w.awaitEvent(datapiov1.EventDeleted).Message)
	assert.Equal(t, 2, strings.Count(w.logged(), string(offender.GetUID())))
}

func TestAnObjectWithAFinalizerIsDeletedOnce(t *testing.T) {
	w := parallelWorld(t)
	held := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: held, labels: {state: bad}, finalizers: [example.com/hold]}}")
	w.rule(configMaps + mustBeGood + deletes)
	w.await("it terminates", func() bool { return w.live(held).GetDeletionTimestamp() != nil })
	w.setState(held, "worse")
	w.awaitGone(w.configMap("later", "bad"))
	assert.Equal(t, 2, w.writes())
}

func TestOnlyTheVersionThatWasJudgedIsChanged(t *testing.T) {
	races := map[string]func(*world, *unstructured.Unstructured){
		"mended": func(w *world, object *unstructured.Unstructured) {
			w.change(object, "metadata: {labels: {state: null}}")
		},
		"replaced": func(w *world, object *unstructured.Unstructured) {
			require.NoError(w, cluster.Client.Delete(w.Context(), object))
			w.create("{apiVersion: " + object.GetAPIVersion() + ", kind: " + object.GetKind() + ", metadata: {namespace: $NS, name: a}}")
		},
	}
	for name, test := range map[string]struct{ method, rule, kind string }{
		"delete":          {http.MethodDelete, configMaps + deletes, "apiVersion: v1, kind: ConfigMap"},
		"strategic patch": {http.MethodPatch, configMaps + makesGood, "apiVersion: v1, kind: ConfigMap"},
		"merge patch":     {http.MethodPatch, widgets + makesGood, "apiVersion: example.com/v1, kind: Widget"},
	} {
		for how, race := range races {
			t.Run(name+" of an object that was "+how, func(t *testing.T) {
				w := parallelWorld(t)
				object := w.create("{" + test.kind + ", metadata: {namespace: $NS, name: a, labels: {state: bad}}}")
				w.before(test.method, func() { race(w, object) })
				w.rule(mustBeGood + test.rule)
				w.awaitStatus(func(s status) bool { return s.Complying == 1 && recentDeletions(s) == 0 })
				w.awaitRound()
				require.NotNil(t, w.live(object))
				assert.Empty(t, w.live(object).GetLabels())
				assert.Equal(t, datapiov1.ReasonEnforcing, ready(w.awaitCounts(1, 0, 0)).Reason)
			})
		}
	}
}

func TestARuleThatWouldDeleteTooManyDeletesNone(t *testing.T) {
	w := parallelWorld(t)
	other := cluster.Namespace(t)
	offenders := append(w.offenders("offender", 25), w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: "+other+", name: a, labels: {state: bad}}}"))
	w.rule(mustBeGood + deletes + "dryRun: true\nobserve: {apiVersion: v1, kind: ConfigMap, namespaces: [$NS, " + other + "]}")
	assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonDryRun)).Message, "would be held")

	w.changeRule("{dryRun: false}")
	const message = "the rule would delete 26 after 0 in the last ten minutes, and spec.maxDeletions is 25, so it deletes none"
	w.awaitHeld(26)
	assert.Equal(t, message, w.awaitEvent(datapiov1.ReasonTooManyDeletions).Message)
	w.setState(offenders[0], "worse")
	w.awaitRound()
	assert.Zero(t, w.writes())
	w.assertUntouched(offenders[25])

	w.configMap("good", "good")
	w.changeRule("{maxDeletions: 26}")
	w.awaitGone(offenders...)
	assert.Equal(t, datapiov1.ReasonEnforcing, ready(w.awaitCounts(1, 0, 0)).Reason)
}

func TestTheLimitSurvivesAChangeAndARestartUntilItsTimeIsUp(t *testing.T) {
	w := newWorld(t)
	first := w.offenders("first", 2)
	w.rule(configMaps + mustBeGood + deletes + "maxDeletions: 2")
	w.awaitGone(first...)
	w.changeRule("{maxDeletions: 3}")
	w.awaitCounts(0, 0, 0)

	inlay.stop()
	second := w.offenders("second", 2)
	inlay.start()
	assert.Contains(t, ready(w.awaitHeld(2)).Message, "would delete 2 after 2")
	w.assertUntouched(second...)

	inlay.stop()
	aged := fmt.Sprintf(`{"status": {"recentDeletions": [{"time": %q, "count": 2}]}}`, time.Now().Add(-10*time.Minute).Format(time.RFC3339))
	require.NoError(t, cluster.Client.Status().Patch(t.Context(), w.emptyRule(), client.RawPatch(types.MergePatchType, []byte(aged))))
	inlay.start()
	w.awaitStatus(func(s status) bool { return recentDeletions(s) == 0 })
	w.awaitRound()
	w.assertUntouched(second...)
	w.changeRule("{maxDeletions: 2}")
	w.awaitGone(second...)
}

func TestNothingIsDeletedUnrecorded(t *testing.T) {
	w := parallelWorld(t)
	offender := w.configMap("offender", "bad")
	w.onRequest(func(request *http.Request) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, "/status") {
			return nil, errors.New("unreachable")
		}
		return nil, nil
	})
	w.rule(configMaps + mustBeGood + deletes + "maxDeletions: 1")
	w.await("the attempt fails", func() bool { return strings.Contains(w.logged(), "cannot be recorded") })
	assert.Zero(t, w.writes())
	w.onRequest(nil)
	w.awaitGone(offender)
}

func TestAFailedDeleteCountsOnlyIfItMayHaveHappened(t *testing.T) {
	for code, counts := range map[int]bool{http.StatusBadRequest: false, http.StatusInternalServerError: false, http.StatusGatewayTimeout: true} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			w := parallelWorld(t)
			w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: a, labels: {state: bad}}, stringData: {password: hunter2}}")
			w.onRequest(func(request *http.Request) (*http.Response, error) {
				if request.Method != http.MethodDelete {
					return nil, nil
				}
				return respond(code, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": "policy keeps hunter2"}`, code))
			})
			w.rule(secrets + mustBeGood + deletes)
			found := w.awaitStatus(func(s status) bool {
				return ready(s).Reason == datapiov1.ReasonActionFailed && (recentDeletions(s) > 0) == counts
			})
			assert.Equal(t, w.name+"/a: the delete failed: policy keeps <redacted>", ready(found).Message)
			assert.Equal(t, counts, strings.Contains(w.logged(), "May have deleted Secret "+w.name+"/a"))
		})
	}
}

func TestAChangedOrDeletedRuleStopsAtOnce(t *testing.T) {
	for name, stop := range map[string]func(*world){
		"changed": func(w *world) { w.changeRule("{dryRun: true}") },
		"deleted": func(w *world) { assert.NoError(w, cluster.Client.Delete(w.Context(), w.emptyRule())) },
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			offenders := w.offenders("offender", 9)
			cancelled := make(chan struct{}, len(offenders))
			w.onRequest(func(request *http.Request) (*http.Response, error) {
				if request.Method == http.MethodDelete {
					<-request.Context().Done()
					cancelled <- struct{}{}
				}
				return nil, nil
			})
			w.rule(configMaps + mustBeGood + deletes)
			w.await("the deletes begin", func() bool { return w.writes() > 0 })
			stop(w)
			w.await("they are cancelled", func() bool { return len(cancelled) > 0 })
			w.awaitRound()
			w.assertUntouched(offenders...)
		})
	}
}

// An admission webhook chooses the code of its refusal.
func TestARefusalThatLooksLikeARaceIsReported(t *testing.T) {
	for name, test := range map[string]struct {
		method, action string
		code           int
	}{
		"delete": {http.MethodDelete, deletes, http.StatusConflict},
		"patch":  {http.MethodPatch, makesGood, http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			w.configMap("a", "bad")
			w.onRequest(func(request *http.Request) (*http.Response, error) {
				if request.Method != test.method || !strings.Contains(request.URL.Path, "/namespaces/") {
					return nil, nil
				}
				return respond(test.code, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": "in use"}`, test.code))
			})
			w.rule(configMaps + mustBeGood + test.action)
			assert.Equal(t, w.name+"/a: the "+name+" failed: in use", ready(w.awaitReason(datapiov1.ReasonActionFailed)).Message)
		})
	}
}

// Offenders that come one by one have each had a Warning by the time the default limit is reached.
func TestTheLimitHasItsEventAfterManyOtherWarnings(t *testing.T) {
	w := parallelWorld(t)
	w.configMap("a", "bad")
	w.rule(configMaps + mustBeGood + deletes + "dryRun: true")
	for limit := range 26 {
		w.changeRule(fmt.Sprintf("{maxDeletions: %d}", limit))
		w.awaitCounts(0, 1, 0)
	}
	w.changeRule("{maxDeletions: 0, dryRun: false}")
	w.awaitEvent(datapiov1.ReasonTooManyDeletions)
}
