package kustomization_test

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (w *world) secretData(name string) files {
	w.Helper()
	secret := w.get("Secret", name)
	require.NotNil(w, secret, name)
	data := files{}
	for key, value := range secret.Object["data"].(map[string]any) {
		content, err := base64.StdEncoding.DecodeString(value.(string))
		require.NoError(w, err)
		data[key] = string(content)
	}
	return data
}

func TestValuesAreDecryptedByTheirShape(t *testing.T) {
	w, key := newWorld(t), newAgeKey(t)
	w.secret("keys", files{"a.agekey": key.File})
	const realm = `{"secret": "s3"}`
	revision := w.publishFiles(files{
		"kustomization.yaml": `{resources: [comment.yaml, patched.yaml], patches: [{path: plain.yaml}, {path: encrypted.yaml}],
generatorOptions: {disableNameSuffixHash: true}, secretGenerator: [{name: realm, files: [realm.json=realm.json.enc]}]}`,
		"comment.yaml":   key.Encrypt(t, "a.yaml", manifest("Secret", "comment", "stringData:\n  # sops:enc\n  password: s1\n  user: shop"), "--encrypted-comment-regex=sops:enc"),
		"patched.yaml":   key.encryptSecret(t, "patched", "s2"),
		"plain.yaml":     manifest("Secret", "patched", "stringData: {plain: a}"),
		"encrypted.yaml": key.encrypt(t, manifest("Secret", "patched", "stringData: {file: b}")),
		"realm.json.enc": key.Encrypt(t, "realm.json.enc", realm),
	})
	inline := key.encrypt(t, manifest("Secret", "patched", "stringData: {inline: c}"))
	// The test's helpers would put the namespace in the place of an NS in the ciphertext.
	w.kustomize("app", withKeys+", suspend: true")
	app, patch := w.kustomization("app"), `{"spec": {"suspend": false, "patches": [{"patch": `+strconv.Quote(inline)+`}]}}`
	require.NoError(t, cluster.Client.Patch(t.Context(), app, client.RawPatch(types.MergePatchType, []byte(patch))))
	w.awaitRevision("app", revision)

	assert.Equal(t, files{"password": "s1", "user": "shop"}, w.secretData("comment"))
	assert.Equal(t, files{"key": "s2", "plain": "a", "file": "b", "inline": "c"}, w.secretData("patched"))
	assert.Equal(t, files{"realm.json": realm}, w.secretData("realm"))
}

func TestCiphertextNeverReachesTheCluster(t *testing.T) {
	w, key := newWorld(t), newAgeKey(t)
	value := regexp.MustCompile(`ENC\[.*\]`).FindString(key.encryptSecret(t, "a", "s1"))
	w.secret("vars", files{"pw": value})
	w.deploy("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}", manifest("Secret", "a", "stringData: {key: good}"))

	for message, tree := range map[string]files{
		"stringData.key is encrypted": {"a.yaml": manifest("Secret", "a", "stringData:\n  key: ${pw}")},
		"data.key is encrypted": {
			"kustomization.yaml": "{generatorOptions: {disableNameSuffixHash: true}, secretGenerator: [{name: a, envs: [a.env]}]}",
			"a.env":              key.Encrypt(t, "a.env", "key=s1\n"),
		},
		// The library that applies drops the sops field of a built-in kind, so the API server would not notice.
		"ConfigMap/NS/b: it is encrypted": {"a.yaml": key.encrypt(t, configMap("b", "s1"))},
	} {
		w.publishFiles(tree)
		w.await("app", "BuildFailed", message)
		assert.Equal(t, "good", w.secretValue("a"))
		assert.Nil(t, w.get("ConfigMap", "b"))
	}
}

func TestAnAnnotatedSecretIsAppliedEncrypted(t *testing.T) {
	w, key := newWorld(t), newAgeKey(t)
	w.secret("keys", files{"a.agekey": key.File})
	encrypted := key.encryptSecret(t, annotated("a", "decrypt", "disabled"), "s1")
	for _, fields := range []string{withKeys, ""} {
		w.deploy(fields, encrypted)
		assert.Equal(t, regexp.MustCompile(`ENC\[.*\]`).FindString(encrypted), w.secretValue("a"))
	}
}

func TestANumberAsALabel(t *testing.T) {
	w := newWorld(t)
	w.deploy("", configMap("a, labels: {version: 1, release: 1.10, app: shop}", "v"))
	assert.Subset(t, w.get("ConfigMap", "a").GetLabels(), files{"version": "1", "release": "1.10", "app": "shop"})
}
