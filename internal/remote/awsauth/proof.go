package awsauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// IdentityQuery is the body of the request that SignIdentityQuery makes.
const IdentityQuery = "Action=GetCallerIdentity&Version=2011-06-15"

// SignIdentityQuery makes a question to STS whose answer names the signer, for another service to send. It signs for AWS's own address.
func SignIdentityQuery(ctx context.Context, credentials aws.Credentials, region string, global bool, header http.Header) (*http.Request, error) {
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &region, UseGlobalEndpoint: &global})
	if err != nil {
		return nil, fmt.Errorf("region: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.URI.String()+"/", strings.NewReader(IdentityQuery))
	if err != nil {
		return nil, fmt.Errorf("region: %w", err)
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	digest := sha256.Sum256([]byte(IdentityQuery))
	return request, signer.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(digest[:]), "sts", region, time.Now())
}
