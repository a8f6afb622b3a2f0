package rollout

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

const (
	markIndex = "rollout"
	marked    = "true"
)

var markKeys = []string{"replizieren.dev/rollout-on-update", v1.AnnotationRollout}

func says(object metav1.Object, key, word string) bool {
	return strings.EqualFold(strings.TrimSpace(object.GetAnnotations()[key]), word)
}

func isMarked(object metav1.Object) bool {
	return object != nil && (says(object, markKeys[0], marked) || says(object, markKeys[1], marked))
}

func indexByMark(object client.Object) []string {
	if isMarked(object) {
		return []string{marked}
	}
	return nil
}

func requestFor(namespace string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace}}
}

func (r *reconciler) objectChanged(queue kube.Queue, kind string, change kube.Change) {
	object := change.Object()
	r.checkSpelling(kind, change)
	// A ledger can owe restarts, or need tidying, where nothing is marked any more.
	if served := object.GetLabels()[ledgerLabel]; change.Initial && served != "" && object.GetNamespace() == r.options.Home && r.cluster.Namespace == "" {
		queue.Add(requestFor(served))
	}
	if isMarked(change.Before) || isMarked(change.After) {
		r.activity.note(object.GetNamespace(), objectID(kind, object.GetName()), baseline(change))
		queue.Add(requestFor(object.GetNamespace()))
	}
}

// wakeOnlyNamespace looks for the ledger under --namespace, where the cache may not show it.
func (r *reconciler) wakeOnlyNamespace(_ context.Context, queue kube.Queue) error {
	if r.cluster.Namespace != "" {
		queue.Add(requestFor(r.cluster.Namespace))
	}
	return nil
}

func (r *reconciler) checkSpelling(kind string, change kube.Change) {
	after := change.After
	for _, key := range markKeys {
		if after == nil || change.Before != nil && change.Before.GetAnnotations()[key] == after.GetAnnotations()[key] {
			continue
		}
		if !says(after, key, "") && !says(after, key, "true") && !says(after, key, "false") {
			r.cluster.Events.Eventf(kube.Subject(kind, after), corev1.EventTypeWarning, reasonInvalid, `%s must be "true" or "false"`, key)
		}
	}
}

// baseline gives the version whose content counts as the first, for an object that has just got its mark.
func baseline(change kube.Change) string {
	before, after := change.Before, change.After
	switch {
	case after == nil:
		return ""
	case before == nil, before.GetLabels()[v1.LabelManaged] != after.GetLabels()[v1.LabelManaged]:
		// The second is an ExternalSecret's first sync into an object that was there.
		return after.GetResourceVersion()
	}
	return before.GetResourceVersion()
}

// activity is what the watches have shown and no pass has dealt with yet.
type activity struct {
	quiet time.Duration

	mutex       sync.Mutex
	byNamespace map[string]*burst
}

type burst struct {
	first, last time.Time
	// baselines hold the earliest version of each object, since it may change again before it is first read.
	baselines map[string]string
}

func (a *activity) note(namespace, id, version string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.byNamespace[namespace] == nil {
		a.byNamespace[namespace] = &burst{first: time.Now(), baselines: map[string]string{}}
	}
	ongoing := a.byNamespace[namespace]
	if ongoing.last = time.Now(); ongoing.baselines[id] == "" {
		ongoing.baselines[id] = version
	}
}

// look says how long the namespace's burst has yet to last. One that is over is forgotten.
func (a *activity) look(namespace string) (wait time.Duration, baselines map[string]string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	ongoing := a.byNamespace[namespace]
	if ongoing == nil {
		return 0, nil
	}
	if wait = min(a.quiet-time.Since(ongoing.last), longestWait*a.quiet-time.Since(ongoing.first)); wait <= 0 {
		delete(a.byNamespace, namespace)
	}
	return wait, maps.Clone(ongoing.baselines)
}
