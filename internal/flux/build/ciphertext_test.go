package build_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

const keepEncrypted = "kustomize.toolkit.fluxcd.io/decrypt: disabled"

func TestNoCiphertextIsApplied(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	manifest := key.Encrypt(t, "a.yaml", secret("a: "+password), onlyData)
	value := regexp.MustCompile(`ENC\[.*\]`).FindString(manifest)
	env, blob := key.Encrypt(t, "a.env", "A=b\n"), key.Encrypt(t, "blob", "\xff")
	variable := "postBuild: {substitute: {v: " + quote(value) + "}}"
	generated := func(generator, field, content string) files {
		return files{"kustomization.yaml": fmt.Sprintf("%sGenerator: [{name: a, %s: [a.env]}]", generator, field), "a.env": content}
	}

	for _, test := range []struct {
		reason, spec string
		source       files
		want         string
	}{
		{"a value without its file", "", files{"a.yaml": secret("a: " + value)}, "stringData.a is encrypted"},
		{"one that was cut", "", files{"a.yaml": secret("a: " + value[:30])}, "stringData.a is encrypted"},
		{"one inside a text", "", files{"a.yaml": configMap("a", "url: db://u:"+value+"@host")}, "data.url is encrypted"},
		{"one in base64", "", files{"a.yaml": marked("Secret", "name: a", "data", inBase64(value))}, "data.password_enc is encrypted"},
		{"one in a list", "", files{"a.yaml": marked("Widget", "name: a", "spec", "[{env: "+quote(value)+"}]")}, "spec.password_enc.env is encrypted"},
		{"one from a variable", variable, files{"a.yaml": secret("a: ${v}")}, "stringData.a is encrypted"},
		{"in another case", variable, files{"a.yaml": secret("a: ${v,,}")}, "stringData.a is encrypted"},
		{"one in common metadata", "commonMetadata: {annotations: {a: " + quote(value) + "}}", files{"a.yaml": secret("a: b")}, "metadata.annotations.a is encrypted"},
		{"a literal", "", files{"kustomization.yaml": "secretGenerator: [{name: a, literals: [" + quote("a="+value) + "]}]"}, "data.a is encrypted"},
		{"a ConfigMap's env file", "", generated("configMap", "envs", env), "data.A is encrypted"},
		{"a ConfigMap's file", "", generated("configMap", "files", blob), "data.a.env is encrypted"},
		{"a ConfigMap's binary data", "", files{"a.yaml": marked("ConfigMap", "name: a", "binaryData", inBase64(blob))}, "binaryData.password_enc is encrypted"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			assert.Contains(t, failure(t, withKey(t, key, test.spec, test.source)), test.want)
			assert.Contains(t, failure(t, input(t, test.spec, test.source)), test.want+" with SOPS, and spec.decryption is not set")
			offline := input(t, "decryption: {provider: sops}, "+test.spec, test.source)
			offline.Preview = &build.Preview{}
			require.ErrorContains(t, mustBuild(t, offline).Remarks[0].Err, test.want)
		})
	}

	for reason, source := range map[string]files{
		"a Secret":             {"a.yaml": manifest},
		"another kind":         {"a.yaml": key.Encrypt(t, "a.yaml", marked("Widget", "name: a", "spec", "b"), "--encrypted-regex=spec")},
		"a Secret's env file":  generated("secret", "envs", env),
		"a Secret's file":      generated("secret", "files", env),
		"a patch":              {"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]", "a.yaml": secret("a: b"), "p.yaml": manifest},
		"a dropped sops field": {"kustomization.yaml": "resources: [a.yaml]\npatches: [{patch: " + quote(secret("b: c")+"sops: null") + "}]", "a.yaml": manifest},
	} {
		assert.Contains(t, failure(t, input(t, "", source)), "spec.decryption is not set", reason)
	}

	copied := func(field string) files {
		return files{"a.yaml": manifest, "b.yaml": configMap("a", "k: v"), "kustomization.yaml": "resources: [a.yaml, b.yaml]\n" +
			"replacements: [{source: {kind: Secret, fieldPath: " + field + "}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.k]}]}]"}
	}
	assert.Contains(t, failure(t, withKey(t, key, "", copied("stringData.a"))), "ConfigMap/a: it has at data.k an encrypted value of a Secret")
	checksum := mustBuild(t, withKey(t, key, "", copied("sops.mac"))).Objects[1].Object["data"].(map[string]any)["k"]
	assert.Contains(t, manifest, fmt.Sprint("mac: ", checksum), "a file's MAC is no value")
	assert.Contains(t, failure(t, withKey(t, key, "", files{"a.yaml": strings.Replace(manifest, " a: ENC", " b: ENC", 1)})), `at "stringData.b" that cannot be decrypted`)
}

func TestCiphertextPassesWhereItIsMeantTo(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	manifest := key.Encrypt(t, "a.yaml", secret("a: "+password), onlyData)
	annotated := "annotations: {" + keepEncrypted + "}"
	for reason, source := range map[string]files{
		"an annotated Secret":           {"a.yaml": key.Encrypt(t, "a.yaml", marked("Secret", "name: a, "+annotated, "stringData", password), onlyData)},
		"one that an overlay annotates": {"a.yaml": manifest, "kustomization.yaml": "resources: [a.yaml]\ncommonAnnotations: {" + keepEncrypted + "}"},
		"an annotated ConfigMap's file": {"f": manifest, "kustomization.yaml": "configMapGenerator: [{name: a, files: [f], options: {" + annotated + "}}]"},
		"another Kustomization's patch": {"a.yaml": kustomization("patches: [{patch: " + quote(key.Encrypt(t, "a.yaml", secret("a: "+password))) + "}]")},
	} {
		for _, given := range []build.Input{withKey(t, key, "", source), input(t, "", source)} {
			built := fmt.Sprint(mustBuild(t, given).Objects[0].Object)
			assert.Contains(t, built, "ENC[", reason)
			assert.NotContains(t, built, password, reason)
		}
	}

	forOperator := key.Encrypt(t, "a.yaml", marked("SopsSecret", "name: a", "spec", password), "--encrypted-regex=spec")
	assert.Contains(t, mustBuild(t, input(t, "", files{"a.yaml": forOperator})).Objects[0].Object, "sops")
	mustBuild(t, input(t, "", files{"a.yaml": configMap("manual", "a: Values look like ENC[AES256_GCM,data:...,iv:...].\n  b: ENC[PKCS7,MIIBeQYJ]")}))
}

func TestALabelIsKeptAsItWasWritten(t *testing.T) {
	const labels = "{é: é, one: 1, minor: 1.10, zeros: 007, flag: True, power: 1e3, half: 0.5, day: 2026-01-02}"
	want := map[string]string{"é": "é", "one": "1", "minor": "1.10", "zeros": "007", "flag": "True", "power": "1e3", "half": "0.5", "day": "2026-01-02"}
	block := strings.NewReplacer("{", "\n    ", ", ", "\n    ", "}", " # a remark").Replace(labels)
	source := files{"a.yaml": configMap("a\n  labels: "+labels, "k: v") + "---\n" + configMap("b\n  labels:"+block, "k: v")}
	for _, spec := range []string{
		"", "postBuild: {substitute: {a: b}}", `patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/a", "value": "b"}]'}]`,
	} {
		for _, object := range mustBuild(t, input(t, spec, source)).Objects {
			assert.Equal(t, want, object.GetLabels(), spec)
		}
	}
}
