package rollout

import (
	"context"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	recording "k8s.io/client-go/tools/record"
)

const (
	// announcementsPerSecond stays under the rate at which the shared recorder drops Normal Events, and leaves some to the others.
	announcementsPerSecond = 7
	announcementBacklog    = 4096
)

// announcer spaces out the Events of restarts, which come in bursts, so that each workload gets its own.
type announcer struct {
	events  recording.EventRecorder
	backlog chan announcement
}

type announcement struct {
	subject *corev1.ObjectReference
	message string
}

// announce never holds a restart up. Beyond the backlog the log alone has the cause.
func (a announcer) announce(subject *corev1.ObjectReference, message string) {
	select {
	case a.backlog <- announcement{subject, message}:
	default:
	}
}

// Start gives the Events until ctx ends.
func (a announcer) Start(ctx context.Context) error {
	for pace := rate.NewLimiter(announcementsPerSecond, announcementsPerSecond); pace.Wait(ctx) == nil; {
		select {
		case next := <-a.backlog:
			a.events.Event(next.subject, corev1.EventTypeNormal, reasonRestarted, next.message)
		case <-ctx.Done():
		}
	}
	return nil
}
