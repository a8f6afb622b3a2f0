package versions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// Reader has the reads of a store go through the Log.
func (l *Log) Reader(store v1.ObjectReference, inner providers.Reader) providers.Reader {
	return reader{l, store.Kind + "/" + store.Name, inner}
}

type reader struct {
	log   *Log
	store string
	inner providers.Reader
}

func (r reader) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	c := &call{reader: r}
	value, err := r.inner.Get(providers.WithVersionLog(ctx, c), ref)
	return value, c.end(err)
}

func (r reader) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	c := &call{reader: r}
	values, err := r.inner.Extract(providers.WithVersionLog(ctx, c), ref)
	return values, c.end(err)
}

func (r reader) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	c := &call{reader: r, isSearch: true}
	found, err := r.inner.Find(providers.WithVersionLog(ctx, c), query)
	if len(found) == 0 {
		return found, err
	}
	return found, c.end(err)
}

// call is one call of a Reader.
type call struct {
	reader
	isSearch   bool
	hasVersion atomic.Bool
}

// Read implements providers.VersionLog.
func (c *call) Read(key, requested string, read providers.ReadAt) (_ []byte, err error) {
	var found providers.Versioned
	which := secret{c.store, key, requested}
	if c.log.Rollback == nil {
		found, err = read(requested)
	} else {
		found, err = c.log.readPinned(which, c.isSearch, read)
	}
	if err == nil && found.Version != "" || errors.Is(err, providers.ErrNotFound) && !c.isSearch {
		c.hasVersion.Store(true)
		c.log.note(which, found)
	}
	return found.Content, err
}

// end notes an answer that came with no version. A rollback must not take it, since it is of today.
func (c *call) end(err error) error {
	isAnswer := err == nil || errors.Is(err, providers.ErrNotFound) || errors.Is(err, providers.ErrNoMetadata)
	if !isAnswer || c.hasVersion.Load() {
		return err
	}
	cause := fmt.Sprintf("%s keeps no versions of what is read from it", c.store)
	if c.log.Rollback != nil {
		return errors.New(cause)
	}
	c.log.mutex.Lock()
	defer c.log.mutex.Unlock()
	c.log.unversioned = cmp.Or(c.log.unversioned, cause)
	return err
}
