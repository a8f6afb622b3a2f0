package state_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

func TestAStarLeavesOutTheProtectedNamespaces(t *testing.T) {
	w := parallelWorld(t)
	in := func(namespace, test string) *unstructured.Unstructured {
		return w.create(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, generateName: a-, labels: {state: bad, test: %s}}}", namespace, test))
	}
	system, own, unselected := in("kube-system", "$NS"), in(home, "$NS"), in("$NS", "other")
	first, second := in("$NS", "$NS"), in("default", "$NS")
	w.rule(mustBeGood + deletes + "observe: {apiVersion: v1, kind: ConfigMap, namespaces: '*', labelSelector: {matchLabels: {test: $NS}}}")
	w.awaitGone(first, second)
	w.awaitCounts(0, 0, 0)
	w.assertUntouched(system, own, unselected)

	w.changeRule("{observe: {namespaces: [kube-system, " + home + "]}}")
	w.awaitCounts(0, 0, 0)
	elsewhere := in("$NS", "$NS")
	w.awaitGone(system, own, in(home, "$NS"))
	w.assertUntouched(elsewhere)
}

func TestTheProtectedNamespacesThemselvesAreLeftOut(t *testing.T) {
	w := parallelWorld(t)
	var namespaces []*unstructured.Unstructured
	for _, name := range []string{"kube-system", home, w.name} {
		namespace := &unstructured.Unstructured{Object: w.parse("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}")}
		w.change(namespace, "metadata: {labels: {state: bad, test: $NS}}")
		namespaces = append(namespaces, w.live(namespace))
	}
	w.rule(mustBeGood + deletes + "maxDeletions: 3\nobserve: {apiVersion: v1, kind: Namespace, namespaces: '*', labelSelector: {matchLabels: {test: $NS}}}")
	w.await("the namespace terminates", func() bool { return w.live(namespaces[2]).GetDeletionTimestamp() != nil })
	assert.Equal(t, 1, recentDeletions(w.awaitCounts(0, 0, 0)))
	w.assertUntouched(namespaces[:2]...)
}

func TestAClusterScopedKind(t *testing.T) {
	w := parallelWorld(t)
	class := func(name string, value int) *unstructured.Unstructured {
		return w.create(fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $NS-%s, labels: {test: $NS}}, value: %d}", name, value))
	}
	low, high := class("low", 100), class("high", 101)
	w.rule(deletes + `match: {field: value, where: [$lte, 100]}
observe: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, namespaces: [ignored], labelSelector: {matchLabels: {test: $NS}}}`)
	w.awaitGone(high)
	w.awaitCounts(1, 0, 0)
	w.assertUntouched(low)
}

func TestACRDThatComesGoesAndReturns(t *testing.T) {
	w := parallelWorld(t)
	w.rule(mustBeGood + makesGood + "observe: {apiVersion: late.example.com/v1, kind: Widget, namespaces: [$NS]}")
	definition, err := os.ReadFile("testdata/widgets.yaml")
	require.NoError(t, err)
	for range 2 {
		assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonKindNotFound)).Message, "late.example.com/v1 Widget")
		crd := w.create(strings.ReplaceAll(string(definition), "example.com", "late.example.com"))
		w.awaitReason(datapiov1.ReasonEnforcing)
		w.awaitGood(w.create("{apiVersion: late.example.com/v1, kind: Widget, metadata: {namespace: $NS, name: a, labels: {state: bad}}}"))
		require.NoError(t, cluster.Client.Delete(t.Context(), crd))
		w.awaitGone(crd)
	}
}

func TestAMissingRightShowsInTheStatus(t *testing.T) {
	for kind, test := range map[string]struct{ content, refusal string }{
		"ResourceQuota": {"spec: {}", `cannot list resource "resourcequotas"`},
		"PodTemplate":   {"template: {spec: {containers: [{name: a, image: a}]}}", `cannot watch resource "podtemplates"`},
		"LimitRange":    {"spec: {limits: []}", `cannot delete resource "limitranges"`},
	} {
		t.Run(kind, func(t *testing.T) {
			w := parallelWorld(t)
			offender := w.create("{apiVersion: v1, kind: " + kind + ", metadata: {namespace: $NS, name: a, labels: {state: bad}}, " + test.content + "}")
			w.rule(mustBeGood + deletes + "maxDeletions: 1\nobserve: {apiVersion: v1, kind: " + kind + ", namespaces: [$NS]}")
			found := w.awaitStatus(func(s status) bool { return ready(s).Reason == datapiov1.ReasonForbidden && recentDeletions(s) == 0 })
			assert.Contains(t, ready(found).Message, test.refusal)
			w.assertUntouched(offender)
		})
	}
}

func TestAnExpiredWatchListsAgain(t *testing.T) {
	w := parallelWorld(t)
	missed := w.configMap("missed", "good")
	var watches atomic.Int32
	w.onRequest(func(request *http.Request) (*http.Response, error) {
		if request.URL.Query().Get("watch") == "" || watches.Add(1) > 1 {
			return nil, nil
		}
		w.setState(missed, "bad")
		return respond(http.StatusOK, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`)
	})
	w.rule(configMaps + mustBeGood + deletes)
	w.awaitGone(missed)
	assert.Equal(t, 2, w.count(`configmaps\?limit=`))
	assert.NotContains(t, w.logged(), datapiov1.ReasonWatchFailed)
}

func TestARuleActsOnlyWhileItSeesAllItsNamespaces(t *testing.T) {
	w := parallelWorld(t)
	unreachable := newWorld(t)
	unreachable.onRequest(func(*http.Request) (*http.Response, error) { return nil, errors.New("unreachable") })
	offenders := []*unstructured.Unstructured{w.configMap("a", "bad"), unreachable.configMap("a", "bad")}
	w.rule(mustBeGood + deletes + "observe: {apiVersion: v1, kind: ConfigMap, namespaces: [$NS, " + unreachable.name + "]}")
	assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonWatchFailed)).Message, "unreachable")
	w.assertUntouched(offenders...)
	unreachable.onRequest(nil)
	w.awaitGone(offenders...)
}

func TestTheStatusListsTheFirstOffendersOfEveryPage(t *testing.T) {
	w := parallelWorld(t)
	w.fill(260)
	offenders := w.offenders("offender", 12)
	w.rule(configMaps + mustBeGood + "reconcile: {deleteExtras: false}")
	found := w.awaitCounts(260, 12, 0)
	assert.Equal(t, datapiov1.ReasonReporting, ready(found).Reason)
	assert.Equal(t, metav1.ConditionFalse, compliant(found).Status)
	require.Len(t, found.Offenders, 10)
	assert.Equal(t, datapiov1.Finding{Namespace: w.name, Name: "offender-00", Message: "spec.match: metadata.labels.state fails $eq"}, found.Offenders[0])
	assert.Equal(t, w.name+"/offender-00: spec.match: metadata.labels.state fails $eq (and 11 more)", w.awaitEvent(datapiov1.ReasonOffendersFound).Message)

	w.setState(offenders[0], "good")
	require.NoError(t, cluster.Client.Delete(t.Context(), offenders[1]))
	found = w.awaitCounts(261, 10, 0)
	assert.Equal(t, []string{"offender-02", "offender-11"}, []string{found.Offenders[0].Name, found.Offenders[9].Name})
	assert.Zero(t, w.writes())

	series := w.metrics()
	assert.Equal(t, []float64{261, 10, 1, 1}, []float64{
		series["statereconciler_objects complying"], series["statereconciler_objects offending"],
		series["statereconciler_status_condition Ready True"], series["statereconciler_status_condition Compliant False"],
	})
	require.NoError(t, cluster.Client.Delete(t.Context(), w.emptyRule()))
	w.await("the series go with the rule", func() bool { return len(w.metrics()) == 0 })
}

func TestAComparisonThatCannotBeMadeChangesNothing(t *testing.T) {
	w := parallelWorld(t)
	widget := func(name, size string) *unstructured.Unstructured {
		return w.create(fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: $NS, name: %s}, spec: {size: %s}}", name, size))
	}
	text, small, large := widget("text", "'9'"), widget("small", "2.5"), widget("large", "9")
	w.rule(widgets + deletes + "match: {field: spec.size, where: [$lt, 3]}")
	w.awaitGone(large)
	found := w.awaitCounts(1, 0, 1)
	w.assertUntouched(text, small)
	assert.Equal(t, datapiov1.ReasonUndecided, ready(found).Reason)
	assert.Equal(t, metav1.ConditionUnknown, compliant(found).Status)
	assert.Equal(t, []datapiov1.Finding{{Namespace: w.name, Name: "text", Message: "spec.match: spec.size is a string, which $lt cannot compare with a number"}}, found.UndecidedObjects)

	w.change(text, "spec: {size: 1}")
	assert.Equal(t, metav1.ConditionTrue, compliant(w.awaitCounts(2, 0, 0)).Status)
}

func TestADryRunOnlyReports(t *testing.T) {
	for name, action := range map[string]string{"delete": deletes, "patch": makesGood, "webhook": "reconcile: {webhook: 'HOOK'}\n"} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			hook := w.serve(answer(`{"delete": true}`))
			offender := w.configMap("offender", "bad")
			w.rule(configMaps + mustBeGood + strings.Replace(action, "HOOK", hook.URL, 1) + "dryRun: true\nmaxDeletions: 1")
			assert.Equal(t, datapiov1.ReasonDryRun, ready(w.awaitCounts(0, 1, 0)).Reason)
			w.awaitRound()
			assert.Zero(t, w.writes())
			assert.Zero(t, hook.calls.Load())

			w.changeRule("{dryRun: false}")
			w.await("the rule acts", func() bool { return !assert.ObjectsAreEqual(offender, w.live(offender)) })
		})
	}
}

// After an outage, the watch of a rule's objects can be back long before that of the rules.
func TestNoRuleActsWhileItsChangesCannotBeSeen(t *testing.T) {
	w := newWorld(t)
	before := w.configMap("before", "bad")
	inlay.stop()
	w.rule(configMaps + mustBeGood + makesGood)
	var down, watchesObjects atomic.Bool
	outage, begin := context.WithCancel(t.Context())
	inlay.worlds.Store("statereconcilers", w)
	defer inlay.worlds.Delete("statereconcilers")
	w.onRequest(func(request *http.Request) (*http.Response, error) {
		query, ofRules := request.URL.Query(), strings.HasSuffix(request.URL.Path, "/statereconcilers")
		switch {
		case ofRules && down.Load():
			return nil, errors.New("unreachable")
		case !query.Has("watch") || query.Has("sendInitialEvents"):
		case !ofRules:
			watchesObjects.Store(true)
			context.AfterFunc(request.Context(), func() { watchesObjects.Store(false) })
		case outage.Err() == nil:
			<-outage.Done()
			return nil, errors.New("unreachable")
		}
		return nil, nil
	})
	inlay.start()
	w.awaitGood(before)

	down.Store(true)
	begin()
	w.changeRule("{dryRun: true}")
	w.await("the rule stops", func() bool { return !watchesObjects.Load() })
	after := w.configMap("after", "bad")
	down.Store(false)
	assert.Equal(t, datapiov1.ReasonDryRun, ready(w.awaitCounts(1, 1, 0)).Reason)
	w.assertUntouched(after)
}
