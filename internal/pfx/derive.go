package pfx

import (
	"bytes"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha1" //nolint:gosec // Older archives use it.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"hash"
	"slices"
	"unicode/utf16"
)

const (
	oidPBKDF2 = "1.2.840.113549.1.5.12"
	oidPBMAC1 = "1.2.840.113549.1.5.14"

	// What a key is derived for (RFC 7292, appendix B.3).
	forCipher, forIV, forMAC = 1, 2, 3

	// A shorter key of a PBMAC1 could be guessed (RFC 9579).
	minMACKey, maxMACKey = 20, 64
)

var (
	digests = map[string]func() hash.Hash{
		"1.3.14.3.2.26":          sha1.New,
		"2.16.840.1.101.3.4.2.4": sha256.New224,
		"2.16.840.1.101.3.4.2.1": sha256.New,
		"2.16.840.1.101.3.4.2.2": sha512.New384,
		"2.16.840.1.101.3.4.2.3": sha512.New,
	}
	hmacs = map[string]func() hash.Hash{
		"1.2.840.113549.2.7":  sha1.New,
		"1.2.840.113549.2.8":  sha256.New224,
		"1.2.840.113549.2.9":  sha256.New,
		"1.2.840.113549.2.10": sha512.New384,
		"1.2.840.113549.2.11": sha512.New,
	}
)

// password has the spelling for PBKDF2, and that for the derivation of PKCS#12 itself.
type password struct {
	utf8  string
	utf16 []byte
}

func newPassword(text string) password {
	spelled := password{utf8: text}
	for _, unit := range utf16.Encode([]rune(text + "\x00")) {
		spelled.utf16 = binary.BigEndian.AppendUint16(spelled.utf16, unit)
	}
	return spelled
}

// derive follows RFC 7292, appendix B.2.
func (p password) derive(digest hash.Hash, purpose byte, salt []byte, iterations, size int) (key []byte) {
	block := digest.BlockSize()
	fill := func(text []byte) []byte {
		filled := make([]byte, (len(text)+block-1)/block*block)
		for i := range filled {
			filled[i] = text[i%len(text)]
		}
		return filled
	}
	input := slices.Concat(fill(salt), fill(p.utf16))
	for len(key) < size {
		sum := slices.Concat(bytes.Repeat([]byte{purpose}, block), input)
		for range iterations {
			digest.Reset()
			digest.Write(sum)
			sum = digest.Sum(sum[:0])
		}
		key = append(key, sum...)
		addend := fill(sum)
		for part := range slices.Chunk(input, block) {
			for i, carry := block-1, 1; i >= 0; i-- {
				carry += int(part[i]) + int(addend[i])
				part[i], carry = byte(carry), carry>>8
			}
		}
	}
	return key[:size]
}

// pbkdf2 takes the algorithm with its parameters: a salt, a count, and optionally a length and a function.
func (p password) pbkdf2(algorithm element, size int) ([]byte, error) {
	parameters, function := algorithm.at(1), sha1.New
	for _, optional := range []element{parameters.at(2), parameters.at(3)} {
		if optional.tag == tagSequence {
			function = hmacs[optional.kind()]
		}
	}
	if algorithm.kind() != oidPBKDF2 || function == nil {
		return nil, ErrAlgorithm
	}
	key, err := pbkdf2.Key(function, p.utf8, parameters.at(0).octets(), parameters.at(1).count(), size)
	if err != nil {
		return nil, ErrAlgorithm
	}
	return key, nil
}

func macIterations(mac element) int {
	if algorithm := mac.at(0, 0); algorithm.kind() == oidPBMAC1 {
		return algorithm.at(1, 0, 1, 1).count()
	}
	return mac.at(2).count()
}

func checkMAC(mac element, signed []byte, password password) (err error) {
	var key []byte
	algorithm := mac.at(0, 0)
	digest := digests[algorithm.kind()]
	if length := algorithm.at(1, 0, 1, 2); algorithm.kind() == oidPBMAC1 && length.tag == tagInteger && length.count() >= minMACKey && length.count() <= maxMACKey {
		digest = hmacs[algorithm.at(1, 1).kind()]
		key, err = password.pbkdf2(algorithm.at(1, 0), length.count())
	} else if digest != nil {
		key = password.derive(digest(), forMAC, mac.at(1).octets(), macIterations(mac), digest().Size())
	}
	if err != nil || digest == nil {
		return ErrAlgorithm
	}
	signer := hmac.New(digest, key)
	signer.Write(signed)
	if !hmac.Equal(signer.Sum(nil), mac.at(0, 1).octets()) {
		return ErrPassword
	}
	return nil
}
