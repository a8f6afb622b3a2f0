package doppler

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	service := newServer()
	providertest.Contract{
		Provider: Provider, Config: service.config,
		Put:   func(_ *testing.T, entry providertest.Entry) { service.put(entry.Name, entry.JSON()) },
		Lacks: providertest.Lacks{Property: true, Tags: true, NotFoundOnGet: true, NotFoundOnExtract: true},
	}.Run(t)
}

// inCapitals gives the suite's names a form that Doppler allows.
type inCapitals struct{ *store }

func capitals(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

func (c inCapitals) Locate(to providers.Destination) (providers.Address, error) {
	to.Key = capitals(to.Key)
	return c.store.Locate(to)
}

func (c inCapitals) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	to.Key = capitals(to.Key)
	return c.store.Load(ctx, to)
}

func TestWriteContract(t *testing.T) {
	service := newServer()
	providertest.WriteContract{
		Provider: providers.Provider{Open: func(ctx context.Context, config providers.Config) (providers.Client, error) {
			client, err := Provider.Open(ctx, config)
			require.NoError(t, err)
			return inCapitals{client.(*store)}, nil
		}},
		Config: service.config,
		Put:    func(_ *testing.T, entry providertest.Entry) { service.put(capitals(entry.Name), entry.JSON()) },
		Read: func(t *testing.T, name string) map[string]string {
			if value, found := service.get(capitals(name)); found {
				return providertest.Fields(t, []byte(value))
			}
			return nil
		},
		IsWrite: func(request providertest.Request) bool { return request.Method == http.MethodPost },
		Lacks:   providertest.WriteLacks{Property: true},
	}.Run(t)
}

func TestReads(t *testing.T) {
	service, faults := &server{secrets: map[string]string{"DB_USER": "admin", "DB_HOST": "db", "OTHER": ""}}, providertest.NewFaults(t)
	config := service.config(t, faults)
	settings := config.Spec.Provider.Doppler
	settings.NameTransformer = "lower-snake"
	client, sync := providertest.Open(t, Provider, config), providers.WithDue(t.Context(), time.Now())
	for name, want := range service.secrets {
		value, err := client.Get(sync, providers.Ref{Key: name, Property: "ignored"})
		require.NoError(t, err)
		assert.Equal(t, want, string(value))
	}
	assert.Len(t, faults.Requests(), 1, "one request serves a sync")

	found, err := client.Find(t.Context(), providers.Query{Path: "db_"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"db_user": "admin", "db_host": "db"}, providertest.Strings(found))
	settings.Format = "env"
	found, err = providertest.Open(t, Provider, config).Find(t.Context(), providers.Query{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"DOPPLER_SECRETS_FILE": "db_host=\"db\"\ndb_user=\"admin\"\nother=\"\"\n"}, providertest.Strings(found))

	service.put("RESTRICTED", "x")
	value, err := client.Get(t.Context(), providers.Ref{Key: "DB_USER"})
	require.NoError(t, err)
	assert.Equal(t, "admin", string(value))

	settings.Config = "typo"
	require.ErrorContains(t, providertest.Open(t, Provider, config).Check(t.Context()), "Could not find requested config")
}

func TestOIDC(t *testing.T) {
	config := newServer().config(t, providertest.NewFaults(t))
	var asked [][]string
	config.Credentials = providertest.Credentials{IssueToken: func(_ v1.ObjectReference, _ time.Duration, audiences []string) (string, error) {
		asked = append(asked, audiences)
		return "jwt", nil
	}}
	login := &v1.DopplerOIDCAuth{Identity: "id", ServiceAccountRef: v1.ServiceAccountSelector{Name: "app"}}
	config.Spec.Provider.Doppler.Auth = v1.DopplerAuth{OIDCConfig: login}
	client := providertest.Open(t, Provider, config)
	require.NoError(t, client.Check(t.Context()))
	require.NoError(t, client.Check(t.Context()))

	config.Store.Namespace, login.ServiceAccountRef.Audiences, login.Identity = "", []string{"own"}, "unknown"
	require.ErrorAs(t, providertest.Open(t, Provider, config).Check(t.Context()), &providers.CredentialError{})
	assert.Equal(t, [][]string{{os.Getenv("DOPPLER_BASE_URL"), "secretStore:team:store"}, {"own", "clusterSecretStore:store"}}, asked)
}

func TestPushRefusesWhatDopplerWouldChange(t *testing.T) {
	service := &server{secrets: map[string]string{"OLD": "${A}"}}
	pusher := providertest.NewPusher(t, providertest.Open(t, Provider, service.config(t, providertest.NewFaults(t))))
	push := func(name, value string) error {
		return pusher.Push(pusher.Item(providers.Destination{Key: name, SourceKey: "k"}, map[string]string{"k": value}))
	}
	require.NoError(t, push("OLD", "${A}"), "what is there already is equal")
	require.ErrorContains(t, push("NEW", "${A}"), "would replace")
	require.EqualError(t, push("NEW", strings.Repeat(providertest.Planted, 100)), "Doppler answered 400 Bad Request")
	assert.Equal(t, map[string]string{"OLD": "${A}"}, service.secrets)
	for _, name := range []string{"lower", "1A", "A,B", "DOPPLER_CONFIG"} {
		_, err := pusher.Writer.Locate(providers.Destination{Key: name})
		require.ErrorContains(t, err, "remoteKey")
	}
}
