package webhook

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

var bearer = texts{"Authorization": "Bearer {{ .auth.token }}"}

func TestWriteContract(t *testing.T) {
	var stored sync.Map
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch _, found := stored.Load(r.URL.Path); {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			stored.Store(r.URL.Path, body)
		case !found:
			http.NotFound(w, r)
		case r.Method == http.MethodDelete:
			stored.Delete(r.URL.Path)
		}
	})
	providertest.WriteContract{
		Provider: onLoopback, Lacks: providertest.WriteLacks{Property: true, CheckAndSet: true, Read: true},
		IsWrite: func(request providertest.Request) bool { return request.Method != http.MethodGet },
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			return storeConfig(v1.WebhookProvider{URL: faults.Serve(service) + "/{{ .remoteRef.remoteKey }}", Headers: bearer}, nil)
		},
		Put: func(_ *testing.T, entry providertest.Entry) { stored.Store("/"+entry.Name, []byte(entry.JSON())) },
		Read: func(t *testing.T, name string) texts {
			if body, found := stored.Load("/" + name); found {
				return providertest.Fields(t, body.([]byte))
			}
			return nil
		},
	}.Run(t)
}

func TestPushedRequests(t *testing.T) {
	const byKey, lookUp = "/{{ .remoteRef.remoteKey }}", "{{ index .remoteRef .remoteRef.remoteKey }}"
	for _, c := range []struct {
		reason, key, value, want, failure string
		settings                          v1.WebhookProvider
		ifNotExists                       bool
	}{
		{reason: "any key with no body", key: "a/b-c?d", value: "\xff", settings: v1.WebhookProvider{URL: byKey}, want: "POST /a%2Fb-c%3Fd \xff|DELETE /a%2Fb-c%3Fd "},
		{reason: "a taken name", key: "remoteKey", value: "v", settings: v1.WebhookProvider{URL: byKey, Method: "PUT"}, want: "PUT /remoteKey v|DELETE /remoteKey "},
		{reason: "a read's name", key: "key", value: "v", settings: v1.WebhookProvider{URL: "/{{ or .remoteRef.key .remoteRef.remoteKey }}", Body: lookUp}, want: "POST /key v|DELETE /key "},
		{reason: "JSON", key: "a", value: `", "b": "\n`, settings: v1.WebhookProvider{URL: "/{{ .remoteRef.secretKey }}", Body: `{"v": "` + lookUp + `"}`},
			want: `POST /from {"v": "\", \"b\": \"\\n"}|DELETE /from `},
		{reason: "XML", key: "a", value: "<b>", settings: v1.WebhookProvider{Body: "<v>{{ .remoteRef.a }}</v>"}, want: "POST / <v>&lt;b&gt;</v>|DELETE / "},
		{reason: "the URL", key: "a/b", value: "x&y", settings: v1.WebhookProvider{URL: "/?v=" + lookUp, Body: `{{ "" }}`}, want: "POST /?v=x%26y |DELETE /?v= "},
		{reason: "bytes in JSON", key: "a", value: "\xff", settings: v1.WebhookProvider{Body: `{"v": "` + lookUp + `"}`}, failure: "UTF-8"},
		{reason: "dots", key: "..", settings: v1.WebhookProvider{URL: byKey}, failure: "segment"},
		{reason: "a redirect to a GET", key: "moved", settings: v1.WebhookProvider{URL: byKey}, want: "POST /moved |GET / ", failure: "drops the write"},
		{reason: "an ordinary read asks", key: "a", ifNotExists: true, settings: v1.WebhookProvider{URL: "/{{ if .remoteRef.key }}read{{ end }}"}, want: "GET /read "},
		{reason: "a write never asks", key: "a", ifNotExists: true, settings: v1.WebhookProvider{URL: byKey, Method: "PUT"}, failure: "could overwrite"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			var requests []string
			client, _ := openOn(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if requests = append(requests, r.Method+" "+r.RequestURI+" "+string(body)); r.URL.Path == "/moved" {
					http.Redirect(w, r, "/", http.StatusMovedPermanently)
				}
			}, c.settings)
			pusher := providertest.NewPusher(t, client)
			pusher.Policy.IfNotExists = c.ifNotExists
			if err := pusher.Push(pusher.Item(providers.Destination{Key: c.key, SourceKey: "from"}, texts{"from": c.value})); c.failure != "" {
				require.ErrorContains(t, err, c.failure)
			} else {
				require.NoError(t, err)
				require.NoError(t, pusher.Delete(pusher.Entries...))
			}
			assert.Equal(t, c.want, strings.Join(requests, "|"))
		})
	}
}

func TestAnAddressHasNoCredential(t *testing.T) {
	locate := func(password, path, key string) providers.Address {
		settings := v1.WebhookProvider{URL: "http://user:" + password + "@127.0.0.1/" + path + "?token={{ .auth.password }}"}
		address, err := providertest.Open(t, onLoopback, storeConfig(settings, texts{"password": password})).(providers.Writer).Locate(providers.Destination{Key: key})
		require.NoError(t, err)
		return address
	}
	assert.Equal(t, locate("old", "a", "key"), locate("new", "a", "key"))
	assert.NotEqual(t, locate("old", "a", "key"), locate("old", "b", "key"))
	assert.NotEqual(t, locate("old", "a", "key"), locate("old", "a", "other"))
}
