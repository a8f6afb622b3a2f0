package repo_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

const (
	decrypts = "decryption: {provider: sops}"
	onlyData = "--encrypted-regex=^(data|stringData)$"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// assertHidden looks for the start of every secret in these tests, in any case and in base64.
func assertHidden(t testing.TB, text string, reason ...any) {
	t.Helper()
	assert.NotContains(t, strings.ToLower(text), "hush", reason...)
	assert.NotContains(t, text, encoded("hus"), reason...)
}

func TestNoWayLeadsASecretIntoTheOutput(t *testing.T) {
	t.Parallel()
	base := files{"c/ks.yaml": ks("app", "app", from("Secret", "vars")), "child/b.yaml": configMap("b", "${B}"), "c/vars.yaml": object("Secret", "vars",
		`stringData: {S: hush-hush, MAP: "{hush: hush}", JSON: '{"hush": 1}', BAD: "hush: [hush", NESTED: "a$${hush}"}`+"\ndata: {D: "+encoded("hush")+"}")}
	template := func(text string) string {
		return object("ExternalSecret", "es", "spec: {secretStoreRef: {name: s}, data: [{secretKey: a, remoteRef: {key: k}}], target: {template: "+text+"}}")
	}
	for reason, source := range map[string]files{
		"string functions":  {"app/a.yaml": configMap("a", "${S^^} ${S:0:4} ${S/-/.} ${S%-*} ${D}")},
		"a name and a key":  {"app/a.yaml": object("ConfigMap", `"a-${S}"`, "data:\n  ${S}: x\n  ${D}: z")},
		"a whole structure": {"app/a.yaml": object("HelmRelease", "a", "spec:\n  values: ${MAP}\n  list:\n    - ${JSON}")},
		"a broken object":   {"app/a.yaml": configMap("a", "${BAD}")},
		"a child's variables, name, namespace and dependencies": {"app/ks.yaml": ks("c-${S}", "child", `postBuild: {substitute: {B: "${S}"}, substituteFrom: [{kind: Secret, name: "${S}"}]}`,
			`targetNamespace: "${S}"`, `dependsOn: [{name: "${S}"}]`, `kubeConfig: {secretRef: {name: "${S}"}}`)},
		"a child's path and source":                    {"app/ks.yaml": ks("c", "${S}") + strings.Replace(ks("d", "child"), "name: flux-system}", `name: "${S}"}`, 1)},
		"a child's broken patch":                       {"app/ks.yaml": ks("c", "child", `patches: [{patch: "${S}"}]`)},
		"a patch that only the value breaks":           {"app/ks.yaml": ks("c", "child", `patches: [{target: {kind: ConfigMap}, patch: "- op: add\n  path: /data/x\n  value: ${BAD}\n"}]`)},
		"a ConfigMap that feeds another Kustomization": {"app/ks.yaml": object("ConfigMap", "more", "data:\n  B: ${S}") + ks("c", "child", from("ConfigMap", "more"))},
		"a template that encodes it":                   {"app/es.yaml": template(`{data: {a: '{{ "${S}" | b64enc }}', b: '{{ "${S}" | upper }}'}}`)},
		"a template that fails on it":                  {"app/es.yaml": template(`{data: {a: '{{ ${D} }}'}}`)},
		"a template in a ConfigMap":                    {"app/es.yaml": configMap("t", "is ${S}") + template(`{templateFrom: [{configMap: {name: t, items: [{key: key}]}}]}`)},
		"a ResourceSet": {"app/set.yaml": object("ResourceSet", "set",
			`spec: {inputs: [{a: "${S}"}], resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "<< inputs.a >>"}, data: {a: "<< inputs.a | b64enc >>"}}]}`)},
		"what kubectl remembers": {"app/s.yaml": object("Secret", "s, annotations: {kubectl.kubernetes.io/last-applied-configuration: hush}", "stringData: {a: hush}")},
	} {
		source = base.with(source)
		assertHidden(t, printed(t, load(t, source, root("c"))), reason)
	}
	shown := load(t, base.with(files{"app/a.yaml": configMap("a", "${S^^} ${D}")}), root("c"), showSecrets)
	assert.Equal(t, "HUSH-HUSH hush", field(t, shown, "ConfigMap a", "data.key"))
}

func TestEveryKindOfEncryptedFileBuildsWithAnyKey(t *testing.T) {
	t.Parallel()
	key := sopstest.NewAgeKey(t)
	source := files{
		"c/ks.yaml":              ks("app", "app", decrypts),
		"app/kustomization.yaml": "resources: [a.yaml, s.yaml]\npatches: [{path: p.yaml}]\nsecretGenerator: [{name: g, files: [v.yaml, blob], options: {disableNameSuffixHash: true}}]",
		"app/a.yaml":             configMap("a", "x") + object("Secret", "inner", "data: {f.json: "+encoded(key.Encrypt(t, "f.json", `{"a": "hush"}`))+"}"),
		"app/s.yaml":             key.Encrypt(t, "s.yaml", object("Secret", "s", "data:\n  # hush\n  a: "+encoded("hush")), onlyData),
		"app/p.yaml":             key.Encrypt(t, "p.yaml", object("ConfigMap", "a", "data: {added: hush}")),
		"app/v.yaml":             key.Encrypt(t, "v.yaml", "a: hush"),
		"app/blob":               key.Encrypt(t, "blob", "hush"),
	}
	keyless, wrong := load(t, source), load(t, source, withKey(sopstest.NewAgeKey(t).File))
	for _, built := range []*repo.Repository{keyless, wrong} {
		assert.Empty(t, findings(t, built))
		for name, key := range map[string]string{"s": "a", "g": "blob", "inner": `f\.json`} {
			assert.Regexp(t, `^PLACEHOLDER_\w+$`, field(t, built, "Secret "+name, "data."+key))
		}
		assert.Contains(t, printed(t, built), "a patch or manifest is left out")
	}
	assert.Contains(t, printed(t, wrong), "it cannot be decrypted: age recipient "+key.Recipient)

	masked := load(t, source, withKey(key.File))
	assertHidden(t, printed(t, masked))
	assert.JSONEq(t, `{"key": "x", "<masked>": "<masked>"}`, field(t, masked, "ConfigMap a", "data"))
	assert.Equal(t, "hush", field(t, load(t, source, withKey(key.File), showSecrets), "ConfigMap a", "data.added"))

	moved := findings(t, load(t, source.with(files{"app/s.yaml": strings.Replace(source["app/s.yaml"], " a: ENC", " b: ENC", 1)}), withKey(key.File)))
	require.Len(t, moved, 1)
	assert.Regexp(t, `^app/s.yaml:1 error build: .* without sops`, moved[0])
	undeclared := findings(t, load(t, files{"c/ks.yaml": ks("app", "app"), "app/s.yaml": source["app/s.yaml"]}))
	require.Len(t, undeclared, 1)
	assert.Contains(t, undeclared[0], "spec.decryption is not set")
}

func TestAPlaceholderFailsNothingThatItsValueWouldPass(t *testing.T) {
	t.Parallel()
	sealed := func(name string) string {
		return object("Secret", name, "stringData: {S: 'ENC[AES256_GCM,data:a,type:str]'}\nsops: {mac: 'ENC[b]'}")
	}
	const reads = "data: [{secretKey: a, remoteRef: {key: k}}], "
	built := load(t, files{
		"c/ks.yaml": ks("app", "app", from("Secret", "vars")) + sealed("vars"),
		"app/a.yaml": ks("by-path", "${S}") + strings.Replace(ks("timed", "e", `dependsOn: [{name: "${S}"}]`), "1h", `"${S}"`, 1) +
			object("SecretStore", "s", `spec: {provider: {fake: {data: [{key: "${S}", value: x}]}}}`) +
			object("ExternalSecret", "named", `spec: {secretStoreRef: {name: s}, `+reads+`target: {name: "${S/./-}-tls"}}`) +
			object("ExternalSecret", "timed", `spec: {secretStoreRef: {name: s}, `+reads+`refreshInterval: "${S}"}`) +
			object("ExternalSecret", "templated", `spec: {secretStoreRef: {name: s}, `+reads+`target: {template: {templateFrom: [{secret: {name: vars, items: [{key: S}]}}]}}}`),
		"e/.keep": "-",
	})
	assert.Empty(t, findings(t, built))
	assert.Equal(t, repo.Skipped, states(built)["by-path"])
	assert.Regexp(t, `Secret PLACEHOLDER_S_\w+-tls`, strings.Join(names(built), ","))
}

func TestRandomTemplatesGiveTheSameOnEveryRun(t *testing.T) {
	t.Parallel()
	with := func(password string) *repo.Repository {
		return load(t, files{"a.yaml": object("SecretStore", "s", "spec: {provider: {fake: {data: [{key: k, value: "+password+"}]}}}") + object("ExternalSecret", "es", `spec:
  secretStoreRef: {name: s}
  data: [{secretKey: pw, remoteRef: {key: k}}]
  target:
    manifest: {apiVersion: v1, kind: ConfigMap}
    template:
      data:
        salted: '{{ htpasswd "me" .pw }}'
        dated: 'now is {{ now | date "15:04:05.000000" }}, {{ "now" | upper }}'
        made: '{{ $ca := genCA "ca" 1 }}{{ $ca.Cert }}'`)}, showSecrets)
	}
	first := with("one")
	assert.Empty(t, findings(t, first))
	assert.Equal(t, printed(t, first), printed(t, with("one")))
	assert.Equal(t, "now is PLACEHOLDER_now, NOW", field(t, first, "ConfigMap es", "data.dated"))
	assert.NotEqual(t, field(t, first, "ConfigMap es", "data.salted"), field(t, with("two"), "ConfigMap es", "data.salted"))
}
