package expiry

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"math"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/ssh"
)

// OfCertificate reads an SSH certificate, or the first X.509 certificate in PEM.
// It passes over a CA's, since asking for new values would bring the same one.
func OfCertificate(text []byte) Validity {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && !certificate.IsCA {
			return Validity{certificate.NotBefore, certificate.NotAfter}
		}
		return Validity{}
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	// The greatest number means "never".
	if certificate, is := key.(*ssh.Certificate); is && max(certificate.ValidAfter, certificate.ValidBefore) <= math.MaxUint32 {
		return Validity{time.Unix(int64(certificate.ValidAfter), 0), time.Unix(int64(certificate.ValidBefore), 0)}
	}
	return Validity{}
}

func ofJWT(text []byte) (found Validity) {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(string(bytes.TrimSpace(text)), &claims); err != nil || claims.ExpiresAt == nil {
		return Validity{}
	}
	if found.Until = claims.ExpiresAt.Time; claims.IssuedAt != nil {
		found.From = claims.IssuedAt.Time
	}
	return found
}
