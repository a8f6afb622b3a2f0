package gcpauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials/externalaccount"
	"github.com/tidwall/gjson"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

const clusterURL = "https://container.googleapis.com/v1/projects/%s/locations/%s/clusters/%s"

var gkeIssuer = regexp.MustCompile(`^https://container\.googleapis\.com/v1/projects/([^/]+)/locations/([^/]+)/clusters/([^/]+)$`)

type cluster struct{ project, location, name string }

func workloadMethod(ctx context.Context, settings *v1.GCPWorkloadIdentity, access Access) (method, error) {
	account, err := annotatedAccount(ctx, access.Credentials, settings.ServiceAccountRef)
	if err != nil {
		return method{}, err
	}
	start := func(ctx context.Context) (auth.TokenProvider, error) {
		home, err := findCluster(ctx, settings, access.Credentials)
		if err != nil {
			return nil, err
		}
		pool := home.project + ".svc.id.goog"
		return exchange(externalaccount.Options{
			Audience:             "identitynamespace:" + pool + ":" + fmt.Sprintf(clusterURL, home.project, home.location, home.name),
			SubjectTokenType:     jwtType,
			SubjectTokenProvider: accountTokens{access.Credentials, settings.ServiceAccountRef, []string{pool}},
		}, account, access)
	}
	project := func(ctx context.Context) (string, error) {
		home, err := findCluster(ctx, settings, access.Credentials)
		return home.project, err
	}
	return method{account: account, start: start, project: project}, nil
}

// findCluster takes what the settings leave out from the issuer of a ServiceAccount token.
// The metadata server knows the same, but a tenant's store may not ask it.
func findCluster(ctx context.Context, settings *v1.GCPWorkloadIdentity, credentials providers.Credentials) (cluster, error) {
	set := cluster{settings.ClusterProjectID, settings.ClusterLocation, settings.ClusterName}
	if set.project != "" && set.location != "" && set.name != "" {
		return set, nil
	}
	token, err := credentials.Token(ctx, settings.ServiceAccountRef, accountTokenLifetime)
	if err != nil {
		return cluster{}, fmt.Errorf("serviceAccountRef: %w", err)
	}
	issuer := gkeIssuer.FindStringSubmatch(issuerOf(token))
	if issuer == nil {
		return cluster{}, errors.New("the cluster's tokens are not GKE's: set clusterProjectID, clusterLocation and clusterName, or use workloadIdentityFederation")
	}
	return cluster{cmp.Or(set.project, issuer[1]), cmp.Or(set.location, issuer[2]), cmp.Or(set.name, issuer[3])}, nil
}

func issuerOf(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(encoded)
	return gjson.GetBytes(claims, "iss").Str
}
