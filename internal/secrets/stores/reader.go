package stores

import (
	"context"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// ErrReplaced ends a sync whose store or credential changed between two reads. Going on could mix two versions of a secret, or two servers.
var ErrReplaced = errors.New("the store changed during the sync")

// reader is one sync's use of a store. It holds a session only during a call, so its user has nothing to close.
type reader struct {
	pool      *Pool
	store     v1.ObjectReference
	namespace string
	last      *session
	// hasRead binds the sync to last.
	hasRead bool
}

func (r *reader) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	return call(ctx, r, providers.Client.Get, ref, readKey{"Get", ref.Key})
}

func (r *reader) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	return call(ctx, r, providers.Client.Extract, ref, readKey{"Get", ref.Key})
}

func (r *reader) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	return call(ctx, r, providers.Client.Find, query, readKey{"Find", query.Path})
}

func call[Request, Result any](ctx context.Context, r *reader, method func(providers.Client, context.Context, Request) (Result, error), request Request, key readKey) (result Result, err error) {
	session, err := r.acquire(ctx)
	if err != nil {
		return result, err
	}
	defer session.release()
	repeat := session.repeatable(func(ctx context.Context) error {
		_, err := method(session.client, ctx, request)
		return err
	})
	if err := session.breaker.admit(key, repeat); err != nil {
		return result, err
	}
	result, err = method(session.client, ctx, request)
	r.hasRead = true
	_, refused := errors.AsType[providers.CredentialError](err)
	if ctx.Err() != nil || r.pool.options.OnePass && !refused && !isAnswer(err) {
		return result, err
	}
	session.breaker.record(key, repeat, err)
	if !isAnswer(err) {
		r.pool.Failed.notify(r.store)
	}
	return result, err
}

func (r *reader) acquire(ctx context.Context) (*session, error) {
	if r.last != nil && r.last.reuse() {
		return r.last, nil
	}
	if r.hasRead {
		return nil, ErrReplaced
	}
	store, err := r.pool.objects.Store(ctx, r.store)
	if err != nil {
		return nil, err
	}
	if err = authorize(ctx, r.pool.objects, store, r.namespace); err == nil {
		r.last, err = r.pool.open(ctx, store, r.namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.store, err)
	}
	return r.last, nil
}
