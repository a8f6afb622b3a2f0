package template

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// pbes2 describes AES-128-CBC under PBKDF2, with a salt and an IV of zeros.
func pbes2(iterations int) pkix.AlgorithmIdentifier {
	algorithm := func(id asn1.ObjectIdentifier, parameters any) pkix.AlgorithmIdentifier {
		return pkix.AlgorithmIdentifier{Algorithm: id, Parameters: asn1.RawValue{FullBytes: encode(parameters)}}
	}
	return algorithm(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}, []any{
		algorithm(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}, []any{make([]byte, 8), iterations}),
		algorithm(asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 2}, make([]byte, aes.BlockSize)),
	})
}

func TestAHiddenIterationCountIsRefused(t *testing.T) {
	shroudedKeyBag := asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}
	encryptedData := asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 6}
	for password, spellings := range map[string][][]byte{"pw": {bmpString("pw")}, "": {bmpString(""), nil}} {
		bags := encode([]typedContent{wrap(shroudedKeyBag, encode([]any{pbes2(1 << 30), make([]byte, aes.BlockSize)}))})
		padding := aes.BlockSize - len(bags)%aes.BlockSize
		bags = append(bags, slices.Repeat([]byte{byte(padding)}, padding)...)
		key, err := pbkdf2.Key(sha1.New, password, make([]byte, 8), 1, 16)
		require.NoError(t, err)
		block, err := aes.NewCipher(key)
		require.NoError(t, err)
		cipher.NewCBCEncrypter(block, make([]byte, aes.BlockSize)).CryptBlocks(bags, bags)
		part := wrap(encryptedData, encode([]any{0, []any{oidData, pbes2(1), asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: bags}}}))

		for _, spelling := range spellings {
			input := map[string]string{"password": password, "archive": string(sealArchive([]typedContent{part}, spelling))}
			_, err = New(input, Options{}).Text("{{ pkcs12keyPass .password .archive }}")
			require.ErrorContains(t, err, "iteration count cannot be checked")
		}
	}
}

func TestWhatIsNoArchiveIsNotChargedForIterations(t *testing.T) {
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 2000)
	for range 2000 {
		_, err := random.Read(noise)
		require.NoError(t, err)
		for _, input := range []string{string(noise), base64.StdEncoding.EncodeToString(noise)} {
			_, err := New(map[string]string{"archive": input}, Options{}).Text("{{ pkcs12cert .archive }}")
			require.ErrorContains(t, err, "is not a PKCS#12 archive")
		}
	}
}

func TestAnArchiveWhoseFramingHidesACountIsRefusedUnread(t *testing.T) {
	encryptedData := asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 6}
	sealed := asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: make([]byte, aes.BlockSize)}
	parts := encode([]typedContent{wrap(encryptedData, encode([]any{0, []any{oidData, pbes2(1 << 30), sealed}}))})
	for name, content := range map[string][]byte{
		"bytes after the parts":        encode(append(slices.Clone(parts), 0)),
		"parts not in an OCTET STRING": encode(asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: parts}),
	} {
		archive := encode([]any{3, wrap(oidData, content)})
		_, err := New(map[string]string{"archive": string(archive)}, Options{}).Text("{{ pkcs12cert .archive }}")
		require.ErrorContains(t, err, "is not a PKCS#12 archive", name)
	}
}
