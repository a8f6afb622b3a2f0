// Package workloadidentity turns a Kubernetes ServiceAccount into an identity at AWS, Azure or Google, by the annotations that Flux reads.
package workloadidentity

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/oauth2"

	"inlay.dev/inlay/internal/remote/awsauth"
)

// Account is a ServiceAccount. It is read only once a cloud's identity is needed.
type Account struct {
	// Name is for messages.
	Name        string
	Annotations func(context.Context) (map[string]string, error)
	Token       func(ctx context.Context, audience string) (string, error)
}

// Identity keeps the credentials that it has got, and so should last for one job. It is safe for concurrent use.
type Identity struct {
	account *Account
	client  *http.Client

	mutex sync.Mutex
	aws   aws.Credentials
	azure azcore.TokenCredential
	gcp   *oauth2.Token
}

// New gives the identity of an account or, if that is nil, the process's own.
func New(account *Account, client *http.Client) *Identity {
	return &Identity{account: account, client: client}
}

func (i *Identity) annotation(ctx context.Context, key string) (string, error) {
	annotations, err := i.account.Annotations(ctx)
	if err == nil && annotations[key] == "" {
		err = fmt.Errorf("%s lacks the annotation %s", i.account.Name, key)
	}
	return annotations[key], err
}

// AWS assumes the account's role at a region's endpoint.
func (i *Identity) AWS(ctx context.Context, region string) (aws.Credentials, error) {
	return i.AWSThrough(ctx, region, i.client)
}

// AWSThrough is AWS with another client than the identity's own.
func (i *Identity) AWSThrough(ctx context.Context, region string, client *http.Client) (aws.Credentials, error) {
	if i.account == nil {
		own, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
		if err != nil {
			return aws.Credentials{}, err
		}
		return own.Credentials.Retrieve(ctx)
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.aws.HasKeys() && !i.aws.Expired() {
		return i.aws, nil
	}
	role, err := i.annotation(ctx, "eks.amazonaws.com/role-arn")
	if err != nil {
		return aws.Credentials{}, err
	}
	token, err := i.account.Token(ctx, "sts.amazonaws.com")
	if err != nil {
		return aws.Credentials{}, err
	}
	endpoints, err := awsauth.Config(region, client)
	if err != nil {
		return aws.Credentials{}, err
	}
	answer, err := sts.NewFromConfig(endpoints).AssumeRoleWithWebIdentity(ctx,
		&sts.AssumeRoleWithWebIdentityInput{RoleArn: &role, RoleSessionName: new("inlay"), WebIdentityToken: &token})
	if err != nil {
		return aws.Credentials{}, err
	}
	if got := answer.Credentials; got != nil {
		i.aws = aws.Credentials{
			AccessKeyID: aws.ToString(got.AccessKeyId), SecretAccessKey: aws.ToString(got.SecretAccessKey), SessionToken: aws.ToString(got.SessionToken),
			CanExpire: true, Expires: aws.ToTime(got.Expiration),
		}
	}
	return i.aws, nil
}

// Azure gives the credential of the application that trusts the account.
func (i *Identity) Azure(ctx context.Context) (azcore.TokenCredential, error) {
	options := azcore.ClientOptions{Transport: i.client}
	if i.account == nil {
		return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.azure != nil {
		return i.azure, nil
	}
	tenant, err := i.annotation(ctx, "azure.workload.identity/tenant-id")
	if err != nil {
		return nil, err
	}
	application, err := i.annotation(ctx, "azure.workload.identity/client-id")
	if err != nil {
		return nil, err
	}
	assert := func(ctx context.Context) (string, error) { return i.account.Token(ctx, "api://AzureADTokenExchange") }
	credential, err := azidentity.NewClientAssertionCredential(tenant, application, assert, &azidentity.ClientAssertionCredentialOptions{ClientOptions: options})
	if err != nil {
		return nil, err
	}
	i.azure = credential
	return credential, nil
}
