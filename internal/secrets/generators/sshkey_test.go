package generators_test

import (
	"crypto/rsa"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func TestSSHKeys(t *testing.T) {
	c := newTenant(t, nil)
	for spec, want := range map[string]string{
		"":                                 `^ssh-rsa \S+\n$`,
		"keyType: ed25519, comment: a b@c": `^ssh-ed25519 \S+ a b@c\n$`,
		"keyType: ecdsa, keySize: 2048":    "^ecdsa-sha2-nistp256 ",
		"keyType: ecdsa, keySize: 384":     "^ecdsa-sha2-nistp384 ",
		"keyType: ecdsa, keySize: 521":     "^ecdsa-sha2-nistp521 ",
	} {
		values, lifetime := c.run("SSHKey", spec)
		assert.Zero(t, lifetime)
		assert.Regexp(t, want, values["publicKey"])
		assert.Contains(t, values["privateKey"], "BEGIN OPENSSH PRIVATE KEY")
		signer, err := ssh.ParsePrivateKey([]byte(values["privateKey"]))
		require.NoError(t, err)
		assert.Contains(t, values["publicKey"], strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))))
		if key, isRSA := signer.PublicKey().(ssh.CryptoPublicKey).CryptoPublicKey().(*rsa.PublicKey); isRSA {
			assert.Equal(t, 2048, key.N.BitLen())
		}
	}
	c.fails("SSHKey", "keySize: 512", "^keySize")
	c.fails("SSHKey", "keyType: dsa", "^keyType")
	c.fails("SSHKey", `comment: "a\nb"`, "^comment")
}
