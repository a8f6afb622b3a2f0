package vault

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"inlay.dev/inlay/internal/remote/awsauth"
)

const (
	// globalRegion is the one for which STS's global endpoint, Vault's default, takes signatures.
	globalRegion   = "us-east-1"
	identityQuery  = awsauth.IdentityQuery
	serverIDHeader = "X-Vault-AWS-IAM-Server-ID"
)

// iamLogin hands Vault a signed question to STS, whose answer names the signer. Its own error starts with field.
func iamLogin(ctx context.Context, access access, field string) (loginMethod, error) {
	settings := access.settings.Auth.IAM
	identity := awsauth.Settings{Field: field, AuthField: field, Region: cmp.Or(settings.Region, globalRegion), Auth: settings.AWSAuth, Retry: access.http.Retry}
	if settings.Role != "" {
		identity.Roles = []awsauth.Role{{Field: field + ".role", ARN: settings.Role, ExternalID: settings.ExternalID}}
	}
	session, err := awsauth.NewSession(ctx, access.credentials, identity)
	if err != nil {
		return loginMethod{}, err
	}
	prove := func(ctx context.Context) (proof, error) {
		// Logins are too far apart to share a connection.
		defer session.Close()
		credentials, err := session.Credentials(ctx)
		if err != nil {
			return proof{}, errors.New(strings.TrimPrefix(err.Error(), field+"."))
		}
		request, err := signIdentityQuery(ctx, credentials, identity.Region, settings.VaultAWSIAMServerID)
		if err != nil {
			return proof{}, err
		}
		// Headers are strings, which always encode.
		headers, _ := json.Marshal(request.Header)
		encode := base64.StdEncoding.EncodeToString
		return proof{
			fields: map[string]string{
				"role":                    settings.VaultRole,
				"iam_http_request_method": request.Method,
				"iam_request_url":         encode([]byte(request.URL.String())),
				"iam_request_headers":     encode(headers),
				"iam_request_body":        encode([]byte(identityQuery)),
			},
			private: []string{encode(headers), request.Header.Get("Authorization"), credentials.SessionToken},
		}, nil
	}
	return loginMethod{path: cmp.Or(settings.Path, "aws") + "/login", prove: prove}, nil
}

// signIdentityQuery signs for AWS's own address. Vault keeps the host name even where it sends the request elsewhere.
func signIdentityQuery(ctx context.Context, credentials aws.Credentials, region, serverID string) (*http.Request, error) {
	header := http.Header{}
	if serverID != "" {
		header.Set(serverIDHeader, serverID)
	}
	return awsauth.SignIdentityQuery(ctx, credentials, region, region == globalRegion, header)
}
