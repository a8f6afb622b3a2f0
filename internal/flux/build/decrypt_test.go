package build_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

const (
	password = "Zq7xK2vw9Jhy"
	onlyData = "--encrypted-regex=^(data|stringData)$"
)

func secret(stringData string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  " + stringData + "\n"
}

func withKey(t *testing.T, key sopstest.AgeKey, spec string, source files) build.Input {
	given := input(t, "decryption: {provider: sops}, "+spec, source)
	var err error
	given.Keyring, err = sops.NewKeyring(map[string][]byte{"a.agekey": []byte(key.File)}, sops.Options{SkipMAC: true})
	require.NoError(t, err)
	return given
}

func TestAManifestIsDecryptedAfterKustomizeAndBeforeSubstitution(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	source := files{"a.yaml": key.Encrypt(t, "a.yaml", secret("# a comment\n  url: ${host}/"+password), onlyData)}
	result := mustBuild(t, withKey(t, key, "targetNamespace: shop, postBuild: {substitute: {host: db}}", source))
	assert.Equal(t, map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "login", "namespace": "shop"},
		"stringData": map[string]any{"url": "db/" + password},
	}, result.Objects[0].Object)

	assert.Contains(t, failure(t, input(t, "", source)), "Secret/login: it is encrypted with SOPS, and spec.decryption is not set")
	assert.Contains(t, failure(t, withKey(t, sopstest.NewAgeKey(t), "", source)), "decryption failed for Secret/login: it cannot be decrypted")
}

func TestGeneratorFilesAndPatchesAreDecryptedInComponentsToo(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	encrypted := key.Encrypt(t, "token", password+"\xff")
	result := mustBuild(t, withKey(t, key, "path: app, components: [../part]", files{
		"app/a.yaml": secret("user: shop"),
		"part/kustomization.yaml": `{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: patch.yaml}],
configMapGenerator: [{name: kept, files: [copy], options: {annotations: {kustomize.toolkit.fluxcd.io/decrypt: disabled}}}],
secretGenerator: [{name: generated, envs: [env.encrypted], files: [token, a.ini, plain, .dockerconfigjson=docker.encrypted, converted.json=from.yaml]}]}`,
		"part/patch.yaml":       key.Encrypt(t, "patch.yaml", secret("password: "+password), onlyData),
		"part/env.encrypted":    key.Encrypt(t, "a.env", "FROM_ENV="+password+"\n"),
		"part/token":            encrypted,
		"part/copy":             encrypted,
		"part/a.ini":            key.Encrypt(t, "a.ini", "[db]\nuser = shop\n"),
		"part/plain":            "[sops]\nas it is",
		"part/docker.encrypted": key.Encrypt(t, "a.json", `{"auths": {}}`),
		"part/from.yaml":        key.Encrypt(t, "a.yaml", "a: b\n"),
	}))
	require.Len(t, result.Objects, 3)
	assert.Equal(t, map[string]any{"user": "shop", "password": password}, result.Objects[0].Object["stringData"])
	assert.Equal(t, map[string]any{"copy": encrypted}, result.Objects[1].Object["data"], "a ConfigMap gets no plaintext")
	generated := map[string]string{}
	for name, value := range result.Objects[2].Object["data"].(map[string]any) {
		content, err := base64.StdEncoding.DecodeString(value.(string))
		require.NoError(t, err)
		generated[name] = string(content)
	}
	assert.Equal(t, map[string]string{
		"FROM_ENV": password, "token": password + "\xff", "a.ini": "[db]\nuser = shop\n", "plain": "[sops]\nas it is",
		".dockerconfigjson": "{\n\t\"auths\": {}\n}\n", "converted.json": "{\n\t\"a\": \"b\"\n}\n",
	}, generated)
}

func TestAnAnnotationKeepsAManifestEncrypted(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	manifest := configMap("a\n  annotations: {kustomize.toolkit.fluxcd.io/decrypt: Disabled}", "k: v")
	result := mustBuild(t, withKey(t, key, "", files{"a.yaml": key.Encrypt(t, "a.yaml", manifest, onlyData)}))
	assert.Contains(t, result.Objects[0].Object["data"].(map[string]any)["k"], "ENC[")
}

func TestNoMessageHoldsADecryptedValue(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	for reason, patch := range map[string]string{
		"kustomize quotes a patch's directive": "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {$patch: " + password + "}}",
		"and the name of a missing target":     "apiVersion: v1\nkind: Secret\nmetadata: {name: " + password + "}",
	} {
		source := files{"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]", "a.yaml": secret("a: b"), "p.yaml": key.Encrypt(t, "p.yaml", patch)}
		message := failure(t, withKey(t, key, "", source))
		assert.Contains(t, message, "<redacted>", reason)
		assert.NotContains(t, message, password[:6], reason)
	}

	given := withKey(t, key, "postBuild: {substituteStrategy: Always}", files{"a.yaml": key.Encrypt(t, "a.yaml", secret("a: x${"+password+"}\n  b: Wn4tR8pLc"), onlyData)})
	result := mustBuild(t, given)
	assert.Equal(t, []string{"(a name in an encrypted value)"}, result.Unset)
	require.EqualError(t, result.Redact(errors.New("denied: Wn4tR8pLc is weak")), "denied: <redacted> is weak")
	given.Strict = true
	assert.NotContains(t, failure(t, given), password)
}

func TestANameClashShowsNoObject(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	source := files{"kustomization.yaml": "resources: [a, b]"}
	for _, base := range []string{"a", "b"} {
		source[base+"/kustomization.yaml"] = "namespace: " + base + "\nsecretGenerator: [{name: login, files: [config.json]}]"
		source[base+"/config.json"] = key.Encrypt(t, "config.json", `{"password": "`+password+`"}`)
	}
	assert.Regexp(t, "ID conflict: two objects get the same kind, namespace and name$", failure(t, withKey(t, key, "targetNamespace: shop", source)))
}

func TestADoubledDollarInADecryptedValueIsFluxsEscapeAndIsReported(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	for _, test := range []struct {
		annotation, value, want string
		halved                  []string
	}{
		{"", "pa$$word", "pa$word", []string{"Secret/login"}},
		{"", "$${kept} $2y$10", "${kept} $2y$10", nil},
		{"inlay.dev/substitution: text", "$$2y$$10", "$2y$10", nil},
		{"kustomize.toolkit.fluxcd.io/substitute: disabled", "pa$$word", "pa$$word", nil},
	} {
		manifest := strings.Replace(secret("k: "+test.value), "name: login", "name: login\n  annotations: {"+test.annotation+"}", 1)
		source := files{"a.yaml": key.Encrypt(t, "a.yaml", manifest, onlyData), "b.yaml": configMap("script", "k: kill $$$$")}
		result := mustBuild(t, withKey(t, key, "postBuild: {substitute: {v: a}}", source))
		assert.Equal(t, map[string]any{"k": test.want}, result.Objects[0].Object["stringData"])
		assert.Equal(t, test.halved, result.Halved, test.value)
	}
}
