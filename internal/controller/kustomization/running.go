package kustomization

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// interruption is which waits of a running reconcile a change ends.
type interruption int

const (
	endsNoWait interruption = iota
	// endsApplyWaits leaves a health check to finish.
	endsApplyWaits
	endsAllWaits
)

// newer has contexts that end once another reconcile has something newer to apply: one for the waits before the health check, and one for that.
type newer struct{ revision, health context.Context }

// running passes the changes that a watch sees to the reconciles.
type running struct {
	mutex   sync.Mutex
	cancels map[types.NamespacedName][2]context.CancelFunc
	woken   map[types.NamespacedName]bool
}

// begin also reports whether a watch has asked for the reconcile, and not a timer. Call end once it is over.
func (r *running) begin(ctx context.Context, key types.NamespacedName) (signals newer, woken bool, end func()) {
	var endApplyWaits, endAllWaits context.CancelFunc
	signals.health, endAllWaits = context.WithCancel(ctx)
	signals.revision, endApplyWaits = context.WithCancel(signals.health)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.cancels[key], woken = [...]context.CancelFunc{endApplyWaits, endAllWaits}, r.woken[key]
	delete(r.woken, key)
	return signals, woken, func() {
		endAllWaits()
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.cancels, key)
	}
}

func (r *running) wake(key types.NamespacedName, how interruption) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.woken[key] = true
	if cancels, found := r.cancels[key]; found && how != endsNoWait {
		cancels[how-endsApplyWaits]()
	}
}
