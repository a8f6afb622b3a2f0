package kube

import (
	"strings"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
)

var eventSource = corev1.EventSource{Component: "inlay"}

// normalEventsPerSecond keeps a burst of syncs from doubling its writes.
const normalEventsPerSecond = 10

// spamKey gives each reason its own share of an object's Events. With client-go's, 25 routine Warnings would silence an important one.
func spamKey(event *corev1.Event) string {
	about := event.InvolvedObject
	return strings.Join([]string{about.Kind, about.Namespace, about.Name, string(about.UID), event.Type, event.Reason}, "/")
}

// limitedEvents drops the Normal Events that pass the limit. A Warning always goes on.
type limitedEvents struct {
	next   record.EventRecorder
	normal *rate.Limiter
}

func limitEvents(next record.EventRecorder) limitedEvents {
	return limitedEvents{next: next, normal: rate.NewLimiter(normalEventsPerSecond, normalEventsPerSecond)}
}

func (e limitedEvents) passes(eventType string) bool {
	return eventType != corev1.EventTypeNormal || e.normal.Allow()
}

func (e limitedEvents) Event(object runtime.Object, eventType, reason, message string) {
	if e.passes(eventType) {
		e.next.Event(object, eventType, reason, message)
	}
}

func (e limitedEvents) Eventf(object runtime.Object, eventType, reason, format string, args ...any) {
	if e.passes(eventType) {
		e.next.Eventf(object, eventType, reason, format, args...)
	}
}

func (e limitedEvents) AnnotatedEventf(object runtime.Object, annotations map[string]string, eventType, reason, format string, args ...any) {
	if e.passes(eventType) {
		e.next.AnnotatedEventf(object, annotations, eventType, reason, format, args...)
	}
}
