package storehttp

import (
	"context"
	"sync/atomic"
)

type (
	writeKey  struct{}
	searchKey struct{}
	probeKey  struct{}
)

// AsWrite marks the requests that are sent with ctx as ones that change something, whatever their method.
// Such a request is repeated only if the server has certainly not acted on it.
func AsWrite(ctx context.Context) context.Context { return context.WithValue(ctx, writeKey{}, true) }

func isWrite(ctx context.Context) bool { return ctx.Value(writeKey{}) != nil }

// AsSearch marks requests as a few of many, of which one failure wastes all. Throttling then slows them down instead.
func AsSearch(ctx context.Context) context.Context { return context.WithValue(ctx, searchKey{}, true) }

func isSearch(ctx context.Context) bool { return ctx.Value(searchKey{}) != nil }

type probe struct {
	answered atomic.Bool
	onAnswer func()
}

// AsProbe marks requests that ask whether a store is up again. Until one is answered, each is sent once, on a new connection.
// onAnswer is called for each that is.
func AsProbe(ctx context.Context, onAnswer func()) context.Context {
	return context.WithValue(ctx, probeKey{}, &probe{onAnswer: onAnswer})
}

func isProbe(ctx context.Context) bool {
	current, is := ctx.Value(probeKey{}).(*probe)
	return is && !current.answered.Load()
}

func noteAnswer(ctx context.Context) {
	if current, is := ctx.Value(probeKey{}).(*probe); is {
		current.answered.Store(true)
		current.onAnswer()
	}
}
