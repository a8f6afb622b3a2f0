package gcpsm

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	secrets := manager{}
	providertest.Contract{
		Provider: Provider,
		Put: func(_ *testing.T, entry providertest.Entry) {
			secrets[entry.Name] = secret{versions: []string{entry.JSON()}, labels: entry.Tags}
		},
		Rotate: func(_ *testing.T, entry providertest.Entry) {
			secrets[entry.Name] = secret{versions: append(secrets[entry.Name].versions, entry.JSON())}
		},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			return newSetupBehind(t, faults, secrets).config()
		},
		PageSize: serverPageSize,
	}.Run(t)
}

func TestGet(t *testing.T) {
	for _, c := range []struct {
		reason, project string
		policy          v1.GCPSMVersionPolicy
		ref             providers.Ref
		want, failure   string
		missing         bool
	}{
		{reason: "a version", ref: providers.Ref{Key: "app-db", Version: "1"}, want: "first"},
		{reason: "a path", ref: providers.Ref{Key: "app-db", Property: "tls.mode"}, want: "full"},
		{reason: "text has no property", ref: providers.Ref{Key: "greeting", Property: "a"}, failure: "is not JSON"},
		{reason: "a missing version", ref: providers.Ref{Key: "app-db", Version: "9"}, failure: "not found", missing: true},
		{reason: "a missing project deletes nothing", project: "gone", ref: providers.Ref{Key: "greeting"}, failure: "not found or deleted"},
		{reason: "a disabled version is not missing", ref: providers.Ref{Key: "retired"}, failure: "DISABLED state"},
		{reason: "the newest enabled", policy: v1.GCPSMLatestOrFetch, ref: providers.Ref{Key: "retired"}, want: "newer"},
		{reason: "a named version is not passed over", policy: v1.GCPSMLatestOrFetch, ref: providers.Ref{Key: "retired", Version: "latest"}, failure: "DISABLED state"},
		{reason: "none enabled", policy: v1.GCPSMLatestOrFetch, ref: providers.Ref{Key: "wiped"}, failure: "every version"},
		{reason: "all metadata", ref: providers.Ref{Key: "greeting", Metadata: true}, want: `{"annotations":null,"labels":{"team":"a"}}`},
		{reason: "a name with dots", ref: providers.Ref{Key: "app-db", Metadata: true, Property: "annotations.example.com/owner"}, want: "ann"},
		{reason: "a missing label", ref: providers.Ref{Key: "app-db", Metadata: true, Property: "labels.x"}, failure: "has no property"},
		{reason: "metadata of a missing secret", ref: providers.Ref{Key: "absent", Metadata: true}, failure: "not found", missing: true},
		{reason: "a key stays in its project", ref: providers.Ref{Key: "../../other/secrets/greeting"}, failure: "name alone"},
		{reason: "a version cannot change the verb", ref: providers.Ref{Key: "greeting", Version: "1:destroy?"}, failure: "is not a number"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			s := newSetup(t)
			s.SecretVersionSelectionPolicy = c.policy
			if c.project != "" {
				s.ProjectID = c.project
			}
			value, err := s.open().Get(t.Context(), c.ref)
			if c.failure == "" {
				require.NoError(t, err)
				assert.Equal(t, c.want, string(value))
			} else if require.ErrorContains(t, err, c.failure); c.missing {
				require.ErrorIs(t, err, providers.ErrNotFound)
			} else {
				require.NotErrorIs(t, err, providers.ErrNotFound)
			}
		})
	}
}

func TestFind(t *testing.T) {
	client := newSetup(t).open()
	found, err := client.Find(t.Context(), providers.Query{Path: "app-", Tags: map[string]string{"team": "a"}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"app-db": samples["app-db"].versions[1]}, providertest.Strings(found), "a secret with no version is left out")

	found, err = client.Find(t.Context(), providers.Query{Name: regexp.MustCompile("^gr"), Tags: map[string]string{"team": "b"}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"greeting": "hello"}, providertest.Strings(found), "tags count only without a name")

	found, err = client.Find(t.Context(), providers.Query{Path: "app-", Name: regexp.MustCompile("no-match")})
	require.NoError(t, err)
	assert.Empty(t, found)
	_, err = client.Find(t.Context(), providers.Query{Path: "gone-"})
	require.ErrorIs(t, err, providers.ErrNotFound)
}

func TestPropertiesShareARequest(t *testing.T) {
	s := newSetup(t)
	client, ctx := s.open(), providers.WithDue(t.Context(), time.Now().Add(-time.Second))
	for _, property := range []string{"user", "tls", ""} {
		_, err := client.Get(ctx, providers.Ref{Key: "app-db", Property: property})
		require.NoError(t, err)
	}
	assert.Len(t, s.faults.Requests(), 2, "a login and a read")
}

func TestRegionalSecrets(t *testing.T) {
	s := newSetup(t)
	s.Location = "europe-west1"
	s.google.Service = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "secretmanager.europe-west1.rep.googleapis.com", r.Host)
		samples.ServeHTTP(w, r)
	})
	assert.Equal(t, "/v1/projects/team/locations/europe-west1/secrets/greeting/versions/latest:access", s.greet(s.open()).URL.Path)
}

func TestSettingsCannotChangeTheAddress(t *testing.T) {
	s := newSetup(t)
	s.Location = "example.com/"
	require.ErrorContains(t, s.refusal(), ".location: ")
	s.Location, s.ProjectID = "", "team/secrets/x"
	require.ErrorContains(t, s.refusal(), ".projectID: ")
	s.ProjectID = ""
	require.ErrorContains(t, s.refusal(), ".projectID: is required")
}

func TestFaultyAnswers(t *testing.T) {
	for answer, want := range map[string]string{
		`{}`: "not one of Secret Manager's",
		`{"payload": {"data": "aGk=", "dataCrc32c": "1"}}`: "checksum",
		strings.Repeat(" ", storehttp.MaxResponseSize+1):   "larger than the limit",
	} {
		s := newSetup(t)
		s.google.Service = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
		_, err := s.open().Get(t.Context(), providers.Ref{Key: "greeting"})
		require.ErrorContains(t, err, want)
	}
}

func TestRetries(t *testing.T) {
	for retryAfter, want := range map[string]int{"0": 3, "3600": 1} {
		s := newSetup(t)
		s.google.Service = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		_, err := s.open().Get(t.Context(), providers.Ref{Key: "greeting"})
		require.Error(t, err)
		assert.Len(t, s.faults.Requests(), 1+want, "Retry-After: %s", retryAfter)
	}
}
