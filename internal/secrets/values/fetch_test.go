package values

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/template"
)

const generatorEntry = "sourceRef: {generatorRef: {kind: Password, name: generator}}"

func TestOrder(t *testing.T) {
	secrets := texts{"one": `{"a": "1", "b": "1", "c": "1"}`, "two": `{"b": "2", "c": "2"}`, "three": "3"}
	runFetchCases(t, map[string]fetchCase{
		"a later dataFrom wins, and data wins over all": {
			secrets: secrets,
			spec:    "{data: [{secretKey: c, remoteRef: {key: three}}], dataFrom: [{extract: {key: one}}, {extract: {key: two}}]}",
			want:    texts{"a": "1", "b": "2", "c": "3"},
		},
		"a skipped entry leaves the earlier value": {
			secrets: secrets,
			spec:    "{target: {deletionPolicy: Merge}, data: [{secretKey: c, remoteRef: {key: three}}, {secretKey: c, remoteRef: {key: absent}}]}",
			want:    texts{"c": "3"}, missing: []Missing{{Path: "spec.data[1]", Key: "absent"}},
		},
	})
}

func TestMissingSecrets(t *testing.T) {
	const both = "data: [{secretKey: a, remoteRef: {key: gone}}], dataFrom: [{extract: {key: lost}}]"
	skipped := []Missing{{Path: "spec.dataFrom[0]", Key: "lost"}, {Path: "spec.data[0]", Key: "gone"}}
	runFetchCases(t, map[string]fetchCase{
		"Retain fails on a value":   {spec: "data: [{secretKey: a, remoteRef: {key: gone}}]", err: `spec.data[0]: key "gone": not found in the store`},
		"Retain fails on a set":     {spec: "dataFrom: [{extract: {key: lost}}]", err: `spec.dataFrom[0]: key "lost": not found in the store`},
		"Delete skips":              {spec: "{target: {deletionPolicy: Delete}, " + both + "}", want: texts{}, missing: skipped},
		"Merge skips":               {spec: "{target: {deletionPolicy: Merge}, " + both + "}", want: texts{}, missing: skipped},
		"no match is not a missing": {spec: "dataFrom: [{find: {name: {regexp: x}}}]", want: texts{}},
		"optional skips under Retain, rewrites and all": {
			spec: "{data: [{secretKey: a, remoteRef: {key: gone, optional: true}}], dataFrom: [{extract: {key: lost, optional: true}, rewrite: [{merge: {priority: [x]}}]}]}",
			want: texts{}, missing: []Missing{{"spec.dataFrom[0]", "lost", true}, {"spec.data[0]", "gone", true}},
		},
		"a missing store is no missing value": {
			spec: "{target: {deletionPolicy: Delete}, secretStoreRef: {name: other}, data: [{secretKey: a, remoteRef: {key: k, optional: true}}]}",
			err:  "spec.data[0]: SecretStore other: not found in the store",
		},
		"a missing store is no missing set": {
			spec: "{target: {deletionPolicy: Delete}, secretStoreRef: {name: other}, dataFrom: [{extract: {key: k, optional: true}}]}",
			err:  `spec.dataFrom[0]: key "k": SecretStore other: not found in the store`,
		},
		"a missing generator is no missing set": {
			spec: "{target: {deletionPolicy: Delete}, dataFrom: [{sourceRef: {generatorRef: {kind: UUID, name: other}}}]}",
			err:  "spec.dataFrom[0]: UUID other: not found in the store",
		},
	})
}

func TestAFailedReadIsNeverSkipped(t *testing.T) {
	sealed := errors.New("sealed")
	for _, entry := range []string{
		"data: [{secretKey: a, remoteRef: {key: k, optional: true}}]",
		"dataFrom: [{extract: {key: k, optional: true}}]",
		"dataFrom: [{find: {path: p}}]",
	} {
		spec := parseSpec(t, "{target: {deletionPolicy: Delete}, "+entry+"}")
		_, err := readAndGenerate(t.Context(), spec, &testSources{reader: &cannedReader{err: sealed}}, template.Options{})
		require.ErrorIs(t, err, sealed, entry)
	}
}

func TestOnlyAnOptionalEntrySkipsMissingMetadata(t *testing.T) {
	for optional, want := range map[string]error{"false": providers.ErrNoMetadata, "true": nil} {
		spec := parseSpec(t, "{target: {deletionPolicy: Delete}, dataFrom: [{extract: {key: k, metadataPolicy: Fetch, optional: "+optional+"}}]}")
		_, err := readAndGenerate(t.Context(), spec, &testSources{reader: &cannedReader{err: providers.ErrNoMetadata}}, template.Options{})
		require.ErrorIs(t, err, want)
	}
}

func TestKeys(t *testing.T) {
	const extract = "dataFrom: [{extract: {key: k}}]"
	runFetchCases(t, map[string]fetchCase{
		"bad runes become underscores, and letters of any script stay": {
			secrets: texts{"k": `{"a/b c": "1", "ü-x_y.z": "2"}`}, spec: extract, want: texts{"a_b_c": "1", "ü-x_y.z": "2"},
		},
		"Unicode spells the code point": {
			secrets: texts{"a/b": "1", "a😀": "2"}, spec: "dataFrom: [{find: {name: {regexp: a}, conversionStrategy: Unicode}}]",
			want: texts{"a_U002f_b": "1", "a_U1f600_": "2"},
		},
		"an empty key is dropped": {secrets: texts{"k": `{"": "1", "a": "2"}`}, spec: extract, want: texts{"a": "2"}},
		"a collision is an error": {
			secrets: texts{"k": `{"a/b": "1", "a_b": "2"}`}, spec: extract,
			err: `spec.dataFrom[0]: key "k": "a/b" and "a_b" both convert to "a_b"; tell them apart with conversionStrategy Unicode or a rewrite`,
		},
		"253 bytes pass": {secrets: texts{"k": `{"` + strings.Repeat("x", 253) + `": "1"}`}, spec: extract, want: texts{strings.Repeat("x", 253): "1"}},
		"254 bytes do not": {
			secrets: texts{"k": `{"` + strings.Repeat("x", 254) + `": "1"}`}, spec: extract,
			err: `spec.dataFrom[0]: key "k": the key that starts with "xxxxxxxxxxxxxxxxxxxx" has 254 bytes, and the limit is 253`,
		},
		"a rewrite turns conversion off": {
			secrets: texts{"k": `{"a/b": "1"}`}, spec: "dataFrom: [{extract: {key: k}, rewrite: [{regexp: {source: a, target: c}}]}]",
			err: `spec.dataFrom[0]: key "k": "c/b" is not a valid key: rewrite it to letters, digits, '-', '.' and '_'`,
		},
		"a generator's keys are not converted": {
			secrets: texts{"a/b": "1"}, spec: "dataFrom: [{" + generatorEntry + "}]",
			err: `spec.dataFrom[0]: "a/b" is not a valid key: rewrite it to letters, digits, '-', '.' and '_'`,
		},
		"a generator's keys are rewritten": {
			secrets: texts{"password": "aGk="}, spec: "dataFrom: [{" + generatorEntry + ", rewrite: [{regexp: {source: word, target: ''}}]}]",
			want: texts{"pass": "aGk="},
		},
		"a bad search names its field": {
			spec: "dataFrom: [{find: {name: {regexp: '('}}}]",
			err:  "spec.dataFrom[0]: find: name.regexp: error parsing regexp: missing closing ): `(`",
		},
		"an entry with no source is an error": {spec: "dataFrom: [{}]", err: "spec.dataFrom[0]: set one of extract, find and sourceRef.generatorRef"},
	})
}

func TestDecoding(t *testing.T) {
	value := func(options string) string { return "data: [{secretKey: a, remoteRef: {key: k, " + options + "}}]" }
	runFetchCases(t, map[string]fetchCase{
		"None leaves base64":           {secrets: texts{"k": "aGk="}, spec: value("decodingStrategy: None"), want: texts{"a": "aGk="}},
		"Base64 may be wrapped":        {secrets: texts{"k": "AAEC\r\n/w==\n"}, spec: value("decodingStrategy: Base64"), want: texts{"a": "\x00\x01\x02\xff"}},
		"Base64URL":                    {secrets: texts{"k": "-_-_"}, spec: value("decodingStrategy: Base64URL"), want: texts{"a": "\xfb\xff\xbf"}},
		"Base64 is not Base64URL":      {secrets: texts{"k": "-_-_"}, spec: value("decodingStrategy: Base64"), err: `spec.data[0]: key "k": the value is not valid Base64`},
		"Base64URL is not Base64":      {secrets: texts{"k": "+/+/"}, spec: value("decodingStrategy: Base64URL"), err: `spec.data[0]: key "k": the value is not valid Base64URL`},
		"a mistyped strategy fails":    {secrets: texts{"k": "aGk="}, spec: value("decodingStrategy: base64"), err: `spec.data[0]: key "k": the decoding strategy "base64" is none of None, Auto, Base64 and Base64URL`},
		"NUL is sought after decoding": {secrets: texts{"k": "AA=="}, spec: value("decodingStrategy: Base64, nullBytePolicy: Fail"), err: `spec.data[0]: key "k": the value holds a NUL byte, and nullBytePolicy is Fail`},
		"Fail passes other values":     {secrets: texts{"k": "hi"}, spec: value("nullBytePolicy: Fail"), want: texts{"a": "hi"}},
		"Auto tries both, then leaves the value": {
			secrets: texts{"a": "aGk=", "b": "-_-_", "c": "no!"}, spec: "dataFrom: [{find: {name: {regexp: .}, decodingStrategy: Auto}}]",
			want: texts{"a": "hi", "b": "\xfb\xff\xbf", "c": "no!"},
		},
		"an error in a set names the member": {
			secrets: texts{"k": `{"a": "x\u0000"}`}, spec: "dataFrom: [{extract: {key: k, nullBytePolicy: Fail}}]",
			err: `spec.dataFrom[0]: key "k": "a": the value holds a NUL byte, and nullBytePolicy is Fail`,
		},
		"decoding follows the rewrites": {
			secrets: texts{"k": `{"a": "aGk="}`}, spec: "dataFrom: [{find: {name: {regexp: k}, decodingStrategy: Base64}, rewrite: [{merge: {}}]}]",
			want: texts{"a": "hi"},
		},
	})
}

func TestRequestsReachTheirSources(t *testing.T) {
	reader := &cannedReader{}
	sources := &testSources{reader: reader}
	spec := parseSpec(t, `
dataFrom:
- find: {path: team, name: {regexp: ^db}, tags: {env: prod}}
- `+generatorEntry+`
- {extract: {key: set, version: "2"}, sourceRef: {storeRef: {name: store, kind: ClusterSecretStore}}}
data:
- {secretKey: a, remoteRef: {key: k, property: p, metadataPolicy: Fetch}, sourceRef: {storeRef: {name: store, kind: SecretStore}}}`)
	_, err := readAndGenerate(t.Context(), spec, sources, template.Options{})
	require.NoError(t, err)

	assert.Equal(t, []providers.Query{{Path: "team", Name: regexp.MustCompile("^db"), Tags: texts{"env": "prod"}}}, reader.queries)
	assert.Equal(t, []providers.Ref{{Key: "set", Version: "2"}, {Key: "k", Property: "p", Metadata: true}}, reader.refs)
	assert.Equal(t, []int{1}, sources.entries)
	stores := []v1.SecretStoreRef{{Name: "store", Kind: "SecretStore"}, {Name: "store", Kind: "ClusterSecretStore"}}
	assert.Equal(t, stores, sources.opened, "each store is opened once")
	assert.Equal(t, stores, StoreRefs(spec))
}

func TestStoreRefsLeavesOutAnUnusedDefault(t *testing.T) {
	spec := parseSpec(t, "{dataFrom: [{"+generatorEntry+"}], data: [{secretKey: a, remoteRef: {key: k}, sourceRef: {storeRef: {name: own}}}]}")
	assert.Equal(t, []v1.SecretStoreRef{{Name: "own", Kind: "SecretStore"}}, StoreRefs(spec))
}

func TestAProvidersAnswerIsNotChanged(t *testing.T) {
	answer := func() map[string][]byte {
		return map[string][]byte{"": []byte("{}"), "a": []byte(`{"x": "aGk="}`)}
	}
	encoded := &cannedReader{set: map[string][]byte{"": nil, "a/b": []byte("aGk=")}}
	_, err := readAndGenerate(t.Context(), parseSpec(t, `
dataFrom: [{extract: {key: k, decodingStrategy: Base64}}]
data: [{secretKey: c, remoteRef: {key: a/b, decodingStrategy: Auto}}]`), &testSources{reader: encoded}, template.Options{})
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"": nil, "a/b": []byte("aGk=")}, encoded.set)

	reader := &cannedReader{set: answer()}
	_, err = readAndGenerate(t.Context(), parseSpec(t, `
dataFrom:
- {find: {}, rewrite: [{merge: {strategy: JSON, into: all, priority: [a]}}]}
- {find: {}, rewrite: [{regexp: {source: a, target: b}}]}`), &testSources{reader: reader}, template.Options{})
	require.NoError(t, err)
	assert.Equal(t, answer(), reader.set)
}

func manyKeys(t testing.TB, count int) (*v1.ExternalSecretSpec, *testSources) {
	secrets := texts{}
	for i := range count {
		secrets["team/"+strconv.Itoa(i)] = fmt.Sprintf(`{"key%d": "aGk="}`, i)
	}
	return parseSpec(t, `
dataFrom:
- find: {name: {regexp: ^team/}, decodingStrategy: Base64}
  rewrite: [{merge: {}}, {regexp: {source: key, target: k}}, {transform: {template: "{{ .value | upper }}"}}]`), sourcesWith(t, secrets)
}

func TestTenThousandKeysAreWithinTheLimits(t *testing.T) {
	spec, sources := manyKeys(t, 10_000)
	result, err := readAndGenerate(t.Context(), spec, sources, template.Options{})
	require.NoError(t, err)
	assert.Len(t, result.Data, 10_000)
	assert.Equal(t, "hi", string(result.Data["K9999"]))
}

func BenchmarkFetch(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			spec, sources := manyKeys(b, count)
			for b.Loop() {
				_, err := readAndGenerate(b.Context(), spec, sources, template.Options{})
				require.NoError(b, err)
			}
		})
	}
}
