package cli

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckAndRenderJudgeFetchedValuesByTheCRD(t *testing.T) {
	const input = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: apps.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: App, plural: apps}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
    size: {type: integer, maximum: 5}, code: {type: string, pattern: '^a'}, at: {type: string, format: date-time}, text: {type: string},
    short: {type: string, maxLength: 8}, set: {type: array, x-kubernetes-list-type: set, items: {type: string}}}}}}}}]}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store}, spec: {provider: {fake: {data: [{key: db, value: '{"pw": "planted", "n": "987654"}'}]}}}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: short}, spec: {length: 8}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app}, spec: {secretStoreRef: {name: store},
  dataFrom: [{extract: {key: db}}, {sourceRef: {generatorRef: {kind: Password, name: short}}}],
  target: {manifest: {apiVersion: example.com/v1, kind: App}, template: {interpolation: Structured, templateFrom: [{target: %s, literal: %q}]}}}}
`
	for _, c := range []struct{ target, literal, refusal string }{
		{"spec", "size: {{ .n }}", "spec.size: Invalid value"},
		{"spec", "code: {{ .pw }}", "spec.code: Invalid value"},
		{"spec", "at: {{ .pw }}", "spec.at: Invalid value"},
		{"spec", "set: [{{ .pw }}, {{ .pw }}]", "spec.set[1]: Duplicate value"},
		{"spec", "{{ .pw }}: a", "spec.<redacted>: Forbidden: unknown field"},
		{"spec.text", "a: {{ .pw }}", `spec.text takes a string, but the output is read as a YAML map or list; to keep it as text, start the template with the line "|"`},
		{"spec.text", "|\n  a: {{ .pw }}", ""},
		{"spec", "short: {{ .password }}", ""},
	} {
		for _, args := range [][]string{{"render", "-"}, {"check", "-", "--fetch", "--unsafe-allow-non-secret-targets"}} {
			stdout, stderr, code := runOffline(t, fmt.Sprintf(input, c.target, c.literal), args...)
			assert.Equal(t, c.refusal == "", code == 0, "%s: %s%s", args, stdout, stderr)
			assert.Contains(t, stdout+stderr, c.refusal, args)
			assert.NotRegexp(t, "planted|987654", stdout+stderr, args)
		}
	}
}
