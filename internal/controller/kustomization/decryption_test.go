package kustomization_test

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"

	vault "github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

const withKeys = "decryption: {provider: sops, secretRef: {name: keys}}"

type ageKey struct{ sopstest.AgeKey }

func newAgeKey(t testing.TB) ageKey { return ageKey{sopstest.NewAgeKey(t)} }

func (k ageKey) encrypt(t testing.TB, text string) string {
	return "---\n" + k.Encrypt(t, "a.yaml", text, "--encrypted-regex", "^(data|stringData|spec)$")
}

func (k ageKey) encryptSecret(t testing.TB, name, value string) string {
	return k.encrypt(t, manifest("Secret", name, "stringData: {key: "+value+"}"))
}

func (w *world) secretValue(name string) string {
	value, err := base64.StdEncoding.DecodeString(w.field("Secret", name, "data", "key"))
	require.NoError(w, err)
	return string(value)
}

func TestDecryption(t *testing.T) {
	w, key := newWorld(t), newAgeKey(t)
	revision := w.publishFiles(files{
		"kustomization.yaml": "{resources: [a.yaml], generatorOptions: {disableNameSuffixHash: true}, secretGenerator: [{name: generated, envs: [b.env]}]}",
		"a.yaml":             key.encryptSecret(t, "written", "from-manifest"),
		"b.env":              key.Encrypt(t, "b.env", "key=from-dotenv\n"),
	})
	w.kustomize("app", withKeys)
	w.await("app", "BuildFailed", `spec.decryption.secretRef: secrets "keys" not found`)
	w.secret("keys", files{"a.agekey": newAgeKey(t).File})
	w.await("app", "BuildFailed", key.Recipient)
	w.secret("keys", files{"a.agekey": key.File})
	w.awaitRevision("app", revision)
	assert.Equal(t, "from-manifest", w.secretValue("written"))
	assert.Equal(t, "from-dotenv", w.secretValue("generated"))

	w.kustomize("app", "decryption: {provider: sops, serviceAccountName: kms}")
	app := w.awaitCondition("app", "Stalled", "FeatureGateDisabled", "spec.decryption.serviceAccountName needs")
	assert.Less(t, app.Status.ObservedGeneration, app.Generation)
	// With no role to assume, the account gets no further than its annotations, and AWS is never called.
	w.publish(strings.Replace(key.encryptSecret(t, "a", "plain"), "\nsops:\n",
		"\nsops:\n    kms: [{arn: 'arn:aws:kms:eu-west-1:111122223333:key/a', created_at: '2026-01-01T00:00:00Z', enc: YQ==}]\n", 1))
	w.restart(func(o *kustomization.Options) { o.Gates.ObjectLevelWorkloadIdentity = true })
	w.await("app", "BuildFailed", "kms does not exist")
	w.apply(manifest("ServiceAccount", "kms", ""))
	w.await("app", "BuildFailed", "kms lacks the annotation")
}

func TestGlobalAgeKeys(t *testing.T) {
	w, key := newWorld(t, func(w *world) { w.options.AgeSecret = "global" }), newAgeKey(t)
	revision := w.publish(key.encryptSecret(t, "a", "plain"))
	w.kustomize("app", "decryption: {provider: sops}")
	w.await("app", "BuildFailed", "--sops-age-secret")
	w.secret("global", files{"a.agekey": key.File})
	w.awaitRevision("app", revision)
	assert.Equal(t, "plain", w.secretValue("a"))

	w.secret("keys", files{"a.agekey": newAgeKey(t).File})
	w.kustomize("app", withKeys)
	w.await("app", "BuildFailed", key.Recipient)
}

// This test sets VAULT_TOKEN, and so runs alone.
func TestVaultDecryption(t *testing.T) {
	server, err := vaulttest.Start()
	require.NoError(t, err)
	defer server.Stop()
	require.NoError(t, server.Client.Sys().Mount("sops", &vault.MountInput{Type: "transit"}))
	_, err = server.Client.Logical().Write("sops/keys/main", nil)
	require.NoError(t, err)
	address, err := sops.ParseVaultAddress(server.Address)
	require.NoError(t, err)
	t.Setenv("VAULT_TOKEN", vaulttest.RootToken)

	w := newWorld(serial{t})
	w.secret("keys", files{"sops.vault-token": vaulttest.RootToken})
	revision := w.publish(sopstest.Encrypt(t, []string{"VAULT_TOKEN=" + vaulttest.RootToken}, "a.yaml", manifest("Secret", "a", "stringData: {key: plain}"),
		"--encrypted-regex", "^stringData$", "--hc-vault-transit", server.Address+"/v1/sops/keys/main"))
	w.kustomize("app", withKeys)
	w.await("app", "BuildFailed", "its address is not in --sops-vault-addresses")
	w.restart(func(o *kustomization.Options) { o.VaultAddresses = []sops.VaultAddress{address} })
	w.awaitRevision("app", revision)
	assert.Equal(t, "plain", w.secretValue("a"))

	w.allow("tenant")
	w.kustomize("app", "decryption: {provider: sops}")
	w.await("app", "BuildFailed", "sops.vault-token")
	w.restart(func(o *kustomization.Options) { o.DefaultDecryptionServiceAccount = "" })
	w.awaitRevision("app", revision)
	w.restart(func(o *kustomization.Options) { o.DefaultServiceAccount = "tenant" })
	w.await("app", "BuildFailed", "sops.vault-token")
	w.restart(func(o *kustomization.Options) { o.AllowAmbient = true })
	w.awaitRevision("app", revision)
}

// serial keeps newWorld from making a test parallel.
type serial struct{ testing.TB }

func TestCharactersThatYAMLTakesForABreakOrRefusesArrive(t *testing.T) {
	w, key := newWorld(t), newAgeKey(t)
	w.secret("keys", files{"a.agekey": key.File})
	for _, value := range []string{"a\u0085b", "\u0085\x7f\u009f\u2028\ufeff\uffff\x01😀"} {
		written := strconv.QuoteToASCII(value + "${v}")
		w.secret("vars", files{"v": value})
		w.deploy(withKeys+", "+fromSecret, configMap("substituted", "${v}"), configMap("written", written), key.encryptSecret(t, "decrypted", written))
		w.awaitValue("substituted", value)
		w.awaitValue("written", value+value)
		w.eventually(func(c *assert.CollectT) { assert.Equal(c, value+value, w.secretValue("decrypted")) })
	}
}

func TestADecryptedValueThatSubstitutionChangesGetsAWarning(t *testing.T) {
	w, key := newWorld(t), newAgeKey(t)
	w.secret("keys", files{"a.agekey": key.File})
	w.deploy(withKeys+", postBuild: {substitute: {v: a}}", key.encryptSecret(t, "login", "Zq7x$$K2vw"))
	w.awaitEvent("Warning DecryptedValueChanged spec.postBuild: substitution turns $$ into $")
	assert.Contains(t, w.events(), w.expand("text:\nSecret/NS/login"))
	assert.NotContains(t, w.events(), "K2vw")
}
