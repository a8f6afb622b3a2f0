package kube

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
)

func TestOnlyNormalEventsAreDroppedInABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := record.NewFakeRecorder(1000)
		events := limitEvents(sent)
		burst := func(eventType string) {
			for range 20 {
				events.Event(nil, eventType, "Reason", "text")
				events.Eventf(nil, eventType, "Reason", "text")
				events.AnnotatedEventf(nil, nil, eventType, "Reason", "text")
			}
		}
		burst(corev1.EventTypeNormal)
		assert.Len(t, sent.Events, 10)
		burst(corev1.EventTypeWarning)
		assert.Len(t, sent.Events, 70)
		time.Sleep(time.Second)
		burst(corev1.EventTypeNormal)
		assert.Len(t, sent.Events, 80)
	})
}
