package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// The largest pages that the service gives.
const (
	secretListSize  = 100
	secretBatchSize = 20
)

// versionIDPrefix tells the ID of a version from a stage.
const versionIDPrefix = "uuid/"

// A secret's ARN ends in its name and six random characters.
var secretARN = regexp.MustCompile(`^arn:.*:secret:(.+)-.{6}$`)

type secretsManager struct {
	session *awsauth.Session
	client  *secretsmanager.Client
}

func newSecretsManager(session *awsauth.Session) service {
	return secretsManager{session, secretsmanager.NewFromConfig(session.Config, func(options *secretsmanager.Options) {
		awsauth.UseEndpoint("AWS_SECRETSMANAGER_ENDPOINT", &options.BaseEndpoint, &options.EndpointOptions.UseFIPSEndpoint, &options.EndpointOptions.UseDualStackEndpoint)
	})}
}

func (m secretsManager) hasOwnEndpoint() bool { return m.client.Options().BaseEndpoint != nil }

func (m secretsManager) value(ctx context.Context, name, version string) (providers.Versioned, error) {
	request := &secretsmanager.GetSecretValueInput{SecretId: &name}
	if id, isID := strings.CutPrefix(version, versionIDPrefix); isID {
		request.VersionId = &id
	} else {
		request.VersionStage = new(cmp.Or(version, "AWSCURRENT"))
	}
	answer, err := m.client.GetSecretValue(ctx, request)
	if err == nil {
		return secretVersion(answer.SecretString, answer.SecretBinary, answer.VersionId)
	}
	if err = m.session.Failure(err); isSecretAbsent(err) {
		err = providers.ErrNotFound
	}
	return providers.Versioned{}, err
}

func secretVersion(text *string, binary []byte, id *string) (secret providers.Versioned, err error) {
	if id != nil {
		secret.Version = versionIDPrefix + *id
	}
	secret.Content, err = secretValue(text, binary)
	return secret, err
}

func isSecretAbsent(err error) bool {
	status := storehttp.StatusOf(err)
	return status.Reason == "ResourceNotFoundException" ||
		status.Reason == "InvalidParameterException" && strings.Contains(status.Message, "was marked for deletion")
}

func secretValue(text *string, binary []byte) ([]byte, error) {
	switch {
	case text != nil:
		return []byte(*text), nil
	case binary != nil:
		return binary, nil
	default:
		return nil, awsauth.ErrUnreadable
	}
}

func (m secretsManager) tags(ctx context.Context, name string) (map[string]string, error) {
	answer, err := m.client.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &name})
	if err != nil {
		return nil, m.session.Failure(err)
	}
	tags := map[string]string{}
	for _, tag := range answer.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

func (m secretsManager) find(ctx context.Context, finder *finder) error {
	var filters []types.Filter
	for _, key := range slices.Sorted(maps.Keys(finder.Tags)) {
		filters = append(filters,
			types.Filter{Key: types.FilterNameStringTypeTagKey, Values: []string{key}},
			types.Filter{Key: types.FilterNameStringTypeTagValue, Values: []string{finder.Tags[key]}})
	}
	if finder.Path != "" {
		filters = append(filters, secretsUnder(finder.Path))
	}
	if filters == nil {
		return m.findInList(ctx, finder)
	}
	pages := secretsmanager.NewBatchGetSecretValuePaginator(m.client,
		&secretsmanager.BatchGetSecretValueInput{Filters: filters, MaxResults: aws.Int32(secretBatchSize)})
	return eachPage(ctx, m.session, pages, func(page *secretsmanager.BatchGetSecretValueOutput) error { return addBatch(ctx, finder, page) })
}

func secretsUnder(path string) types.Filter {
	return types.Filter{Key: types.FilterNameStringTypeName, Values: []string{path}}
}

func (m secretsManager) holdsAny(ctx context.Context, path string) (bool, error) {
	pages := secretsmanager.NewListSecretsPaginator(m.client,
		&secretsmanager.ListSecretsInput{Filters: []types.Filter{secretsUnder(path)}, MaxResults: aws.Int32(secretListSize)})
	return hasEntry(ctx, m.session, pages, func(page *secretsmanager.ListSecretsOutput) int { return len(page.SecretList) })
}

func (m secretsManager) findInList(ctx context.Context, finder *finder) error {
	pages := secretsmanager.NewListSecretsPaginator(m.client, &secretsmanager.ListSecretsInput{MaxResults: aws.Int32(secretListSize)})
	return eachPage(ctx, m.session, pages, func(page *secretsmanager.ListSecretsOutput) error {
		var names []string
		for _, secret := range page.SecretList {
			names = append(names, aws.ToString(secret.Name))
		}
		return finder.fetch(ctx, names)
	})
}

func addBatch(ctx context.Context, finder *finder, batch *secretsmanager.BatchGetSecretValueOutput) error {
	// To pass over a secret that could not be read would remove its key from the target.
	for _, failure := range batch.Errors {
		name := secretARN.ReplaceAllString(aws.ToString(failure.SecretId), "$1")
		err := awsauth.StatusError(aws.ToString(failure.ErrorCode), aws.ToString(failure.Message))
		if !isSecretAbsent(err) && finder.matches(name) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, secret := range batch.SecretValues {
		name := aws.ToString(secret.Name)
		if !finder.matches(name) {
			continue
		}
		value, err := secretVersion(secret.SecretString, secret.SecretBinary, secret.VersionId)
		if err == nil {
			err = finder.add(ctx, name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
