package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/pkg/providers"
)

// parameterListSize is the largest page that DescribeParameters gives.
const parameterListSize = 50

type parameterStore struct {
	session *awsauth.Session
	client  *ssm.Client
}

func newParameterStore(session *awsauth.Session) service {
	return parameterStore{session, ssm.NewFromConfig(session.Config, func(options *ssm.Options) {
		awsauth.UseEndpoint("AWS_SSM_ENDPOINT", &options.BaseEndpoint, &options.EndpointOptions.UseFIPSEndpoint, &options.EndpointOptions.UseDualStackEndpoint)
	})}
}

func (p parameterStore) hasOwnEndpoint() bool { return p.client.Options().BaseEndpoint != nil }

func (p parameterStore) value(ctx context.Context, name, version string) (providers.Versioned, error) {
	if version != "" {
		name += ":" + version
	}
	answer, err := p.client.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if err == nil {
		return parameterVersion(answer.Parameter)
	}
	if err = p.session.Failure(err); hasCode(err, "ParameterNotFound") {
		err = providers.ErrNotFound
	}
	return providers.Versioned{}, err
}

func parameterVersion(parameter *types.Parameter) (secret providers.Versioned, err error) {
	// A reference to Secrets Manager has no number.
	if secret.Content, err = parameterValue(parameter); err == nil && parameter.Version > 0 {
		secret.Version = strconv.FormatInt(parameter.Version, 10)
	}
	return secret, err
}

func parameterValue(parameter *types.Parameter) ([]byte, error) {
	if parameter == nil || parameter.Value == nil {
		return nil, awsauth.ErrUnreadable
	}
	return []byte(*parameter.Value), nil
}

func (p parameterStore) tags(ctx context.Context, name string) (map[string]string, error) {
	answer, err := p.client.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name})
	if err != nil {
		return nil, p.session.Failure(err)
	}
	tags := map[string]string{}
	for _, tag := range answer.TagList {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

func (p parameterStore) find(ctx context.Context, finder *finder) error {
	if finder.Name != nil {
		finder.Tags = nil
	}
	var filters []types.ParameterStringFilter
	if finder.Name == nil {
		for _, key := range slices.Sorted(maps.Keys(finder.Tags)) {
			filters = append(filters, types.ParameterStringFilter{Key: new("tag:" + key), Option: new("Equals"), Values: []string{finder.Tags[key]}})
		}
	} else if err := p.findByPath(ctx, finder); !hasCode(err, "AccessDeniedException") {
		return err
	}
	if finder.Path != "" {
		filters = append(filters, parametersUnder(finder.Path))
	}
	pages := ssm.NewDescribeParametersPaginator(p.client, &ssm.DescribeParametersInput{ParameterFilters: filters, MaxResults: aws.Int32(parameterListSize)})
	return eachPage(ctx, p.session, pages, func(page *ssm.DescribeParametersOutput) error {
		var names []string
		for _, parameter := range page.Parameters {
			names = append(names, aws.ToString(parameter.Name))
		}
		return finder.fetch(ctx, names)
	})
}

func parametersUnder(path string) types.ParameterStringFilter {
	return types.ParameterStringFilter{Key: new("Path"), Option: new("Recursive"), Values: []string{path}}
}

func (p parameterStore) holdsAny(ctx context.Context, path string) (bool, error) {
	pages := ssm.NewDescribeParametersPaginator(p.client,
		&ssm.DescribeParametersInput{ParameterFilters: []types.ParameterStringFilter{parametersUnder(path)}, MaxResults: aws.Int32(parameterListSize)})
	return hasEntry(ctx, p.session, pages, func(page *ssm.DescribeParametersOutput) int { return len(page.Parameters) })
}

func (p parameterStore) findByPath(ctx context.Context, finder *finder) error {
	pages := ssm.NewGetParametersByPathPaginator(p.client,
		&ssm.GetParametersByPathInput{Path: new(cmp.Or(finder.Path, "/")), Recursive: new(true), WithDecryption: new(true)})
	return eachPage(ctx, p.session, pages, func(page *ssm.GetParametersByPathOutput) error {
		for _, parameter := range page.Parameters {
			name := aws.ToString(parameter.Name)
			if !finder.matches(name) {
				continue
			}
			value, err := parameterVersion(&parameter)
			if err == nil {
				err = finder.add(ctx, name, value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
