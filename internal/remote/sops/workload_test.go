package sops

import (
	"context"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/remote/workloadidentity"
)

// accountToken is the ServiceAccount token that the clouds accept.
var accountToken = "header." + base64.RawURLEncoding.EncodeToString([]byte(cloudSecret)) + ".signature"

func TestWorkloadIdentity(t *testing.T) {
	cloud := startClouds(t)
	annotations := map[string]string{
		"eks.amazonaws.com/role-arn":                    "role",
		"azure.workload.identity/tenant-id":             "tenant",
		"azure.workload.identity/client-id":             "id",
		"gcp.auth.fluxcd.io/workload-identity-provider": "projects/1/locations/global/workloadIdentityPools/pool/providers/home",
	}
	tokens, options := 0, cloud.ambient(t)
	options.Account = &workloadidentity.Account{
		Name:        "ServiceAccount a",
		Annotations: func(context.Context) (map[string]string, error) { return annotations, nil },
		Token:       func(context.Context, string) (string, error) { tokens++; return accountToken, nil },
	}
	awsFile := cloud.encrypt(t, "--kms", awsKeyARN)
	for i, file := range []string{awsFile, cloud.encrypt(t, "--gcp-kms", gcpKeyName), cloud.encrypt(t, "--azure-kv", azureKeyURL)} {
		entries(nil).opens(t, options, file)
		entries{awsEntry: awsCredentials, gcpEntry: cloud.gcpCredentials(cloudSecret), azureEntry: azureCredentials}.opens(t, options, file)
		assert.Equal(t, i+1, tokens, "the account comes after the Secret, and before the process")
	}
	clear(annotations)
	entries(nil).refuses(t, options, awsFile, "ServiceAccount a lacks the annotation eks.amazonaws.com/role-arn")
}
