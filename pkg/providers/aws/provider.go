// Package aws reads and writes secrets in AWS Secrets Manager and Parameter Store.
package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `aws` provider.
var Provider = providers.Provider{
	Name:         "aws",
	Open:         open,
	Writes:       true,
	PerNamespace: func(settings *v1.Provider) bool { return tagsNameNamespace(settings.AWS) },
}

const settingsPath = "spec.provider.aws"

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.AWS
	var newService func(*awsauth.Session) service
	switch settings.Service {
	case v1.AWSSecretsManager:
		newService = newSecretsManager
	case v1.AWSParameterStore:
		newService = newParameterStore
	default:
		return nil, fmt.Errorf("%s.service: Inlay reads SecretsManager and ParameterStore, not %q", settingsPath, settings.Service)
	}
	session, err := awsauth.NewSession(ctx, config.Credentials, awsauth.Settings{
		Field:     settingsPath,
		AuthField: settingsPath + ".auth",
		Region:    settings.Region,
		Auth:      settings.Auth,
		Roles:     roles(config),
		Retry:     config.Spec.RetrySettings,
	})
	if err != nil {
		return nil, err
	}
	return &store{session: session, service: newService(session), prefix: settings.Prefix, config: config}, nil
}

func roles(config providers.Config) []awsauth.Role {
	settings := config.Spec.Provider.AWS
	var chain []awsauth.Role
	for i, arn := range settings.AdditionalRoles {
		chain = append(chain, awsauth.Role{Field: fmt.Sprintf("%s.additionalRoles[%d]", settingsPath, i), ARN: arn})
	}
	if settings.Role == "" {
		return chain
	}
	return append(chain, awsauth.Role{
		Field:             settingsPath + ".role",
		ARN:               settings.Role,
		ExternalID:        settings.ExternalID,
		Tags:              sessionTags(config),
		TransitiveTagKeys: settings.TransitiveTagKeys,
	})
}

func tagsNameNamespace(settings *v1.AWSProvider) bool {
	return settings.Role != "" && (settings.SessionTagsPolicy == v1.AWSSessionTagsSimple || settings.SessionTagsPolicy == v1.AWSSessionTagsCustom)
}

func sessionTags(config providers.Config) []v1.AWSTag {
	settings := config.Spec.Provider.AWS
	if !tagsNameNamespace(settings) {
		return settings.SessionTags
	}
	tags := []v1.AWSTag{
		{Key: "esoNamespace", Value: config.Namespace},
		{Key: "esoStoreName", Value: config.Store.Name},
		{Key: "esoStoreKind", Value: config.Store.Kind},
	}
	if settings.SessionTagsPolicy != v1.AWSSessionTagsCustom {
		return tags
	}
	for _, key := range slices.Sorted(maps.Keys(settings.CustomSessionTags)) {
		// Policies rely on the first three, and AWS compares keys without their case.
		taken := slices.ContainsFunc(tags, func(tag v1.AWSTag) bool { return strings.EqualFold(tag.Key, key) })
		if value := settings.CustomSessionTags[key]; !taken && key != "" && value != "" {
			tags = append(tags, v1.AWSTag{Key: key, Value: value})
		}
	}
	return tags
}
