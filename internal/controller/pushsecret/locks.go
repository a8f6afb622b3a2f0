package pushsecret

import (
	"context"
	"slices"
	"sync"
)

// placeLocks lets one PushSecret at a time read and write a secret. Without check-and-set, two that share it would lose each other's properties.
type placeLocks struct {
	mutex sync.Mutex
	// held has a channel for each place that is locked, which is closed when it is free.
	held map[string]chan struct{}
}

// lock takes all the places at once, so that no two callers wait for each other.
func (l *placeLocks) lock(ctx context.Context, places ...string) (unlock func(), _ error) {
	for {
		own, busy := l.try(places)
		if busy == nil {
			return func() {
				l.mutex.Lock()
				defer l.mutex.Unlock()
				for _, place := range places {
					delete(l.held, place)
				}
				close(own)
			}, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (l *placeLocks) try(places []string) (own, busy chan struct{}) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if i := slices.IndexFunc(places, func(place string) bool { return l.held[place] != nil }); i >= 0 {
		return nil, l.held[places[i]]
	}
	if own = make(chan struct{}); l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	for _, place := range places {
		l.held[place] = own
	}
	return own, nil
}
