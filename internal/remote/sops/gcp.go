package sops

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"cloud.google.com/go/auth"
	kms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/getsops/sops/v3/gcpkms"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/internal/version"
)

const (
	gcpKMSURL = "https://cloudkms.googleapis.com"
	gcpScope  = "https://www.googleapis.com/auth/cloudkms"
)

var gcpKeyID = regexp.MustCompile(`^projects/\w[\w.:-]*/locations/[\w-]+/keyRings/[\w-]+/cryptoKeys/[\w-]+$`)

func parseGCPCredentials(text []byte, client *http.Client) (auth.TokenProvider, error) {
	key, err := gcpauth.ParseKey(text)
	if err != nil {
		return nil, err
	}
	return key.Tokens(client, gcpScope)
}

func (k *Keyring) gcpKey(key *gcpkms.MasterKey) masterKey {
	held := k.gcp != nil || k.account != nil
	return masterKey{name: "GCP KMS key " + key.ResourceID, entry: gcpEntry, held: held, remote: true,
		open: func(ctx context.Context) (dataKey []byte, err error) {
			switch {
			case !gcpKeyID.MatchString(key.ResourceID):
				return nil, errors.New("this is not the resource ID of a KMS key")
			case held:
				dataKey, err = k.openGCP(ctx, key)
			default:
				gcpkms.ClientOptions{option.WithUserAgent(version.UserAgent())}.ApplyToMasterKey(key)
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
	token, err := k.gcpToken(ctx)
	if err != nil {
		return nil, fmt.Errorf("logging in: %w", err)
	}
	client := *k.client
	client.Transport = &oauth2.Transport{Base: client.Transport, Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}
	service, err := kms.NewKeyManagementRESTClient(ctx, option.WithHTTPClient(&client), option.WithEndpoint(gcpEndpoint()), option.WithLogger(gcpauth.Logger))
	if err != nil {
		return nil, err
	}
	defer service.Close()
	answer, err := service.Decrypt(ctx, &kmspb.DecryptRequest{Name: key.ResourceID, Ciphertext: ciphertext})
	return answer.GetPlaintext(), err
}

// gcpEndpoint obeys the variable that the sops program does, which usually holds only a host and a port.
func gcpEndpoint() string {
	endpoint := cmp.Or(os.Getenv(gcpkms.SopsGCPKMSEndpointEnv), gcpKMSURL)
	if !strings.Contains(endpoint, "://") {
		return "https://" + endpoint
	}
	return endpoint
}

func (k *Keyring) gcpToken(ctx context.Context) (string, error) {
	if k.gcp == nil {
		return k.account.GCP(ctx)
	}
	token, err := k.gcp.Token(ctx)
	if err != nil {
		return "", err
	}
	return token.Value, nil
}
