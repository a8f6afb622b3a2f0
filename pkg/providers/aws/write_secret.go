package aws

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	maxSecretSize              = 65536
	stringFormat, binaryFormat = "string", "binary"
)

var secretName = regexp.MustCompile(`^([\w/+=.@-]{1,512}|arn:\S+)$`)

func (secretsManager) locate(name string, to providers.Destination) (providers.Address, error) {
	settings, err := providers.ParseMetadata[secretSettings](to.Metadata)
	if !secretName.MatchString(name) {
		err = errors.New("a secret's name has up to 512 letters, digits and characters of /_+=.@-")
	}
	return providers.Address{Secret: name, Part: to.Property}, cmp.Or(err, settings.validate())
}

// secretDraft is a secret of Secrets Manager.
type secretDraft struct {
	providers.TextDraft
	service secretsManager
	config  providers.Config
	name    string
	// stored has no ARN if the secret does not exist.
	stored     secretsmanager.DescribeSecretOutput
	tags       map[string]string
	properties *providers.PropertyList
	// format is that of the current version, if there is one.
	format   string
	settings secretSettings
	// policy is a resource policy that differs from the stored one, or nil.
	policy *string
}

func (m secretsManager) load(ctx context.Context, name string, config providers.Config) (providers.Draft, error) {
	d := &secretDraft{service: m, config: config, name: name, tags: map[string]string{}, properties: providers.NewPropertyList("")}
	stored, err := m.client.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &name})
	if err != nil {
		if err = m.session.Failure(err); hasCode(err, "ResourceNotFoundException") {
			return d, nil
		}
		return nil, err
	}
	if d.stored = *stored; stored.ARN == nil {
		return nil, awsauth.ErrUnreadable
	}
	for _, tag := range stored.Tags {
		d.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	d.properties = providers.NewPropertyList(d.tags[providers.PropertiesKey])
	if stored.DeletedDate != nil {
		return d, nil
	}
	value, err := d.current(ctx)
	d.TextDraft = providers.NewTextDraft(value, d.format != "")
	return d, err
}

// current reads the value, and notes its format. A secret may have no version.
func (d *secretDraft) current(ctx context.Context) ([]byte, error) {
	answer, err := d.service.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: d.stored.ARN})
	if err != nil {
		// A new version may not have reached every server, and a property must not be set beside nothing.
		if err = d.service.session.Failure(err); hasCode(err, "ResourceNotFoundException") && len(d.stored.VersionIdsToStages) == 0 {
			return nil, nil
		}
		return nil, err
	}
	if d.format = binaryFormat; answer.SecretString != nil {
		d.format = stringFormat
	}
	return secretValue(answer.SecretString, answer.SecretBinary)
}

func (d *secretDraft) State() providers.State {
	return providers.State{Exists: d.stored.ARN != nil, CanMark: true, Marked: d.tags[providers.MarkKey] == providers.MarkValue, Properties: d.properties}
}

func (d *secretDraft) Identity(context.Context) (string, error) { return *d.stored.ARN, nil }

func (d *secretDraft) Set(ctx context.Context, part string, entry providers.Entry) error {
	if err := cmp.Or(providers.MergeMetadata(&d.settings, entry.Metadata), d.TextDraft.Set(ctx, part, entry)); err != nil {
		return err
	}
	if cmp.Or(d.settings.Format, d.format) == stringFormat && d.TextDraft.Changed() && !utf8.Valid(d.Bytes()) {
		return errors.New("the value is not UTF-8, which a string secret must be; set metadata.spec.secretPushFormat to binary")
	}
	if err := providers.CheckSize(d.Bytes(), maxSecretSize); err != nil {
		return err
	}
	return d.comparePolicy(ctx, entry.Namespace)
}

func (d *secretDraft) Changed() bool {
	return d.TextDraft.Changed() || len(providers.MissingTags(d.tags, d.settings.Tags)) > 0 || d.policy != nil || d.missingReplicas() != nil
}

// payload gives the value in one of the two formats.
func (d *secretDraft) payload() (text *string, binary []byte) {
	if cmp.Or(d.settings.Format, d.format) == binaryFormat || !utf8.Valid(d.Bytes()) {
		return nil, d.Bytes()
	}
	return new(string(d.Bytes())), nil
}

func secretTag(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }

func (d *secretDraft) failure(err error) error {
	return writeFailure(d.service.session, err, d.Bytes(), []byte(aws.ToString(d.policy)))
}

func (d *secretDraft) Save(ctx context.Context) error {
	steps := []func(context.Context) error{d.saveValue, d.saveTags, d.savePolicy, d.saveReplicas}
	if d.stored.ARN == nil {
		steps = []func(context.Context) error{d.create, d.savePolicy}
	}
	for _, step := range steps {
		if err := step(storehttp.AsWrite(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (d *secretDraft) create(ctx context.Context) error {
	request := &secretsmanager.CreateSecretInput{
		Name: &d.name, Description: new(cmp.Or(d.settings.Description, defaultDescription)), KmsKeyId: optional(d.settings.key()),
		Tags: tagList(providers.WithMark(d.settings.Tags, d.properties.Tags()), secretTag), AddReplicaRegions: d.missingReplicas(),
	}
	request.SecretString, request.SecretBinary = d.payload()
	created, err := d.service.client.CreateSecret(ctx, request)
	if d.properties.Changed() && hasCode(d.failure(err), "AccessDeniedException") {
		// Policies for External Secrets Operator may allow only certain tags.
		d.properties = providers.NewPropertyList("")
		return d.create(ctx)
	}
	if err == nil {
		d.stored.ARN = created.ARN
	}
	return d.failure(err)
}

func (d *secretDraft) saveValue(ctx context.Context) error {
	if !d.TextDraft.Changed() {
		return nil
	}
	if d.stored.DeletedDate != nil {
		if _, err := d.service.client.RestoreSecret(ctx, &secretsmanager.RestoreSecretInput{SecretId: d.stored.ARN}); err != nil {
			return d.failure(err)
		}
		// Only now can the value and its format be read.
		if value, err := d.current(ctx); err != nil || bytes.Equal(value, d.Bytes()) {
			return err
		}
	}
	request := &secretsmanager.PutSecretValueInput{SecretId: d.stored.ARN}
	request.SecretString, request.SecretBinary = d.payload()
	_, err := d.service.client.PutSecretValue(ctx, request)
	return d.failure(err)
}

func (d *secretDraft) saveTags(ctx context.Context) (err error) {
	missing := providers.MissingTags(d.tags, providers.WithMark(d.settings.Tags, d.properties.Tags()))
	if len(missing) > 0 {
		_, err = d.service.client.TagResource(ctx, &secretsmanager.TagResourceInput{SecretId: d.stored.ARN, Tags: tagList(missing, secretTag)})
	}
	// Policies for External Secrets Operator may allow no later tag. A property that the list lacks is only better protected.
	if err = d.failure(err); len(missing) == 1 && d.properties.Changed() && hasCode(err, "AccessDeniedException") {
		return nil
	}
	return err
}

func (d *secretDraft) Delete(ctx context.Context) error {
	request, err := deletion(d.config.Spec.Provider.AWS.SecretsManager, d.stored.ARN)
	if err != nil {
		return err
	}
	ctx = storehttp.AsWrite(ctx)
	// AWS deletes no secret that has replicas.
	if regions := d.replicas(); regions != nil {
		_, err = d.service.client.RemoveRegionsFromReplication(ctx, &secretsmanager.RemoveRegionsFromReplicationInput{SecretId: d.stored.ARN, RemoveReplicaRegions: regions})
	}
	if err == nil {
		_, err = d.service.client.DeleteSecret(ctx, request)
	}
	if err = d.failure(err); !isSecretAbsent(err) {
		return err
	}
	return nil
}
