package state_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/testenv"
)

// The parts of a rule that most tests share. $NS stands for the test's namespace.
const (
	configMaps = "observe: {apiVersion: v1, kind: ConfigMap, namespaces: [$NS]}\n"
	secrets    = "observe: {apiVersion: v1, kind: Secret, namespaces: [$NS]}\n"
	widgets    = "observe: {apiVersion: example.com/v1, kind: Widget, namespaces: [$NS]}\n"
	mustBeGood = "match: {field: metadata.labels.state, where: [$eq, good]}\n"
	deletes    = "reconcile: {deleteExtras: true}\n"
	makesGood  = "reconcile: {patch: {metadata: {labels: {state: good}}}}\n"
)

type status = datapiov1.StateReconcilerStatus

type interceptor func(*http.Request) (*http.Response, error)

// respond answers in the API server's place.
func respond(code int, body string) (*http.Response, error) {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// world is one test's namespace, and its rule of the same name.
type world struct {
	testing.TB
	name string

	mutex    sync.Mutex
	requests []string
	// intercept sees the controller's requests first, and can answer them.
	intercept interceptor
}

func parallelWorld(t *testing.T) *world {
	t.Parallel()
	return newWorld(t)
}

func newWorld(t testing.TB) *world {
	w := &world{TB: t, name: cluster.Namespace(t)}
	inlay.worlds.Store(w.name, w)
	t.Cleanup(func() {
		assert.NoError(t, client.IgnoreNotFound(cluster.Client.Delete(context.Background(), w.emptyRule())))
		if t.Failed() {
			t.Log(w.logged())
		}
	})
	return w
}

func (w *world) see(request *http.Request) interceptor {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.requests = append(w.requests, request.Method+" "+request.URL.RequestURI())
	return w.intercept
}

func (w *world) onRequest(intercept interceptor) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.intercept = intercept
}

// before runs change once, ahead of the controller's next request of this method for an object in the namespace.
func (w *world) before(method string, change func()) {
	var once sync.Once
	w.onRequest(func(request *http.Request) (*http.Response, error) {
		if request.Method == method && strings.Contains(request.URL.Path, "/namespaces/") {
			once.Do(change)
		}
		return nil, nil
	})
}

// count gives the number of the controller's requests that match.
func (w *world) count(pattern string) int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(regexp.MustCompile("(?m)"+pattern).FindAllString(strings.Join(w.requests, "\n"), -1))
}

// writes counts the requests that could change an object in the namespace.
func (w *world) writes() int {
	return w.count(`^(POST|PUT|PATCH|DELETE) .*/namespaces/`) - w.count(`^PATCH .*/namespaces/.*dryRun=All`)
}

func (w *world) logged() string {
	return strings.Join(regexp.MustCompile(`.*"`+w.name+`".*`).FindAllString(inlay.log.String(), -1), "\n")
}

func (w *world) parse(text string) map[string]any {
	var content map[string]any
	require.NoError(w, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "$NS", w.name)), &content))
	return content
}

func (w *world) emptyRule() *unstructured.Unstructured {
	rule := &unstructured.Unstructured{}
	rule.SetGroupVersionKind(datapiov1.GroupVersion.WithKind(datapiov1.StateReconcilerKind))
	rule.SetName(w.name)
	return rule
}

// tryRule creates the rule as a client that asks for no strict validation does.
func (w *world) tryRule(spec string, options ...client.CreateOption) error {
	rule := w.emptyRule()
	rule.Object["spec"] = w.parse(spec)
	return cluster.Client.Create(w.Context(), rule, options...)
}

func (w *world) rule(spec string) {
	w.Helper()
	require.NoError(w, w.tryRule(spec))
}

func (w *world) changeRule(spec string) {
	w.Helper()
	w.change(w.emptyRule(), "spec: "+spec)
}

func (w *world) create(text string) *unstructured.Unstructured {
	w.Helper()
	object := &unstructured.Unstructured{Object: w.parse(text)}
	require.NoError(w, cluster.Client.Create(w.Context(), object))
	return object
}

func (w *world) configMap(name, state string) *unstructured.Unstructured {
	w.Helper()
	return w.create(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: %s, labels: {state: %s}}}", name, state))
}

func (w *world) offenders(prefix string, count int) []*unstructured.Unstructured {
	w.Helper()
	var created []*unstructured.Unstructured
	for i := range count {
		created = append(created, w.configMap(fmt.Sprintf("%s-%02d", prefix, i), "bad"))
	}
	return created
}

func (w *world) change(object *unstructured.Unstructured, patch string) {
	w.Helper()
	text, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(patch, "$NS", w.name)))
	assert.NoError(w, err)
	assert.NoError(w, cluster.Client.Patch(w.Context(), object.DeepCopy(), client.RawPatch(types.MergePatchType, text)))
}

func (w *world) setState(object *unstructured.Unstructured, state string) {
	w.Helper()
	w.change(object, "metadata: {labels: {state: "+state+"}}")
}

// live gives nil for an object that is gone.
func (w *world) live(object *unstructured.Unstructured) *unstructured.Unstructured {
	live := object.DeepCopy()
	err := cluster.Client.Get(w.Context(), client.ObjectKeyFromObject(object), live)
	if apierrors.IsNotFound(err) {
		return nil
	}
	assert.NoError(w, err)
	return live
}

func (w *world) await(what string, holds func() bool) {
	w.Helper()
	require.Eventually(w, holds, testenv.Patience, testenv.Poll, what)
}

func (w *world) awaitGone(objects ...*unstructured.Unstructured) {
	w.Helper()
	for _, object := range objects {
		w.await(object.GetName()+" is deleted", func() bool { return w.live(object) == nil })
	}
}

func (w *world) awaitGood(object *unstructured.Unstructured) {
	w.Helper()
	w.await(object.GetName()+" is patched", func() bool { return w.live(object).GetLabels()["state"] == "good" })
}

func (w *world) assertUntouched(objects ...*unstructured.Unstructured) {
	w.Helper()
	for _, object := range objects {
		assert.Equal(w, object, w.live(object))
	}
}

// awaitStatus waits for a status of the rule's latest generation.
func (w *world) awaitStatus(holds func(status) bool) status {
	w.Helper()
	var rule datapiov1.StateReconciler
	require.EventuallyWithT(w, func(t *assert.CollectT) {
		rule = datapiov1.StateReconciler{}
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Name: w.name}, &rule))
		assert.True(t, rule.Status.ObservedGeneration == rule.Generation && holds(rule.Status), "%+v", rule.Status)
	}, testenv.Patience, testenv.Poll)
	return rule.Status
}

func (w *world) awaitReason(reason string) status {
	w.Helper()
	return w.awaitStatus(func(s status) bool { return ready(s).Reason == reason })
}

func (w *world) awaitCounts(complying, offending, undecided int) status {
	w.Helper()
	return w.awaitStatus(func(s status) bool {
		return s.Complying == complying && s.Offending == offending && s.Undecided == undecided && s.Observed == complying+offending+undecided
	})
}

func ready(s status) metav1.Condition {
	return *meta.FindStatusCondition(s.Conditions, datapiov1.ConditionReady)
}

func compliant(s status) metav1.Condition {
	return *meta.FindStatusCondition(s.Conditions, datapiov1.ConditionCompliant)
}

func recentDeletions(s status) (count int) {
	for _, entry := range s.RecentDeletions {
		count += entry.Count
	}
	return count
}

func (w *world) awaitEvent(reason string) corev1.Event {
	w.Helper()
	return w.awaitEvents(reason, 1)[0]
}

func (w *world) awaitEvents(reason string, count int) []corev1.Event {
	w.Helper()
	var events corev1.EventList
	w.await("an Event "+reason, func() bool {
		err := cluster.Client.List(w.Context(), &events, client.MatchingFields{"involvedObject.name": w.name, "reason": reason})
		return assert.NoError(w, err) && len(events.Items) >= count
	})
	return events.Items
}

// metrics has the rule's series, each named by its metric and the values of its other labels.
func (w *world) metrics() map[string]float64 {
	families, err := inlay.metrics.Gather()
	assert.NoError(w, err)
	series := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			if strings.Contains(name, w.name) {
				series[strings.Replace(name, " "+w.name, "", 1)] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
	}
	return series
}

// fill creates complying ConfigMaps.
func (w *world) fill(count int) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error {
			return cluster.Client.Create(w.Context(), &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: fmt.Sprintf("filler-%d", i), Labels: map[string]string{"state": "good"}},
				Data:       map[string]string{"content": strings.Repeat("x", 1024)},
			})
		})
	}
	require.NoError(w, group.Wait())
}

// awaitRound gives the rule the time to act, by letting a newer rule elsewhere ask a webhook and delete.
func (w *world) awaitRound() {
	w.Helper()
	other := newWorld(w.TB)
	offender := other.configMap("offender", "bad")
	other.rule(configMaps + mustBeGood + other.serve(answer(`{"delete": true}`)).action())
	other.awaitGone(offender)
}
