package providertest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

// WriteContract is the suite that every provider which writes passes. It pushes by the controller's own rules.
// The names of its secrets have only lower-case letters, digits and dashes.
type WriteContract struct {
	Provider providers.Provider
	// Config gives the settings of a store that reaches the service through faults. Each case calls it.
	Config func(t *testing.T, faults *Faults) providers.Config
	// Put makes or replaces a secret, as another writer would. A new one has no mark, and one that exists keeps its own.
	Put func(t *testing.T, entry Entry)
	// Read gives a secret's fields, which are the members of the JSON object in a service that keeps one text, or nil if it is missing or deleted.
	Read func(t *testing.T, name string) map[string]string
	// IsWrite tells the requests that change something.
	IsWrite func(Request) bool
	Lacks   WriteLacks
}

// WriteLacks says where a provider departs from the full contract.
type WriteLacks struct {
	// Whole: a secret is pushed only as its properties.
	Whole bool
	// Property: a secret is pushed only whole.
	Property bool
	// CheckAndSet: a write does not notice that the secret has changed since it was read.
	CheckAndSet bool
	// Read: the service cannot be asked what it holds, so another's secret is not noticed.
	Read bool
	// Retry: a throttled write is not repeated.
	Retry bool
	// Faults: no request can be failed, since the service is no server.
	Faults bool
}

type writeCase struct {
	WriteContract
	*Pusher
	name   string
	faults *Faults
}

var (
	firstFields  = map[string]string{"username": "admin", "password": Planted + " \"quoted\" <é> {{ .x }}\n"}
	secondFields = map[string]string{"username": "admin", "password": Planted + "-2"}
	othersFields = map[string]string{"username": "other", "password": Planted + "-of-another"}
)

// Run runs the suite's cases.
func (c WriteContract) Run(t *testing.T) {
	for name, run := range map[string]func(writeCase, *testing.T){
		"create equal change delete": writeCase.lifecycle, "one property": writeCase.property, "anothers secret": writeCase.stranger,
		"anothers property": writeCase.strangersProperty, "property list": writeCase.propertyList,
		"if not exists": writeCase.ifNotExists, "concurrent writer": writeCase.race, "bytes": writeCase.bytes,
		"throttled": writeCase.throttled, "lost answer": writeCase.lostAnswer, "failed read": writeCase.failedRead,
	} {
		t.Run(name, func(t *testing.T) {
			faults := NewFaults(t)
			pusher := NewPusher(t, Open(t, c.Provider, c.Config(t, faults)))
			t.Cleanup(func() { faults.Set(Healthy) })
			run(writeCase{c, pusher, "write-" + strings.ReplaceAll(name, " ", "-"), faults}, t)
		})
	}
}

// items pushes the fields as properties where the provider has them, since that is several entries for one write.
func (c writeCase) items(fields map[string]string) (items []push.Item) {
	if c.Lacks.Property {
		return []push.Item{c.Item(providers.Destination{Key: c.name}, fields)}
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		items = append(items, c.Item(providers.Destination{Key: c.name, Property: field, SourceKey: field}, fields))
	}
	return items
}

func (c writeCase) push(t *testing.T, fields map[string]string) {
	t.Helper()
	require.NoError(t, c.Push(c.items(fields)...))
	require.Equal(t, fields, c.Read(t, c.name))
}

// writes counts the requests of work that change something.
func (c writeCase) writes(work func()) (count int) {
	before := len(c.faults.Requests())
	work()
	for _, request := range c.faults.Requests()[before:] {
		if c.IsWrite(request) {
			count++
		}
	}
	return count
}

func (c writeCase) lifecycle(t *testing.T) {
	c.push(t, firstFields)
	assert.Zero(t, c.writes(func() { c.push(t, firstFields) }), "an equal secret is not written")
	if count := c.writes(func() { c.push(t, secondFields) }); !c.Lacks.Faults {
		assert.Equal(t, 1, count, "a change is one write")
	}
	if !c.Lacks.Whole && !c.Lacks.Property {
		c.Entries = nil
		whole := c.Item(providers.Destination{Key: c.name + "-whole"}, firstFields)
		require.NoError(t, c.Push(whole))
		assert.Equal(t, firstFields, c.Read(t, c.name+"-whole"))
		assert.Zero(t, c.writes(func() { require.NoError(t, c.Push(whole)) }))
		require.NoError(t, c.Delete(c.Entries...))
		assert.Nil(t, c.Read(t, c.name+"-whole"))
		c.name += "-again"
		c.push(t, secondFields)
	}
	written := slices.Clone(c.Entries)
	require.NoError(t, c.Delete(written...))
	assert.Nil(t, c.Read(t, c.name))
	c.Entries = written
	require.NoError(t, c.Delete(written...), "a secret that has gone is deleted")
	c.push(t, firstFields)
}

func (c writeCase) property(t *testing.T) {
	if c.Lacks.Property {
		item := c.Item(providers.Destination{Key: c.name, Property: "password", SourceKey: "password"}, firstFields)
		assert.Empty(t, item.Record.Part, "a property that is ignored must not pass for a part")
		return
	}
	c.push(t, firstFields)
	require.NoError(t, c.Push(c.items(map[string]string{"token": Planted})...))
	assert.Equal(t, map[string]string{"username": "admin", "password": firstFields["password"], "token": Planted}, c.Read(t, c.name))
	require.NoError(t, c.Delete(c.items(map[string]string{"token": ""})[0].Record))
	assert.Equal(t, firstFields, c.Read(t, c.name))
}

func (c writeCase) stranger(t *testing.T) {
	if c.Lacks.Read {
		assert.True(t, c.State(c.name).WriteOnly)
		return
	}
	c.Put(t, Entry{Name: c.name, Fields: othersFields})
	assert.Zero(t, c.writes(func() {
		err := c.Push(c.items(firstFields)...)
		require.ErrorIs(t, err, push.ErrNotOurs)
		assert.NotContains(t, err.Error(), Planted)
	}))
	assert.Equal(t, othersFields, c.Read(t, c.name))

	c.Policy.Adopt = true
	c.push(t, othersFields)
	c.Policy.Adopt = false
	c.push(t, firstFields)
}

func (c writeCase) ifNotExists(t *testing.T) {
	c.Policy.IfNotExists = true
	c.Put(t, Entry{Name: c.name, Fields: othersFields})
	assert.Zero(t, c.writes(func() {
		require.NoError(t, c.Push(c.items(firstFields)...))
		require.NoError(t, c.Delete(c.Entries...))
	}))
	assert.Equal(t, othersFields, c.Read(t, c.name))

	c.name += "-new"
	c.push(t, firstFields)
	require.NoError(t, c.Push(c.items(secondFields)...))
	assert.Equal(t, firstFields, c.Read(t, c.name))
	require.NoError(t, c.Delete(c.Entries...))
	assert.Nil(t, c.Read(t, c.name))
}

func (c writeCase) race(t *testing.T) {
	c.push(t, firstFields)
	c.BeforeCommit = func() { c.Put(t, Entry{Name: c.name, Fields: othersFields}) }
	err := c.Push(c.items(secondFields)...)
	if c.BeforeCommit = nil; c.Lacks.CheckAndSet {
		require.NoError(t, err)
		assert.Equal(t, secondFields["password"], c.Read(t, c.name)["password"])
		return
	}
	require.ErrorIs(t, err, providers.ErrConflict)
	assert.Equal(t, othersFields, c.Read(t, c.name))

	c.name += "-new"
	c.BeforeCommit = func() { c.Put(t, Entry{Name: c.name, Fields: othersFields}) }
	require.ErrorIs(t, c.Push(c.items(firstFields)...), providers.ErrConflict)
	c.BeforeCommit = nil
	require.ErrorIs(t, c.Push(c.items(firstFields)...), push.ErrNotOurs)
	assert.Equal(t, othersFields, c.Read(t, c.name))
}

// bytes takes either answer, since some services hold any bytes.
func (c writeCase) bytes(t *testing.T) {
	const binary = "\xff\x00\xfe" + Planted
	item := c.Item(providers.Destination{Key: c.name, Property: "key", SourceKey: "key"}, map[string]string{"key": binary})
	if err := c.Push(item); err != nil {
		assert.Contains(t, err.Error(), "UTF-8")
		assert.NotContains(t, err.Error(), Planted)
		assert.Nil(t, c.Read(t, c.name))
	} else if !c.Lacks.Read {
		value, _, err := c.load(item.Record).Stored(t.Context(), item.Record.Part)
		require.NoError(t, err)
		assert.Equal(t, binary, string(value))
	}
}

func (c writeCase) throttled(t *testing.T) {
	if !c.Lacks.Faults && !c.Lacks.Retry {
		c.BeforeCommit = func() { c.faults.Plan(Throttled, 0, 1) }
	}
	c.push(t, firstFields)
	c.push(t, secondFields)
}

func (c writeCase) lostAnswer(t *testing.T) {
	if !c.Lacks.Faults {
		c.BeforeCommit = func() { c.faults.LoseAnswer(c.IsWrite) }
		count := c.writes(func() {
			err := c.Push(c.items(firstFields)...)
			require.Error(t, err)
			assert.NotContains(t, err.Error(), Planted)
		})
		assert.Equal(t, 1, count, "a write that may have landed is not repeated")
		assert.Equal(t, pushv1.StatePending, c.Entries[0].State)
	}
	c.BeforeCommit = nil
	c.push(t, secondFields)
	require.NoError(t, c.Delete(c.Entries...))
	assert.Nil(t, c.Read(t, c.name))
}

func (c writeCase) failedRead(t *testing.T) {
	c.Policy.IfNotExists = c.Lacks.Read
	c.Put(t, Entry{Name: c.name, Fields: othersFields})
	for _, fault := range []Fault{Denied, Broken} {
		c.faults.Set(fault)
		assert.Zero(t, c.writes(func() {
			err := c.Push(c.items(firstFields)...)
			require.Error(t, err)
			assert.NotContains(t, err.Error(), Planted)
		}), "a secret that cannot be read is not missing")
	}
	c.faults.Set(Healthy)
	assert.Equal(t, othersFields, c.Read(t, c.name))
}

// Fields reads a text as a JSON object of strings, for WriteContract.Read.
func Fields(t testing.TB, text []byte) (fields map[string]string) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &fields))
	return fields
}
