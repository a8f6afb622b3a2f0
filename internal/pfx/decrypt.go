package pfx

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"  //nolint:gosec // Older archives use it.
	"crypto/sha1" //nolint:gosec // Older archives use it.
	"crypto/subtle"
	"slices"
)

const oidPBES2 = "1.2.840.113549.1.5.13"

// blockCipher is the half of cipher.Block that a reader needs.
type blockCipher interface {
	BlockSize() int
	Decrypt(dst, src []byte)
}

// scheme is a cipher in CBC mode.
type scheme struct {
	keySize int
	new     func(key []byte) blockCipher
}

var (
	// pbes2Schemes get their key from PBKDF2, and legacySchemes from the derivation of PKCS#12.
	pbes2Schemes = map[string]scheme{
		"2.16.840.1.101.3.4.1.2":  {16, standard(aes.NewCipher)},
		"2.16.840.1.101.3.4.1.22": {24, standard(aes.NewCipher)},
		"2.16.840.1.101.3.4.1.42": {32, standard(aes.NewCipher)},
		"1.2.840.113549.3.7":      {24, standard(des.NewTripleDESCipher)},
	}
	legacySchemes = map[string]scheme{
		"1.2.840.113549.1.12.1.3": {24, standard(des.NewTripleDESCipher)},
		"1.2.840.113549.1.12.1.4": {16, func(key []byte) blockCipher { return standard(des.NewTripleDESCipher)(slices.Concat(key, key[:8])) }},
		"1.2.840.113549.1.12.1.5": {16, newRC2},
		"1.2.840.113549.1.12.1.6": {5, newRC2},
	}
)

func standard(newCipher func([]byte) (cipher.Block, error)) func([]byte) blockCipher {
	return func(key []byte) blockCipher {
		// Only a wrong size fails, and the tables have the right ones.
		block, _ := newCipher(key)
		return block
	}
}

func cipherIterations(algorithm element) int {
	switch {
	case algorithm.kind() == oidPBES2:
		return algorithm.at(1, 0, 1, 1).count()
	case legacySchemes[algorithm.kind()].new != nil:
		return algorithm.at(1, 1).count()
	}
	return 0
}

func newCipher(algorithm element, password password) (block blockCipher, iv []byte, err error) {
	if scheme, known := legacySchemes[algorithm.kind()]; known {
		salt, iterations := algorithm.at(1, 0).octets(), cipherIterations(algorithm)
		block = scheme.new(password.derive(sha1.New(), forCipher, salt, iterations, scheme.keySize))
		return block, password.derive(sha1.New(), forIV, salt, iterations, block.BlockSize()), nil
	}
	scheme, known := pbes2Schemes[algorithm.at(1, 1).kind()]
	if !known || algorithm.kind() != oidPBES2 {
		return nil, nil, ErrAlgorithm
	}
	key, err := password.pbkdf2(algorithm.at(1, 0), scheme.keySize)
	if err != nil {
		return nil, nil, err
	}
	return scheme.new(key), algorithm.at(1, 1, 1).octets(), nil
}

// decrypt gives one sequence, as every plaintext in an archive is.
func decrypt(algorithm element, sealed []byte, password password) ([]byte, error) {
	block, previous, err := newCipher(algorithm, password)
	if err != nil {
		return nil, err
	}
	size := block.BlockSize()
	if len(previous) != size || len(sealed) == 0 || len(sealed)%size != 0 {
		return nil, ErrMalformed
	}
	plain := make([]byte, len(sealed))
	for at := 0; at < len(sealed); at += size {
		block.Decrypt(plain[at:], sealed[at:])
		subtle.XORBytes(plain[at:], plain[at:at+size], previous)
		previous = sealed[at : at+size]
	}
	padding := plain[len(plain)-1:]
	plain, isPadded := bytes.CutSuffix(plain, bytes.Repeat(padding, int(padding[0])))
	if first, rest := cut(plain, 0); !isPadded || first.tag != tagSequence || len(rest) > 0 {
		return nil, ErrPassword
	}
	return plain, nil
}
