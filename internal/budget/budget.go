// Package budget bounds the memory and work of one sync of an ExternalSecret, from its first read to its write.
// It counts work, not time, so that a sync passes or fails alike on every machine and in every command.
// Whoever is about to allocate or compute spends first, and so also learns that the sync has been cancelled.
package budget

import (
	"context"
	"errors"
	"math"
	"sync"
)

// The limits of one sync.
const (
	MaxBytes  = 64 << 20
	MaxSteps  = 4_000_000
	MaxCrypto = 8000

	// forkFactor is how many times those steps and crypto units all the forks of a Budget get together.
	forkFactor = 8
)

// ExceededError names the limit that a sync has passed.
type ExceededError string

func (e ExceededError) Error() string { return "the sync exceeds the " + string(e) }

// The errors of Spend.
const (
	ErrBytes  ExceededError = "memory limit of its budget, 64 MiB"
	ErrSteps  ExceededError = "step limit of its budget, 4,000,000"
	ErrCrypto ExceededError = "cryptography limit of its budget, 8,000 units"
	ErrForks  ExceededError = "limit of 8 budgets for all its renderings"
)

// Cost is an amount of work. Floats keep products of huge sizes from overflowing.
type Cost struct {
	// Bytes are added up, even if they become garbage.
	Bytes float64
	// Steps take at most about a quarter of a microsecond each, and Crypto units about a millisecond.
	Steps, Crypto float64
}

// Plus adds two costs.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.Bytes + other.Bytes, c.Steps + other.Steps, c.Crypto + other.Crypto}
}

// Budget is safe for concurrent use. Once it has refused a cost it refuses all, so no caller can overlook that. A nil Budget allows everything.
type Budget struct {
	*shared
	isFork bool
	spent  Cost
	err    error
}

// shared is common to a Budget and its forks. The mutex guards their fields too.
type shared struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	mutex  sync.Mutex
	total  Cost
}

type contextKey struct{}

// Start gives a context with a new Budget, unless ctx has one. The context is cancelled when the Budget is exceeded,
// which ends the reads under way without counting against their stores.
func Start(ctx context.Context) context.Context {
	if From(ctx) != nil {
		return ctx
	}
	b := &Budget{shared: &shared{}}
	b.ctx, b.cancel = context.WithCancelCause(context.WithValue(ctx, contextKey{}, b))
	return b.ctx
}

// New makes a Budget for work outside a sync.
func New() *Budget { return From(Start(context.Background())) }

// From gives the Budget of a context, or nil.
func From(ctx context.Context) *Budget {
	b, _ := ctx.Value(contextKey{}).(*Budget)
	return b
}

// Without is for work that several syncs share, which the Budget of one must not fail.
func Without(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, (*Budget)(nil))
}

// Fork gives a Budget with what is left of b, for one rendering. A sync may render several times, and keeps only one result.
func (b *Budget) Fork() *Budget {
	if b == nil {
		return nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return &Budget{shared: b.shared, isFork: true, spent: b.spent, err: b.err}
}

// Spend books work before it is done. It fails with an ExceededError, or with the cause of the sync's cancellation.
func (b *Budget) Spend(cost Cost) error { return b.book(cost, true) }

// Check is Spend for an upper bound, and books nothing.
func (b *Budget) Check(cost Cost) error { return b.book(cost, false) }

// Err is what any cost would be refused with.
func (b *Budget) Err() error { return b.Check(Cost{}) }

func (b *Budget) book(cost Cost, keep bool) error {
	if b == nil {
		return nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	spent, total := b.spent.Plus(cost), b.total.Plus(cost)
	switch {
	case b.err != nil:
		return b.err
	case b.ctx.Err() != nil:
		return context.Cause(b.ctx)
	case spent.Bytes > MaxBytes, math.IsNaN(spent.Bytes + spent.Steps + spent.Crypto):
		b.err = ErrBytes
	case spent.Crypto > MaxCrypto:
		b.err = ErrCrypto
	case spent.Steps > MaxSteps:
		b.err = ErrSteps
	case total.Steps > forkFactor*MaxSteps || total.Crypto > forkFactor*MaxCrypto:
		b.err = ErrForks
	case keep:
		b.spent, b.total = spent, total
	}
	// ErrForks ends the sync, which could otherwise take a refused rendering for one that found nothing, and go on with a cheaper one.
	if b.err != nil && (!b.isFork || errors.Is(b.err, ErrForks)) {
		b.cancel(b.err)
	}
	return b.err
}

// Refund gives back the cost of work whose result is dropped. It still counts towards the limit of all forks.
func (b *Budget) Refund(cost Cost) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.spent = b.spent.Plus(Cost{-cost.Bytes, -cost.Steps, -cost.Crypto})
}

// StepsLeft is for an estimate that itself takes work.
func (b *Budget) StepsLeft() float64 {
	if b == nil {
		return MaxSteps
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return MaxSteps - b.spent.Steps
}
