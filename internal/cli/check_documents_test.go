package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckOfDocumentsInsideStrings(t *testing.T) {
	const input = `
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: store}
spec: {provider: {fake: {data: [{key: db, value: "planted #1"}]}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: app}
spec:
  secretStoreRef: {name: store}
  data: [{secretKey: pw, remoteRef: {key: db}}]
  target:
    template:
      data:
        values.yaml: "db: {password: {{ .pw }} }"
        chart.yaml: "a: {{ '{' | printf \"%c{ .b }}\" }}-{{ .pw }}"
      templateFrom:
        - literal: "fine.json: '[\"{{ .pw }}\"]'\nbare.json: '[{{ .pw }}]'"
`
	stdout, _, code := runOffline(t, input, "check", "-", "--fetch")
	assert.Equal(t, exitFailed, code)
	assert.Regexp(t, `blocker +interpolation +ExternalSecret default/app +spec.target.template.data\["values.yaml"\]: line 1: db.password in data\["values.yaml"\] is quoted anew`, stdout)
	assert.Regexp(t, `blocker +interpolation .*templateFrom\[0\].literal: line 2: \[0\] in data\["bare.json"\] is quoted anew`, stdout)
	assert.Regexp(t, `warning +template .*data\["chart.yaml"\] is not protected`, stdout)
	assert.Equal(t, 2, strings.Count(stdout, "blocker "), stdout)
	assert.NotContains(t, stdout, "planted")

	stdout, _, code = runOffline(t, input+"      interpolation: Structured\n", "check", "-", "--fetch")
	assert.Zero(t, code, stdout)

	stdout, stderr, code := runOffline(t, input[strings.Index(input, "---"):], "check", "-")
	assert.Zero(t, code, "nothing can be said of a placeholder: %s", stdout)
	assert.Contains(t, stdout, "is not protected")
	assert.Contains(t, stderr, "--fetch compares them")

	withFormat := input + "      formats: {absent: YAML}\n"
	stdout, _, _ = runOffline(t, withFormat, "check", "-", "--fetch")
	assert.Regexp(t, `warning +template .*formats\["absent"\]: no key of this name is rendered`, stdout)
	_, stderr, code = runOffline(t, withFormat, "render", "-")
	assert.Zero(t, code, stderr)
	assert.Regexp(t, `note: .*data\["chart.yaml"\] is not protected.*\nnote: .*formats\["absent"\]: no key`, stderr)
}
