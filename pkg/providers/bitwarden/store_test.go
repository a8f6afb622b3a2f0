package bitwarden

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	service := &server{}
	providertest.Contract{
		Provider: Provider, PageSize: batchSize,
		// Find gives secrets by their IDs, where the suite expects names.
		Put: func(_ *testing.T, entry providertest.Entry) {
			service.add(stored{ID: entry.Name, Key: entry.Name, Value: entry.JSON()})
		},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			faults.Answers = map[providertest.Fault]http.HandlerFunc{providertest.Throttled: func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "failed to login to bitwarden using access token: Received error message from server: [429 Too Many Requests] ", http.StatusBadRequest)
			}}
			return service.config(t, faults)
		},
		Lacks: providertest.Lacks{Property: true, Tags: true, NotFoundOnGet: true, NotFoundOnExtract: true},
	}.Run(t)
}

func TestWriteContract(t *testing.T) {
	service := &server{}
	providertest.WriteContract{
		Provider: Provider, Config: service.config,
		Put: func(_ *testing.T, entry providertest.Entry) {
			service.mutex.Lock()
			defer service.mutex.Unlock()
			if i := service.index(entry.Name); i >= 0 {
				service.secrets[i].Value = entry.JSON()
			} else {
				service.add(stored{Key: entry.Name, Value: entry.JSON()})
			}
		},
		Read: func(t *testing.T, name string) map[string]string {
			service.mutex.Lock()
			defer service.mutex.Unlock()
			if i := service.index(name); i >= 0 {
				return providertest.Fields(t, []byte(service.secrets[i].Value))
			}
			return nil
		},
		IsWrite: func(request providertest.Request) bool { return request.Method != http.MethodGet },
		Lacks:   providertest.WriteLacks{Property: true, CheckAndSet: true},
	}.Run(t)
}

func TestNamesAndIDs(t *testing.T) {
	service := &server{}
	elsewhere, ours := service.add(stored{Key: "db", Value: "theirs", ProjectID: "other"}), service.add(stored{Key: "db", Value: "ours"})
	service.add(stored{Key: "twice", Value: "1"})
	service.add(stored{Key: "twice", Value: "2"})
	config := service.config(t, providertest.NewFaults(t))
	client := providertest.Open(t, Provider, config)
	for key, want := range map[string]string{"db": "ours", elsewhere.ID: "theirs"} {
		value, err := client.Get(t.Context(), providers.Ref{Key: key})
		require.NoError(t, err)
		assert.Equal(t, want, string(value))
	}
	found, err := client.Find(t.Context(), providers.Query{Name: regexp.MustCompile("^db$")})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{ours.ID: "ours", elsewhere.ID: "theirs"}, providertest.Strings(found))

	_, err = client.Get(t.Context(), providers.Ref{Key: "twice"})
	require.ErrorContains(t, err, "several secrets")
	_, err = client.Get(t.Context(), providers.Ref{Key: project})
	require.EqualError(t, err, "Bitwarden answered 404 Not Found")
	config.Spec.Provider.Bitwarden.Auth.SecretRef.Credentials.Key = "old"
	require.ErrorAs(t, providertest.Open(t, Provider, config).Check(t.Context()), &providers.CredentialError{})
}

func TestSplit(t *testing.T) {
	members, err := split([]byte("text: &t a\nagain: *t\nok: True\nport: 80\nprice: 1.50\nnested: {b: 1, a: {c: d}}\n" +
		"none: null\nlist: [a, 1]\npin: 0123\nday: 2024-01-02\nlarge: 12345678901234567890123"))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"text": "a", "again": "a", "ok": "true", "port": "80", "price": "1.5", "nested": "a:\n    c: d\nb: 1",
		"none": "", "list": `["a",1]`, "pin": "0123", "day": "2024-01-02", "large": "12345678901234567890123",
	}, providertest.Strings(members))

	for _, document := range []string{"", providertest.Planted, "[1]", "a: [" + providertest.Planted} {
		_, err := split([]byte(document))
		require.ErrorIs(t, err, errNoMapping)
	}
	_, err = split([]byte("a: &a " + strings.Repeat("x", 20_000) + "\nb: [" + strings.Repeat("*a,", 60) + "]"))
	require.ErrorContains(t, err, "limit")
}

func TestPushAndNotes(t *testing.T) {
	service := &server{}
	want := service.add(stored{Key: "db", Value: "1", Note: "by hand"})
	pusher := providertest.NewPusher(t, providertest.Open(t, Provider, service.config(t, providertest.NewFaults(t))))
	push := func(value string, metadata json.RawMessage) error {
		return pusher.Push(pusher.Item(providers.Destination{Key: "db", SourceKey: "k", Metadata: metadata}, map[string]string{"k": value}))
	}
	require.NoError(t, push("1", nil))
	require.NoError(t, push("2", nil))
	want.Value = "2"
	assert.Equal(t, []stored{want}, service.secrets)

	for note, metadata := range map[string]json.RawMessage{"plain": []byte(`{"note": "plain\n"}`), "typed": providertest.Metadata(`{"note": "typed"}`)} {
		require.NoError(t, push("2", metadata))
		want.Note = note
		assert.Equal(t, []stored{want}, service.secrets, "a new note makes no second secret")
	}
	require.ErrorContains(t, push("", nil), "1 to 25000 characters")
	require.ErrorContains(t, push(strings.Repeat("x", maxValue+1), nil), "1 to 25000 characters")
}
