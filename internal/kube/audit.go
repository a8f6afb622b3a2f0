package kube

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	recordutil "k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/tools/reference"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const auditTimeout = 10 * time.Second

// Audit records a deletion or a removal of keys, as a log line and as a Normal Event about subject.
// It creates the Event itself: a recorder limits, merges and queues Events, and drops the queue at a shutdown.
func (c *Cluster) Audit(ctx context.Context, subject runtime.Object, reason, message string) {
	c.AnnotatedAudit(ctx, subject, nil, reason, message)
}

// AnnotatedAudit is Audit with annotations on the Event.
func (c *Cluster) AnnotatedAudit(ctx context.Context, subject runtime.Object, annotations map[string]string, reason, message string) {
	message = Message(message)
	logger := log.FromContext(ctx)
	logger.Info(message, "reason", reason)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditTimeout)
	defer cancel()
	about, err := reference.GetReference(c.GetScheme(), subject)
	if err == nil {
		now := metav1.Now()
		_, err = c.Core.Events(cmp.Or(about.Namespace, metav1.NamespaceDefault)).Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: recordutil.GenerateEventName(about.Name, now.UnixNano()), Annotations: annotations},
			InvolvedObject: *about, Source: eventSource, ReportingController: eventSource.Component,
			Type: corev1.EventTypeNormal, Reason: reason, Message: message,
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, metav1.CreateOptions{})
	}
	if err != nil {
		logger.Info("an Event could not be created", "reason", reason, "cause", err.Error())
	}
}
