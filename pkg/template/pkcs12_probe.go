package template

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"strings"
	"unicode/utf16"

	"software.sslmate.com/src/go-pkcs12"
)

// An archive's iteration counts are paid for before it is read, but a key inside
// an encrypted part has a count that cannot be seen, and the library has no cap.
// It does refuse a second key before decrypting it. So each encrypted part is
// first tried behind a decoy key.

var (
	oidData   = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidKeyBag = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 1}
	oidSHA256 = asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}
)

// typedContent is the shape of both ContentInfo and SafeBag in RFC 7292.
type typedContent struct {
	Type    asn1.ObjectIdentifier
	Content asn1.RawValue `asn1:"optional"`
}

type archiveMAC struct {
	Digest struct {
		Algorithm pkix.AlgorithmIdentifier
		Sum       []byte
	}
	Salt       []byte
	Iterations int
}

// archiveParts accepts only the framing in which iterationsIn can see every part.
func archiveParts(archive []byte) (parts []typedContent, ok bool) {
	var outer struct {
		Version  int
		AuthSafe typedContent
	}
	var authSafe []byte
	ok = decodes(archive, &outer) && decodes(outer.AuthSafe.Content.Bytes, &authSafe) && decodes(authSafe, &parts) && len(parts) <= 2
	return parts, ok
}

func hidesKey(parts []typedContent, password string) bool {
	spellings := [][]byte{bmpString(password)}
	if password == "" {
		spellings = append(spellings, nil)
	}
	for _, part := range parts {
		if part.Type.Equal(oidData) {
			continue
		}
		for _, spelling := range spellings {
			_, _, _, err := pkcs12.DecodeChain(behindDecoy(part, spelling), password)
			if err != nil && strings.Contains(err.Error(), "exactly one key bag") {
				return true
			}
		}
	}
	return false
}

func behindDecoy(part typedContent, password []byte) []byte {
	decoy, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	bags := encode([]typedContent{wrap(oidKeyBag, decoy)})
	return sealArchive([]typedContent{wrap(oidData, encode(bags)), part}, password)
}

// sealArchive makes an archive whose MAC key takes no salt and one iteration (RFC 7292, appendix B).
func sealArchive(parts []typedContent, password []byte) []byte {
	const forMAC = 3
	authSafe := encode(parts)
	blocks := (len(password) + sha256.BlockSize - 1) / sha256.BlockSize
	material := bytes.Repeat([]byte{forMAC}, sha256.BlockSize)
	for i := range blocks * sha256.BlockSize {
		material = append(material, password[i%len(password)])
	}
	key := sha256.Sum256(material)
	signer := hmac.New(sha256.New, key[:])
	signer.Write(authSafe)

	mac := archiveMAC{Iterations: 1}
	mac.Digest.Algorithm.Algorithm, mac.Digest.Sum = oidSHA256, signer.Sum(nil)
	return encode(struct {
		Version  int
		AuthSafe typedContent
		MAC      archiveMAC
	}{3, wrap(oidData, encode(authSafe)), mac})
}

func wrap(contentType asn1.ObjectIdentifier, der []byte) typedContent {
	return typedContent{contentType, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: der}}
}

// encode is only given types that always encode.
func encode(value any) []byte {
	der, _ := asn1.Marshal(value)
	return der
}

func decodes(der []byte, into any) bool {
	rest, err := asn1.Unmarshal(der, into)
	return err == nil && len(rest) == 0
}

func bmpString(text string) []byte {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text + "\x00")) {
		encoded = binary.BigEndian.AppendUint16(encoded, unit)
	}
	return encoded
}
