package gcpauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// SignJWT has Google sign a token whose subject is the identity's service account.
func (i *Identity) SignJWT(ctx context.Context, audience string, lifetime time.Duration) (string, error) {
	if i.account == "" {
		return "", fmt.Errorf("%s: names no Google service account: use the key of one, or the annotation %s", i.field, accountAnnotation)
	}
	if _, err := i.Token(ctx); err != nil {
		return "", err
	}
	jwt, err := i.sign(ctx, audience, lifetime)
	if err != nil {
		return "", fmt.Errorf("%s: signing as %s: %w", i.field, i.account, err)
	}
	return jwt, nil
}

func (i *Identity) sign(ctx context.Context, audience string, lifetime time.Duration) (string, error) {
	// Strings and numbers always encode.
	claims, _ := json.Marshal(struct {
		Subject  string `json:"sub"`
		Audience string `json:"aud"`
		Expiry   int64  `json:"exp"`
	}{i.account, audience, time.Now().Add(lifetime).Unix()})
	body, _ := json.Marshal(map[string]string{"payload": string(claims)})

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, accountsURL+url.PathEscape(i.account)+":signJwt", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := i.Client().Do(request)
	if err != nil {
		return "", storehttp.Cause(err)
	}
	defer response.Body.Close()
	var answer struct{ SignedJWT string }
	if json.NewDecoder(response.Body).Decode(&answer) != nil || answer.SignedJWT == "" {
		return "", errors.New("the answer to signJwt holds no token")
	}
	return answer.SignedJWT, nil
}
