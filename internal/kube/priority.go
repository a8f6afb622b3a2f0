package kube

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Work of a higher priority goes first.
const (
	// PriorityChanged is for an object that a user has just changed.
	PriorityChanged = 100
	// PriorityWoken is for an object that depends on one which has changed.
	PriorityWoken = 0
	// PriorityPeriodic is for refreshes and retries.
	PriorityPeriodic = handler.LowPriority
)

// Enqueue adds a request to a controller's queue, or raises its priority there.
func Enqueue(queue Queue, request reconcile.Request, priority int) {
	queue.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, request)
}

// Sooner gives the earlier of two times at which to reconcile. It takes a zero time for never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
