package rollout

import (
	"context"
	"slices"
	"strings"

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

// word gives a label's or annotation's value without regard to case and spaces.
func word(entries map[string]string, key string) string {
	return strings.ToLower(strings.TrimSpace(entries[key]))
}

func isMarked(object metav1.Object) bool {
	return object != nil && slices.ContainsFunc(markKeys, func(key string) bool { return word(object.GetAnnotations(), key) == marked })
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
	changed := change.Object()
	r.checkSpelling(kind, change)
	// A stored state can have queued restarts, or need tidying, where nothing is tracked any more.
	if served := changed.GetLabels()[namespaceLabel]; change.Initial && served != "" && changed.GetNamespace() == r.options.Home && r.cluster.Namespace == "" {
		queue.Add(requestFor(served))
	}
	if r.isTracked(object{kind, change.Before}) || r.isTracked(object{kind, change.After}) {
		r.activity.note(kind, change)
		queue.Add(requestFor(changed.GetNamespace()))
	}
}

// wakeOnlyNamespace looks for the stored state under --namespace, where the cache may not show it.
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
		if value := word(after.GetAnnotations(), key); value != "" && value != "true" && value != "false" {
			r.cluster.Events.Eventf(kube.Subject(kind, after), corev1.EventTypeWarning, reasonInvalid, `%s must be "true" or "false"`, key)
		}
	}
}
