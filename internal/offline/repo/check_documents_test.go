package repo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDocumentsInsideATargetAreListedWithoutTheValue(t *testing.T) {
	t.Parallel()
	es := func(name, store, settings string) string {
		return object("ExternalSecret", name, `spec:
  secretStoreRef: {name: `+store+`}
  data: [{secretKey: pw, remoteRef: {key: k}}]
  target:
    template:
      data:
        values.yaml: "password: {{ .pw }}"
        a.json: '{"k": {{ .pw }}}'
        b.json: '// {{ .pw }}'
        extra.yaml: "a: 1\n{{ if eq (len .pw) 10 }}b: 2{{ else }}{{ .pw | b64dec | indent 0 }}{{ end }}"
      `+settings)
	}
	built := load(t, files{
		"c/ks.yaml":      ks("app", "app"),
		"app/store.yaml": object("SecretStore", "s", `spec: {provider: {fake: {data: [{key: k, value: "hush #hush"}]}}}`),
		"app/a.yaml":     es("read", "s", ""),
		"app/b.yaml":     es("accepted", "s", "interpolation: Structured"),
		"app/c.yaml":     es("pasted", "s", "interpolation: Text"),
		"app/d.yaml":     es("unread", "elsewhere", ""),
		"app/e.yaml":     es("escaped", "elsewhere", "formats: {b.json: Text}"),
		"app/f.yaml": es("fragment", "elsewhere", `formats: {b.json: Text}
      templateFrom: [{literal: "a: b\n{{ .pw | b64dec | indent 0 }}"}]`),
	}, root("c"))
	const (
		rewritten   = " is quoted anew, where External Secrets Operator would change the value or break the document"
		unprotected = `spec.target.template.data["b.json"]: line 1: data["b.json"] is not protected: it cannot be read as a YAML or JSON document, so values are pasted into it as they are`
	)
	assert.Equal(t, []string{
		`app/a.yaml:11 warning template: ExternalSecret flux-system/read: spec.target.template.data["values.yaml"]: line 1: password in data["values.yaml"]` + rewritten,
		`app/a.yaml:12 warning template: ExternalSecret flux-system/read: spec.target.template.data["a.json"]: line 1: k in data["a.json"]` + rewritten,
		`app/a.yaml:13 warning template: ExternalSecret flux-system/read: ` + unprotected,
		`app/b.yaml:13 warning template: ExternalSecret flux-system/accepted: ` + unprotected,
		`app/d.yaml:13 warning template: ExternalSecret flux-system/unread: ` + unprotected,
	}, findings(t, built))
}
