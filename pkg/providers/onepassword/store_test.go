package onepassword

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type texts = map[string]string

func TestContract(t *testing.T) {
	server := &connect{}
	vaultID := server.addVault("prod")
	providertest.Contract{
		Provider: Provider,
		Put: func(_ *testing.T, entry providertest.Entry) {
			server.add(vaultID, login(entry.Name, entry.Fields, slices.Collect(maps.Keys(entry.Tags))...))
		},
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			return storeConfig(faults.Serve(server), token, "prod")
		},
		Lacks: providertest.Lacks{WholeSecret: true, NotFoundOnGet: true, NotFoundOnExtract: true},
	}.Run(t)
}

const idLikeTitle = "abcdefghijklmnopqrstuvwxyz"

// account has the vaults "prod" and "common", whose names sort against their ranks, and "private", which no store names.
type account struct {
	connect
	prodID, dbID, commonItemID string
}

func newAccount() *account {
	a := &account{}
	common, private := a.addVault("common"), a.addVault("private")
	a.prodID = a.addVault("prod")
	a.add(private, login("hidden", texts{"password": "hidden"}))
	a.add(common, login("db", texts{"password": "common-db", "port": "5432"}, "team"))
	a.commonItemID = a.add(common, login("smtp", texts{"password": "common-smtp"}))

	db := login("db", texts{"password": "prod-db", "username": "app", "notesPlain": ""}, "team", "sql")
	db.Files = []wireFile{{Name: "ca.pem", content: "attached"}}
	a.dbID = a.add(a.prodID, db)
	a.add(a.prodID, wireItem{
		Title: "tls", Category: "DOCUMENT", Tags: []string{"team"}, Fields: []wireField{{"notesPlain", "a note"}},
		Files: []wireFile{{Name: "tls.crt", content: "crt"}, {Name: "tls.key", content: "\x00\xffkey"}},
	})
	a.add(a.prodID, wireItem{Title: "sections", Category: "LOGIN", Fields: []wireField{{"url", "a"}, {"url", "b"}, {"pin", "1"}}})
	for _, title := range []string{"twin", "twin", `say "hi" \ bye`, "a&b=c #é/..", idLikeTitle} {
		a.add(a.prodID, login(title, texts{"password": "of " + title}))
	}
	return a
}

func TestGet(t *testing.T) {
	server := newAccount()
	client, _ := server.open(t, "prod", "common")
	for _, c := range []struct {
		reason        string
		ref           providers.Ref
		want, failure string
	}{
		{reason: "the lowest rank wins, and the default field is password", ref: providers.Ref{Key: "db"}, want: "prod-db"},
		{reason: "the next vault has what the first lacks", ref: providers.Ref{Key: "smtp"}, want: "common-smtp"},
		{reason: "fields do not fall through to the next vault", ref: providers.Ref{Key: "db", Property: "port"}, failure: `no field "port"`},
		{reason: "an empty field exists", ref: providers.Ref{Key: "db", Property: "notesPlain"}},
		{reason: "an ID names an item", ref: providers.Ref{Key: server.dbID, Property: "username"}, want: "app"},
		{reason: "an ID counts in the first vault only", ref: providers.Ref{Key: server.commonItemID}, failure: "no such item"},
		{reason: "a title may look like an ID", ref: providers.Ref{Key: idLikeTitle}, want: "of " + idLikeTitle},
		{reason: "only the store's vaults are read", ref: providers.Ref{Key: "hidden"}, failure: `no such item in the vaults ["prod" "common"]`},
		{reason: "a Document gives its first file", ref: providers.Ref{Key: "tls"}, want: "crt"},
		{reason: "a file keeps its bytes", ref: providers.Ref{Key: "tls", Property: "tls.key"}, want: "\x00\xffkey"},
		{reason: "field/ reaches a Document's field", ref: providers.Ref{Key: "tls", Property: "field/notesPlain"}, want: "a note"},
		{reason: "file/ reaches an attachment", ref: providers.Ref{Key: "db", Property: "file/ca.pem"}, want: "attached"},
		{reason: "a file is missing", ref: providers.Ref{Key: "tls", Property: "ca.crt"}, failure: `no file "ca.crt"`},
		{reason: "there is no first file", ref: providers.Ref{Key: "smtp", Property: "file/"}, failure: "no files"},
		{reason: "a title is ambiguous", ref: providers.Ref{Key: "twin"}, failure: `vault "prod": 2 items have this title`},
		{reason: "a label is ambiguous", ref: providers.Ref{Key: "sections", Property: "url"}, failure: `several fields have the label "url"`},
		{reason: "another label's twin does not matter", ref: providers.Ref{Key: "sections", Property: "pin"}, want: "1"},
		{reason: "quotes stay text", ref: providers.Ref{Key: `say "hi" \ bye`}, want: `of say "hi" \ bye`},
		{reason: "a title cannot extend the filter", ref: providers.Ref{Key: `x" or title eq "db`}, failure: "no such item"},
		{reason: "a title cannot extend the URL", ref: providers.Ref{Key: "a&b=c #é/.."}, want: "of a&b=c #é/.."},
		{reason: "there are no versions", ref: providers.Ref{Key: "db", Version: "2"}, failure: "remove version"},
		{reason: "a password is no metadata", ref: providers.Ref{Key: "db", Metadata: true}, failure: "remove metadataPolicy"},
	} {
		value, err := client.Get(t.Context(), c.ref)
		if c.failure != "" {
			require.ErrorContains(t, err, c.failure, c.reason)
			require.NotErrorIs(t, err, providers.ErrNotFound, c.reason)
			continue
		}
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, string(value), c.reason)
	}
}

func TestExtract(t *testing.T) {
	client, _ := newAccount().open(t, "prod", "common")
	for _, c := range []struct {
		reason, key, property string
		want                  texts
	}{
		{"an item gives its fields, empty ones too", "db", "", texts{"password": "prod-db", "username": "app", "notesPlain": ""}},
		{"a property narrows", "db", "username", texts{"username": "app"}},
		{"a Document gives its files", "tls", "", texts{"tls.crt": "crt", "tls.key": "\x00\xffkey"}},
		{"a property narrows files", "tls", "tls.crt", texts{"tls.crt": "crt"}},
		{"field/ gives a Document's fields", "tls", "field/", texts{"notesPlain": "a note"}},
		{"file/ gives attachments", "db", "file/", texts{"ca.pem": "attached"}},
	} {
		values, err := client.Extract(t.Context(), providers.Ref{Key: c.key, Property: c.property})
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, providertest.Strings(values), c.reason)
	}
	for ref, want := range map[providers.Ref]string{
		{Key: "sections"}:                 `several fields have the label "url"`,
		{Key: "db", Property: "renamed"}:  `no field "renamed"`,
		{Key: "tls", Property: "renamed"}: `no file "renamed"`,
		{Key: "db", Metadata: true}:       "remove metadataPolicy",
	} {
		_, err := client.Extract(t.Context(), ref)
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, providers.ErrNotFound)
	}
}

func TestFind(t *testing.T) {
	client, _ := newAccount().open(t, "prod", "common")
	name := regexp.MustCompile
	for _, c := range []struct {
		reason string
		query  providers.Query
		want   texts
	}{
		{"the first of a name wins, across vaults", providers.Query{Name: name("^(password|port)$")}, texts{"password": "prod-db", "port": "5432"}},
		{"files are not found", providers.Query{Name: name(`\.(pem|crt)$`)}, texts{}},
		{"path is a title", providers.Query{Path: "smtp"}, texts{"password": "common-smtp"}},
		{"tags search the first vault and ignore path", providers.Query{Path: "smtp", Tags: texts{"team": "any"}, Name: name("^p|crt")}, texts{"password": "prod-db"}},
		{"an item needs every tag", providers.Query{Tags: texts{"team": "", "sql": ""}, Name: name("^p|crt")}, texts{"password": "prod-db"}},
	} {
		values, err := client.Find(t.Context(), c.query)
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, providertest.Strings(values), c.reason)
	}

	_, missing := client.Find(t.Context(), providers.Query{Path: "renamed"})
	require.ErrorContains(t, missing, "no such item")
	require.NotErrorIs(t, missing, providers.ErrNotFound)
	_, missing = client.Find(t.Context(), providers.Query{EmptyPath: true})
	require.ErrorContains(t, missing, "no such item", "an empty title is not every item")
	_, err := client.Find(t.Context(), providers.Query{Name: name("url")})
	require.ErrorContains(t, err, `item "sections": several fields have the label "url"`)
}

func TestFilesHaveALimitTogether(t *testing.T) {
	server, half := &connect{}, strings.Repeat("x", storehttp.MaxResponseSize/2)
	server.add(server.addVault("prod"), wireItem{Title: "big", Category: "DOCUMENT", Files: []wireFile{{Name: "a", content: half}, {Name: "b", content: half}}})
	client, _ := server.open(t, "prod")
	_, err := client.Extract(t.Context(), providers.Ref{Key: "big"})
	require.ErrorContains(t, err, "limit of 16 MiB")
}

func TestPropertiesShareTheReadOfTheirItem(t *testing.T) {
	client, faults := newAccount().open(t, "prod")
	for round := 1; round <= 2; round++ {
		ctx := providers.WithDue(t.Context(), time.Now())
		for _, property := range []string{"password", "username", "notesPlain"} {
			_, err := client.Get(ctx, providers.Ref{Key: "db", Property: property})
			require.NoError(t, err)
		}
		assert.Len(t, faults.Requests(), 3*round, "each sync lists the vaults, looks the title up and reads the item")
	}
}

func TestVaults(t *testing.T) {
	server := newAccount()
	server.addVault("twin")
	server.addVault("twin")
	server.addVault("PROD")
	for _, c := range []struct{ reason, vault, want, failure string }{
		{reason: "an ID names a vault", vault: server.prodID, want: "prod-db"},
		{reason: "the exact name wins", vault: "prod", want: "prod-db"},
		{reason: "case does not matter otherwise", vault: "Common", want: "common-db"},
		{reason: "a missing vault is not passed over", vault: "gone", failure: `vaults: the token can read no vault "gone"`},
		{reason: "a name is ambiguous", vault: "twin", failure: `2 vaults are named "twin"`},
	} {
		client, _ := server.open(t, c.vault, "common")
		value, err := client.Get(t.Context(), providers.Ref{Key: "db"})
		if c.failure != "" {
			require.ErrorContains(t, err, c.failure, c.reason)
			require.ErrorContains(t, client.Check(t.Context()), c.failure, c.reason)
			continue
		}
		require.NoError(t, err, c.reason)
		require.NoError(t, client.Check(t.Context()), c.reason)
		assert.Equal(t, c.want, string(value), c.reason)
	}
}

func TestOddAnswers(t *testing.T) {
	for _, c := range []struct {
		reason  string
		skip    int
		status  int
		body    any
		failure string
	}{
		{"a refused lookup does not fall through to the next vault", 1, 403, wireError{403, "not in scope"}, "403 Forbidden: not in scope"},
		{"a passing loss of access is repeated", 1, 403, wireError{403, "Authorization: token does not have access to vault x"}, ""},
		{"the token is not repeated", 0, 401, wireError{401, "bad token " + token}, "bad token ***"},
		{"another server's message is not repeated", 0, 400, texts{"message": token}, "400 Bad Request"},
		{"an empty object is no item", 2, 200, texts{}, "not one of 1Password Connect's"},
	} {
		client, faults := newAccount().open(t, "prod", "common")
		faults.Answers = map[providertest.Fault]http.HandlerFunc{
			providertest.Denied: func(w http.ResponseWriter, _ *http.Request) { answer(w, c.status, c.body) },
		}
		faults.Plan(providertest.Denied, c.skip, 1)
		values, err := client.Extract(t.Context(), providers.Ref{Key: "db"})
		if c.failure == "" {
			require.NoError(t, err, c.reason)
			assert.Equal(t, "prod-db", string(values["password"]), c.reason)
			continue
		}
		require.ErrorContains(t, err, c.failure, c.reason)
		assert.NotContains(t, err.Error(), token, c.reason)
	}
}

func TestOpen(t *testing.T) {
	faults := providertest.NewFaults(t)
	address := faults.Serve(newAccount())
	tied := storeConfig(address, token, "prod", "common")
	tied.Spec.Provider.OnePassword.Vaults["common"] = tied.Spec.Provider.OnePassword.Vaults["prod"]
	for failure, config := range map[string]providers.Config{
		"connectHost: must be a URL":                     storeConfig("connect:8080", token, "prod"),
		"connectHost: must be a URL such as":             storeConfig(address+"/other?"+token, token, "prod"),
		"vaults: name at least one":                      storeConfig(address, token),
		`vaults: "common" and "prod" have the same rank`: tied,
		"connectTokenSecretRef: the token is empty":      storeConfig(address, "\n", "prod"),
		"is not one line":                                storeConfig(address, token+"\n"+token, "prod"),
	} {
		_, err := Provider.Open(t.Context(), config)
		require.ErrorContains(t, err, failure)
		assert.NotContains(t, err.Error(), token)
	}

	client := providertest.Open(t, Provider, storeConfig(address+"/\n", "\ufeff"+token+"\r\n", "prod"))
	assert.Empty(t, faults.Requests(), "opening asks nothing")
	require.NoError(t, client.Check(t.Context()), "an address and a token work as editors save them")
}
