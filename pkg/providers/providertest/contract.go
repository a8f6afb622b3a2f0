package providertest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
)

// Contract is the suite that every provider passes.
type Contract struct {
	Provider providers.Provider
	// Put stores a secret in the service.
	Put func(t *testing.T, entry Entry)
	// Rotate gives a secret a new version. It is nil for a service that serves no earlier ones.
	Rotate func(t *testing.T, entry Entry)
	// Config gives the settings of a store that reaches the service through faults. Each case calls it.
	// Keep the store's retries few and quick.
	Config func(t *testing.T, faults *Faults) providers.Config
	// PageSize is the most entries that the service lists at once. Find gets more than that to find.
	PageSize int
	Lacks    Lacks
}

// Entry is a secret. Its name has only lower-case letters, digits and dashes.
type Entry struct {
	Name         string
	Fields, Tags map[string]string
}

// JSON gives the fields as an object, for a service that keeps one text for each secret.
func (e Entry) JSON() string {
	// A map of strings always encodes.
	text, _ := json.Marshal(e.Fields)
	return string(text)
}

// Lacks says where a provider departs from the full contract.
type Lacks struct {
	// WholeSecret: Get without a property does not give all fields as a JSON object.
	WholeSecret bool
	// Property: Get does not pick a field.
	Property bool
	// Find must then fail.
	Find bool
	// Tags: Find does not match the names and values of tags.
	Tags bool
	// NotFoundOnGet and NotFoundOnExtract: a missing secret must then be an ordinary error.
	NotFoundOnGet, NotFoundOnExtract bool
	// Retry: a throttled request is not repeated.
	Retry bool
	// Faults are those that the service's protocol cannot have.
	Faults []Fault
}

var (
	login = Entry{Name: "contract-login", Fields: map[string]string{
		"username": "admin",
		"password": Planted + " \"quoted\" <é> {{ .x }}\n",
	}}
	batchTags = map[string]string{"contract": "batch"}
	batchName = regexp.MustCompile(`^contract-batch-\d+$`)
)

// Run stores the suite's secrets, whose names start with `contract-`, and runs its cases.
func (c Contract) Run(t *testing.T) {
	c.Put(t, login)
	for _, entry := range c.batch() {
		c.Put(t, entry)
	}
	t.Run("check", c.check)
	t.Run("get", c.get)
	t.Run("extract", c.extract)
	t.Run("missing", c.missing)
	t.Run("find", c.find)
	t.Run("versions", c.versions)
	for _, fault := range []Fault{Denied, Unauthorized, Throttled, Broken, Garbled, Dropped, TimedOut, Redirected} {
		if !slices.Contains(c.Lacks.Faults, fault) {
			t.Run(string(fault), func(t *testing.T) { c.meet(t, fault) })
		}
	}
	if !c.Lacks.Retry {
		t.Run("throttled once", c.throttledOnce)
	}
	if !c.Lacks.Find {
		t.Run("find fails halfway", c.findFailsHalfway)
	}
	c.runRecovery(t)
}

// Open opens a store until the test ends.
func Open(t testing.TB, provider providers.Provider, config providers.Config) providers.Client {
	t.Helper()
	// A client must not keep the context that opened it.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client, err := provider.Open(ctx, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close(context.Background())) })
	return client
}

func (c Contract) open(t *testing.T) (providers.Client, *Faults) {
	faults := NewFaults(t)
	client := Open(t, c.Provider, c.Config(t, faults))
	t.Cleanup(func() { faults.Set(Healthy) })
	return client, faults
}

// batch names each entry's field as the entry, because some services find fields and not secrets.
func (c Contract) batch() []Entry {
	if c.Lacks.Find {
		return nil
	}
	entries := make([]Entry, c.PageSize+3)
	for i := range entries {
		name := fmt.Sprintf("contract-batch-%d", i)
		entries[i] = Entry{Name: name, Fields: map[string]string{name: batchValue(name)}, Tags: batchTags}
	}
	return entries
}

func batchValue(name string) string { return Planted + "-of-" + name + "." }

func (c Contract) check(t *testing.T) {
	client, faults := c.open(t)
	if err := client.Check(t.Context()); err != nil {
		require.ErrorIs(t, err, providers.ErrCannotCheck)
	} else {
		assert.NotEmpty(t, faults.Requests(), "a check that asks the service nothing must give ErrCannotCheck")
	}
}

func (c Contract) get(t *testing.T) {
	client, _ := c.open(t)
	if !c.Lacks.WholeSecret {
		whole, err := client.Get(t.Context(), providers.Ref{Key: login.Name})
		require.NoError(t, err)
		assert.JSONEq(t, login.JSON(), string(whole))
	}
	if c.Lacks.Property {
		return
	}
	for name, want := range login.Fields {
		value, err := client.Get(t.Context(), providers.Ref{Key: login.Name, Property: name})
		require.NoError(t, err)
		assert.Equal(t, want, string(value))
	}
	_, err := client.Get(t.Context(), providers.Ref{Key: login.Name, Property: "absent"})
	requireFailure(t, err, false, "a missing property")
}

func (c Contract) extract(t *testing.T) {
	client, _ := c.open(t)
	fields, err := client.Extract(t.Context(), providers.Ref{Key: login.Name})
	require.NoError(t, err)
	assert.Equal(t, login.Fields, Strings(fields))
}

func (c Contract) missing(t *testing.T) {
	client, _ := c.open(t)
	_, err := client.Get(t.Context(), providers.Ref{Key: "contract-absent"})
	requireFailure(t, err, !c.Lacks.NotFoundOnGet, "Get")
	_, err = client.Extract(t.Context(), providers.Ref{Key: "contract-absent"})
	requireFailure(t, err, !c.Lacks.NotFoundOnExtract, "Extract")
}

func (c Contract) find(t *testing.T) {
	client, _ := c.open(t)
	none, err := client.Find(t.Context(), providers.Query{Name: regexp.MustCompile("^contract-absent$")})
	if c.Lacks.Find {
		requireFailure(t, err, false, "a provider that cannot find must say so")
		return
	}
	require.NoError(t, err, "no match is not an error")
	assert.Empty(t, none)

	var names []string
	for _, entry := range c.batch() {
		names = append(names, entry.Name)
	}
	queries := []providers.Query{{Name: batchName}}
	if !c.Lacks.Tags {
		queries = append(queries, providers.Query{Tags: batchTags})
	}
	for _, query := range queries {
		found, err := client.Find(t.Context(), query)
		require.NoError(t, err)
		assert.ElementsMatch(t, names, slices.Collect(maps.Keys(found)), "%+v", query)
		for name, value := range found {
			assert.Contains(t, string(value), batchValue(name))
		}
	}
}

// Strings makes the result of Extract or Find easy to compare.
func Strings(values map[string][]byte) map[string]string {
	texts := make(map[string]string, len(values))
	for key, value := range values {
		texts[key] = string(value)
	}
	return texts
}
