package externalsecret_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/pkg/providers"
)

func TestOnlyAPeriodicRefreshMayUseAnEarlierRead(t *testing.T) {
	t.Parallel()
	// tolerant has the keys for which a store with a quota could have used a read from before the sync was due.
	var tolerant sync.Map
	w := newWorld(t, func(w *world) {
		w.store.onRead = func(ctx context.Context, key string) {
			due := providers.FreshAfter(ctx, func(time.Duration) time.Duration { return 0 })
			if providers.FreshAfter(ctx, func(interval time.Duration) time.Duration { return interval }).Before(due) {
				tolerant.Store(key, true)
			}
		}
	})
	w.store.set("sample", `{"a": "1"}`)
	w.declare("sample", secret, "", "refreshInterval: 1h")
	w.awaitSync("sample")
	w.forceSync("sample")
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "name: clock", "refreshInterval: 1s")

	w.eventually(func(t *assert.CollectT) {
		_, found := tolerant.Load("app")
		assert.True(t, found)
		assert.Greater(t, w.store.readsOf("sample"), 1)
	})
	_, found := tolerant.Load("sample")
	assert.False(t, found, "a first or forced sync")
}
