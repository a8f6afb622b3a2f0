package onepassword

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestAWatchFollowsTheContentVersion(t *testing.T) {
	var version, checks atomic.Int64
	var isDown atomic.Bool
	address := providertest.NewFaults(t).Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shop := map[string]any{"id": "id", "name": "shop", "contentVersion": version.Load()}
		switch checks.Add(1); {
		case isDown.Load():
			refuse(w, http.StatusServiceUnavailable, "down")
		case r.URL.Path == "/v1/vaults":
			answer(w, http.StatusOK, []any{shop})
		default:
			assert.Equal(t, "/v1/vaults/id", r.URL.Path)
			answer(w, http.StatusOK, shop)
		}
	}))
	client := providertest.Open(t, Provider, storeConfig(address, token, "shop"))
	client.(*store).checkInterval = time.Millisecond
	changes, _ := providertest.Watch(t, client, providers.Interest{})
	awaitChecks := func() {
		goal := checks.Load() + 5
		require.Eventually(t, func() bool { return checks.Load() > goal }, testenv.Patience, testenv.Poll)
	}
	awaitChecks()
	assert.Empty(t, changes)

	isDown.Store(true)
	awaitChecks()
	version.Add(1)
	isDown.Store(false)
	require.Eventually(t, func() bool { return len(changes) > 0 }, testenv.Patience, testenv.Poll)
	awaitChecks()
	assert.Len(t, changes, 1)
}
