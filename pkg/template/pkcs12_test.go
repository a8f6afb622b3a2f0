package template_test

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/pfx"
)

// These build the layouts that `openssl pkcs12` reads but does not write. Their password is "pw".

type sequence = []any

func pkcs(arcs ...int) asn1.ObjectIdentifier {
	return append(asn1.ObjectIdentifier{1, 2, 840, 113549, 1}, arcs...)
}

func der(value any) []byte {
	encoded, err := asn1.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func typed(kind asn1.ObjectIdentifier, content []byte) sequence {
	return sequence{kind, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: content}}
}

// sealed encrypts with AES-128-CBC under one iteration of PBKDF2, whatever count it states.
func sealed(plain []byte, iterations int) (algorithm sequence, text []byte) {
	salt, iv, padding := make([]byte, 8), make([]byte, aes.BlockSize), aes.BlockSize-len(plain)%aes.BlockSize
	key, _ := pbkdf2.Key(sha1.New, "pw", salt, 1, 16)
	block, _ := aes.NewCipher(key)
	text = slices.Concat(plain, slices.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(block, iv).CryptBlocks(text, text)
	return sequence{pkcs(5, 13), sequence{sequence{pkcs(5, 12), sequence{salt, iterations}}, sequence{asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 2}, iv}}}, text
}

func shroudedKey(key []byte, iterations int) sequence {
	algorithm, text := sealed(key, iterations)
	return typed(pkcs(12, 10, 1, 2), der(sequence{algorithm, text}))
}

func plainPart(bags ...any) sequence { return typed(pkcs(7, 1), der(der(bags))) }

func encryptedPart(bags ...any) sequence {
	algorithm, text := sealed(der(bags), 1)
	return typed(pkcs(7, 6), der(sequence{0, sequence{pkcs(7, 1), algorithm, asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: text}}}))
}

func archiveOf(parts ...any) string {
	return string(der(sequence{3, typed(pkcs(7, 1), der(der(parts)))}))
}

// inPieces is an archive in BER, with open lengths and a string in two pieces.
func inPieces(parts ...any) string {
	content := der(parts)
	open := func(tag byte, pieces ...[]byte) []byte {
		return slices.Concat([]byte{tag, 0x80}, slices.Concat(pieces...), []byte{0, 0})
	}
	return string(open(0x30, der(3), open(0x30, der(pkcs(7, 1)), open(0xa0, open(0x24, der(content[:100]), der(content[100:]))))))
}

func (w workshop) testPKCS12Layouts(t *testing.T) {
	f := w.files(t)
	content := func(name string) []byte { block, _ := pem.Decode([]byte(f[name])); return block.Bytes }
	certificate := func(name string) sequence {
		return typed(pkcs(12, 10, 1, 3), der(typed(pkcs(9, 22, 1), der(content(name)))))
	}
	leaf, middle := certificate("leaf"), certificate("middle")
	plainKey, key := typed(pkcs(12, 10, 1, 1), content("leafKey")), shroudedKey(content("leafKey"), 1)

	for layout, archive := range map[string]string{
		"one encrypted part":          archiveOf(encryptedPart(plainKey, leaf, middle)),
		"its key encrypted once more": archiveOf(encryptedPart(leaf, middle, key)),
		"three parts":                 archiveOf(encryptedPart(middle), plainPart(key), encryptedPart(leaf)),
		"bags inside a bag":           archiveOf(plainPart(typed(pkcs(12, 10, 1, 6), der(sequence{key, leaf})), middle)),
		"BER":                         inPieces(plainPart(key), encryptedPart(leaf, middle)),
	} {
		w.write(t, "built", archive)
		read := w.openssl(t, "pkcs12 -in built -noenc -nomacver -passin pass:pw")
		require.Contains(t, read, f["leafKey"], layout)
		assert.Equal(t, f["leafKey"]+f["leaf"]+f["middle"], w.render(t, `{{ pkcs12keyPass "pw" .built }}{{ pkcs12certPass "pw" .built }}`), layout)
		_, err := structured(values{"built": archive}).Text(`{{ pkcs12keyPass "wrong" .built }}`)
		require.ErrorContains(t, err, "the password is wrong", layout)
	}

	for want, archive := range map[string]string{
		"iteration count is far above": archiveOf(encryptedPart(shroudedKey(content("leafKey"), 1<<30), leaf)),
		"cryptography limit":           inPieces(plainPart(shroudedKey(content("leafKey"), 1<<40), leaf)),
		"exactly one private key":      archiveOf(plainPart(key), encryptedPart(plainKey)),
	} {
		_, err := structured(values{"built": archive}).Text(`{{ pkcs12keyPass "pw" .built }}`)
		require.ErrorContains(t, err, want)
	}

	// A damaged archive causes no panic.
	random, whole := rand.New(rand.NewPCG(1, 2)), inPieces(plainPart(shroudedKey(content("rootKey"), 1)), encryptedPart(certificate("root")))
	for range 1000 {
		damaged := []byte(whole)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		if archive, err := pfx.Parse(damaged[:len(damaged)-random.IntN(2)*random.IntN(len(damaged))]); err == nil {
			if parts, key := archive.Iterations(); parts+key < 1000 {
				require.NotPanics(t, func() { _, _ = archive.Key("pw"); _, _ = archive.Certificates("pw") })
			}
		}
	}
}

func TestOnlyBase64GetsTheHintAtB64dec(t *testing.T) {
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 2000)
	for range 200 {
		_, err := random.Read(noise)
		require.NoError(t, err)
		for _, function := range []string{"pkcs12cert", "jwkPublicKeyPem"} {
			_, err = structured(values{"input": string(noise)}).Text("{{ " + function + " .input }}")
			require.ErrorContains(t, err, "the input is not a")
			require.NotContains(t, err.Error(), "b64dec")
			_, err = structured(values{"input": base64.StdEncoding.EncodeToString(noise) + "\n"}).Text("{{ " + function + " .input }}")
			require.ErrorContains(t, err, "decode base64 with b64dec first")
		}
	}
}
