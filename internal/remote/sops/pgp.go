package sops

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/getsops/sops/v3/pgp"
)

var pgpBlock = regexp.MustCompile(`(?s)-----BEGIN PGP (PRIVATE|PUBLIC) KEY BLOCK-----.*?-----END PGP \w+ KEY BLOCK-----`)

// parsePGPKeys reads every private key block. A public one is passed over, since Secrets often hold both.
func parsePGPKeys(text []byte) (openpgp.EntityList, error) {
	blocks := pgpBlock.FindAllSubmatch(text, -1)
	if blocks == nil {
		return nil, errors.New("holds no PGP key; write it with gpg --export-secret-keys --armor")
	}
	var ring openpgp.EntityList
	for _, block := range blocks {
		if string(block[1]) == "PUBLIC" {
			continue
		}
		entities, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(block[0]))
		if err != nil {
			return nil, errors.New("holds a PGP key that is damaged, or of a kind that is not supported")
		}
		for _, entity := range entities {
			if !unlocked(entity) {
				return nil, errors.New("holds a PGP key with a passphrase; export it without one")
			}
		}
		ring = append(ring, entities...)
	}
	return ring, nil
}

func unlocked(entity *openpgp.Entity) bool {
	usable := func(key *packet.PrivateKey) bool { return key != nil && !key.Encrypted && !key.Dummy() }
	for _, subkey := range entity.Subkeys {
		if usable(subkey.PrivateKey) {
			return true
		}
	}
	return usable(entity.PrivateKey)
}

func (k *Keyring) pgpKey(key *pgp.MasterKey) masterKey {
	held := len(k.pgp) > 0
	return masterKey{name: "PGP key " + key.Fingerprint, entry: "*" + pgpSuffix, held: held,
		open: func(ctx context.Context) ([]byte, error) {
			if held {
				return openPGP(key, k.pgp)
			}
			// The other way of SOPS prints its passphrase prompt among the results on standard output.
			pgp.DisableOpenPGP{}.ApplyToMasterKey(key)
			dataKey, err := key.DecryptContext(ctx)
			if err != nil {
				return nil, errors.New("no key fits, in a keys Secret or in gpg")
			}
			return dataKey, nil
		}}
}

func openPGP(key *pgp.MasterKey, ring openpgp.EntityList) ([]byte, error) {
	block, err := armor.Decode(strings.NewReader(key.EncryptedKey))
	if err != nil {
		return nil, errDamagedKey
	}
	message, err := openpgp.ReadMessage(block.Body, ring, nil, nil)
	if errors.Is(err, pgperrors.ErrKeyIncorrect) {
		return nil, errNoKeyFits
	}
	if err != nil || !message.IsEncrypted {
		return nil, errDamagedKey
	}
	return readDataKey(message.UnverifiedBody)
}
