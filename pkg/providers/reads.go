package providers

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"inlay.dev/inlay/internal/budget"
)

const (
	// readTimeout bounds a shared read, which no single caller's context may end.
	readTimeout = time.Minute
	// readLifetime bounds how long a value stays in memory for a burst of syncs to share.
	readLifetime = time.Minute
)

type syncKey struct{}

// syncReads is what one sync has read.
type syncReads struct {
	due time.Time
	// pinned maps each pin to its read. Two properties of a secret, such as a user and a password, must come from one version of it.
	pinned sync.Map
}

type pin[K comparable, V any] struct {
	reads *Reads[K, V]
	key   K
}

// WithDue starts a sync that became due at the given time. Any read that started after that is fresh enough for it.
// Once it has read a key, it gets the same answer, or the same failure, each time.
func WithDue(ctx context.Context, due time.Time) context.Context {
	return context.WithValue(ctx, syncKey{}, &syncReads{due: due})
}

// Reads lets syncs share the reads of one Client, and never serves a stale one. The zero value is ready for use.
// A provider keys it by what it asks the service for, so that all the properties of a secret cost one request.
type Reads[K comparable, V any] struct {
	mutex  sync.Mutex
	latest map[K]*read[V]
}

type read[V any] struct {
	started time.Time
	done    chan struct{}
	value   V
	err     error
}

// Do gives the result of a read of key that started after ctx became due, calling fetch if there is none.
// A failure is shared only with those who were waiting for it, and an answer with a lease with nobody. Callers must not change the value.
func (r *Reads[K, V]) Do(ctx context.Context, key K, fetch func(context.Context) (V, error)) (V, error) {
	caller, known := ctx.Value(syncKey{}).(*syncReads)
	if !known {
		return guard(func() (V, error) { return fetch(ctx) })
	}
	if earlier, found := caller.pinned.Load(pin[K, V]{r, key}); found {
		// The caller will search the answer again, as for another property.
		return earlier.(*read[V]).result(ctx, func(size float64) budget.Cost { return budget.Cost{Steps: size / 1024} })
	}

	shared, isFirst := r.join(ctx, key, caller.due, fetch)
	select {
	case <-shared.done:
		if !isFirst && shared.isLeased() {
			shared = &read[V]{}
			shared.value, shared.err = guard(func() (V, error) { return fetch(ctx) })
		}
		// A failure may mean absence, and a secret that came between two of its properties would give a target only the second.
		caller.pinned.Store(pin[K, V]{r, key}, shared)
		return shared.result(ctx, func(size float64) budget.Cost { return budget.Cost{Bytes: size, Steps: size / 32} })
	case <-ctx.Done():
		var none V
		return none, context.Cause(ctx)
	}
}

// isLeased reports whether the answer was issued for the one who asked, as a dynamic secret is.
func (r *read[V]) isLeased() bool {
	secret, _ := any(r.value).(Versioned)
	return secret.Leased
}

// result charges the answer to the caller's sync, which holds all of it however little it picks.
func (r *read[V]) result(ctx context.Context, price func(size float64) budget.Cost) (none V, _ error) {
	if r.err != nil {
		return r.value, r.err
	}
	size := 0
	switch value := any(r.value).(type) {
	case []byte:
		size = len(value)
	case json.RawMessage:
		size = len(value)
	case interface{ Size() int }:
		size = value.Size()
	}
	if err := budget.From(ctx).Spend(price(float64(size))); err != nil {
		return none, err
	}
	return r.value, nil
}

func (r *Reads[K, V]) join(ctx context.Context, key K, due time.Time, fetch func(context.Context) (V, error)) (shared *read[V], isFirst bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	shared = r.latest[key]
	if isFirst = shared == nil || !shared.started.After(due); isFirst {
		shared = &read[V]{started: time.Now(), done: make(chan struct{})}
		if r.latest == nil {
			r.latest = map[K]*read[V]{}
		}
		r.latest[key] = shared
		go r.run(budget.Without(context.WithoutCancel(ctx)), key, shared, fetch)
	}
	return shared, isFirst
}

func (r *Reads[K, V]) run(ctx context.Context, key K, shared *read[V], fetch func(context.Context) (V, error)) {
	defer close(shared.done)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()

	shared.value, shared.err = guard(func() (V, error) { return fetch(ctx) })
	if shared.err != nil || shared.isLeased() {
		r.forget(key, shared.started)
		return
	}
	// The timer must not hold the read: a short refresh interval would keep a minute's worth of replaced values.
	started := shared.started
	time.AfterFunc(readLifetime, func() { r.forget(key, started) })
}

func (r *Reads[K, V]) forget(key K, started time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if shared := r.latest[key]; shared != nil && shared.started.Equal(started) {
		delete(r.latest, key)
	}
}

// guard keeps one store's odd answer, on which an SDK panics, from ending the process.
func guard[V any](fetch func() (V, error)) (value V, err error) {
	defer func() {
		// The panic's own value could quote the answer.
		if recover() != nil {
			err = errors.New("the store's answer could not be read")
		}
	}()
	return fetch()
}
