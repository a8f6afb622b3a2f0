package template_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
)

// workshop is a folder in which the real openssl works. Templates see its files as values.
type workshop struct{ dir, program string }

func (w workshop) openssl(t *testing.T, arguments string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), w.program, strings.Fields(arguments)...)
	command.Dir = w.dir
	var messages strings.Builder
	command.Stderr = &messages
	output, err := command.Output()
	require.NoError(t, err, "openssl %s: %s", arguments, &messages)
	return string(output)
}

func (w workshop) write(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
}

func (w workshop) files(t *testing.T) values {
	t.Helper()
	entries, err := os.ReadDir(w.dir)
	require.NoError(t, err)
	files := values{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(w.dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func (w workshop) render(t *testing.T, source string) string {
	t.Helper()
	text, err := structured(w.files(t)).Text(source)
	require.NoError(t, err, source)
	return text
}

// newWorkshop holds the chain leaf, middle, root with their keys, and the unrelated certificate other.
func newWorkshop(t *testing.T) workshop {
	t.Helper()
	w := workshop{t.TempDir(), testenv.Program(t, "openssl")}
	w.write(t, "config", "[req]\ndistinguished_name=name\n[name]\n")
	const request = "req -config config -x509 -noenc -addext subjectKeyIdentifier=hash "
	const curve = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 "
	w.openssl(t, request+curve+"-subj /CN=root -keyout rootKey -out root")
	w.openssl(t, request+"-newkey ed25519 -subj /CN=other -keyout otherKey -out other")
	w.openssl(t, request+curve+"-subj /CN=middle -CA root -CAkey rootKey -keyout middleKey -out middle")
	w.openssl(t, request+"-newkey rsa:2048 -subj /CN=leaf -CA middle -CAkey middleKey -keyout leafKey -out leaf "+
		"-addext subjectAltName=URI:spiffe://example.org/a,email:a@example.org,IP:192.0.2.1,DNS:example.org")
	return w
}

func TestCertificateFunctionsAgreeWithOpenSSL(t *testing.T) {
	w := newWorkshop(t)
	t.Run("PEM", w.testPEM)
	t.Run("reading PKCS12", w.testReadingPKCS12)
	t.Run("layouts of PKCS12", w.testPKCS12Layouts)
	t.Run("negative serial number", w.testNegativeSerial)
	t.Run("writing PKCS12", w.testWritingPKCS12)
	t.Run("JWK", w.testJWK)
	t.Run("RSA", w.testRSA)
	t.Run("refusals", w.testRefusals)
}

func (w workshop) testPEM(t *testing.T) {
	f := w.files(t)
	for source, want := range map[string]string{
		`{{ print "junk" .leafKey "Bag Attributes\n" .leaf .root | filterPEM "certificate" }}`: f["leaf"] + f["root"],
		`{{ print .leaf .leafKey | replace "\n" "\r\n" | filterPEM "PRIVATE KEY" }}`:           f["leafKey"],
		`{{ .leaf | filterPEM "PRIVATE KEY" }}`:                                                "",
		`{{ print .root .leaf .middle | filterCertChain "leaf" }}`:                             f["leaf"],
		`{{ print .root .leaf .middle | filterCertChain "intermediate" }}`:                     f["middle"],
		`{{ print .root .leaf .middle | filterCertChain "root" }}`:                             f["root"],
		`{{ print .middle .leaf | filterCertChain "root" }}`:                                   "",
		`{{ filterCertChain "leaf" .root }}{{ filterCertChain "intermediate" .root }}`:         "",
		`{{ certSANs .leaf | join " " }}`:                                                      "example.org 192.0.2.1 a@example.org spiffe://example.org/a",
		`{{ certSANs .root | toJson }}`:                                                        "[]",
	} {
		assert.Equal(t, want, w.render(t, source), source)
	}
}

func (w workshop) testReadingPKCS12(t *testing.T) {
	f := w.files(t)
	w.write(t, "shuffled", f["root"]+f["middle"])
	for _, profile := range []string{
		"", "-keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-2DES -macalg sha1", "-keypbe NONE -certpbe NONE", "-iter 10000", "-nomac", "-pbmac1_pbkdf2",
		"-legacy", "-legacy -keypbe PBE-SHA1-RC2-128 -nomaciter", "-keypbe DES-EDE3-CBC -certpbe AES-192-CBC -macalg sha384",
	} {
		export := "pkcs12 -export -in leaf -inkey leafKey -certfile shuffled " + profile
		w.openssl(t, export+" -passout pass: -out open")
		w.openssl(t, export+" -passout pass:sésame -out locked")
		want := f["leafKey"] + f["leaf"] + f["middle"] + f["root"]
		assert.Equal(t, want, w.render(t, `{{ pkcs12key .open }}{{ pkcs12cert .open }}`), profile)
		assert.Equal(t, want, w.render(t, `{{ pkcs12keyPass "sésame" .locked }}{{ pkcs12certPass "sésame" .locked }}`), profile)
	}
	w.openssl(t, "pkcs12 -export -in leaf -inkey leafKey -certfile other -passout pass: -out open")
	assert.Equal(t, f["leaf"]+f["other"], w.render(t, `{{ pkcs12cert .open }}`), "certificates that form no chain keep their order")
	w.openssl(t, "pkcs12 -export -nokeys -in root -passout pass: -out open")
	assert.Equal(t, f["root"], w.render(t, `{{ pkcs12cert .open }}`), "a trust store has no key")
	w.openssl(t, "pkcs12 -export -nocerts -inkey rootKey -passout pass: -out open")
	assert.Equal(t, f["rootKey"], w.render(t, `{{ pkcs12key .open }}`), "and a key needs no certificate")
}

func (w workshop) testNegativeSerial(t *testing.T) {
	w.openssl(t, "req -config config -x509 -key rootKey -subj /CN=old -set_serial -5 -addext subjectAltName=DNS:old.example -out negative")
	w.openssl(t, "pkcs12 -export -in negative -inkey rootKey -passout pass: -out open")
	want := w.files(t)["negative"]
	assert.Equal(t, "[old.example]"+want+want+want,
		w.render(t, `{{ certSANs .negative }}{{ filterCertChain "root" .negative }}{{ pkcs12cert .open }}{{ pemToPkcs12 .negative .rootKey | b64dec | pkcs12cert }}`))
}

func (w workshop) testWritingPKCS12(t *testing.T) {
	w.openssl(t, "rsa -in leafKey -traditional -out pkcs1")
	w.openssl(t, "ec -in rootKey -out sec1")
	w.openssl(t, "ecparam -name prime256v1 -out parameters")
	f := w.files(t)
	for _, c := range []struct{ call, password, want string }{
		{`pemToPkcs12 (print .leaf .middle) .leafKey`, "", f["leaf"] + f["leafKey"]},
		{`pemToPkcs12Pass .leaf .pkcs1 "pw"`, "pw", f["leaf"] + f["leafKey"]},
		{`pemToPkcs12 .root (print .parameters .sec1)`, "", f["root"] + f["rootKey"]},
		{`fullPemToPkcs12 (print .leaf .middle .root "\n") .leafKey`, "", f["leaf"] + f["middle"] + f["root"] + f["leafKey"]},
		{`fullPemToPkcs12Pass .other .otherKey "pw"`, "pw", f["other"] + f["otherKey"]},
		{`pemTruststoreToPKCS12 (print .root .other)`, "", f["root"] + f["other"]},
		{`pemTruststoreToPKCS12Pass .root "pw"`, "pw", f["root"]},
	} {
		w.write(t, "made", w.render(t, "{{ "+c.call+" | b64dec }}"))
		var got strings.Builder
		read := w.openssl(t, "pkcs12 -in made -noenc -passin pass:"+c.password)
		for block, rest := pem.Decode([]byte(read)); block != nil; block, rest = pem.Decode(rest) {
			require.NoError(t, pem.Encode(&got, block))
		}
		assert.Equal(t, c.want, got.String(), c.call)
	}
}

func (w workshop) testJWK(t *testing.T) {
	for _, name := range []string{"leafKey", "rootKey", "otherKey"} {
		private := w.files(t)[name]
		block, _ := pem.Decode([]byte(private))
		key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
		require.NoError(t, err)
		jwk := jose.JSONWebKey{Key: key}
		for file, key := range map[string]jose.JSONWebKey{"privateJWK": jwk, "publicJWK": jwk.Public()} {
			text, err := key.MarshalJSON()
			require.NoError(t, err)
			w.write(t, file, string(text))
		}
		public := w.openssl(t, "pkey -pubout -in "+name)
		assert.Equal(t, private+public+public,
			w.render(t, `{{ jwkPrivateKeyPem .privateJWK }}{{ jwkPublicKeyPem .publicJWK }}{{ jwkPublicKeyPem .privateJWK }}`), name)
		inHSM := strings.NewReplacer(`"EC"`, `"EC-HSM"`, `"RSA"`, `"RSA-HSM"`).Replace(w.files(t)["publicJWK"])
		w.write(t, "publicJWK", inHSM)
		assert.Equal(t, public, w.render(t, `{{ jwkPublicKeyPem .publicJWK }}`), name)
	}

	// One coordinate in 256 starts with a zero, which some services leave out. Others pad their base64.
	for {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		if point, _ := key.PublicKey.Bytes(); point[1] == 0 {
			w.write(t, "publicJWK", fmt.Sprintf(`{"kty": "EC", "crv": "P-256", "x": %q, "y": %q}`,
				base64.RawURLEncoding.EncodeToString(point[2:33]), base64.StdEncoding.EncodeToString(point[33:])))
			want, err := x509.MarshalPKIXPublicKey(key.Public())
			require.NoError(t, err)
			assert.Equal(t, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: want})), w.render(t, `{{ jwkPublicKeyPem .publicJWK }}`))
			return
		}
	}
}

func (w workshop) testRSA(t *testing.T) {
	w.write(t, "plain", "a\x00\xffb")
	for name, digest := range map[string]string{"SHA1": "sha1", "SHA256": "sha256", "SHA512": "sha512", "None": "sha256"} {
		w.openssl(t, "pkeyutl -encrypt -certin -inkey leaf -in plain -out cipher -pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:"+digest)
		assert.Equal(t, "a\x00\xffb", w.render(t, `{{ rsaDecrypt "RSA-OAEP" "`+name+`" .cipher .leafKey }}`), name)
	}
	assert.Equal(t, "as is", w.render(t, `{{ rsaDecrypt "None" "None" "as is" "" }}`))
}

func (w workshop) testRefusals(t *testing.T) {
	w.openssl(t, "pkcs12 -export -in leaf -inkey leafKey -passout pass:pw -out locked")
	w.openssl(t, "pkcs12 -export -in leaf -inkey leafKey -passout pass:pw -iter 65536 -out slow")
	// The same archive, but with iteration counts of over eight million.
	w.write(t, "slow", strings.ReplaceAll(w.files(t)["slow"], "\x02\x03\x01\x00\x00", "\x02\x03\x7f\x00\x00"))
	for source, want := range map[string]string{
		`pkcs12keyPass "wrong" .locked`:                     "pkcs12keyPass: the password is wrong",
		`b64enc .locked | pkcs12cert`:                       "decode base64 with b64dec first",
		`pkcs12keyPass "pw" .slow`:                          "cryptography limit",
		`pemToPkcs12 .leafKey .leaf`:                        "no PEM certificate",
		`pemToPkcs12 .leaf .leaf`:                           "no unencrypted PEM private key",
		`filterPEM "CERTIFICATE" "junk"`:                    "no PEM block",
		`print .leaf .other | filterCertChain "leaf"`:       "do not form one chain",
		`filterCertChain "stem" .leaf`:                      `must be "leaf"`,
		`jwkPrivateKeyPem "{\"kty\":\"oct\",\"k\":\"AA\"}"`: "no RSA, EC or Ed25519 private key",
		`rsaDecrypt "RSA-OAEP" "SHA1" .leaf .leafKey`:       "does not decrypt",
		`rsaDecrypt "RSA-OAEP" "SHA1" .leaf .rootKey`:       "not an RSA key",
		`rsaDecrypt "RSA1_5" "SHA1" .leaf .leafKey`:         "the scheme must be",
	} {
		_, err := structured(w.files(t)).Text("{{ " + source + " }}")
		assert.ErrorContains(t, err, want, source)
	}
}
