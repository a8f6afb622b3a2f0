package template

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	gotemplate "text/template"
)

const (
	pemCertificate = "CERTIFICATE"

	errNoCertificate safeError = "the input holds no PEM certificate"
)

func certificateFunctions() gotemplate.FuncMap {
	return gotemplate.FuncMap{
		"filterPEM":        filterPEM,
		"filterCertChain":  filterCertChain,
		"certSANs":         certSANs,
		"jwkPublicKeyPem":  jwkPublicKeyPEM,
		"jwkPrivateKeyPem": jwkPrivateKeyPEM,
		"rsaDecrypt":       rsaDecrypt,

		"pkcs12keyPass":             pkcs12Key,
		"pkcs12key":                 func(archive string) (string, error) { return pkcs12Key("", archive) },
		"pkcs12certPass":            pkcs12Certificates,
		"pkcs12cert":                func(archive string) (string, error) { return pkcs12Certificates("", archive) },
		"pemToPkcs12Pass":           leafToPKCS12,
		"pemToPkcs12":               func(cert, key string) (string, error) { return leafToPKCS12(cert, key, "") },
		"fullPemToPkcs12Pass":       chainToPKCS12,
		"fullPemToPkcs12":           func(cert, key string) (string, error) { return chainToPKCS12(cert, key, "") },
		"pemTruststoreToPKCS12Pass": trustStoreToPKCS12,
		"pemTruststoreToPKCS12":     func(cert string) (string, error) { return trustStoreToPKCS12(cert, "") },
	}
}

// pemBlocks skips whatever stands between blocks, and before the first even on its line.
func pemBlocks(text string) []*pem.Block {
	start := strings.Index(text, "-----BEGIN")
	if start < 0 {
		return nil
	}
	var blocks []*pem.Block
	for block, rest := pem.Decode([]byte(text[start:])); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}

func filterPEM(blockType, text string) (string, error) {
	blocks := pemBlocks(text)
	if len(blocks) == 0 && text != "" {
		return "", safeError("the input holds no PEM block")
	}
	var kept strings.Builder
	for _, block := range blocks {
		if strings.EqualFold(block.Type, blockType) {
			kept.Write(pem.EncodeToMemory(block))
		}
	}
	return kept.String(), nil
}

// readCertificates returns at least one certificate. It passes over keys.
func readCertificates(text string) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for _, block := range pemBlocks(text) {
		if !strings.HasSuffix(block.Type, pemCertificate) {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, safeError("a certificate in the input is not valid X.509")
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errNoCertificate
	}
	return certificates, nil
}

func encodeCertificates(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: pemCertificate, Bytes: certificate.Raw}))
	}
	return text.String()
}

func certSANs(text string) ([]string, error) {
	certificates, err := readCertificates(text)
	if err != nil {
		return nil, err
	}
	first := certificates[0]
	names := append([]string{}, first.DNSNames...)
	for _, address := range first.IPAddresses {
		names = append(names, address.String())
	}
	names = append(names, first.EmailAddresses...)
	for _, uri := range first.URIs {
		names = append(names, uri.String())
	}
	return names, nil
}

func filterCertChain(part, text string) (string, error) {
	certificates, err := readCertificates(text)
	if err != nil {
		return "", err
	}
	chain, ok := orderChain(certificates)
	if !ok {
		return "", safeError("the certificates do not form one chain")
	}
	root := slices.IndexFunc(chain, isRoot)
	if root < 0 {
		root = len(chain)
	}
	switch part {
	case "leaf":
		return encodeCertificates(chain[:min(1, root)]), nil
	case "intermediate":
		return encodeCertificates(chain[min(1, root):root]), nil
	case "root":
		return encodeCertificates(chain[root:]), nil
	}
	return "", safeError(`the first argument must be "leaf", "intermediate" or "root"`)
}

// isRoot goes by key identifiers, and by names where a certificate has none.
func isRoot(certificate *x509.Certificate) bool {
	if len(certificate.AuthorityKeyId) == 0 {
		return bytes.Equal(certificate.RawIssuer, certificate.RawSubject)
	}
	return bytes.Equal(certificate.AuthorityKeyId, certificate.SubjectKeyId)
}

// orderChain sorts certificates from the leaf to the root, if they form one
// chain. It checks no signature.
func orderChain(certificates []*x509.Certificate) ([]*x509.Certificate, bool) {
	byKey, byName := map[string]*x509.Certificate{}, map[string]*x509.Certificate{}
	for _, certificate := range certificates {
		byKey[string(certificate.SubjectKeyId)], byName[string(certificate.RawSubject)] = certificate, certificate
	}
	issuers, hasIssued := map[*x509.Certificate]*x509.Certificate{}, map[*x509.Certificate]bool{}
	for _, certificate := range certificates {
		issuer := byKey[string(certificate.AuthorityKeyId)]
		if len(certificate.AuthorityKeyId) == 0 {
			issuer = byName[string(certificate.RawIssuer)]
		}
		if !isRoot(certificate) {
			issuers[certificate], hasIssued[issuer] = issuer, true
		}
	}
	leaf := slices.IndexFunc(certificates, func(certificate *x509.Certificate) bool { return !hasIssued[certificate] })
	if leaf < 0 {
		return nil, false
	}
	var chain []*x509.Certificate
	for next := certificates[leaf]; next != nil && len(chain) <= len(certificates); next = issuers[next] {
		chain = append(chain, next)
	}
	return chain, len(chain) == len(certificates)
}
