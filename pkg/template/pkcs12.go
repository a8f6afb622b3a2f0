package template

import (
	"crypto/x509"
	"encoding/base64"
	"errors"

	"software.sslmate.com/src/go-pkcs12"
)

const errNoArchive = safeError("the input is not a PKCS#12 archive with one key and its certificate; decode base64 with b64dec first")

func readPKCS12(password, archive string) (any, []*x509.Certificate, error) {
	parts, ok := archiveParts([]byte(archive))
	if !ok {
		return nil, nil, errNoArchive
	}
	if hidesKey(parts, password) {
		return nil, nil, safeError("the key lies inside an encrypted part of the archive, where its iteration count cannot be checked; export it again with openssl")
	}
	key, leaf, authorities, err := pkcs12.DecodeChain([]byte(archive), password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, nil, safeError("the password is wrong")
	}
	if err != nil {
		return nil, nil, errNoArchive
	}
	return key, append([]*x509.Certificate{leaf}, authorities...), nil
}

func pkcs12Key(password, archive string) (string, error) {
	key, _, err := readPKCS12(password, archive)
	if err != nil {
		return "", err
	}
	return encodePrivateKey(key)
}

// pkcs12Certificates keeps the archive's order where they form no chain.
func pkcs12Certificates(password, archive string) (string, error) {
	_, certificates, err := readPKCS12(password, archive)
	if err != nil {
		return "", err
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
