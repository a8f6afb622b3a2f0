package values

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

func rewriting(operations string) string {
	return "dataFrom: [{find: {name: {regexp: .}}, rewrite: [" + operations + "]}]"
}

func TestRenaming(t *testing.T) {
	secrets := texts{"team/a": "1", "team/b": "2"}
	runFetchCases(t, map[string]fetchCase{
		"each rewrite sees the last one's keys": {
			secrets: secrets, spec: rewriting(`{regexp: {source: "team/(.*)", target: "db-$1"}}, {transform: {template: "{{ .value | upper }}"}}`),
			want: texts{"DB-A": "1", "DB-B": "2"},
		},
		"keys rewritten to nothing are dropped": {
			secrets: texts{"a": "1", "b": "2", "c": "3"}, spec: rewriting(`{regexp: {source: "[ab]", target: ""}}`), want: texts{"c": "3"},
		},
		"two values cannot share a key": {
			secrets: secrets, spec: rewriting(`{regexp: {source: /.*, target: ""}}`),
			err: `spec.dataFrom[0].rewrite[0]: find: "team/a" and "team/b" both become "team"`,
		},
		"equal values can": {secrets: texts{"a": "1", "b": "1"}, spec: rewriting(`{regexp: {source: ., target: c}}`), want: texts{"c": "1"}},
		"a bad expression names its rewrite": {
			secrets: secrets, spec: rewriting(`{regexp: {source: a, target: c}}, {regexp: {source: "(", target: ""}}`),
			err: "spec.dataFrom[0].rewrite[1]: find: regexp.source: error parsing regexp: missing closing ): `(`",
		},
		"a key may be long between two rewrites": {
			secrets: texts{"a": "1"}, spec: rewriting(`{transform: {template: "{{ repeat 5000 .value }}"}}, {transform: {template: "{{ len .value }}"}}`), want: texts{"5000": "1"},
		},
		"an empty rewrite is an error": {secrets: secrets, spec: rewriting("{}"), err: "spec.dataFrom[0].rewrite[0]: find: set one of regexp, transform and merge"},
	})
}

func TestTransformDelimiters(t *testing.T) {
	flags := template.Options{LeftDelimiter: "<<", RightDelimiter: ">>"}
	for reason, spec := range map[string]string{
		"the flags are the default": rewriting(`{transform: {template: "<< .value >>x"}}`),
		"the template's own win":    rewriting(`{transform: {template: "[[ .value ]]x"}}`) + "\ntarget: {template: {delimiters: {left: '[[', right: ']]'}}}",
	} {
		result, err := readAndGenerate(t.Context(), parseSpec(t, spec), sourcesWith(t, texts{"a": "1"}), flags)
		require.NoError(t, err, reason)
		assert.Equal(t, map[string][]byte{"ax": []byte("1")}, result.Data, reason)
	}
}

func TestTransformsShareOneBudget(t *testing.T) {
	secrets := texts{}
	for i := range 10_000 {
		secrets[strconv.Itoa(i)] = "1"
	}
	spec := parseSpec(t, rewriting(`{transform: {template: "{{ repeat 4000 \"x\" }}{{ .value }}"}}`))
	_, err := readAndGenerate(t.Context(), spec, sourcesWith(t, secrets), template.Options{})
	require.ErrorContains(t, err, "spec.dataFrom[0].rewrite[0]: find: ")
	require.ErrorContains(t, err, "limit of its budget")
}

func TestMerge(t *testing.T) {
	secrets := texts{"a": `{"x": "a", "only": "1"}`, "b": `{"x": "b"}`, "c": `{"x": "c"}`}
	runFetchCases(t, map[string]fetchCase{
		"a conflict is an error": {
			secrets: secrets, spec: rewriting("{merge: {}}"),
			err: `spec.dataFrom[0].rewrite[0]: find: merge: both "a" and "b" hold "x"; with conflictPolicy Ignore the last wins`,
		},
		"the last in sorted order wins": {secrets: secrets, spec: rewriting("{merge: {conflictPolicy: Ignore}}"), want: texts{"x": "c", "only": "1"}},
		"priority keys come last, in their order": {
			secrets: secrets, spec: rewriting("{merge: {conflictPolicy: Ignore, priority: [b, a]}}"), want: texts{"x": "a", "only": "1"},
		},
		"an absent priority key is an error": {
			secrets: secrets, spec: rewriting("{merge: {priority: [a, z]}}"),
			err: `spec.dataFrom[0].rewrite[0]: find: merge.priority[1]: there is no key "z"; priorityPolicy IgnoreNotFound would skip it`,
		},
		"unless it may be absent": {
			secrets: secrets, spec: rewriting("{merge: {conflictPolicy: Ignore, priority: [b, z], priorityPolicy: IgnoreNotFound}}"),
			want: texts{"x": "b", "only": "1"},
		},
		"members are spelled anew, and no number is rounded": {
			secrets: texts{"a": `{"f": 1.10, "e": 1e21, "i": 98765432109876543210, "r": 0.12345678901234567891, "t": true, "z": null, "o": {"b": [2.50, 87654321], "a": "<"}}`},
			spec:    rewriting("{merge: {}}"),
			want:    texts{"f": "1.1", "e": "1000000000000000000000", "i": "98765432109876543210", "r": "0.12345678901234567891", "t": "true", "z": "", "o": `{"a":"\u003c","b":[2.5,87654321]}`},
		},
		"JSON keeps the input beside the merged object": {
			secrets: texts{"a": `{"y": "<&>"}`, "b": `{"x": 1}`}, spec: rewriting("{merge: {strategy: JSON, into: all}}"),
			want: texts{"a": `{"y": "<&>"}`, "b": `{"x": 1}`, "all": `{"x":1,"y":"<&>"}`},
		},
		"JSON of nothing is an empty object": {spec: rewriting("{merge: {strategy: JSON, into: all}}"), want: texts{"all": "{}"}},
		"JSON needs into": {
			secrets: secrets, spec: rewriting("{merge: {strategy: JSON}}"),
			err: "spec.dataFrom[0].rewrite[0]: find: merge.into: must be set for the strategy JSON",
		},
		"text is not quoted back": {
			secrets: texts{"a": `{"x": 1} hunter2`}, spec: rewriting("{merge: {}}"),
			err: `spec.dataFrom[0].rewrite[0]: find: merge: the value of "a" is not a JSON object`,
		},
		"a list is no object": {
			secrets: texts{"a": `["hunter2"]`}, spec: rewriting("{merge: {}}"),
			err: `spec.dataFrom[0].rewrite[0]: find: merge: the value of "a" is not a JSON object`,
		},
	})
}
