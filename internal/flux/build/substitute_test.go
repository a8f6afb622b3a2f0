package build_test

import (
	"errors"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/flux/build"
)

func withVariables(t *testing.T, mode, manifest string, variables map[string]string) build.Input {
	given := input(t, "postBuild: {}", files{"a.yaml": manifest})
	given.Kustomization.Annotations = map[string]string{"inlay.dev/substitution": mode}
	given.Variables, given.Secret = variables, func(string) bool { return true }
	return given
}

func TestLaterVariablesWin(t *testing.T) {
	objects := map[string]map[string]string{"first": {"a": "1", "b": "1", "c": "1"}, "second": {"b": "2", "c": "2"}}
	lookup := func(from kustomizev1.SubstituteReference) (map[string]string, bool, error) {
		return objects[from.Name], objects[from.Name] != nil, nil
	}
	postBuild := &kustomizev1.PostBuild{Substitute: map[string]string{"c": "3"}, SubstituteFrom: []kustomizev1.SubstituteReference{
		{Kind: "ConfigMap", Name: "first"}, {Kind: "Secret", Name: "second"}, {Kind: "Secret", Name: "absent", Optional: true},
	}}
	merged, err := build.MergeVariables(postBuild, lookup)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "1", "b": "2", "c": "3"}, merged.Values)
	assert.Equal(t, map[string]kustomizev1.SubstituteReference{"a": postBuild.SubstituteFrom[0], "b": postBuild.SubstituteFrom[1]}, merged.From)

	postBuild.SubstituteFrom[2].Optional = false
	_, err = build.MergeVariables(postBuild, lookup)
	require.EqualError(t, err, `spec.postBuild.substituteFrom[2]: Secret "absent" not found`)
}

func TestUnsetVariables(t *testing.T) {
	for _, mode := range []string{"", "text", "exact"} {
		given := withVariables(t, mode, configMap("a", "k: a${b}${a^^}${c:=x}${set:=${unused}}${empty}"), map[string]string{"set": "s", "empty": ""})
		result := mustBuild(t, given)
		assert.Equal(t, map[string]any{"k": "axs"}, result.Objects[0].Object["data"], mode)
		assert.Equal(t, []string{"a", "b"}, result.Unset, mode)

		given.Strict = true
		assert.Equal(t, "post build failed for ConfigMap/a: variable not set (strict mode): a, b, unused", failure(t, given), mode)
	}
}

func TestTheStrategyAlwaysNeedsNoVariable(t *testing.T) {
	result := mustBuild(t, input(t, "postBuild: {substituteStrategy: Always}", files{"a.yaml": configMap("a", "k: ${env:=dev}")}))
	assert.Equal(t, map[string]any{"k": "dev"}, result.Objects[0].Object["data"])
}

func TestExactValuesArriveUnchanged(t *testing.T) {
	for _, value := range []string{"0123", "true", "a: b", "", " x ", "null", "${other}", "$$", `"'\`, "x\n  added: field", "-----BEGIN\r\nabc\n-----END\n", "*alias"} {
		result := mustBuild(t, withVariables(t, "exact", configMap("a", "k: ${v}\n  ${key}: <${v}>"), map[string]string{"v": value, "key": "named"}))
		assert.Equal(t, map[string]any{"k": value, "named": "<" + value + ">"}, result.Objects[0].Object["data"])
	}
}

func TestExactValuesTakeTheTypeOfABuiltInField(t *testing.T) {
	const manifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, labels: {count: "${n}"}}, spec: {replicas: "${n}", paused: "${flag}", minReadySeconds: "0${n}",
template: {spec: {containers: [{args: ["${flag}"], livenessProbe: {httpGet: {port: "${n}"}}}]}}}}`
	object := mustBuild(t, withVariables(t, "exact", manifest, map[string]string{"n": "3", "flag": "true"})).Objects[0]
	assert.Equal(t, map[string]string{"count": "3"}, object.GetLabels())
	container := map[string]any{"args": []any{"true"}, "livenessProbe": map[string]any{"httpGet": map[string]any{"port": int64(3)}}}
	assert.Equal(t, map[string]any{
		"replicas": int64(3), "paused": true, "minReadySeconds": "03", "template": map[string]any{"spec": map[string]any{"containers": []any{container}}},
	}, object.Object["spec"])
}

func TestAnObjectsModeWinsOverTheKustomizations(t *testing.T) {
	for _, test := range []struct {
		outer, own string
		want       any
	}{{"", "exact", "3"}, {"exact", "text", int64(3)}} {
		manifest := "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, annotations: {inlay.dev/substitution: " + test.own + "}}, count: '${n}'}"
		assert.Equal(t, test.want, mustBuild(t, withVariables(t, test.outer, manifest, map[string]string{"n": "3"})).Objects[0].Object["count"])
	}
}

func TestSubstitutionFaultsNameNoValue(t *testing.T) {
	for _, test := range []struct{ mode, data, name, value, want string }{
		{"text", "k: ${v}\n  l: ${a}${z}", "v", "*" + password, "not valid YAML after the substitution of v"},
		{"text", "k: ${v}", "v", "!!int " + password, "not valid YAML after the substitution of v"},
		{"text", "k: ${v", "v", password, "expression is malformed"},
		{"text", "k: v", "dotted.name", password, `the variable name "dotted.name" is invalid`},
		{"", "k: ${a}${v}${z}", "v", password + "\xff", "the substitution of v gives bytes that are not UTF-8"},
		{"exact", "k: ${a}${v}${z}", "v", password + "\xff", "the substitution of v gives bytes that are not UTF-8"},
		{"exact", "${v}: a\n  ${v:0}: b", "v", password, "two keys of one map are the same"},
		{"Exact", "k: v", "v", password, "must be exact or text"},
	} {
		message := failure(t, withVariables(t, test.mode, configMap("a", test.data), map[string]string{test.name: test.value, "a": "fine", "z": "fine"}))
		assert.Contains(t, message, test.want)
		assert.NotContains(t, message, password[:6])
	}
}

func TestARefusalLosesSecretVariablesInEveryForm(t *testing.T) {
	given := withVariables(t, "text", configMap("a", "k: ${v//x/-}"), map[string]string{"v": "axbxcxdxe"})
	refusal := errors.New("denied: a-b-c-d-e and AXBXCXDXE")
	redacted := mustBuild(t, given).Redact(refusal)
	assert.Equal(t, "denied: <redacted> and <redacted>", strings.TrimSpace(redacted.Error()))
	require.ErrorIs(t, redacted, refusal)

	given.Secret = nil
	assert.Equal(t, refusal, mustBuild(t, given).Redact(refusal), "with nothing secret, the message stays whole")
}
