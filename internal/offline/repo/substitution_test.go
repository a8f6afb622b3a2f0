package repo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhereFluxWouldDifferIsListedWithoutTheValue(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"c/ks.yaml": ks("app", "app", from("Secret", "vars")) + object("Secret", "vars", `stringData: {PW: "hush #hush", USER: admin}`),
		"app/a.yaml": object("ConfigMap", "a", "data:\n  user: ${USER}\n  password: ${PW}\n  values.yaml: |\n    password: ${PW}\n  chart.yaml: |\n    a: {{ .b }}-${USER}") +
			object("ConfigMap", "text, annotations: {inlay.dev/substitution: text}", "data:\n  password: ${PW}"),
	}, root("c"))
	assert.Equal(t, []string{
		`app/a.yaml:7 warning substitution: ConfigMap flux-system/a: data.password: Flux's own kustomize-controller would change or refuse the value of PW`,
		`app/a.yaml:8 warning substitution: ConfigMap flux-system/a: data["values.yaml"]: Flux's own kustomize-controller would change or refuse the value of PW`,
		`app/a.yaml:10 warning substitution: ConfigMap flux-system/a: data["chart.yaml"]: is not protected: it does not parse as a YAML or JSON document, so the value of USER is pasted into it unquoted`,
	}, findings(t, built))
	assert.NotContains(t, printed(t, built), "hush")
}

func TestNothingIsSaidOfAValueThatWasNotFetched(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"c/ks.yaml": ks("app", "app", from("Secret", "vars")) +
			object("ExternalSecret", "vars", "spec: {secretStoreRef: {name: s}, data: [{secretKey: PW, remoteRef: {key: k}}]}"),
		"app/a.yaml": object("ConfigMap", "a", "data:\n  password: ${PW}\n  a.json: '{\"k\": ${PW}}'"),
	}, root("c"))
	assert.Empty(t, findings(t, built))
}

func TestACRDOfAnotherKustomizationGivesItsTypes(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"c/ks.yaml":  ks("app", "app", `postBuild: {substitute: {V: "8"}}`) + ks("more", "more"),
		"app/a.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a, namespace: a}\nspec:\n  text: ${V}\n  other: ${V}",
		// It is found a round after the Widget's first build.
		"more/ks.yaml": ks("crds", "crds"),
		"crds/a.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget},
versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {text: {type: string}}}}}}}]}}`,
	}, root("c"))
	assert.JSONEq(t, `{"text": "8", "other": 8}`, field(t, built, "Widget a", "spec"))
	assert.Contains(t, strings.Join(findings(t, built), "\n"), "app/a.yaml:5 warning substitution: Widget a/a: spec.text: ")
}

func TestAMissingObjectIsNoFaultWhereAllAreExempt(t *testing.T) {
	t.Parallel()
	assert.Empty(t, findings(t, load(t, files{
		"c/ks.yaml":  ks("app", "app", from("ConfigMap", "absent")),
		"app/a.yaml": configMap("a, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "${A}"),
	}, root("c"))))
}
