package providertest

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

// strangersProperty adopts one property of another's secret, which gives no right to the rest.
func (c writeCase) strangersProperty(t *testing.T) {
	if c.Lacks.Read || c.Lacks.Property {
		assert.Nil(t, c.State(c.name).Properties)
		return
	}
	c.Put(t, Entry{Name: c.name, Fields: othersFields})
	c.Policy.Adopt = true
	require.NoError(t, c.Push(c.items(map[string]string{"username": "adopted"})...))
	c.Policy.Adopt = false
	for range 2 {
		require.ErrorIs(t, c.Push(c.items(map[string]string{"password": "taken"})...), push.ErrNotOurs)
		if !c.Lacks.Whole {
			require.ErrorIs(t, c.Push(c.Item(providers.Destination{Key: c.name}, secondFields)), push.ErrNotOurs)
		}
		// The second round is another PushSecret's.
		c.Entries = nil
	}
	require.NoError(t, c.Push(c.items(map[string]string{"password": othersFields["password"]})...))
	require.NoError(t, c.Delete(c.Entries...))
	assert.Equal(t, map[string]string{"username": "adopted", "password": othersFields["password"]}, c.Read(t, c.name), "an equal value is not taken over")
}

// propertyList loses the status, as a rebuilt cluster does.
func (c writeCase) propertyList(t *testing.T) {
	if state := c.State(c.name); state.Properties == nil {
		assert.True(t, !state.CanMark || c.Lacks.Property, "a mark alone would cover the properties of others")
		return
	}
	c.push(t, firstFields)
	require.NoError(t, c.Push(c.items(map[string]string{"token": "1"})...))
	c.Entries = nil
	want := map[string]string{"username": "2", "password": "2", "token": "2"}
	c.push(t, want)

	require.NoError(t, c.Delete(c.items(map[string]string{"token": ""})[0].Record))
	list := c.State(c.name).Properties
	assert.Equal(t, []bool{true, true, false}, []bool{list.Has("username"), list.Has("password"), list.Has("token")})

	c.Entries = nil
	whole := c.Item(providers.Destination{Key: c.name}, secondFields)
	require.NoError(t, c.Push(whole))
	added := maps.Clone(secondFields)
	added["token"] = "theirs"
	c.Put(t, Entry{Name: c.name, Fields: added})
	require.ErrorIs(t, c.Push(whole), push.ErrNotOurs)
	require.NoError(t, c.Delete(c.Entries...))
	assert.Equal(t, added, c.Read(t, c.name))
}
