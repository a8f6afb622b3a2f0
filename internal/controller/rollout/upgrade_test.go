package rollout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are what version 0.1.0 stored for the namespace shop. Clusters hold such records, so they are never to be made anew.
// Only a workload's UID and the time of a deletion, which expires, are filled in.
const (
	releasedKey   = `immutable: true, data: {key: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}`
	releasedState = `{"objects":{` +
		`"ConfigMap settings":{"fingerprint":"3eb1bd43:daa615b114f839cb3bce9394af81d19c","keys":3,"version":"204"},` +
		`"Secret database":{"fingerprint":"3eb1bd43:208838879b6b9bdfb0248b8b8f818a7f","keys":2,"version":"203"},` +
		`"Secret gone":{"fingerprint":"3eb1bd43:2427e022e3c2868c882330a453ad5086","keys":1,"version":"205","gone":"$GONE"},` +
		`"Secret rotated":{"fingerprint":"3eb1bd43:086b03935bbc6dbb06f202c8791980c6","keys":1,"version":"211"}},` +
		`"restarts":{$RESTARTS}}`
	releasedRestart = `"Deployment late":{"uid":"$UID","annotations":{"secret.restartedAt":"2026-12-29T17:44:15Z"},"causes":["Secret rotated"]}`
)

func TestTheRecordsOfTheFirstReleaseStillCount(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	// The name is a part of each fingerprint, so a repeated run finds the namespace there, and empties it.
	w.namespace = "shop"
	require.NoError(t, client.IgnoreAlreadyExists(w.Client.Create(t.Context(), w.Parse(object{Kind: "Namespace", Name: w.namespace}, ""))))
	for _, kind := range []string{"Deployment", "Secret", "ConfigMap"} {
		require.NoError(t, w.Client.DeleteAllOf(t.Context(), w.Parse(w.named(kind, ""), ""), client.InNamespace(w.namespace)))
	}
	w.Create(object{Kind: "Secret", Namespace: w.options.Home, Name: "inlay-fingerprint-key"}, releasedKey)
	database, settings, rotated, gone := w.named("Secret", "database"), w.named("ConfigMap", "settings"), w.named("Secret", "rotated"), w.named("Secret", "gone")
	app, late, waiting := w.user("app", database, settings), w.user("late", rotated), w.user("waiting", gone)
	w.Create(database, "data: {user: YXBw, password: czNjcmV0}, "+mark)
	w.Create(settings, `data: {zone: example.com, empty: ""}, binaryData: {blob: AAEC/w==}, metadata: {annotations: {inlay.dev/rollout: "true"}}`)
	w.Create(rotated, "data: {key: c2Vjb25k}, "+mark)
	namespaceState := func(restarts string) string {
		text := strings.NewReplacer("$GONE", time.Now().UTC().Format(time.RFC3339), "$RESTARTS", restarts).Replace(releasedState)
		return fmt.Sprintf("metadata: {labels: {inlay.dev/rollout-ledger: shop}}, data: {ledger.json: %q}", text)
	}
	w.Create(w.namespaceState(), namespaceState(""))

	// A new label has each object read and compared. The passes of a namespace come one after the other, so the last round shows the others done.
	w.start()
	for round := range 3 {
		for _, o := range []object{database, settings, rotated} {
			reads := func() int { return len(w.Requests(`^GET \S+/shop/\w+/` + o.Name + `\b`)) }
			before := reads()
			w.Patch(o, fmt.Sprintf("metadata: {labels: {round: r%d}}", round))
			w.Eventually(func(t *assert.CollectT) { assert.Greater(t, reads(), before) })
		}
	}
	require.Empty(t, w.Requests("^(POST|PUT|PATCH|DELETE) "), "an upgrade writes and restarts nothing")

	// What is queued, and what changes during the upgrade, restarts once.
	w.whileDown(func() {
		w.Patch(w.namespaceState(), namespaceState(strings.Replace(releasedRestart, "$UID", string(w.Get(late).GetUID()), 1)))
		w.Patch(settings, "data: {zone: example.org}")
		w.Create(gone, "data: {key: Zmlyc3Q=}, "+mark)
	})
	w.expect(1, app, late)
	assert.Equal(t, map[string]string{secretStamp: "2026-12-29T17:44:15Z"}, w.stamps(late))
	assert.NotContains(t, w.stamps(app), secretStamp)
	assert.Zero(t, w.restarts(waiting), "its Secret came back as it was")
}
