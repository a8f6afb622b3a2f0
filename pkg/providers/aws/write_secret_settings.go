package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

const policyField = "metadata.spec.resourcePolicy.policySourceRef"

// kmsKey takes both spellings, as External Secrets Operator does.
type kmsKey struct {
	KeyID      string `json:"kmsKeyId"`
	UpperKeyID string `json:"kmsKeyID"`
}

func (k kmsKey) key() string { return cmp.Or(k.KeyID, k.UpperKeyID) }

// secretSettings is the spec of an entry's metadata.
type secretSettings struct {
	kmsKey
	Format      string            `json:"secretPushFormat"`
	Tags        map[string]string `json:"tags"`
	Description string            `json:"description"`
	Replicas    []string          `json:"replicationLocations"`
	Policy      *struct {
		BlockPublic *bool `json:"blockPublicPolicy"`
		Source      struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
			Key  string `json:"key"`
		} `json:"policySourceRef"`
	} `json:"resourcePolicy"`
}

func (s secretSettings) validate() error {
	switch policy := s.Policy; {
	case !slices.Contains([]string{"", stringFormat, binaryFormat}, s.Format):
		return errors.New("metadata.spec.secretPushFormat: must be string or binary")
	case policy != nil && (policy.Source.Name == "" || policy.Source.Key == "" || policy.Source.Kind != v1.ConfigMapKind && policy.Source.Kind != v1.SecretKind):
		return errors.New(policyField + ": needs a name, a key, and the kind ConfigMap or Secret")
	}
	return providers.CheckTags(s.Tags)
}

// comparePolicy notes the named policy if the secret has another. An empty one stands for none.
func (d *secretDraft) comparePolicy(ctx context.Context, namespace string) error {
	if d.settings.Policy == nil {
		return nil
	}
	source := d.settings.Policy.Source
	object, err := d.config.Credentials.Object(ctx, v1.ObjectReference{Kind: source.Kind, Namespace: namespace, Name: source.Name})
	var text []byte
	if err == nil {
		text, err = object.Value(source.Key)
	}
	wanted, isJSON := providers.DecodeJSON(text)
	if err == nil && !isJSON && len(text) > 0 {
		err = errors.New("the policy is not JSON")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", policyField, err)
	}
	var stored any
	if d.stored.ARN != nil && d.stored.DeletedDate == nil {
		answer, err := d.service.client.GetResourcePolicy(ctx, &secretsmanager.GetResourcePolicyInput{SecretId: d.stored.ARN})
		if err != nil {
			return d.service.session.Failure(err)
		}
		stored, _ = providers.DecodeJSON([]byte(aws.ToString(answer.ResourcePolicy)))
	}
	if d.policy = nil; !reflect.DeepEqual(stored, wanted) {
		d.policy = new(string(text))
	}
	return nil
}

func (d *secretDraft) savePolicy(ctx context.Context) (err error) {
	switch {
	case d.policy == nil:
	case *d.policy == "":
		_, err = d.service.client.DeleteResourcePolicy(ctx, &secretsmanager.DeleteResourcePolicyInput{SecretId: d.stored.ARN})
	default:
		_, err = d.service.client.PutResourcePolicy(ctx,
			&secretsmanager.PutResourcePolicyInput{SecretId: d.stored.ARN, ResourcePolicy: d.policy, BlockPublicPolicy: d.settings.Policy.BlockPublic})
	}
	return d.failure(err)
}

func (d *secretDraft) replicas() (regions []string) {
	for _, replica := range d.stored.ReplicationStatus {
		regions = append(regions, aws.ToString(replica.Region))
	}
	return regions
}

func (d *secretDraft) missingReplicas() (missing []types.ReplicaRegionType) {
	for _, region := range d.settings.Replicas {
		if !slices.Contains(d.replicas(), region) {
			missing = append(missing, types.ReplicaRegionType{Region: &region, KmsKeyId: cmp.Or(optional(d.settings.key()), d.stored.KmsKeyId)})
		}
	}
	return missing
}

func (d *secretDraft) saveReplicas(ctx context.Context) (err error) {
	if missing := d.missingReplicas(); missing != nil {
		_, err = d.service.client.ReplicateSecretToRegions(ctx, &secretsmanager.ReplicateSecretToRegionsInput{SecretId: d.stored.ARN, AddReplicaRegions: missing})
	}
	return d.failure(err)
}

// deletion makes the request that the store's settings ask for.
func deletion(settings *v1.AWSSecretsManagerSettings, id *string) (*secretsmanager.DeleteSecretInput, error) {
	const field = settingsPath + ".secretsManager.recoveryWindowInDays"
	request := &secretsmanager.DeleteSecretInput{SecretId: id}
	switch settings := cmp.Or(settings, &v1.AWSSecretsManagerSettings{}); {
	case settings.ForceDeleteWithoutRecovery && settings.RecoveryWindowInDays != 0:
		return nil, errors.New(field + ": cannot go with forceDeleteWithoutRecovery")
	case settings.ForceDeleteWithoutRecovery:
		request.ForceDeleteWithoutRecovery = new(true)
	case settings.RecoveryWindowInDays >= 7 && settings.RecoveryWindowInDays <= 30:
		request.RecoveryWindowInDays = &settings.RecoveryWindowInDays
	case settings.RecoveryWindowInDays != 0:
		return nil, errors.New(field + ": must be from 7 to 30")
	}
	return request, nil
}
