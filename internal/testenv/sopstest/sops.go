// Package sopstest encrypts files with the real sops program, for keys that the real age-keygen makes.
package sopstest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
)

var ageRecipient = regexp.MustCompile(`age1\w+`)

// AgeKey is a key pair.
type AgeKey struct {
	// File is the text of the key file, for an *.agekey entry.
	File string
	// Recipient is the public key, for `sops --age`.
	Recipient string
}

// NewAgeKey runs age-keygen.
func NewAgeKey(t testing.TB, arguments ...string) AgeKey {
	t.Helper()
	file := Run(t, nil, "age-keygen", arguments...)
	return AgeKey{File: file, Recipient: ageRecipient.FindString(file)}
}

// Encrypt encrypts a file of this name for the key, with further arguments of `sops --encrypt`.
func (k AgeKey) Encrypt(t testing.TB, name, plaintext string, arguments ...string) string {
	t.Helper()
	return Encrypt(t, nil, name, plaintext, append([]string{"--age", k.Recipient}, arguments...)...)
}

// Encrypt runs `sops --encrypt` on a file of this name. `sops encrypt` lacks the flags for comments.
func Encrypt(t testing.TB, environment []string, name, plaintext string, arguments ...string) string {
	t.Helper()
	return Run(t, environment, "sops", slices.Concat([]string{"--encrypt"}, arguments, []string{WriteFile(t, name, plaintext)})...)
}

// WriteFile writes a file into a new folder, and gives its path.
func WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Run gives the output of a pinned program. It sees only the given environment, so none of the developer's keys.
func Run(t testing.TB, environment []string, program string, arguments ...string) string {
	t.Helper()
	path := testenv.Program(t, program)
	command := exec.CommandContext(t.Context(), path, arguments...)
	command.Dir = t.TempDir()
	command.Env = append([]string{"HOME=" + command.Dir, "PATH=" + filepath.Dir(path), "SOPS_DISABLE_VERSION_CHECK=true"}, environment...)
	var messages bytes.Buffer
	command.Stderr = &messages
	output, err := command.Output()
	require.NoError(t, err, "%s: %s", program, &messages)
	return string(output)
}
