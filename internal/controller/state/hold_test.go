package state_test

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// awaitHeld waits for a hold on this many objects.
func (w *world) awaitHeld(count int) status {
	w.Helper()
	return w.awaitStatus(func(s status) bool {
		return ready(s).Reason == v1.ReasonHeld && ready(s).Status == "False" && s.Hold.Count == count
	})
}

func (w *world) confirm(value string) {
	w.Helper()
	w.change(w.emptyRule(), "metadata: {annotations: {"+v1.AnnotationConfirm+": "+value+"}}")
}

func TestAHoldOutlastsItsCauseAndARestart(t *testing.T) {
	w := newWorld(t)
	w.configMap("good", "good")
	offenders := w.offenders("offender", 27)
	w.rule(configMaps + mustBeGood + deletes)
	const message = "the rule would delete 27 after 0 in the last ten minutes, and spec.maxDeletions is 25; " +
		"it changes nothing until it is edited, or a new value of the annotation inlay.dev/confirm approves deleting 27"
	assert.Equal(t, message, ready(w.awaitHeld(27)).Message)
	warning := w.awaitEvent(v1.ReasonHeld)
	assert.Equal(t, []string{"Warning", message}, []string{warning.Type, warning.Message})

	for _, offender := range offenders[:2] {
		require.NoError(t, cluster.Client.Delete(t.Context(), offender))
	}
	w.awaitHeld(25)
	inlay.stop()
	inlay.start()
	w.await("the metric shows the hold", func() bool { return w.metrics()["statereconciler_held"] == 1 })
	w.change(w.emptyRule(), "metadata: {labels: {chart: new}, annotations: {force-sync: now}}")
	w.awaitRound()
	w.awaitHeld(25)
	assert.Zero(t, w.writes())

	w.confirm("first")
	w.awaitGone(offenders...)
	w.awaitGone(w.configMap("later", "bad"))
	assert.Nil(t, w.awaitCounts(1, 0, 0).Hold)
	assert.Zero(t, w.metrics()["statereconciler_held"])
}

func TestAConfirmationApprovesOneHold(t *testing.T) {
	w := parallelWorld(t)
	w.rule(configMaps + mustBeGood + deletes + "maxDeletions: 0")
	w.confirm("early")
	first := w.configMap("first", "bad")
	w.awaitHeld(1)
	w.confirm("null")
	w.awaitRound()
	w.confirm("early")
	w.awaitRound()
	w.assertUntouched(first)

	w.confirm("new")
	w.awaitGone(first)
	second := w.configMap("second", "bad")
	assert.False(t, w.awaitHeld(1).Confirmed.IsNew("new"))
	w.confirm("early")
	w.awaitRound()
	w.assertUntouched(second)
}

func TestAValueThatIsSetJustBeforeTheHoldShowsApprovesNothing(t *testing.T) {
	w := parallelWorld(t)
	offender := w.configMap("offender", "bad")
	var once sync.Once
	w.onRequest(func(request *http.Request) (*http.Response, error) {
		// The first read of the rule loads it, and the second comes before the write of the hold.
		if strings.HasSuffix(request.URL.Path, "/status") && w.count(`^GET .*/statereconcilers/`) > 1 {
			once.Do(func() { w.confirm("racing") })
		}
		return nil, nil
	})
	w.rule(configMaps + mustBeGood + deletes + "maxDeletions: 0")
	assert.False(t, w.awaitHeld(1).Confirmed.IsNew("racing"))
	w.awaitRound()
	w.assertUntouched(offender)
}

func TestAConfirmationCoversOnlyTheObjectsThatWereShown(t *testing.T) {
	w := newWorld(t)
	shown := w.offenders("shown", 2)
	w.rule(configMaps + mustBeGood + deletes + "maxDeletions: 0")
	w.awaitHeld(2)

	inlay.stop()
	w.confirm("first")
	require.NoError(t, cluster.Client.Delete(t.Context(), shown[0]))
	namesake := w.configMap(shown[0].GetName(), "bad")
	inlay.start()
	w.awaitGone(shown[1])
	assert.False(t, w.awaitHeld(1).Confirmed.IsNew("first"))
	w.assertUntouched(namesake)
}

func TestARuleThatWouldDeleteAllOfManyIsHeld(t *testing.T) {
	for name, test := range map[string]struct {
		offenders      int
		other, options string
		held           bool
	}{
		"ten":                      {offenders: 10, held: true},
		"ten, under its own limit": {offenders: 10, options: "maxDeletions: 100", held: true},
		"nine":                     {offenders: 9},
		"ten of eleven":            {offenders: 10, other: "good"},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			offenders := w.offenders("offender", test.offenders)
			if test.other != "" {
				w.configMap("other", test.other)
			}
			w.rule(configMaps + mustBeGood + deletes + test.options)
			if test.held {
				assert.Contains(t, ready(w.awaitHeld(10)).Message, "none complies")
				assert.Zero(t, w.writes())
				w.confirm("first")
			}
			w.awaitGone(offenders...)
		})
	}
}

func TestAWebhooksLastAnswerDecidesWhetherAllWouldGo(t *testing.T) {
	for last, held := range map[string]bool{`{"delete": true}`: true, `{"delete": false}`: false} {
		t.Run(last, func(t *testing.T) {
			w := parallelWorld(t)
			release := make(chan struct{})
			hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
				if w.askedAbout(request).GetName() != "offender-00" {
					answer(`{"delete": true}`)(out, request)
					return
				}
				select {
				case <-release:
				case <-w.Context().Done():
				}
				answer(last)(out, request)
			})
			offenders := w.offenders("offender", 11)
			w.rule(configMaps + mustBeGood + "reconcile: {webhook: '" + hook.URL + "', timeout: 1m}")
			w.await("it is asked about each", func() bool { return hook.calls.Load() == 11 })
			w.awaitRound()
			assert.Zero(t, w.writes())
			close(release)
			if held {
				w.awaitHeld(11)
				w.assertUntouched(offenders...)
			} else {
				w.awaitGone(offenders[1:]...)
			}
		})
	}
}

func TestAHeldRulePatchesNothing(t *testing.T) {
	w := parallelWorld(t)
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		if w.askedAbout(request).GetName() == "deleted" {
			answer(`{"delete": true}`)(out, request)
		} else {
			answer(`{"patch": {"metadata": {"labels": {"state": "good"}}}}`)(out, request)
		}
	})
	deleted := w.configMap("deleted", "bad")
	w.rule(configMaps + mustBeGood + hook.action() + "maxDeletions: 0")
	w.awaitHeld(1)
	patched := w.configMap("patched", "bad")
	w.await("it is asked about both", func() bool { return hook.calls.Load() == 2 })
	w.awaitRound()
	assert.Zero(t, w.writes())

	w.confirm("first")
	w.awaitGone(deleted)
	w.awaitGood(patched)
}

func TestAKindThatHoldsDataNeedsItsOwnLimit(t *testing.T) {
	widgets, err := os.ReadFile("testdata/widgets.yaml")
	require.NoError(t, err)
	for kind, manifest := range map[string]string{
		"Namespace":                "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-other}}",
		"CustomResourceDefinition": strings.ReplaceAll(string(widgets), "example.com", "$NS.example.com"),
		"PersistentVolumeClaim": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: $NS, name: a},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
	} {
		t.Run(kind, func(t *testing.T) {
			w := parallelWorld(t)
			object := w.create(manifest)
			w.change(object, "metadata: {labels: {state: bad, test: $NS}}")
			deleted := func(live *unstructured.Unstructured) bool { return live == nil || live.GetDeletionTimestamp() != nil }
			w.rule(mustBeGood + deletes + "observe: {apiVersion: " + object.GetAPIVersion() + ", kind: " + kind + ", namespaces: '*', labelSelector: {matchLabels: {test: $NS}}}")
			assert.Contains(t, ready(w.awaitHeld(1)).Message, "would delete a "+kind+", and sets no spec.maxDeletions")
			assert.False(t, deleted(w.live(object)))

			w.changeRule("{maxDeletions: 1}")
			w.await("it is deleted", func() bool { return deleted(w.live(object)) })
			assert.Nil(t, w.awaitReason(datapiov1.ReasonEnforcing).Hold)
		})
	}
}
