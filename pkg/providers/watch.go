package providers

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Watcher is a Client that can tell what has changed in its store.
type Watcher interface {
	// Watch calls changed with each key that changes, or with "" if it cannot say which, until ctx ends. changed does not block.
	// It reads no secret, deals with its own failures, and backs off where it lacks the rights.
	// When the interest changes, Watch is ended and called again. No change may be lost between two calls or connections.
	Watch(ctx context.Context, interest Interest, changed func(key string))
}

// Interest is what a store's users read.
type Interest struct {
	// Keys are sorted, and each comes once.
	Keys []string
	// Search means that a user has a find, for which any key may matter.
	Search bool
}

// Pause waits for the delay and up to a fifth more, so that stores do not keep in step. It reports whether ctx is still alive.
func Pause(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(wait.Jitter(delay, 0.2)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
