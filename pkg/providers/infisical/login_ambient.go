package infisical

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// These methods use the controller's own files or cloud identity. chooseLogin has asked whether they may.

const (
	podTokenFile  = "/var/run/secrets/kubernetes.io/serviceaccount/token"
	azureResource = "https://management.azure.com/"
	maxFileSize   = 1 << 20
	proofLifetime = 10 * time.Minute
)

// cloudClient reaches the clouds' own endpoints. Tests lead it to loopback.
var cloudClient = providers.HTTPClient

// readFile runs for each login, because the kubelet replaces such files. The path comes from a Secret, so no error repeats it.
func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxFileSize {
		if content, err := os.ReadFile(path); err == nil {
			return content, nil
		}
	}
	return nil, errors.New("the controller has no readable file at that path; the Secret must hold a path, not the file's content")
}

func proveByFile(path string) prover {
	return func(context.Context) (proof, error) {
		token, err := readFile(path)
		return proof{JWT: strings.TrimSpace(string(token))}, err
	}
}

func proveAzure(resource string) prover {
	return func(ctx context.Context) (proof, error) {
		client := cloudClient(nil)
		defer client.CloseIdleConnections()
		options := &azidentity.ManagedIdentityCredentialOptions{}
		options.Transport, options.Retry.MaxRetries = client, -1
		if id := os.Getenv("INFISICAL_AZURE_AUTH_CLIENT_ID"); id != "" {
			options.ID = azidentity.ClientID(id)
		}
		identity, err := azidentity.NewManagedIdentityCredential(options)
		if err != nil {
			return proof{}, err
		}
		token, err := identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{resource + "/.default"}})
		// The SDK's errors hold whole answers.
		if failed, is := errors.AsType[*azidentity.AuthenticationFailedError](err); is && failed.RawResponse != nil {
			return proof{}, storehttp.StatusError{Server: "the managed identity's endpoint", Code: failed.RawResponse.StatusCode}.Err()
		} else if err != nil {
			return proof{}, errors.New("the controller's machine gives no token of a managed identity")
		}
		return proof{JWT: token.Token}, nil
	}
}

func proveGCPMachine(identity string) prover {
	return func(ctx context.Context) (proof, error) {
		jwt, err := gcpauth.MachineJWT(ctx, identity)
		return proof{JWT: jwt}, err
	}
}

func proveGCPKey(identity, path string) prover {
	return func(ctx context.Context) (proof, error) {
		key, err := readFile(path)
		if err != nil {
			return proof{}, err
		}
		client := cloudClient(nil)
		defer client.CloseIdleConnections()
		var settings v1.GCPAuth
		settings.SecretRef = &v1.GCPKeyAuth{}
		account, err := gcpauth.NewIdentity(ctx, settings, gcpauth.Access{Credentials: keyFile{key: key}, Client: client})
		if err != nil {
			return proof{}, asKeyFileError(err)
		}
		jwt, err := account.SignJWT(ctx, identity, proofLifetime)
		if err != nil {
			return proof{}, asKeyFileError(err)
		}
		return proof{JWT: jwt}, nil
	}
}

// keyFile serves a file to gcpauth as the Secret that it expects.
type keyFile struct {
	providers.Credentials
	key []byte
}

func (f keyFile) Object(context.Context, v1.ObjectReference) (providers.Object, error) {
	return providers.Object{Data: map[string][]byte{"": f.key}}, nil
}

// asKeyFileError takes the name of that Secret's field off gcpauth's error.
func asKeyFileError(err error) error {
	_, cause, _ := strings.Cut(err.Error(), ": ")
	return storehttp.LoginFailure("the key's file: "+cause, err)
}

func proveAWS(credentials providers.Credentials) prover {
	return func(ctx context.Context) (proof, error) {
		// Infisical sends the request to the region that the signature names.
		region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
		session, err := awsauth.NewSession(ctx, credentials, awsauth.Settings{Field: "the controller's AWS settings", Region: region})
		if err != nil {
			return proof{}, err
		}
		defer session.Close()
		own, err := session.Credentials(ctx)
		if err != nil {
			return proof{}, storehttp.LoginFailure(strings.TrimPrefix(err.Error(), ".secretRef: is not set, and "), err)
		}
		signed, err := awsauth.SignIdentityQuery(ctx, own, region, false, nil)
		if err != nil {
			return proof{}, fmt.Errorf("signing: %w", err)
		}
		headers := map[string]string{"Host": signed.URL.Host, "Content-Length": strconv.Itoa(len(awsauth.IdentityQuery))}
		for name := range signed.Header {
			headers[name] = signed.Header.Get(name)
		}
		encode := base64.StdEncoding.EncodeToString
		return proof{AWSMethod: signed.Method, AWSBody: encode([]byte(awsauth.IdentityQuery)), AWSHeaders: encode(providers.CompactJSON(headers))}, nil
	}
}
