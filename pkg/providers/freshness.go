package providers

import (
	"context"
	"time"
)

type refreshKey struct{}

type refresh struct {
	interval time.Duration
	floor    time.Time
}

// WithRefresh tells a store with a small quota how far it may bend WithDue. floor is the last time that anything but the clock
// called for the sync, such as a user or a failure, or that the sync last read.
func WithRefresh(ctx context.Context, interval time.Duration, floor time.Time) context.Context {
	return context.WithValue(ctx, refreshKey{}, refresh{interval, floor})
}

// FreshAfter gives the time after which a read must have begun to serve ctx. Where only the clock made the sync due,
// that is earlier by what tolerance gives for its refresh interval.
func FreshAfter(ctx context.Context, tolerance func(interval time.Duration) time.Duration) time.Time {
	caller, known := ctx.Value(syncKey{}).(*syncReads)
	if !known {
		return time.Now()
	}
	periodic, known := ctx.Value(refreshKey{}).(refresh)
	if !known {
		return caller.due
	}
	if earliest := caller.due.Add(-tolerance(periodic.interval)); earliest.After(periodic.floor) {
		return earliest
	}
	return periodic.floor
}
