package decrypt

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"

	"cloud.google.com/go/auth"
	kms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/getsops/sops/v3/gcpkms"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

const (
	gcpTokenURL = "https://oauth2.googleapis.com/token"
	gcpKMSURL   = "https://cloudkms.googleapis.com"
	gcpScope    = "https://www.googleapis.com/auth/cloudkms"
)

var (
	gcpKeyID = regexp.MustCompile(`^projects/\w[\w.:-]*/locations/[\w-]+/keyRings/[\w-]+/cryptoKeys/[\w-]+$`)
	// At the level that an environment variable can set, Google's libraries log tokens and plaintext.
	gcpLogger = slog.New(slog.DiscardHandler)
)

// gcpLogin gives an access token.
type gcpLogin func(context.Context) (string, error)

// parseGCPCredentials takes only the types that hold their own secret, and none of the addresses in them.
// The other types tell the library to read a file, call a URL or run a program.
func parseGCPCredentials(text []byte, client *http.Client) (gcpLogin, error) {
	var entry struct {
		Type         string `json:"type"`
		Universe     string `json:"universe_domain"`
		Email        string `json:"client_email"`
		KeyID        string `json:"private_key_id"`
		Key          string `json:"private_key"`
		ClientID     string `json:"client_id"`
		ClientSecret string `json:"client_secret"`
		RefreshToken string `json:"refresh_token"`
	}
	switch {
	case json.Unmarshal(text, &entry) != nil:
		return nil, errors.New("must be a Google credentials file in JSON")
	case entry.Universe != "" && entry.Universe != "googleapis.com":
		return nil, errors.New("universe_domain must be googleapis.com")
	case entry.Type == "service_account":
		tokens, err := auth.New2LOTokenProvider(&auth.Options2LO{
			Email: entry.Email, PrivateKey: []byte(entry.Key), PrivateKeyID: entry.KeyID,
			Scopes: []string{gcpScope}, TokenURL: gcpTokenURL, Client: client, Logger: gcpLogger,
		})
		if err != nil {
			return nil, errors.New("needs client_email and private_key")
		}
		return func(ctx context.Context) (string, error) {
			token, err := tokens.Token(ctx)
			if err != nil {
				return "", err
			}
			return token.Value, nil
		}, nil
	case entry.Type == "authorized_user":
		user := oauth2.Config{ClientID: entry.ClientID, ClientSecret: entry.ClientSecret,
			Endpoint: oauth2.Endpoint{TokenURL: gcpTokenURL, AuthStyle: oauth2.AuthStyleInParams}}
		return func(ctx context.Context) (string, error) {
			token, err := user.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, client), &oauth2.Token{RefreshToken: entry.RefreshToken}).Token()
			if err != nil {
				return "", err
			}
			return token.AccessToken, nil
		}, nil
	}
	return nil, errors.New("type must be service_account or authorized_user: the others can name files, URLs and programs")
}

func (k *Keyring) gcpKey(key *gcpkms.MasterKey) masterKey {
	held := k.gcp != nil
	return masterKey{name: "GCP KMS key " + key.ResourceID, entry: gcpEntry, held: held, remote: true,
		open: func(ctx context.Context) (dataKey []byte, err error) {
			switch {
			case !gcpKeyID.MatchString(key.ResourceID):
				return nil, errors.New("this is not the resource ID of a KMS key")
			case held:
				dataKey, err = k.openGCP(ctx, key)
			default:
				dataKey, err = key.DecryptContext(ctx)
			}
			if refusal, refused := errors.AsType[*googleapi.Error](err); refused {
				return nil, fmt.Errorf("GCP answered %d: %s", refusal.Code, refusal.Message)
			}
			return dataKey, err
		}}
}

func (k *Keyring) openGCP(ctx context.Context, key *gcpkms.MasterKey) ([]byte, error) {
	ciphertext, err := base64.StdEncoding.DecodeString(key.EncryptedKey)
	if err != nil {
		return nil, errDamagedKey
	}
	token, err := k.gcp(ctx)
	if err != nil {
		return nil, fmt.Errorf("logging in: %w", err)
	}
	client := *k.client
	client.Transport = &oauth2.Transport{Base: client.Transport, Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}
	service, err := kms.NewKeyManagementRESTClient(ctx, option.WithHTTPClient(&client), option.WithEndpoint(gcpKMSURL), option.WithLogger(gcpLogger))
	if err != nil {
		return nil, err
	}
	defer service.Close()
	answer, err := service.Decrypt(ctx, &kmspb.DecryptRequest{Name: key.ResourceID, Ciphertext: ciphertext})
	return answer.GetPlaintext(), err
}
