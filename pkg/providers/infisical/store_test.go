package infisical

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	service := newServer()
	providertest.Contract{Provider: Provider, Config: service.config, Put: service.putEntry, Lacks: providertest.Lacks{Tags: true}}.Run(t)
}

func isWrite(request providertest.Request) bool {
	return request.Method != http.MethodGet && strings.Contains(request.URL.Path, secretsPath)
}

func TestWriteContract(t *testing.T) {
	service := newServer()
	providertest.WriteContract{
		Provider: Provider, Config: service.config, Put: service.putEntry, IsWrite: isWrite, Lacks: providertest.WriteLacks{CheckAndSet: true},
		Read: func(t *testing.T, name string) map[string]string {
			service.mutex.Lock()
			defer service.mutex.Unlock()
			if value, found := service.secrets["/"+name]; found {
				return providertest.Fields(t, []byte(value))
			}
			return nil
		},
	}.Run(t)
}

func TestKeysAndFind(t *testing.T) {
	service := newServer()
	service.secrets = map[string]string{"/A": "root", "/HIDDEN": "<hidden>", "/app/A": "${A}", "/app/db/A": "db", "/app/db/B?#": `{"n": 1.50}`}
	service.imported = map[string]string{"A": "loses", "C": "imported"}
	store := service.setup(providertest.NewFaults(t))
	store.SecretsScope.SecretsPath, store.SecretsScope.Recursive = "app/", true
	client := store.open(t)
	for ref, want := range map[providers.Ref]string{
		{Key: "A"}: "expanded", {Key: "/A"}: "root", {Key: "db/A"}: "db", {Key: "C"}: "imported", {Key: "/app/db/B?#", Property: "n"}: "1.50",
	} {
		value, err := client.Get(t.Context(), ref)
		require.NoError(t, err, ref)
		assert.Equal(t, want, string(value), ref)
	}
	for key, want := range map[string]string{"/HIDDEN": "not read its value", "db/": "NAME", "../A": "no .. segment"} {
		_, err := client.Get(t.Context(), providers.Ref{Key: key})
		require.ErrorContains(t, err, want)
	}
	for path, want := range map[string]map[string]string{
		"": {"A": "db", "B?#": `{"n": 1.50}`, "C": "imported"}, "/app/db": {"A": "db", "B?#": `{"n": 1.50}`},
	} {
		found, err := client.Find(t.Context(), providers.Query{Path: path})
		require.NoError(t, err)
		assert.Equal(t, want, providertest.Strings(found))
	}

	store.SecretsScope.ProjectSlug = "typo"
	_, err := store.open(t).Get(t.Context(), providers.Ref{Key: "A"})
	require.ErrorContains(t, err, "Project with slug")
	require.NotErrorIs(t, err, providers.ErrNotFound, "a missing project must delete no target")
}

func TestPush(t *testing.T) {
	service, faults := newServer(), providertest.NewFaults(t)
	service.secrets = map[string]string{"/WHOLE": `{"k":"a\u0026b"}`, "/JSON": `{"url": "${A}"}`}
	service.imported = map[string]string{"OWN": "imported"}
	pusher := providertest.NewPusher(t, service.setup(faults).open(t))
	push := func(to providers.Destination, value string) error {
		return pusher.Push(pusher.Item(to, map[string]string{"k": value}))
	}
	require.NoError(t, push(providers.Destination{Key: "WHOLE"}, "a&b"))
	for _, request := range faults.Requests() {
		assert.False(t, isWrite(request), "what External Secrets Operator pushed is equal")
	}

	require.NoError(t, push(providers.Destination{Key: "JSON", Property: "pw", SourceKey: "k"}, " x "))
	assert.JSONEq(t, `{"url": "${A}", "pw": " x "}`, service.secrets["/JSON"])
	own := providers.Destination{Key: "OWN", SourceKey: "k"}
	require.NoError(t, push(own, "line\n"))
	for value, want := range map[string]string{" x": "white space", "x\n\n": "white space", "x\r\n": "white space", "${A}": "would replace"} {
		require.ErrorContains(t, push(own, value), want)
	}
	assert.Equal(t, "line\n", service.secrets["/OWN"])
	require.ErrorContains(t, push(providers.Destination{Key: "GUARDED"}, "x"), "waits for approval")

	pusher.BeforeCommit = func() { service.putEntry(t, providertest.Entry{Name: "NEW"}) }
	require.ErrorIs(t, push(providers.Destination{Key: "NEW"}, "x"), providers.ErrConflict)
}
