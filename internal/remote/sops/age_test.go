package sops

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

// emptyHome keeps the developer's own keys from a test that allows ambient ones.
func emptyHome(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"SOPS_", "VAULT_", "AWS_", "AZURE_", "GOOGLE_", "GNUPG", "XDG_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
				require.NoError(t, os.Unsetenv(name))
			}
		}
	}
	t.Setenv("HOME", t.TempDir())
}

func setEnvironment(t *testing.T, variables []string) {
	t.Helper()
	emptyHome(t)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// otherKeys is a Secret that opens none of a test's files.
func otherKeys(t *testing.T) entries {
	t.Helper()
	return entries{"other.agekey": sopstest.NewAgeKey(t).File}
}

func TestAgeKeyFiles(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	file := key.Encrypt(t, "a.yaml", plainYAML)
	forms := savedForms(t, key.File)
	forms["several keys"] = sopstest.NewAgeKey(t).File + key.File
	forms["indented, with a comment after the key"] = strings.ReplaceAll(strings.TrimSpace(key.File), "\n", " \n  ") + " # production"

	for form, text := range forms {
		entries{"a.agekey": text, "README": "ignored"}.opens(t, Options{}, file, form)

		setEnvironment(t, []string{"SOPS_AGE_KEY_FILE=" + sopstest.WriteFile(t, "keys.txt", text)})
		entries(nil).opens(t, Options{Ambient: true}, file, form)
	}
}

func TestOtherKindsOfAgeKey(t *testing.T) {
	hybrid := sopstest.NewAgeKey(t, "-pq")
	file := hybrid.Encrypt(t, "a.yaml", plainYAML)
	entries{"a.agekey": hybrid.File}.opens(t, Options{}, file)
	assert.Less(t, len(otherKeys(t).refuses(t, Options{}, file, "no key in the keys Secret fits")), 500, "its recipient is 2,000 characters long")

	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	recipient, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	pair := sopstest.AgeKey{File: string(pem.EncodeToMemory(block)), Recipient: string(ssh.MarshalAuthorizedKey(recipient))}
	entries{"ssh.agekey": pair.File}.opens(t, Options{}, pair.Encrypt(t, "a.yaml", plainYAML))
}

func TestAWrongAgeKeyNamesEveryRecipient(t *testing.T) {
	first, second := sopstest.NewAgeKey(t), sopstest.NewAgeKey(t)
	file := sopstest.Encrypt(t, nil, "a.yaml", plainYAML, "--age", first.Recipient+","+second.Recipient)
	entries{"a.agekey": second.File}.opens(t, Options{}, file)
	assert.Contains(t, otherKeys(t).refuses(t, Options{}, file, first.Recipient), second.Recipient)
}

func TestAmbientAgeKeys(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	file := key.Encrypt(t, "a.yaml", plainYAML)
	path := sopstest.WriteFile(t, "keys.txt", key.File)

	for _, variable := range []string{"SOPS_AGE_KEY=" + key.File, "SOPS_AGE_KEY_FILE=" + path, "SOPS_AGE_KEY_CMD=cat " + path} {
		setEnvironment(t, []string{variable})
		entries(nil).opens(t, Options{Ambient: true}, file)
		entries{vaultEntry: "token"}.opens(t, Options{Ambient: true}, file, "the Secret has no age key")
		entries{vaultEntry: "token"}.refuses(t, Options{}, file, "the keys Secret has no *.agekey")
		otherKeys(t).refuses(t, Options{}, file, "no key in the keys Secret fits")
		otherKeys(t).refuses(t, Options{Ambient: true}, file, "no key in the keys Secret fits")
	}

	setEnvironment(t, []string{"SOPS_AGE_KEY_FILE=" + filepath.Join(t.TempDir(), "absent")})
	entries(nil).refuses(t, Options{Ambient: true}, file, "SOPS_AGE_KEY_FILE: no such file")
	emptyHome(t)
	entries(nil).refuses(t, Options{Ambient: true}, file, key.Recipient+": no key fits")
}
