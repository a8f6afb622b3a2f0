package template

import (
	"crypto/x509"
	"encoding/base64"
	"slices"

	"software.sslmate.com/src/go-pkcs12"

	"inlay.dev/inlay/internal/pfx"
)

func parsePKCS12(text string) (*pfx.Archive, error) {
	archive, err := pfx.Parse([]byte(text))
	if err != nil {
		return nil, withBase64Hint(safeError(err.Error()), text)
	}
	return archive, nil
}

func pkcs12Key(password, text string) (string, error) {
	archive, err := parsePKCS12(text)
	if err != nil {
		return "", err
	}
	der, err := archive.Key(password)
	if err != nil {
		return "", safeError(err.Error())
	}
	// encodePrivateKey refuses the nil of a key that does not parse.
	key, _ := x509.ParsePKCS8PrivateKey(der)
	return encodePrivateKey(key)
}

// pkcs12Certificates keeps the archive's order where they form no chain.
func pkcs12Certificates(password, text string) (string, error) {
	archive, err := parsePKCS12(text)
	if err != nil {
		return "", err
	}
	encoded, err := archive.Certificates(password)
	if err != nil {
		return "", safeError(err.Error())
	}
	certificates, err := x509.ParseCertificates(slices.Concat(encoded...))
	switch {
	case err != nil:
		return "", safeError("a certificate in the archive is not valid X.509")
	case len(certificates) == 0:
		return "", safeError("the archive holds no certificate")
	}
	if chain, ok := orderChain(certificates); ok {
		certificates = chain
	}
	return encodeCertificates(certificates), nil
}

func leafToPKCS12(certificateText, keyText, password string) (string, error) {
	certificates, err := readCertificates(certificateText)
	if err != nil {
		return "", err
	}
	return encodeKeyStore(certificates[:1], keyText, password)
}

func chainToPKCS12(certificateText, keyText, password string) (string, error) {
	certificates, err := readCertificates(certificateText)
	if err != nil {
		return "", err
	}
	return encodeKeyStore(certificates, keyText, password)
}

func encodeKeyStore(chain []*x509.Certificate, keyText, password string) (string, error) {
	key, err := readPrivateKey(keyText)
	if err != nil {
		return "", err
	}
	return encodeArchive(pkcs12.Modern2023.Encode(key, chain[0], chain[1:], password))
}

func trustStoreToPKCS12(certificateText, password string) (string, error) {
	certificates, err := readCertificates(certificateText)
	if err != nil {
		return "", err
	}
	return encodeArchive(pkcs12.Modern2023.EncodeTrustStore(certificates, password))
}

func encodeArchive(archive []byte, err error) (string, error) {
	if err != nil {
		return "", safeError("PKCS#12 cannot hold this key, or a character of this password")
	}
	return base64.StdEncoding.EncodeToString(archive), nil
}
