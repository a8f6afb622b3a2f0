package state_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

func TestABuiltInKindGetsAStrategicPatch(t *testing.T) {
	w := parallelWorld(t)
	deployment := w.create(`
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: $NS, name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: "app:1"}, {name: proxy, image: "proxy:1"}]}`)
	w.rule(`
observe: {apiVersion: apps/v1, kind: Deployment, namespaces: [$NS]}
match: {field: "spec.template.spec.containers[*].image", where: [$nin, ["proxy:1"]]}
reconcile: {patch: {spec: {template: {spec: {containers: [{name: proxy, image: "proxy:2"}]}}}}}`)
	w.awaitCounts(1, 0, 0)
	containers, _, _ := unstructured.NestedSlice(w.live(deployment).Object, "spec", "template", "spec", "containers")
	require.Len(t, containers, 2)
	assert.Subset(t, containers[0], map[string]any{"image": "app:1"})
	assert.Subset(t, containers[1], map[string]any{"image": "proxy:2"})
	assert.Equal(t, 1, w.writes())
}

func TestACustomResourceGetsAMergePatch(t *testing.T) {
	w := parallelWorld(t)
	widget := w.create("{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: $NS, name: a}, spec: {debug: true, ports: [1, 2], kept: 1}}")
	w.rule(widgets + "match: {cel: '!has(object.spec.debug)'}\nreconcile: {patch: {spec: {debug: null, ports: [3]}}}")
	w.awaitCounts(1, 0, 0)
	assert.Equal(t, map[string]any{"ports": []any{int64(3)}, "kept": int64(1)}, w.live(widget).Object["spec"])
}

// patchTimes records when the controller begins a patch of an object in the namespace, with its dry run.
func (w *world) patchTimes() func() []time.Time {
	var mutex sync.Mutex
	var times []time.Time
	w.onRequest(func(request *http.Request) (*http.Response, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if request.Method == http.MethodPatch && request.URL.Query().Has("dryRun") {
			times = append(times, time.Now())
		}
		return nil, nil
	})
	return func() []time.Time {
		mutex.Lock()
		defer mutex.Unlock()
		return times
	}
}

func TestAPatchThatDoesNotMendIsBackedOff(t *testing.T) {
	w := parallelWorld(t)
	times := w.patchTimes()
	offender := w.configMap("offender", "bad")
	w.rule(configMaps + mustBeGood + "reconcile: {patch: {metadata: {labels: {other: label}}}}")
	assert.Equal(t, w.name+"/offender: the patch would not make it comply, so it is not applied", ready(w.awaitReason(datapiov1.ReasonPatchIneffective)).Message)
	w.setState(offender, "worse")
	w.await("a second try", func() bool { return len(times()) > 1 })
	assert.GreaterOrEqual(t, times()[1].Sub(times()[0]), time.Second, "a change does not cut the wait short")

	w.setState(offender, "good")
	w.awaitReason(datapiov1.ReasonEnforcing)
}

func TestAPatchThatWouldNotMendIsNotApplied(t *testing.T) {
	const (
		mistyped = "match: {field: type, where: [$eq, opaque]}\n"
		removes  = "reconcile: {patch: {data: {password: null}}}"
	)
	for name, rule := range map[string]string{
		"a mistyped value":      mistyped + removes,
		"a webhook's patch":     mistyped + "reconcile: {webhook: 'HOOK'}",
		"an undecided result":   "match: {cel: 'size(object.data.password) > 100'}\n" + removes,
		"a half of the mending": "match: {cel: '!has(object.data.password) && !has(object.data.user)'}\n" + removes,
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			secret := w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: a}, stringData: {user: a, password: b}}")
			w.rule(secrets + strings.Replace(rule, "HOOK", w.serve(answer(`{"patch": {"data": {"password": null}}}`)).URL, 1))
			w.awaitReason(datapiov1.ReasonPatchIneffective)
			w.assertUntouched(secret)
			assert.Zero(t, w.writes())
		})
	}
}

func TestEveryWriteOfABurstHasItsEventAndLogLine(t *testing.T) {
	const count = 40
	for reason, action := range map[string]string{
		datapiov1.EventDeleted: deletes,
		datapiov1.EventPatched: "reconcile: {patch: {metadata: {labels: {state: null}}}}\n",
	} {
		t.Run(reason, func(t *testing.T) {
			w := parallelWorld(t)
			w.configMap("good", "good")
			var want, got []string
			for _, offender := range w.offenders("offender", count) {
				want = append(want, fmt.Sprintf("%s ConfigMap %s/%s", reason, w.name, offender.GetName()))
			}
			w.rule(configMaps + mustBeGood + action + "maxDeletions: 100")
			for _, event := range w.awaitEvents(reason, count) {
				got = append(got, event.Message)
			}
			assert.ElementsMatch(t, want, got)
			assert.Equal(t, count, strings.Count(w.logged(), `"msg":"`+reason+" ConfigMap"))
		})
	}
}

func TestARuleThatLostANullDoesNothing(t *testing.T) {
	const selecting = "observe: {apiVersion: v1, kind: ConfigMap, namespaces: [$NS], labelSelector: {matchLabels: {state: bad, tier: null}}}\n"
	for path, test := range map[string]struct {
		spec     string
		mendable bool
	}{
		"spec.reconcile.patch.data.old":               {configMaps + mustBeGood + "reconcile: {patch: {metadata: {labels: {state: good}}, data: {old: null}}}", true},
		"spec.match.where[1].old":                     {configMaps + deletes + "match: {field: data, where: [$eq, {old: null}]}", true},
		"spec.observe.labelSelector.matchLabels.tier": {selecting + mustBeGood + deletes, false},
	} {
		t.Run(path, func(t *testing.T) {
			w := parallelWorld(t)
			offender := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: a, labels: {state: bad}}, data: {old: x}}")
			manifest := "apiVersion: datapio.co/v1\nkind: StateReconciler\nmetadata: {name: " + w.name + "}\nspec:\n  " + strings.ReplaceAll(test.spec, "\n", "\n  ")
			w.kubectlApply(manifest)
			assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonInvalidRule)).Message, path+": its null was dropped")
			w.assertUntouched(offender)

			if test.mendable {
				w.kubectlApply(manifest, "--server-side", "--force-conflicts")
			} else {
				w.kubectlApply(strings.Replace(manifest, ", tier: null", "", 1))
			}
			w.await("the rule acts", func() bool {
				live := w.live(offender)
				return live == nil || live.Object["data"] == nil
			})
		})
	}
}

func TestAPatchThatIsUndoneIsBackedOff(t *testing.T) {
	for name, observer := range map[string]string{
		"in scope":     configMaps,
		"out of scope": "observe: {apiVersion: v1, kind: ConfigMap, namespaces: [$NS], labelSelector: {matchLabels: {state: bad}}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			times := w.patchTimes()
			offender := w.configMap("offender", "bad")
			w.rule(observer + mustBeGood + makesGood)
			for range 3 {
				w.awaitGood(offender)
				w.setState(offender, "bad")
			}
			w.awaitGood(offender)
			assert.GreaterOrEqual(t, times()[3].Sub(times()[2]), time.Second)
			w.setState(offender, "bad")
			assert.Contains(t, w.awaitEvent(datapiov1.ReasonPatchUndone).Message, "has been undone")
		})
	}
}

func TestARefusedPatchShowsItsCauseAndNoValue(t *testing.T) {
	const value = "hunter2-in-the-patch"
	for name, test := range map[string]struct{ patch, cause string }{
		"invalid":  {"{metadata: {labels: {state: '" + value + " !'}}}", "metadata.labels: Invalid value"},
		"mistyped": {"{metadata: {lables: {state: " + value + "}}}", `unknown field "metadata.lables"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			secret := w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: a, labels: {state: bad}}, stringData: {password: hunter2-in-the-secret}}")
			w.rule(secrets + mustBeGood + "reconcile: {patch: " + test.patch + "}")
			found := w.awaitReason(datapiov1.ReasonActionFailed)
			assert.Contains(t, ready(found).Message, test.cause)
			for _, text := range []string{ready(found).Message, found.Offenders[0].Message, w.awaitEvent(datapiov1.ReasonActionFailed).Message, w.logged()} {
				assert.NotContains(t, text, "hunter2")
				assert.NotContains(t, text, "aHVudGVy")
			}
			w.assertUntouched(secret)
		})
	}
}
