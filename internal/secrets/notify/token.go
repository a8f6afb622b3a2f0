package notify

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"os"
	"strings"
	"unicode"

	"inlay.dev/inlay/internal/plaintext"
)

// TokenFile is the path of the bearer token. It is read for each request, so a new token counts at once.
type TokenFile string

// Check refuses a file that would let nobody in.
func (f TokenFile) Check() error {
	_, err := f.read()
	return err
}

func (f TokenFile) read() (string, error) {
	content, err := os.ReadFile(string(f))
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(plaintext.Decode(string(content)))
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return "", errors.New("the token is empty, or is not one line of text")
	}
	return token, nil
}

func (f TokenFile) admits(request *http.Request) (bool, error) {
	token, err := f.read()
	if err != nil {
		return false, err
	}
	scheme, given, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	// Digests have one length, so the time does not tell the token's.
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(strings.TrimSpace(given)))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1 && strings.EqualFold(scheme, "Bearer"), nil
}
