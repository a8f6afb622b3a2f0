package infisical

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/crypto/ssh"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// proveOCI signs a request for the user's own record, which Infisical sends to Oracle.
func proveOCI(r *secretReader, settings *v1.InfisicalOCIAuth) prover {
	user := r.line("userId", settings.UserID)
	keyID := r.line("tenancyId", settings.TenancyID) + "/" + user + "/" + r.line("fingerprint", settings.Fingerprint)
	host := "identity." + r.line("region", settings.Region) + ".oraclecloud.com"
	var passphrase string
	if settings.PrivateKeyPassphrase.Name != "" {
		passphrase = r.text("privateKeyPassphrase", settings.PrivateKeyPassphrase)
	}
	key, err := parseRSAKey([]byte(r.text("privateKey", settings.PrivateKey)), []byte(passphrase))
	r.fail("privateKey", err)

	return func(context.Context) (proof, error) {
		date := time.Now().UTC().Format(http.TimeFormat)
		digest := sha256.Sum256(fmt.Appendf(nil, "date: %s\n(request-target): get /20160918/users/%s\nhost: %s", date, url.PathEscape(user), host))
		signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
		authorization := fmt.Sprintf(`Signature version="1",headers="date (request-target) host",keyId=%q,algorithm="rsa-sha256",signature=%q`,
			keyID, base64.StdEncoding.EncodeToString(signature))
		return proof{OCIUser: user, OCIHeaders: map[string]string{"host": host, "date": date, "authorization": authorization}}, err
	}
}

func parseRSAKey(text, passphrase []byte) (*rsa.PrivateKey, error) {
	parsed, err := ssh.ParseRawPrivateKey(text)
	if _, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err); isEncrypted {
		parsed, err = ssh.ParseRawPrivateKeyWithPassphrase(text, passphrase)
	}
	key, isRSA := parsed.(*rsa.PrivateKey)
	if err != nil || !isRSA {
		return nil, errors.New("must be an RSA key as PEM: plain, or in the traditional format and encrypted with privateKeyPassphrase")
	}
	return key, nil
}
