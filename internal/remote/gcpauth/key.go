package gcpauth

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"cloud.google.com/go/auth"
	"golang.org/x/oauth2"

	"inlay.dev/inlay/internal/plaintext"
)

const (
	universe = "googleapis.com"
	tokenURL = "https://oauth2.googleapis.com/token"
)

var errUniverse = errors.New("universe_domain must be " + universe)

// Key is a credentials file that holds its own secret. None of the addresses in such a file is used.
type Key struct {
	Type         string `json:"type"`
	Universe     string `json:"universe_domain"`
	Email        string `json:"client_email"`
	PrivateKeyID string `json:"private_key_id"`
	PrivateKey   string `json:"private_key"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`
}

// ParseKey refuses the other types of file, which tell Google's library to read a file, call a URL or run a program.
func ParseKey(file []byte) (Key, error) {
	var key Key
	if err := decodeFile(file, &key); err != nil {
		return Key{}, err
	}
	switch {
	case key.Universe != "" && key.Universe != universe:
		return Key{}, errUniverse
	case key.Type != "service_account" && key.Type != "authorized_user":
		return Key{}, errors.New("type must be service_account or authorized_user: the others can name files, URLs and programs")
	case key.Type == "service_account" && (key.Email == "" || key.PrivateKey == ""):
		return Key{}, errors.New("needs client_email and private_key")
	}
	return key, nil
}

func decodeFile(file []byte, into any) error {
	text := plaintext.Decode(file)
	// The parser's own error could quote the key.
	if json.Unmarshal(text, into) != nil {
		return errors.New("must be a Google credentials file in JSON")
	}
	return nil
}

// Tokens logs in anew for each token.
func (k Key) Tokens(client *http.Client, scope string) (auth.TokenProvider, error) {
	if k.Type == "service_account" {
		return auth.New2LOTokenProvider(&auth.Options2LO{
			Email: k.Email, PrivateKey: []byte(k.PrivateKey), PrivateKeyID: k.PrivateKeyID,
			Scopes: []string{scope}, TokenURL: tokenURL, Client: client, Logger: Logger,
		})
	}
	user := oauth2.Config{ClientID: k.ClientID, ClientSecret: k.ClientSecret,
		Endpoint: oauth2.Endpoint{TokenURL: tokenURL, AuthStyle: oauth2.AuthStyleInParams}}
	return tokenFunc(func(ctx context.Context) (*auth.Token, error) {
		token, err := user.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, client), &oauth2.Token{RefreshToken: k.RefreshToken}).Token()
		if err != nil {
			return nil, err
		}
		return &auth.Token{Value: token.AccessToken, Expiry: token.Expiry}, nil
	}), nil
}

type tokenFunc func(context.Context) (*auth.Token, error)

func (f tokenFunc) Token(ctx context.Context) (*auth.Token, error) { return f(ctx) }
