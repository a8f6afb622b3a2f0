package workloadidentity

import (
	"context"
	"fmt"
	"net/url"
	"regexp"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/google/externalaccount"
)

const (
	gcpProviderKey = "gcp.auth.fluxcd.io/workload-identity-provider"
	gcpAccountKey  = "iam.gke.io/gcp-service-account"
)

var (
	gcpScopes = []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}
	// The provider becomes a token's audience, which must not be anyone's but Google's.
	gcpProvider = regexp.MustCompile(`^projects/\d+/locations/global/workloadIdentityPools/[\w.-]+/providers/[\w-]+$`)
	gkeIssuer   = regexp.MustCompile(`^https://container\.googleapis\.com/v1/projects/([^/]+)/locations/[^/]+/clusters/[^/]+$`)
)

// GCP gives an access token.
func (i *Identity) GCP(ctx context.Context) (string, error) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if !i.gcp.Valid() {
		source, err := i.gcpSource(context.WithValue(ctx, oauth2.HTTPClient, i.client))
		if err != nil {
			return "", err
		}
		if i.gcp, err = source.Token(); err != nil {
			return "", err
		}
	}
	return i.gcp.AccessToken, nil
}

func (i *Identity) gcpSource(ctx context.Context) (oauth2.TokenSource, error) {
	if i.account == nil {
		return google.DefaultTokenSource(ctx, gcpScopes...)
	}
	annotations, err := i.account.Annotations(ctx)
	if err != nil {
		return nil, err
	}
	pool, audience, err := i.gcpPool(ctx, annotations[gcpProviderKey])
	if err != nil {
		return nil, err
	}
	exchange := externalaccount.Config{
		Audience: pool, Scopes: gcpScopes, SubjectTokenType: "urn:ietf:params:oauth:token-type:jwt", SubjectTokenSupplier: subject{i.account, audience},
	}
	if email := annotations[gcpAccountKey]; email != "" {
		exchange.ServiceAccountImpersonationURL = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + url.PathEscape(email) + ":generateAccessToken"
	}
	return externalaccount.NewTokenSource(ctx, exchange)
}

// gcpPool gives the identity pool that trusts the cluster, and the audience that it expects of a token.
func (i *Identity) gcpPool(ctx context.Context, provider string) (pool, audience string, err error) {
	if provider != "" {
		if !gcpProvider.MatchString(provider) {
			return "", "", fmt.Errorf("%s: %s must be projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME", i.account.Name, gcpProviderKey)
		}
		return "//iam.googleapis.com/" + provider, "//iam.googleapis.com/" + provider, nil
	}
	// A GKE cluster names itself and its project as the issuer of its tokens.
	sample, err := i.account.Token(ctx, "sts.googleapis.com")
	if err != nil {
		return "", "", err
	}
	var claims jwt.RegisteredClaims
	_, _, err = jwt.NewParser().ParseUnverified(sample, &claims)
	cluster := gkeIssuer.FindStringSubmatch(claims.Issuer)
	if err != nil || cluster == nil {
		return "", "", fmt.Errorf("outside GKE, %s needs the annotation %s", i.account.Name, gcpProviderKey)
	}
	audience = cluster[1] + ".svc.id.goog"
	return "identitynamespace:" + audience + ":" + claims.Issuer, audience, nil
}

type subject struct {
	account  *Account
	audience string
}

func (s subject) SubjectToken(ctx context.Context, _ externalaccount.SupplierOptions) (string, error) {
	return s.account.Token(ctx, s.audience)
}
