package build_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/pkg/template"
)

const widgetCRD = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget},
versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {text: {type: string}, size: {type: integer}}}}}}}]}}
`

func TestWhatWorksUnderFluxGivesTheSameObject(t *testing.T) {
	for _, test := range []struct{ kind, fields, value string }{
		{"Secret", `stringData: {k: "${quote}${v}${quote}"}`, "007"},
		{"Widget", `spec: {k: "${quote}${v}${quote}"}`, "true"},
		{"ConfigMap", `data: {a.yaml: "k: ${quote}${v}${quote}\n"}`, "8080"},
		{"ConfigMap", `data: {k: "${v}"}`, `"8080"`},
		{"ConfigMap", `data: {k: "https://${v}/"}`, "host\n"},
		{"ConfigMap", `data: {a.yaml: "# note\nk:   ${v}\n"}`, "8080"},
		{"ConfigMap", `data: {a.yaml: "k: [${v}]\n"}`, "a, b"},
		{"ConfigMap", `data: {a.yaml: "a: 1\n${v}\nz: 1\n"}`, "k: 007"},
		{"ConfigMap", `data: {a.json: '["${v//,/","}"]'}`, "a,b"},
		{"ConfigMap", `data: {a.json: "{\"k\": \"${v}\"}\n"}`, `-----BEGIN KEY-----\nabc\n-----END KEY-----\n`},
		{"Secret", `data: {k: "${v}"}`, "YWJj\nZGVm\n"},
		{"Widget", `spec: {port: "${v}"}`, "8080"},
		{"Widget", `spec: {mode: "${v:=0440}"}`, ""},
		{"Widget", `spec: {k: "${v}"}`, "{\n  \"a\": [1, 2]\n}\n"},
		{"Widget", `spec: {k: "${v}"}`, ""},
		{"Pod", `spec: {volumes: [{secret: {defaultMode: "${v}"}}]}`, "0440"},
		{"Pod", `spec: {overhead: {cpu: "${v}"}}`, "0.50"},
		{"Pod", `spec: {priorityClassName: "${v}"}`, "null"},
	} {
		manifest, variables := position{kind: test.kind, fields: test.fields}.manifest(0), map[string]string{"v": test.value, "quote": `"`}
		assert.Equal(t, fluxSubstitutes(t, manifest, variables), mustBuild(t, withVariables(t, "", manifest, variables)).Objects[0].Object, test.fields)
	}
}

func TestWhatFluxWouldDamageArrivesExactly(t *testing.T) {
	for _, test := range []struct{ reason, manifest, value, want string }{
		{"a default where a string is declared", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: "${unset:=8080}"}}`, "", `data: {k: "8080"}`},
		{"the metadata of any kind", `{apiVersion: example.com/v1, kind: Other, metadata: {name: "${v}", labels: {k: "${v}"}}}`, "1", `metadata: {name: "1", labels: {k: "1"}}`},
		{"a CRD of the build", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {text: "${v}", size: "${v}", other: "${v}"}}`, "8", `spec: {text: "8", size: 8, other: 8}`},
		{"a number that prints otherwise", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: "${v}", other: "${v}"}}`, "010", `spec: {size: 8, other: "010"}`},
		{"a child's variables", `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}, spec: {postBuild: {substitute: {k: "${v}"}}}}`, "8", `spec: {postBuild: {substitute: {k: "8"}}}`},
		{"an Application's values", `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, spec: {source: {helm: {values: "k: ${v} # c\n"}}}}`, "1.10", `spec: {source: {helm: {values: "k: \"1.10\" # c\n"}}}`},
		{"a function's result", `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: "${v^^}"}}`, "a #b\nc", `stringData: {k: "A #B\nC"}`},
	} {
		var want map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(test.want), &want))
		object := mustBuild(t, withVariables(t, "", test.manifest+"\n"+widgetCRD, map[string]string{"v": test.value})).Objects[0]
		for field := range want {
			assert.Equal(t, mustYAML(t, want[field]), mustYAML(t, object.Object[field]), test.reason)
		}
	}
}

func mustYAML(t *testing.T, value any) string {
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestASchemaIsReadOnlyWhereItDecides(t *testing.T) {
	given := withVariables(t, "", position{kind: "Widget", fields: `spec: {k: "${v}"}`}.manifest(0), map[string]string{"v": "word"})
	given.Schema = func(schema.GroupVersionKind) (template.Schema, error) { return nil, errors.New("no answer") }
	mustBuild(t, given)
	given.Variables["v"] = "8080"
	assert.Equal(t, "post build failed for Widget/o0: no answer", failure(t, given))
}

func TestMissingVariablesMatterOnlyToAnObjectThatTakesThem(t *testing.T) {
	exempt := configMap("a\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "k: ${v}")
	missing := errors.New("not found")
	given := withVariables(t, "", exempt, nil)
	given.VariablesErr = missing
	assert.True(t, mustBuild(t, given).Exempt)

	given = withVariables(t, "", exempt+"---\n"+configMap("b", "k: v"), nil)
	given.VariablesErr = missing
	_, err := build.Build(t.Context(), given)
	assert.ErrorIs(t, err, missing)
}

func TestAFileWithAByteOrderMarkTakesVariables(t *testing.T) {
	given := input(t, "postBuild: {}", files{
		"kustomization.yaml": "configMapGenerator: [{name: a, files: [a.json]}]",
		"a.json":             "\ufeff" + `{"a": "${v}"}`,
	})
	given.Variables = map[string]string{"v": `x"y`}
	assert.Equal(t, map[string]any{"a.json": "\ufeff" + `{"a": "x\"y"}`}, mustBuild(t, given).Objects[0].Object["data"])
}
