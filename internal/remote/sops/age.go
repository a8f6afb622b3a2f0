package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	sopsage "github.com/getsops/sops/v3/age"

	"inlay.dev/inlay/internal/plaintext"
)

var (
	errNoKeyFits  = errors.New("no key in the keys Secret fits")
	errDamagedKey = errors.New("the file's encrypted data key is damaged")
)

// parseAgeKeys reads what age-keygen writes, or an SSH private key. The errors of both parsers quote the key.
func parseAgeKeys(text []byte) ([]age.Identity, error) {
	if bytes.Contains(text, []byte("-----BEGIN")) {
		identity, err := agessh.ParseIdentity(text)
		if err != nil {
			return nil, errors.New("is neither an age key nor an Ed25519 or RSA SSH key, or it has a passphrase")
		}
		return []age.Identity{identity}, nil
	}

	var identities []age.Identity
	for index, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		switch {
		case line == "":
			continue
		case strings.HasPrefix(line, "AGE-PLUGIN-"):
			return nil, fmt.Errorf("line %d needs an age plugin, and a Secret may not start a program", index+1)
		case strings.HasPrefix(line, "age1"):
			return nil, fmt.Errorf("line %d is a public key; the private one starts with AGE-SECRET-KEY-", index+1)
		}
		parsed, err := age.ParseIdentities(strings.NewReader(line))
		if err != nil {
			return nil, fmt.Errorf("line %d is not an age private key", index+1)
		}
		identities = append(identities, parsed...)
	}
	if len(identities) == 0 {
		return nil, errors.New("holds no age private key")
	}
	return identities, nil
}

func (k *Keyring) ageKey(key *sopsage.MasterKey) masterKey {
	held := len(k.age) > 0
	return masterKey{name: "age recipient " + key.Recipient, entry: "*" + ageSuffix, held: held,
		open: func(context.Context) ([]byte, error) {
			if held {
				return openAge(key, k.age)
			}
			return openAmbientAge(key)
		}}
}

func openAge(key *sopsage.MasterKey, identities []age.Identity) ([]byte, error) {
	reader, err := age.Decrypt(armor.NewReader(strings.NewReader(key.EncryptedKey)), identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errNoKeyFits
	}
	if err != nil {
		return nil, errDamagedKey
	}
	return readDataKey(reader)
}

func openAmbientAge(key *sopsage.MasterKey) ([]byte, error) {
	// The error of SOPS can quote a key, or the command that prints one.
	if dataKey, err := key.Decrypt(); err == nil {
		return dataKey, nil
	}
	if path := os.Getenv(sopsage.SopsAgeKeyFileEnv); path != "" {
		file, err := os.ReadFile(path)
		if err != nil {
			// The variable is sometimes set to the key itself, so the path is not shown.
			return nil, fmt.Errorf("%s: %w", sopsage.SopsAgeKeyFileEnv, errors.Unwrap(err))
		}
		identities, err := parseAgeKeys(plaintext.Decode(file))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sopsage.SopsAgeKeyFileEnv, err)
		}
		if dataKey, err := openAge(key, identities); !errors.Is(err, errNoKeyFits) {
			return dataKey, err
		}
	}
	return nil, fmt.Errorf("no key fits, in a keys Secret, %s or the other places where sops looks", sopsage.SopsAgeKeyFileEnv)
}

func readDataKey(reader io.Reader) ([]byte, error) {
	dataKey, err := io.ReadAll(io.LimitReader(reader, maxDataKeyRead))
	if err != nil {
		return nil, errDamagedKey
	}
	return dataKey, nil
}
