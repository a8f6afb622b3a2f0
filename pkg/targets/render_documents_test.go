package targets

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
)

const (
	toHelmRelease = "manifest: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}\n"
	toApplication = "manifest: {apiVersion: argoproj.io/v1alpha1, kind: Application}\n"
)

func TestEveryRouteProtectsADocument(t *testing.T) {
	const (
		source, safe, cut = `"k: {{ .pw }}"`, `'k: "ab #c"'`, `'k: ab #c'`
		block             = "|-\n  k: {{ .pw }}"
	)
	values := map[string]string{"pw": "ab #c", "quote": `a"b`}
	templates := map[string]string{"a.yaml": "k: {{ .pw }}", "values": "k: {{ .pw }}", "pairs": "a.yaml: " + block}
	item := func(from, key, target string) string {
		return fmt.Sprintf("template: {templateFrom: [{target: %s, %s: {name: templates, items: [{key: %s}]}}]}", target, from, key)
	}
	for reason, c := range map[string]struct{ target, want string }{
		"by suffix":                 {"template: {data: {a.yaml: " + source + ", b.yml: " + source + ", c: " + source + "}}", "stringData: {a.yaml: " + safe + ", b.yml: " + safe + ", c: " + cut + "}"},
		"Argo CD's keys":            {toConfigMap + "template: {data: {oidc.config: " + source + ", dex.config: " + source + "}}", "data: {oidc.config: " + safe + ", dex.config: " + safe + "}"},
		"JSON":                      {`template: {data: {a.json: '[{{ .pw }}]', .dockerconfigjson: '{"k": "{{ .quote }}"}'}}`, `stringData: {a.json: '["ab #c"]', .dockerconfigjson: '{"k": "a\"b"}'}`},
		"formats":                   {"template: {formats: {a: YAML, b.yaml: Text, c: JSON}, data: {a: " + source + ", b.yaml: " + source + ", c: '[{{ .pw }}]'}}", "stringData: {a: " + safe + ", b.yaml: " + cut + `, c: '["ab #c"]'}`},
		"formats inside a document": {`template: {formats: {c: JSON}, data: {a.yaml: "c: '[{{ .pw }}]'"}}`, `stringData: {a.yaml: 'c: "[\"ab #c\"]"'}`},
		"Text interpolation":        {"template: {interpolation: Text, formats: {a: YAML}, data: {a: " + source + ", b.yaml: " + source + "}}", "stringData: {a: " + cut + ", b.yaml: " + cut + "}"},
		"an annotation":             {"template: {data: {a: b}, metadata: {annotations: {a.yaml: " + source + "}}}", "{stringData: {a: b}, metadata: {annotations: {a.yaml: " + safe + "}}}"},
		"a ConfigMap's item":        {item("configMap", "a.yaml", "Data"), "stringData: {a.yaml: " + safe + "}"},
		"a Secret's pairs":          {item("secret", "pairs, templateAs: KeysAndValues", "Data"), "stringData: {a.yaml: " + safe + "}"},
		"a literal":                 {literals("Data", "a.yaml: "+block+"\nb.yaml: "+source), "stringData: {a.yaml: " + safe + ", b.yaml: " + safe + "}"},
		"printf":                    {literals("Data", `a.yaml: {{ printf "k: %s" .pw | quote }}`+"\n"+`b.yaml: {{ printf "k: %s" .pw }}`), "stringData: {a.yaml: " + safe + ", b.yaml: " + safe + "}"},
		"a dict":                    {literals("Data", `{{ dict "a.yaml" (printf "k: %s" .pw) | toYaml }}`), "stringData: {a.yaml: " + safe + "}"},
		"a Manifest":                {literals("Manifest", "stringData: {a.yaml: "+source+"}\n"+`data: {b.yaml: {{ printf "k: %s" .pw | b64enc }} }`), "stringData: {a.yaml: " + safe + ", b.yaml: " + safe + "}"},
		"a path to a key":           {toConfigMap + literals(`data["a.yaml"]`, block), "data: {a.yaml: " + safe + "}"},
		"a HelmRelease's item":      {toHelmRelease + item("configMap", "values", "Spec"), "spec: {values: " + safe + "}"},
		"a file in Helm values":     {toHelmRelease + literals("spec.values", "a.yaml: "+block), "spec: {values: {a.yaml: " + safe + "}}"},
		"an Application's path":     {toApplication + literals("spec.source.helm.values", block), "spec: {source: {helm: {values: " + safe + "}}}"},
		"an Application's sources":  {toApplication + literals("Manifest", "spec: {sources: [{helm: {values: "+source+"}}]}"), "spec: {sources: [{helm: {values: " + safe + "}}]}"},
		"another kind's values":     {toApp + literals("spec.helm", "values: "+block), "spec: {helm: {values: " + cut + "}}"},
	} {
		t.Run(reason, renderCase{target: c.target, values: values, templates: templates, want: c.want}.run)
	}
}

func TestDocumentsAreDescribedWithoutValues(t *testing.T) {
	in := renderCase{
		target: `
template:
  data:
    values.yaml: "user: {{ .user }}\ndb:\n  password: {{ .pw }}\n{{ .pw | b64enc }}: {a: {{ .pw }} }"
    fine.yaml: "user: {{ .user }}"
    script.json: "// note\n{{ .user }}"
    replaced.yaml: "a: b"
  templateFrom:
    - literal: "replaced.yaml: 'a: {{ .pw }}'"
    - secret: {name: templates, items: [{key: hidden.yaml}]}`,
		values: map[string]string{"user": "app", "pw": "ab #c"}, templates: map[string]string{"hidden.yaml": "hush: {{ .pw }}"},
	}.input(t)
	desired, err := Render(in)
	require.NoError(t, err)
	var messages []string
	for _, document := range desired.Documents(desired.names.Shows) {
		messages = append(append(messages, document.Rewritten...), document.Unprotected...)
	}
	const rewritten = " is quoted anew, where External Secrets Operator would change the value or break the document"
	assert.Equal(t, []string{
		`spec.target.template.templateFrom[1].secret.items[0]: line 1: data["hidden.yaml"]` + rewritten,
		`spec.target.template.data["script.json"]: line 2: data["script.json"] is not protected: it cannot be read as a YAML or JSON document, so values are pasted into it as they are`,
		`spec.target.template.data["values.yaml"]: line 3: db.password in data["values.yaml"]` + rewritten,
		`spec.target.template.data["values.yaml"]: line 4: data["values.yaml"]` + rewritten,
	}, messages)
}

func TestAGeneratedValueIsRecoveredFromADocument(t *testing.T) {
	for _, c := range []struct{ reason, key, before, now, settings string }{
		{reason: "a plain scalar", key: "a.yaml", now: "a: {{ .a }} # note\nb: {{ .b }}"},
		{reason: "a part of one", key: "a.yaml", now: "a: x://{{ .a }}@host\nb: '{{ .b }}'"},
		{reason: "a block scalar", key: "a.yaml", now: "a: |\n  A={{ .a }}\nb: \"{{ .b }}\""},
		{reason: "JSON", key: "a.json", now: `{"a": {{ .a }}, "b": "x{{ .b }}"}`},
		{reason: "a document in a document", key: "a.yaml", now: "b.json: '[{{ .a }}, \"{{ .b }}\"]'"},
		{reason: "what was pasted as text", key: "a.yaml", now: "a: {{ .a }}\nb: {{ .b }}", settings: "interpolation: Text"},
		{reason: "a template that has lost its toJson", key: "a.yaml", before: "a: {{ toJson .a }}\nb: {{ toJson .b }}", now: "a: {{ .a }}\nb: {{ .b }}"},
	} {
		for _, generated := range []string{"word", "ab #c", `*a"b\c'`, "007", "a\nadmin: true"} {
			render := func(source, settings, a, b string) (Input, *Desired, error) {
				target := fmt.Sprintf("template: {data: {%s: %q}, %s}", c.key, source, settings)
				in := renderCase{target: target, values: map[string]string{"a": a, "b": b}}.input(t)
				desired, err := Render(in)
				return in, desired, err
			}
			in, live, err := render(cmp.Or(c.before, c.now), c.settings, generated, "other")
			require.NoError(t, err)
			a, b := Placeholder(0), Placeholder(0)
			found := PlanInput{ExternalSecret: in.ExternalSecret, Live: live.Object}.Earlier().Recover([]string{a, b}, func(found map[string]string) (*Desired, error) {
				_, desired, err := render(c.now, "", cmp.Or(found[a], a), cmp.Or(found[b], b))
				return desired, err
			})
			assert.Equal(t, map[string]string{a: generated, b: "other"}, found, "%s: %q", c.reason, generated)
		}
	}
}

func TestHelmReadsEachValueAsItIs(t *testing.T) {
	t.Parallel()
	values := map[string]string{
		"comment": "ab #c", "lines": "a\nadmin: true", "pin": "007", "version": "1.10", "alias": "*a", "quotes": `it's "x" \`, "pem": "one\ntwo\n", "port": "8080",
	}
	desired, err := Render(renderCase{values: values, target: `
template:
  data:
    values.yaml: |
      # A comment.
      plain:
      {{- range $key, $value := . }}
        {{ $key }}: {{ $value }}
      {{- end }}
      quoted: ["{{ .quotes }}", '{{ .quotes }}', "{{ .port }}"]
      url: postgres://app:{{ .comment }}@db
      block: |
        {{- .pem | nindent 2 }}
      script: |-
        A={{ .lines }}`}.input(t))
	require.NoError(t, err)

	chart := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	for name, content := range map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: echo, version: 1.0.0}", "templates/echo.yaml": "values: {{ toJson .Values }}",
		"given.yaml": string(keyValues(desired.Object)["values.yaml"]),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(chart, name), []byte(content), 0o600))
	}
	helm := exec.CommandContext(t.Context(), testenv.Program(t, "helm"), "template", chart, "--values", filepath.Join(chart, "given.yaml"))
	helm.Env = []string{"HOME=" + t.TempDir()}
	output, err := helm.Output()
	require.NoError(t, err)
	assert.YAMLEq(t, `
values:
  plain: {comment: "ab #c", lines: "a\nadmin: true", pin: "007", version: "1.10", alias: "*a", quotes: 'it''s "x" \', pem: "one\ntwo\n", port: 8080}
  quoted: ['it''s "x" \', 'it''s "x" \', "8080"]
  url: "postgres://app:ab #c@db"
  block: "one\ntwo\n"
  script: "A=a\nadmin: true"`, string(output))
}

func TestAFormatThatNamesNoKey(t *testing.T) {
	const absent = `spec.target.template.formats["setings"]: no key of this name is rendered`
	for reason, c := range map[string]struct{ template, err, warning string }{
		"a typo":                     {template: "data: {settings: a}", err: absent + `; did you mean "settings"?`},
		"in a literal":               {template: `templateFrom: [{literal: "settings: {{ .v }}"}]`, err: absent + `; did you mean "settings"?`},
		"in a document":              {template: `data: {a.yaml: "settings: {{ .v }}"}`, err: absent + `; did you mean "settings"?`},
		"no key is near":             {template: "data: {other: a}", warning: absent},
		"the near key is a value":    {template: `data: {a.yaml: "{{ .v }}: {{ .v }}"}`, warning: absent},
		"the key is under an if":     {template: `templateFrom: [{literal: "settings: {{ .v }}\n{{ if false }}setings: a{{ end }}"}]`, warning: absent},
		"the near key has its entry": {template: "data: {seting: a}", warning: absent},
		"a constant key":             {template: `templateFrom: [{literal: "setings: a"}]`},
		"a key in a document":        {template: `data: {a.yaml: "setings: {{ .v }}"}`},
		"formats do not apply":       {template: "interpolation: Text, data: {settings: a}"},
	} {
		formats := "setings: YAML"
		if strings.Contains(c.template, "seting:") {
			formats += ", seting: Text"
		}
		desired, err := Render(renderCase{target: "template: {formats: {" + formats + "}, " + c.template + "}", values: map[string]string{"v": "settings"}}.input(t))
		if c.err != "" {
			require.EqualError(t, err, c.err, reason)
			continue
		}
		require.NoError(t, err, reason)
		assert.Equal(t, c.warning, strings.TrimSuffix(strings.Join(desired.Warnings(), "; "), ", so the entry has no effect"), reason)
	}
}
