package stores

import (
	"context"
	"reflect"
	"slices"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// CanWatch reports whether a store can tell what has changed.
func (p *Pool) CanWatch(store v1.Store) bool {
	provider, err := p.provider(store)
	return err == nil && provider.Watches
}

// RefreshSpacing gives a store's providers.Provider.RefreshSpacing.
func (p *Pool) RefreshSpacing(store v1.Store) time.Duration {
	provider, _ := p.provider(store)
	return provider.RefreshSpacing
}

// Use is a store as the ExternalSecrets of one namespace read it.
type Use struct {
	Store     v1.ObjectReference
	Namespace string
}

// Watches runs one watch for each session of a Pool that is of interest. Only one goroutine may use it.
type Watches struct {
	Pool *Pool
	// Changed gets a key that has changed, or "" for any. Ended says that Set should be called again. Neither may block.
	Changed func(store v1.ObjectReference, key string)
	Ended   func()

	running map[sessionKey]*runningWatch
}

type runningWatch struct {
	session *session
	// generation is the store's.
	generation int64
	interest   providers.Interest
	// stop returns once the watch has ended.
	stop func()
}

// Set starts, changes and stops watches. It keeps their sessions from going idle, and reports whether all could be opened.
func (w *Watches) Set(ctx context.Context, interests map[Use]providers.Interest) (complete bool) {
	wanted, failed := map[sessionKey]*runningWatch{}, map[v1.ObjectReference]bool{}
	for use, interest := range interests {
		store, err := w.Pool.objects.Store(ctx, use.Store)
		if err != nil || authorize(ctx, w.Pool.objects, store, use.Namespace) != nil {
			continue
		}
		opened, err := w.Pool.open(ctx, store, use.Namespace)
		if err != nil {
			failed[use.Store] = true
			continue
		}
		opened.release()
		if wanted[opened.key] == nil {
			wanted[opened.key] = &runningWatch{generation: store.GetGeneration()}
		}
		next := wanted[opened.key]
		next.session, next.interest.Keys, next.interest.Search = opened, append(next.interest.Keys, interest.Keys...), next.interest.Search || interest.Search
	}
	for key, last := range w.running {
		if wanted[key] == nil {
			// One whose credentials are missing is remembered, for what it misses meanwhile.
			if last.stop(); !failed[key.store] {
				delete(w.running, key)
			}
		}
	}
	for key, next := range wanted {
		slices.Sort(next.interest.Keys)
		next.interest.Keys = slices.Clone(slices.Compact(next.interest.Keys))
		w.replace(ctx, key, next)
	}
	return len(failed) == 0
}

func (w *Watches) replace(ctx context.Context, key sessionKey, next *runningWatch) {
	if last := w.running[key]; last != nil {
		if last.session == next.session && reflect.DeepEqual(last.interest, next.interest) {
			return
		}
		if last.stop(); last.session != next.session && last.generation == next.generation {
			// New credentials make a new client, which does not know what the last one saw.
			w.Changed(key.store, "")
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	next.stop = func() {
		cancel()
		<-done
		next.interest = providers.Interest{}
	}
	if w.running == nil {
		w.running = map[sessionKey]*runningWatch{}
	}
	w.running[key] = next
	watch := next.session.repeatable(func(ctx context.Context) error {
		defer context.AfterFunc(next.session.breaker.lifetime, cancel)()
		if watcher, is := next.session.client.(providers.Watcher); is {
			watcher.Watch(ctx, next.interest, func(changed string) { w.Changed(key.store, changed) })
		}
		return nil
	})
	go func() {
		defer close(done)
		if _ = watch(ctx); next.session.breaker.lifetime.Err() != nil {
			w.Ended()
		}
	}()
}
