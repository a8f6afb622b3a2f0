package sops

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

var gpgFingerprint = regexp.MustCompile(`KEY_CREATED \w (\w+)`)

// gnuPG is a key ring of the real gpg, with an agent of its own.
type gnuPG struct{ environment []string }

func newGnuPG(t *testing.T) gnuPG {
	t.Helper()
	// The agent's socket needs a shorter path than t.TempDir gives.
	home, err := os.MkdirTemp("", "gpg")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(home, "gpg-agent.conf"), []byte("s2k-count 65536\ndisable-scdaemon\n"), 0o600))
	stop := exec.Command(testenv.Program(t, "gpgconf"), "--homedir", home, "--kill", "all")
	t.Cleanup(func() {
		require.NoError(t, stop.Run())
		require.NoError(t, os.RemoveAll(home))
	})
	return gnuPG{[]string{"GNUPGHOME=" + home, "SOPS_GPG_EXEC=" + testenv.Program(t, "gpg")}}
}

func (g gnuPG) run(t *testing.T, passphrase string, arguments ...string) string {
	t.Helper()
	return sopstest.Run(t, g.environment, "gpg", append([]string{"--batch", "--armor", "--pinentry-mode=loopback", "--passphrase=" + passphrase}, arguments...)...)
}

func (g gnuPG) newKey(t *testing.T, name, algorithm, usage, passphrase string) string {
	t.Helper()
	return gpgFingerprint.FindStringSubmatch(g.run(t, passphrase, "--status-fd=1", "--quick-generate-key", name, algorithm, usage, "never"))[1]
}

func TestPGP(t *testing.T) {
	gpg := newGnuPG(t)
	curve, rsa := gpg.newKey(t, "curve", "default", "default", ""), gpg.newKey(t, "rsa", "rsa2048", "encrypt", "")
	curveKey, rsaKey := gpg.run(t, "", "--export-secret-keys", curve), gpg.run(t, "", "--export-secret-keys", rsa)
	curveFile := sopstest.Encrypt(t, gpg.environment, "a.yaml", plainYAML, "--pgp", curve)
	rsaFile := sopstest.Encrypt(t, gpg.environment, "a.yaml", plainYAML, "--pgp", rsa)
	public := gpg.run(t, "", "--export", curve)

	t.Run("from the Secret, with no gpg to run", func(t *testing.T) {
		setEnvironment(t, []string{"PATH="})
		for form, text := range savedForms(t, curveKey) {
			entries{"a.asc": text}.opens(t, Options{}, curveFile, form)
		}
		entries{"a.asc": public + curveKey + rsaKey}.opens(t, Options{}, rsaFile, "blocks joined with cat")
		entries{"a.asc": curveKey, "public.asc": public}.opens(t, Options{}, curveFile)
		entries{"a.asc": gpg.run(t, "", "--export-secret-subkeys", curve)}.opens(t, Options{}, curveFile, "the primary key is kept offline")
	})

	t.Run("the process's key ring serves only where it is allowed", func(t *testing.T) {
		setEnvironment(t, gpg.environment)
		entries(nil).opens(t, Options{Ambient: true}, curveFile)
		entries{"a.asc": rsaKey}.refuses(t, Options{}, curveFile, "PGP key "+curve+": no key in the keys Secret fits")
		otherKeys(t).refuses(t, Options{}, curveFile, "the keys Secret has no *.asc")
	})

	t.Run("keys that cannot decrypt", func(t *testing.T) {
		_, err := entries{"a.asc": public}.keyring(Options{})
		require.ErrorContains(t, err, "no private key")

		locked := gpg.newKey(t, "locked", "default", "default", "passphrase")
		_, err = entries{"a.asc": gpg.run(t, "passphrase", "--export-secret-keys", locked)}.keyring(Options{})
		require.ErrorContains(t, err, "with a passphrase")
	})
}
