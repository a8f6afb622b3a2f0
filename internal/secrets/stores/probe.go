package stores

import (
	"context"
	"maps"
	"time"

	"inlay.dev/inlay/internal/remote/storehttp"
)

const (
	defaultProbeInterval = 4 * time.Second
	// A credential that is still refused after two minutes of probes gets one a minute, to spare the service's quota.
	quickProbes, slowProbeFactor = 30, 15
	// waitLifetime ends the probes for an ExternalSecret that is gone. One that fails asks again within five minutes.
	waitLifetime = 11 * time.Minute
	// These two are the longest that a sync takes, and waits after a failure.
	probeTimeout, longestPostponement = 5 * time.Minute, 5 * time.Minute
)

// readFunc reads from the store, and drops the value.
type readFunc func(context.Context) error

// prober repeats the reads that wait for a store. Its breaker's mutex guards it.
type prober struct {
	// lifetime ends with the session.
	lifetime context.Context
	interval time.Duration
	// turn is shared by all the identities of a store, which take turns to probe it.
	turn    chan struct{}
	resumed func()

	waiting map[readKey]*waitingRead
	// lastRead was answered, for lastKey.
	lastKey  readKey
	lastRead readFunc
	// refused means that the last failure was the credential's.
	refused bool
	// probing ends when no read waits any more.
	probing context.Context
	cancel  context.CancelFunc
}

type waitingRead struct {
	repeat        readFunc
	asked, probed time.Time
}

func newBreaker(lifetime context.Context, interval time.Duration, turn chan struct{}, resumed func()) *breaker {
	return &breaker{
		held: map[readKey]error{}, failing: map[readKey]bool{},
		prober: prober{lifetime: lifetime, interval: interval, turn: turn, resumed: resumed, waiting: map[readKey]*waitingRead{}},
	}
}

// enqueue has a read wait for the store. A probe passes no repeat, and leaves the queue as it is.
func (b *breaker) enqueue(key readKey, repeat readFunc) {
	if repeat == nil {
		return
	}
	if b.waiting[key] == nil {
		b.waiting[key] = &waitingRead{}
	}
	b.waiting[key].repeat, b.waiting[key].asked = repeat, time.Now()
	if b.cancel == nil {
		b.probing, b.cancel = context.WithCancel(b.lifetime)
		go b.runProbes(b.probing)
	}
}

// probeLastAnswered repeats at once a read that worked, so that a breaker which two bad keys have opened closes before it fails others.
func (b *breaker) probeLastAnswered() {
	if b.lastRead != nil && !b.failing[b.lastKey] {
		b.enqueue(b.lastKey, b.lastRead)
		go b.probe(b.probing)
	}
	b.lastRead = nil
}

func (p *prober) stopProbes() {
	clear(p.waiting)
	if p.cancel != nil {
		p.cancel()
		p.cancel = nil
	}
}

// storeAnswered tells the breaker that another identity has found the store working again.
func (b *breaker) storeAnswered() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.refused {
		b.reset()
	}
}

func (b *breaker) runProbes(ctx context.Context) {
	for sent := 0; b.awaitTurn(ctx, sent); sent++ {
		// A probe that hangs must not delay the next.
		go b.probe(ctx)
	}
}

func (b *breaker) awaitTurn(ctx context.Context, sent int) bool {
	b.mutex.Lock()
	wait, refused := b.interval, b.refused
	b.mutex.Unlock()
	if !refused {
		select {
		case b.turn <- struct{}{}:
			defer func() { <-b.turn }()
		case <-ctx.Done():
		}
	} else if sent >= quickProbes {
		wait *= slowProbeFactor
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// probe goes on to the next read at once if one, such as that of a forbidden key, fails for a reason of its own.
func (b *breaker) probe(probing context.Context) {
	ctx, cancel := context.WithTimeout(probing, probeTimeout)
	defer cancel()
	for key, repeat := b.nextProbe(); repeat != nil; key, repeat = b.nextProbe() {
		if err := repeat(storehttp.AsProbe(ctx, func() { b.postpone(key) })); ctx.Err() != nil || !b.record(key, nil, err) {
			return
		}
	}
}

// postpone charges a read for a request that was answered. A search that fails near its end would otherwise cost hundreds at each probe.
func (b *breaker) postpone(key readKey) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if read := b.waiting[key]; read != nil && time.Until(read.probed) < longestPostponement {
		read.probed = read.probed.Add(b.interval)
	}
}

// nextProbe takes the reads in turn, so that a key which always fails cannot hide the store's recovery. Those that were never sent come first.
func (b *breaker) nextProbe() (key readKey, repeat readFunc) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.DeleteFunc(b.waiting, func(_ readKey, read *waitingRead) bool { return time.Since(read.asked) > waitLifetime })
	var next *waitingRead
	for candidate, read := range b.waiting {
		if next == nil || read.probed.Before(next.probed) || read.probed.Equal(next.probed) && b.held[candidate] == nil {
			key, next = candidate, read
		}
	}
	if next == nil {
		b.reset()
		return key, nil
	}
	if time.Now().Before(next.probed) {
		return key, nil
	}
	next.probed = time.Now()
	return key, next.repeat
}
