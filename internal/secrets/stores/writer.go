package stores

import (
	"context"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// ErrReadOnly refuses a push to a store whose provider does not write.
var ErrReadOnly = errors.New("its provider cannot be pushed to")

// CheckWrites refuses a store that cannot be pushed to, without opening it.
func (p *Pool) CheckWrites(store v1.Store) error {
	provider, err := p.provider(store)
	if err == nil && !provider.Writes {
		err = ErrReadOnly
	}
	if err != nil {
		return fmt.Errorf("%s: %w", store.Reference(), err)
	}
	return nil
}

// Writer gives a store to a PushSecret of namespace, if that namespace may use it. The store stays open until release is called.
func (p *Pool) Writer(ctx context.Context, ref v1.ObjectReference, namespace string) (_ providers.Writer, release func(), _ error) {
	opened := &reader{pool: p, store: ref, namespace: namespace}
	session, err := opened.acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	client, writes := session.client.(providers.Writer)
	if !writes {
		session.release()
		return nil, nil, fmt.Errorf("%s: %w", ref, ErrReadOnly)
	}
	// The drafts of one push must all be of this session.
	opened.hasRead = true
	return writer{client, opened}, session.release, nil
}

// writer puts the read before each write behind the store's breaker. A probe repeats only that read.
type writer struct {
	providers.Writer
	reader *reader
}

func (w writer) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	load := func(_ providers.Client, ctx context.Context, to providers.Destination) (providers.Draft, error) {
		return w.Writer.Load(ctx, to)
	}
	return call(ctx, w.reader, load, to, readKey{"Load", to.Key})
}
