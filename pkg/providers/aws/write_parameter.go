package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const maxStandardSize, maxAdvancedSize = 4096, 8192

var (
	parameterName = regexp.MustCompile(`^[\w./-]+$`)
	// nestedReference is what the service takes for the name of another parameter.
	nestedReference = regexp.MustCompile(`\{\{[^{}]*\}\}`)
)

// parameterSettings is the spec of an entry's metadata.
type parameterSettings struct {
	kmsKey
	Type types.ParameterType `json:"secretType"`
	Tier struct {
		Type     types.ParameterTier `json:"type"`
		Policies json.RawMessage     `json:"policies"`
	} `json:"tier"`
	EncodeAsDecoded bool              `json:"encodeAsDecoded"`
	Tags            map[string]string `json:"tags"`
	Description     string            `json:"description"`
}

func (parameterStore) locate(name string, to providers.Destination) (providers.Address, error) {
	settings, err := providers.ParseMetadata[parameterSettings](to.Metadata)
	switch {
	case err != nil:
	case !parameterName.MatchString(name):
		err = errors.New("a parameter's name has only letters, digits and characters of /_.-")
	case settings.Type != "" && !slices.Contains(settings.Type.Values(), settings.Type):
		err = errors.New("metadata.spec.secretType: must be SecureString, String or StringList")
	case settings.Tier.Type != "" && !slices.Contains(settings.Tier.Type.Values(), settings.Tier.Type):
		err = errors.New("metadata.spec.tier.type: must be Standard, Advanced or Intelligent-Tiering")
	default:
		err = providers.CheckTags(settings.Tags)
	}
	// The names a and /a have one ARN.
	return providers.Address{Secret: strings.TrimPrefix(name, "/")}, err
}

// parameterDraft is a parameter, which is always pushed whole.
type parameterDraft struct {
	providers.TextDraft
	service parameterStore
	name    string
	// stored has no value if the parameter does not exist.
	stored   types.Parameter
	tags     map[string]string
	settings parameterSettings
}

func (p parameterStore) load(ctx context.Context, name string, _ providers.Config) (providers.Draft, error) {
	d := &parameterDraft{service: p, name: name}
	answer, err := p.client.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if err != nil {
		if err = p.session.Failure(err); hasCode(err, "ParameterNotFound") {
			return d, nil
		}
		return nil, err
	}
	value, err := parameterValue(answer.Parameter)
	if err != nil {
		return nil, err
	}
	d.stored, d.TextDraft = *answer.Parameter, providers.NewTextDraft(value, true)
	d.tags, err = p.tags(ctx, name)
	return d, err
}

func (d *parameterDraft) State() providers.State {
	return providers.State{Exists: d.stored.Value != nil, CanMark: true, Marked: d.tags[providers.MarkKey] == providers.MarkValue}
}

func (d *parameterDraft) Identity(context.Context) (string, error) {
	return cmp.Or(aws.ToString(d.stored.ARN), d.name), nil
}

func (d *parameterDraft) kind() types.ParameterType {
	return cmp.Or(d.settings.Type, d.stored.Type, types.ParameterTypeSecureString)
}

func (d *parameterDraft) Set(ctx context.Context, _ string, entry providers.Entry) error {
	if err := providers.MergeMetadata(&d.settings, entry.Metadata); err != nil {
		return err
	}
	if entry.SourceKey == "" && !d.settings.EncodeAsDecoded {
		// JSON spells bytes in base64.
		entry.SourceKey, entry.Source.Data = "all", map[string][]byte{"all": providers.CompactJSON(entry.Source.Data)}
	}
	text, err := entry.Text()
	if err = cmp.Or(err, d.TextDraft.Set(ctx, "", entry)); err != nil || !d.needsVersion() {
		return err
	}
	switch {
	case d.kind() != types.ParameterTypeSecureString && nestedReference.MatchString(text):
		return errors.New("only a SecureString can hold {{ and }}; set metadata.spec.secretType")
	case d.settings.Tier.Type == types.ParameterTierStandard:
		return providers.CheckSize(d.Bytes(), maxStandardSize)
	}
	// With no tier named, the account's default may allow this much.
	return providers.CheckSize(d.Bytes(), maxAdvancedSize)
}

func (d *parameterDraft) needsVersion() bool {
	return d.TextDraft.Changed() || d.settings.Type != "" && d.settings.Type != d.stored.Type
}

func (d *parameterDraft) Changed() bool {
	return d.needsVersion() || len(providers.MissingTags(d.tags, d.settings.Tags)) > 0
}

func parameterTag(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }

func (d *parameterDraft) Save(ctx context.Context) (err error) {
	missing := tagList(providers.MissingTags(d.tags, providers.WithMark(d.settings.Tags)), parameterTag)
	if d.stored.Value == nil {
		request := d.request(types.ParameterMetadata{Description: new(defaultDescription)})
		request.Tags = missing
		_, err = d.service.client.PutParameter(storehttp.AsWrite(ctx), request)
		return writeFailure(d.service.session, err, d.Bytes())
	}
	if d.needsVersion() {
		var kept types.ParameterMetadata
		if kept, err = d.describe(ctx); err != nil {
			return err
		}
		_, err = d.service.client.PutParameter(storehttp.AsWrite(ctx), d.request(kept))
	}
	if err == nil && missing != nil {
		_, err = d.service.client.AddTagsToResource(storehttp.AsWrite(ctx),
			&ssm.AddTagsToResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &d.name, Tags: missing})
	}
	return writeFailure(d.service.session, err, d.Bytes())
}

// request takes from kept what the metadata does not name.
func (d *parameterDraft) request(kept types.ParameterMetadata) *ssm.PutParameterInput {
	request := &ssm.PutParameterInput{
		Name: &d.name, Value: new(string(d.Bytes())), Type: d.kind(), Overwrite: new(d.stored.Value != nil), DataType: d.stored.DataType,
		Description: cmp.Or(optional(d.settings.Description), kept.Description), AllowedPattern: kept.AllowedPattern, Tier: d.settings.Tier.Type,
	}
	if kept.Tier == types.ParameterTierAdvanced {
		// There is no way back from this tier.
		request.Tier = kept.Tier
	}
	if request.Type == types.ParameterTypeSecureString {
		request.KeyId = cmp.Or(optional(d.settings.key()), kept.KeyId)
	}
	if policies := string(d.settings.Tier.Policies); policies != "null" && request.Tier != "" && request.Tier != types.ParameterTierStandard {
		request.Policies = optional(policies)
	}
	return request
}

// describe gives what a new version would lose, above all its KMS key. Policies for External Secrets Operator may not allow it.
func (d *parameterDraft) describe(ctx context.Context) (found types.ParameterMetadata, _ error) {
	byName := types.ParameterStringFilter{Key: new("Name"), Option: new("Equals"), Values: []string{cmp.Or(aws.ToString(d.stored.Name), d.name)}}
	pages := ssm.NewDescribeParametersPaginator(d.service.client,
		&ssm.DescribeParametersInput{ParameterFilters: []types.ParameterStringFilter{byName}, MaxResults: aws.Int32(parameterListSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			if err = d.service.session.Failure(err); hasCode(err, "AccessDeniedException") {
				break
			}
			return found, err
		}
		if len(page.Parameters) > 0 {
			return page.Parameters[0], nil
		}
	}
	return found, nil
}

func (d *parameterDraft) Delete(ctx context.Context) error {
	_, err := d.service.client.DeleteParameter(storehttp.AsWrite(ctx), &ssm.DeleteParameterInput{Name: &d.name})
	if err = writeFailure(d.service.session, err); !hasCode(err, "ParameterNotFound") {
		return err
	}
	return nil
}
