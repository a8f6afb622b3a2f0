package repo_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

const planted = "hush-user:hush-word"

// waysIntoValues each set the value "secret". The key opens the SOPS files.
func waysIntoValues(t *testing.T) (map[string]files, option) {
	key := sopstest.NewAgeKey(t)
	seal := func(text string) string {
		return sopstest.Encrypt(t, nil, "a.yaml", strings.TrimPrefix(text, "---\n"), "--age="+key.Recipient, onlyData)
	}
	external := func(target string) string {
		return object("SecretStore", "s", "spec: {provider: {sops: {keysRef: {name: age}, source: {flux: {kind: GitRepository, name: flux-system}}}}}") +
			object("ExternalSecret", "v", "spec: {secretStoreRef: {name: s}, data: [{secretKey: p, remoteRef: {key: store.yaml, property: data}}], target: "+target+"}")
	}
	release := func(fields ...string) string { return helmRelease("tiny", append(fields, localChart("tiny"))...) }
	const (
		whole  = "valuesFrom: [{kind: Secret, name: v}]"
		intoIt = "{name: tiny, manifest: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}, "
	)
	ways := map[string]files{
		"a SOPS file of values": {"app/a.yaml": release(whole), "app/v.yaml": seal(object("Secret", "v", `stringData: {values.yaml: "{secret: '`+planted+`', hush: {hush: 31337}}"}`))},
		"a variable": {
			"app/a.yaml": release(`values: {secret: "${P}"}`), "v/v.yaml": seal(object("Secret", "v", "stringData: {P: '"+planted+"'}")),
			"c/ks.yaml": ks("app", "app", from("Secret", "v")) + ks("v", "v", decrypts),
		},
		"an ExternalSecret's template": {"app/a.yaml": release(whole) + external(`{template: {data: {values.yaml: "secret: {{ .p | quote }}"}}}`)},
		"a targetPath":                 {"app/a.yaml": release("valuesFrom: [{kind: Secret, name: v, valuesKey: p, targetPath: secret}]") + external("{}")},
		"a merge into spec.values": {"app/a.yaml": release("values: {other: 1}") +
			external(intoIt+`creationPolicy: Merge, template: {templateFrom: [{target: spec.values.secret, literal: "{{ .p }}"}]}}`)},
		"a HelmRelease that an ExternalSecret makes": {"app/a.yaml": external(intoIt +
			`template: {templateFrom: [{target: spec, literal: "` + localChart("tiny") + `\nvalues:\n  secret: {{ .p | quote }}"}]}}`)},
	}
	base := files{"c/ks.yaml": ks("app", "app", decrypts), "store.yaml": seal("data: '" + planted + "'\n")}
	for reason, way := range ways {
		ways[reason] = base.with(way)
	}
	return ways, withKey(key.File)
}

func TestAValueStaysMaskedWhereverAChartMovesIt(t *testing.T) {
	t.Parallel()
	digest := sha256.Sum256([]byte(planted))
	ways, key := waysIntoValues(t)
	for way, source := range ways {
		shown := load(t, source.withChart("tiny", madeConfigMap("a: {{ .Values.secret | quote }}")), withCharts(newCharts(t)), key, showSecrets)
		require.Empty(t, buildFindings(shown), way)
		require.Equal(t, planted, field(t, shown, "ConfigMap tiny-made", "data.a"), way)

		for use, test := range map[string]struct{ data, schema, want string }{
			"as it is":         {data: `a: "is {{ .Values.secret }}"`, want: "a:is <masked>"},
			"encoded":          {data: `a: {{ .Values.secret | b64enc }}{{ .Values.secret | upper | b32enc }}`, want: "a:<masked> plain:text"},
			"hashed":           {data: `a: {{ .Values.secret | sha256sum }}`, want: "a:<masked> plain:text"},
			"split":            {data: `a: {{ index (splitList ":" .Values.secret) 1 }}`, want: "a:<masked> plain:text"},
			"cut":              {data: `a: {{ substr 0 4 .Values.secret }}`, want: "a:<masked> plain:text"},
			"as a key":         {data: `{{ .Values.secret | replace ":" "." }}: x`, want: "<masked>:<masked>"},
			"all values":       {data: `a: {{ toYaml .Values | quote }}`, want: "plain:text"},
			"in a name":        {data: "a: b\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Values.secret | b64enc }}'}}", want: "ConfigMap flux-system/<masked>"},
			"a further object": {data: "a: b\n{{ if contains `-word` .Values.secret }}\n---\n{apiVersion: v1, kind: Service, metadata: {name: '{{ .Values.secret }}'}}{{ end }}", want: "Service flux-system/<masked>"},
			"in an error":      {data: `a: {{ fail (b64enc .Values.secret) }}`, want: "does not render"},
			"in its own error": {data: `a: {{ if contains "-word" .Values.secret }}{{ fail (b64enc .Values.secret) }}{{ end }}`, want: "templates/all.yaml: the message may hold a secret"},
			"in broken YAML":   {data: `a: *{{ .Values.secret | replace ":" "" }}`, want: "does not render"},
			"in a schema":      {data: "a: b", schema: `{"properties": {"secret": {"pattern": "^x"}}, "additionalProperties": false}`, want: "a secret value fails its pattern"},
		} {
			text := printed(t, load(t, source.withChart("tiny", madeConfigMap("plain: text\n  "+test.data)).with(files{"charts/tiny/values.schema.json": test.schema}), withCharts(newCharts(t)), key))
			reason := fmt.Sprint(way, ", ", use)
			assert.Contains(t, text, test.want, reason)
			assertHidden(t, text, reason)
			assert.NotContains(t, text, hex.EncodeToString(digest[:8]), reason)
			assert.NotContains(t, text, "31337", reason)
		}
	}
}

func TestAValueThatIsNotAtHandFailsNoRelease(t *testing.T) {
	t.Parallel()
	ways, _ := waysIntoValues(t)
	for way, source := range ways {
		source = source.with(files{"charts/tiny/values.schema.json": `{"required": ["secret"], "properties": {"secret": {"pattern": ":"}}}`})
		repository := load(t, source.withChart("tiny", madeConfigMap(`a: "{{ .Values.secret }}"`)), withCharts(newCharts(t)))
		assert.Empty(t, buildFindings(repository), way)
		if way == "a SOPS file of values" {
			assert.Equal(t, "it lacks the values of Secret v", releaseUnit(t, repository, "tiny").Reason)
		} else {
			assert.Contains(t, field(t, repository, "ConfigMap tiny-made", "data.a"), "PLACEHOLDER_", way)
		}

		repository = load(t, source.withChart("tiny", madeConfigMap(`a: {{ index (splitList ":" .Values.secret) 1 }}`)), withCharts(newCharts(t)))
		assert.Empty(t, buildFindings(repository), way)
		assert.Equal(t, repo.Skipped, releaseUnit(t, repository, "tiny").State, way)
	}
}

func TestAnExternalSecretMergesIntoAnItemOfTheValues(t *testing.T) {
	t.Parallel()
	repository := load(t, tinyChart(madeConfigMap("a: {{ toJson .Values | quote }}"), helmRelease("tiny", localChart("tiny"), "values: {to: [{name: other}, {name: team, port: 80}]}")+
		object("SecretStore", "s", "spec: {provider: {fake: {data: [{key: k, value: v}]}}}")+
		object("ExternalSecret", "es", `spec: {secretStoreRef: {name: s}, data: [{secretKey: url, remoteRef: {key: k}}], target: {name: tiny, creationPolicy: Merge,
  manifest: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}, template: {templateFrom: [{target: "spec.values.to[name=team].url", literal: "{{ .url }}"}]}}}`)),
		withCharts(newCharts(t)), showSecrets)
	assert.JSONEq(t, `{"to": [{"name": "other"}, {"name": "team", "port": 80, "url": "v"}]}`, field(t, repository, "ConfigMap tiny-made", "data.a"))
}
