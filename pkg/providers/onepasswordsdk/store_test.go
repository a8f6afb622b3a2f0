package onepasswordsdk

import (
	"context"
	"regexp"
	"slices"
	"testing"
	"time"

	op "github.com/1password/onepassword-sdk-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// behind gives a provider that reaches the account through the faults of the latest Config.
func behind(held *account) (providers.Provider, func(*testing.T, *providertest.Faults) providers.Config) {
	var latest providers.Provider
	provider := Provider
	provider.Open = func(ctx context.Context, config providers.Config) (providers.Client, error) {
		return latest.Open(ctx, config)
	}
	return provider, func(_ *testing.T, faults *providertest.Faults) providers.Config {
		latest = link{held, faults}.provider(0, 200*time.Millisecond)
		return config(home)
	}
}

func TestContract(t *testing.T) {
	held := &account{}
	provider, configure := behind(held)
	providertest.Contract{
		Provider: provider, Config: configure, Put: held.putEntry,
		// The SDK has its own connections, so it has no redirects, failover or User-Agent to test. TestOutage has the 502.
		Lacks: providertest.Lacks{
			WholeSecret: true, NotFoundOnGet: true, NotFoundOnExtract: true, Retry: true,
			Faults: []providertest.Fault{providertest.Redirected, providertest.Broken},
		},
	}.Run(t)
}

func TestWriteContract(t *testing.T) {
	held := &account{}
	provider, configure := behind(held)
	providertest.WriteContract{
		Provider: provider, Config: configure, Put: held.putEntry, Read: held.fields, Lacks: providertest.WriteLacks{Retry: true},
		IsWrite: func(request providertest.Request) bool {
			return slices.Contains([]string{"Create", "Put", "Delete"}, request.Method)
		},
	}.Run(t)
}

func TestNothingStartsTheSDKButARead(t *testing.T) {
	l := newLink()
	client := l.open(t, home)
	require.ErrorIs(t, client.Check(t.Context()), providers.ErrCannotCheck)
	assert.Empty(t, l.calls())

	_, err := client.Find(t.Context(), providers.Query{})
	require.NoError(t, err)
	require.NoError(t, client.Check(t.Context()))
	assert.Equal(t, map[string]int{"SignIn": 1, "Vaults": 1, "List": 1}, l.calls())
}

func TestReferences(t *testing.T) {
	l := newLink()
	in := func(section, value string) op.ItemField {
		return op.ItemField{ID: value, Title: "host", Value: value, SectionID: &section, FieldType: op.ItemFieldTypeText}
	}
	item := l.put(op.Item{
		Title: "DB", Sections: []op.ItemSection{{ID: "a", Title: "main"}, {ID: "b", Title: "spare"}},
		Fields: []op.ItemField{field("password", "hunter2"), in("a", "one"), in("b", "two"), {ID: "key", Title: "key", FieldType: op.ItemFieldTypeSSHKey}},
	})
	prefix := "op://" + vaultID + "/" + item.ID + "/"
	l.others[prefix+"key"], l.others[prefix+"code?attribute=otp"] = "PEM", "123456"
	client := l.open(t, home)

	for range 2 {
		for ref, want := range map[providers.Ref]string{
			{Key: "DB/password"}: "hunter2", {Key: "/db/Password", Property: "ignored"}: "hunter2", {Key: item.ID + "/password"}: "hunter2",
			{Key: "DB", Property: "password"}: "hunter2", {Key: "DB/spare/host"}: "two", {Key: "DB/a/host"}: "one",
			{Key: "DB/key"}: "PEM", {Key: "DB/code?attribute=otp"}: "123456",
		} {
			value, err := client.Get(t.Context(), ref)
			require.NoError(t, err, ref)
			assert.Equal(t, want, string(value), ref)
		}
	}
	for ref, want := range map[providers.Ref]string{
		{Key: "DB/host"}: "field cannot be found", {Key: "DB"}: "<item>/<field>", {Key: "absent/x"}: "no such item", {Key: "DB/password", Version: "1"}: "remove version",
	} {
		_, err := client.Get(t.Context(), ref)
		require.ErrorContains(t, err, want)
	}
	_, err := client.Extract(t.Context(), providers.Ref{Key: "DB"})
	require.ErrorContains(t, err, `several fields or files have the name "host"`)
}

func TestFilesAndEnvironments(t *testing.T) {
	l := newLink()
	item := l.put(op.Item{
		Title: "tls", Category: op.ItemCategoryDocument, Fields: []op.ItemField{field("note", "text")},
		Document: &op.FileAttributes{ID: "1", Name: "tls.crt"}, Files: []op.ItemFile{{Attributes: op.FileAttributes{ID: "2", Name: "tls.key"}}},
	})
	l.others[item.ID+"/1"], l.others[item.ID+"/2"] = "\xffcrt", "key"
	l.variables = []op.EnvironmentVariable{{Name: "A", Value: "1"}, {Name: "B", Value: "2"}}
	vault, environment := l.open(t, home), l.open(t, v1.OnePasswordSDKProvider{Environment: "id"})
	texts := func(values map[string][]byte, err error) map[string]string {
		require.NoError(t, err)
		return providertest.Strings(values)
	}

	assert.Equal(t, map[string]string{"tls.crt": "\xffcrt", "tls.key": "key"}, texts(vault.Extract(t.Context(), providers.Ref{Key: "tls"})))
	assert.Equal(t, map[string]string{"note": "text"}, texts(vault.Extract(t.Context(), providers.Ref{Key: item.ID, Property: "field/"})))
	assert.Equal(t, map[string]string{"note": "text", "tls.key": "key"}, texts(vault.Find(t.Context(), providers.Query{Path: "tls"})))
	assert.Equal(t, map[string]string{"A": "1", "B": "2"}, texts(environment.Extract(t.Context(), providers.Ref{Key: "any"})))
	assert.Equal(t, map[string]string{"B": "2"}, texts(environment.Find(t.Context(), providers.Query{Name: regexp.MustCompile("B")})))
	value, err := environment.Get(t.Context(), providers.Ref{Key: "A"})
	require.NoError(t, err)
	assert.Equal(t, "1", string(value))
	_, err = environment.(providers.Writer).Locate(providers.Destination{Key: "A"})
	require.ErrorContains(t, err, "can only be read")
}

func TestPushKeepsWhatOthersPutThere(t *testing.T) {
	l := newLink()
	pusher := providertest.NewPusher(t, l.open(t, home))
	whole := providers.Destination{Key: "app", Metadata: providertest.Metadata(`{"tags": ["pushed"]}`)}
	require.NoError(t, pusher.Push(pusher.Item(whole, map[string]string{"a": "1", "b": "2"})))

	edited := l.items[0]
	edited.Notes, edited.Tags, edited.Fields = "by hand", append(edited.Tags, "mine"), append(edited.Fields, field("own", "x"))
	l.put(edited)
	require.ErrorContains(t, pusher.Push(pusher.Item(whole, map[string]string{"a": "3"})), "someone else has changed it")
	require.NoError(t, pusher.Push(pusher.Item(whole, map[string]string{"a": "3", "b": "2"})))
	require.NoError(t, pusher.Push(pusher.Item(whole, map[string]string{"a": "3"})))
	assert.Equal(t, map[string]string{"a": "3", "own": "x"}, l.fields(t, "app"))

	require.NoError(t, pusher.Delete(pusher.Entries...))
	assert.Equal(t, map[string]string{"own": "x"}, l.fields(t, "app"))
	assert.Equal(t, "by hand", l.items[0].Notes)
	assert.Equal(t, []string{"pushed", "mine"}, l.items[0].Tags)
}

func TestTakeoverWritesNothing(t *testing.T) {
	l := newLink()
	pushed := op.ItemField{ID: "password", Title: "password", Value: "x", FieldType: op.ItemFieldTypeText, SectionID: new("")}
	l.put(op.Item{Title: "app", Category: op.ItemCategoryServer, Tags: []string{"a"}, Fields: []op.ItemField{pushed}})
	pusher := providertest.NewPusher(t, l.open(t, home))
	settings := providertest.Metadata(`{"tags": ["a"], "fieldType": "String"}`)
	require.NoError(t, pusher.Push(pusher.Item(providers.Destination{Key: "app", SourceKey: "k", Metadata: settings}, map[string]string{"k": "x"})))
	require.NoError(t, pusher.Push(pusher.Item(providers.Destination{Key: "app", Metadata: settings}, map[string]string{"password": "x"})))
	assert.Zero(t, l.calls()["Put"])

	date := providers.Destination{Key: "app", Property: "day", SourceKey: "k", Metadata: providertest.Metadata(`{"fieldType": "date"}`)}
	require.ErrorContains(t, pusher.Push(pusher.Item(date, map[string]string{"k": "soon"})), "such as 2006-01-02")
}
