package onepassword

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type object = map[string]any

// writable adds the calls that change an item. Reads are served from a copy that lags.
type writable struct {
	connect
	mutex        sync.Mutex
	latest, copy map[string]object
	// lag is for how many reads a write stays hidden.
	lag, hidden int
}

func newWritable(vaults ...string) *writable {
	server := &writable{latest: map[string]object{}}
	for _, name := range vaults {
		server.addVault(name)
	}
	return server
}

func convert[T any](from any) (to T) {
	_ = json.Unmarshal(providers.CompactJSON(from), &to)
	return to
}

func (c *writable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, id, _ := strings.Cut(r.URL.Path, "/items/")
	if r.Method == http.MethodGet {
		if c.hidden--; c.hidden < 0 {
			c.copy = maps.Clone(c.latest)
			c.items = convert[[]wireItem](slices.Collect(maps.Values(c.copy)))
		}
		if stored := c.copy[id]; stored != nil && strings.Contains(r.URL.Path, convert[wireItem](stored).Vault.ID) {
			answer(w, http.StatusOK, stored)
		} else {
			c.connect.ServeHTTP(w, r)
		}
		return
	}
	var sent object
	_ = json.NewDecoder(r.Body).Decode(&sent)
	switch c.hidden = c.lag; {
	case r.Method == http.MethodDelete:
		delete(c.latest, id)
		w.WriteHeader(http.StatusNoContent)
	case sent["category"] == nil || sent["vault"] == nil || strings.Contains(fmt.Sprint(sent), "refuse"):
		refuse(w, http.StatusBadRequest, fmt.Sprint("Validation failed: ", sent["fields"]))
	case r.Method == http.MethodPost:
		sent["fields"] = append(sent["fields"].([]any), object{"id": "notesPlain", "label": "notesPlain", "type": "STRING", "purpose": "NOTES"})
		answer(w, http.StatusOK, c.put(c.newID(), sent))
	default:
		answer(w, http.StatusOK, c.put(id, sent))
	}
}

func (c *writable) put(id string, stored object) object {
	version, _ := c.latest[id]["version"].(int)
	stored["id"], stored["version"] = id, version+1
	c.latest[id] = stored
	return stored
}

func (c *writable) titled(title string) (found []wireItem) {
	return slices.DeleteFunc(convert[[]wireItem](slices.Collect(maps.Values(c.latest))), func(item wireItem) bool { return item.Title != title })
}

func TestWriteContract(t *testing.T) {
	server := newWritable("prod")
	providertest.WriteContract{
		Provider: Provider, Lacks: providertest.WriteLacks{Whole: true},
		IsWrite: func(request providertest.Request) bool { return request.Method != http.MethodGet },
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			return storeConfig(faults.Serve(server), token, "prod")
		},
		Put: func(_ *testing.T, entry providertest.Entry) {
			made := login(entry.Name, entry.Fields)
			made.Vault = server.vaults[0]
			server.put(append(server.titled(entry.Name), wireItem{ID: server.newID()})[0].ID, convert[object](made))
		},
		Read: func(t *testing.T, name string) (values texts) {
			for i, found := range server.titled(name) {
				require.Zero(t, i, "no item has a twin")
				values = texts{}
				for _, field := range found.Fields {
					values[field.Label] = field.Value
				}
			}
			delete(values, "notesPlain")
			return values
		},
	}.Run(t)
}

// pusher gives a function that pushes one field to the item "app".
func (c *writable) pusher(t *testing.T, address string) (*providertest.Pusher, func(label, value, spec string) error) {
	pusher := providertest.NewPusher(t, providertest.Open(t, Provider, storeConfig(address, token, "prod", "common")))
	return pusher, func(label, value, spec string) error {
		return pusher.Push(pusher.Item(providers.Destination{Key: "app", Property: label, SourceKey: "key", Metadata: providertest.Metadata(spec)}, texts{"key": value}))
	}
}

func TestAPushWaitsForItsWriteAndMakesNoTwin(t *testing.T) {
	server := newWritable("prod", "common")
	address := providertest.NewFaults(t).Serve(server)
	_, push := server.pusher(t, address)
	_, pushAnother := server.pusher(t, address)
	server.lag = 1000
	usual := showTimeout
	showTimeout = time.Millisecond
	require.ErrorIs(t, push("a", "1", `{"vault": "common"}`), errNotShown)
	showTimeout = usual
	require.ErrorIs(t, pushAnother("b", "2", `{}`), errNotShown)

	server.mutex.Lock()
	server.lag, server.hidden = 4, 0
	server.mutex.Unlock()
	require.NoError(t, pushAnother("b", "2", `{}`))
	require.NoError(t, push("c", "3", `{}`))
	items := server.titled("app")
	require.Len(t, items, 1)
	assert.Equal(t, server.vaults[1].ID, items[0].Vault.ID)
	assert.Equal(t, []wireField{{"a", "1"}, {"notesPlain", ""}, {"b", "2"}, {"c", "3"}}, items[0].Fields)
}

func TestAPushLeavesTheRestOfAnItem(t *testing.T) {
	server := newWritable("prod", "common")
	theirs := object{"id": "f", "label": "pin", "type": "STRING", "value": providertest.Planted, "section": object{"id": "s"}}
	before := server.put("item", object{
		"title": "app", "category": "LOGIN", "vault": server.vaults[0], "tags": []string{"foreign"}, "fields": []any{theirs},
		"sections": []any{object{"id": "s"}}, "urls": []any{object{"href": "https://example.com"}}, "future": true,
	})
	pusher, push := server.pusher(t, providertest.NewFaults(t).Serve(server))
	require.NoError(t, push("", "ours", `{"tags": ["team"]}`))
	assert.Equal(t, []any{theirs, object{"label": "password", "type": "CONCEALED", "value": "ours"}}, server.latest["item"]["fields"])

	err := push("", "refuse", `{}`)
	require.ErrorContains(t, err, "Validation failed")
	assert.NotContains(t, err.Error(), providertest.Planted)

	require.NoError(t, pusher.Delete(pusher.Entries...))
	before["tags"], before["version"] = []string{"foreign", "team"}, 3
	assert.Equal(t, convert[object](before), convert[object](server.latest["item"]))

	for _, to := range []providers.Destination{{Key: "app"}, {Key: "app", SourceKey: "key", Metadata: providertest.Metadata(`{"vault": "private"}`)}} {
		_, err := pusher.Writer.Locate(to)
		require.Error(t, err)
	}
}
