// Package sops opens files that SOPS encrypted, with the keys of a Secret that is laid out as for Flux.
//
// Left to itself, SOPS takes keys from the process's environment, files and agents, and sends credentials wherever a file
// tells it to. So this package gets the data key by its own means, and uses those of SOPS only under Options.Ambient.
//
// An error is one line, and holds neither plaintext nor key material. Most errors of SOPS quote their input, and are not passed on.
package sops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
)

// ErrNotEncrypted means that a file has no SOPS metadata.
var ErrNotEncrypted = errors.New("is not encrypted with SOPS")

// ErrNoKey means that none of the keys at hand opens a file.
var ErrNoKey = errors.New("cannot be decrypted")

var errMAC = errors.New("fails its MAC check: it was edited, or its keys were reordered, without sops")

// Decrypt opens a file. Its errors read as what follows the file's name.
func (k *Keyring) Decrypt(ctx context.Context, file []byte, format Format) (document *Document, err error) {
	defer guard(&err)
	tree, err := load(file, format)
	if err != nil {
		return nil, err
	}
	dataKey, err := k.dataKey(ctx, tree.Metadata)
	if err != nil {
		return nil, err
	}
	values := &valueCipher{Cipher: aes.NewCipher()}
	mac, err := tree.Decrypt(dataKey, values)
	if err != nil {
		return nil, values.failure()
	}
	if !k.options.SkipMAC {
		stated, err := values.Cipher.Decrypt(tree.Metadata.MessageAuthenticationCode, dataKey, tree.Metadata.LastModified.Format(time.RFC3339))
		if err != nil || stated != mac {
			return nil, errMAC
		}
	}
	return newDocument(tree.Branches, format, values.opened)
}

// guard is deferred. SOPS panics on some damaged files, and the panic's value could quote them.
func guard(err *error) {
	if recover() != nil {
		*err = errors.New("is damaged: SOPS cannot read it")
	}
}

// valueCipher notes what it decrypted, and where it failed, since the error of SOPS would quote the value.
type valueCipher struct {
	sops.Cipher
	opened     []any
	failedPath string
}

func (c *valueCipher) Decrypt(ciphertext string, key []byte, path string) (any, error) {
	value, err := c.Cipher.Decrypt(ciphertext, key, path)
	if err != nil {
		// SOPS takes the byte order mark of a dotenv file as a part of the first name, and binds the value to both.
		value, err = c.Cipher.Decrypt(ciphertext, key, "\uFEFF"+path)
	}
	c.failedPath = ""
	if err != nil {
		c.failedPath = strings.ReplaceAll(strings.TrimSuffix(path, ":"), ":", ".")
		return nil, err
	}
	c.opened = append(c.opened, value)
	return value, nil
}

func (c *valueCipher) failure() error {
	const cause = "it was added, moved or changed without sops"
	if c.failedPath == "" {
		return errors.New("has a value that cannot be decrypted: " + cause)
	}
	return fmt.Errorf("has a value at %.200q that cannot be decrypted: %s", c.failedPath, cause)
}
