package providers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
)

func TestPropertiesOfAText(t *testing.T) {
	entry := providers.Entry{Destination: providers.Destination{SourceKey: "k"}, Source: providers.Source{Data: map[string][]byte{"k": []byte("v")}}}
	for _, test := range []struct{ before, part, want, failure string }{
		{before: "", part: "a.b", want: `{"a":{"b":"v"}}`},
		{before: `{"n": 1.50,  "a.b": "x"}`, part: "a.b", want: `{"n": 1.50,  "a.b": "v"}`},
		{before: `{"a": "\u0076"}`, part: "a", want: `{"a": "\u0076"}`},
		{before: "plain", part: "a", failure: "not a JSON object"},
		{before: "[]", part: "0", failure: "not a JSON object"},
		{before: "{}", part: "a.999999999", failure: "more than three digits"},
		{before: "{}", part: "a*", failure: "not a plain path"},
	} {
		draft := providers.NewTextDraft([]byte(test.before), test.before != "")
		if err := draft.Set(t.Context(), test.part, entry); test.failure != "" {
			require.ErrorContains(t, err, test.failure, test.part)
			assert.False(t, draft.Changed())
		} else {
			require.NoError(t, err)
			assert.Equal(t, test.want, string(draft.Bytes()))
			assert.Equal(t, test.want != test.before, draft.Changed())
		}
	}

	draft := providers.NewTextDraft([]byte(`{"a": {"b": "v"}, "c": ""}`), true)
	for _, part := range []string{"a.b", "c"} {
		isEmpty, err := draft.Remove(part)
		require.NoError(t, err)
		assert.Equal(t, part == "c", isEmpty)
	}
}

func TestTextDraftKeepsTheTypesOfEqualMembers(t *testing.T) {
	const stored = `{"port": 5432, "pool": {"b": 1, "a": true}, "user": "old"}`
	for _, test := range []struct{ name, part, port, user, want string }{
		{"nothing differs", "", "5432", "old", stored},
		{"another member differs", "", "5432", "new", `{"pool":{"b":1,"a":true},"port":5432,"user":"new"}`},
		{"it differs", "", "5433", "old", `{"pool":{"b":1,"a":true},"port":"5433","user":"old"}`},
		{"an equal property", "port", "5432", "old", stored},
	} {
		draft := providers.NewTextDraft([]byte(stored), true)
		data := map[string][]byte{"port": []byte(test.port), "pool": []byte(`{"a":true,"b":1}`), "user": []byte(test.user)}
		entry := providers.Entry{Destination: providers.Destination{SourceKey: test.part}, Source: providers.Source{Data: data}}
		require.NoError(t, draft.Set(t.Context(), test.part, entry))
		assert.Equal(t, test.want, string(draft.Bytes()), test.name)
	}
}
