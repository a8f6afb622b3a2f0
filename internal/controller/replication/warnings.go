package replication

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/kube"
)

// The reasons of the Warnings on a source.
const (
	reasonInvalid     = "InvalidAnnotation"
	reasonNotASource  = "NotASource"
	reasonToken       = "TokenNotReplicated"
	reasonUnavailable = "NamespaceUnavailable"
	reasonConflict    = "ReplicaConflict"
	reasonBackOff     = "ReplicaBackOff"
	reasonFailed      = "ReplicationFailed"
)

type warning struct {
	subject         types.NamespacedName
	uid             types.UID
	reason, message string
}

func (c *candidate) warning(reason, format string, args ...any) warning {
	return warning{
		subject: types.NamespacedName{Namespace: c.Namespace, Name: c.Name}, uid: c.UID,
		reason: reason, message: kube.Message(fmt.Sprintf(format, args...)),
	}
}

// warn gives only the warnings that are new, since an object's Events are rate-limited and a repeat would displace another namespace's.
// It returns those that hold now.
func (r *reconciler) warn(ctx context.Context, kind string, given, current []warning) []warning {
	for _, w := range current {
		if !slices.Contains(given, w) {
			subject := &metav1.ObjectMeta{Namespace: w.subject.Namespace, Name: w.subject.Name, UID: w.uid}
			r.cluster.Events.Event(kube.Subject(kind, subject), corev1.EventTypeWarning, w.reason, w.message)
			log.FromContext(ctx).Info(w.message, "source", w.subject.String(), "reason", w.reason)
		}
	}
	return current
}
