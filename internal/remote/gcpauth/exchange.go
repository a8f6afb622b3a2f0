package gcpauth

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials/externalaccount"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

const (
	exchangeURL = "https://sts.googleapis.com/v1/token"
	accountsURL = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"
	impersonate = ":generateAccessToken"

	jwtType = "urn:ietf:params:oauth:token-type:jwt"
	awsType = "urn:ietf:params:aws:token-type:aws4_request"

	accountAnnotation = "iam.gke.io/gcp-service-account"
	// accountTokenLifetime is the shortest that the API server grants.
	accountTokenLifetime = 10 * time.Minute
)

// A service account's address or numeric ID becomes a part of a URL.
var accountName = regexp.MustCompile(`^([\w.+-]+@[\w.-]+|\d+)$`)

// exchange trades a proof of identity for a Google token, and that for one of the service account, if there is one.
func exchange(options externalaccount.Options, account string, access Access) (auth.TokenProvider, error) {
	options.TokenURL, options.Scopes, options.Client, options.Logger = cmp.Or(options.TokenURL, exchangeURL), []string{platformScope}, access.Client, Logger
	if account != "" {
		options.ServiceAccountImpersonationURL = cmp.Or(options.ServiceAccountImpersonationURL, accountsURL) + account + impersonate
	}
	return externalaccount.NewCredentials(&options)
}

func checkAccount(field, account string) error {
	if account != "" && !accountName.MatchString(account) {
		return fmt.Errorf("%s: %q is not the address of a Google service account", field, account)
	}
	return nil
}

// annotatedAccount gives the Google service account that a ServiceAccount stands for, or nothing.
func annotatedAccount(ctx context.Context, credentials providers.Credentials, selector v1.ServiceAccountSelector) (string, error) {
	object, err := credentials.Object(ctx, selector.Reference())
	if err != nil {
		return "", fmt.Errorf("serviceAccountRef: %w", err)
	}
	account := strings.TrimSpace(object.Annotations[accountAnnotation])
	return account, checkAccount("serviceAccountRef: the annotation "+accountAnnotation, account)
}

// accountTokens requests a new ServiceAccount token for each exchange.
type accountTokens struct {
	credentials providers.Credentials
	selector    v1.ServiceAccountSelector
	audiences   []string
}

func (a accountTokens) SubjectToken(ctx context.Context, _ *externalaccount.RequestOptions) (string, error) {
	token, err := a.credentials.Token(ctx, a.selector, accountTokenLifetime, a.audiences...)
	if err != nil {
		return "", fmt.Errorf("serviceAccountRef: %w", err)
	}
	return token, nil
}
