package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLastRefreshOutlastsARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.apply(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app}, spec: {secretStoreRef: {name: store}, dataFrom: [{extract: {key: app}}]}}`)
	refreshed := w.awaitSync("app").Status.RefreshTime
	isExported := func(t *assert.CollectT) {
		families, err := w.registry.Gather()
		require.NoError(t, err)
		var at float64
		for _, family := range families {
			if family.GetName() == "inlay_last_refresh_timestamp_seconds" {
				at = family.GetMetric()[0].GetGauge().GetValue()
			}
		}
		assert.Equal(t, refreshed.Unix(), int64(at))
	}
	w.eventually(isExported)
	w.restart()
	w.eventually(isExported)
	assert.Equal(t, 1, w.store.readsOf("app"))
}
