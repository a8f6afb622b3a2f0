package sops

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	sopskms "github.com/getsops/sops/v3/kms"
	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/remote/awsauth"
)

// The region becomes a part of the host name.
var kmsARN = regexp.MustCompile(`^arn:aws[a-z-]*:kms:([a-z0-9-]+):\d+:(key|alias)/.+$`)

func parseAWSCredentials(text []byte) (aws.CredentialsProvider, error) {
	var entry struct {
		ID     string `yaml:"aws_access_key_id"`
		Secret string `yaml:"aws_secret_access_key"`
		Token  string `yaml:"aws_session_token"`
	}
	if yaml.Unmarshal(text, &entry) != nil || entry.ID == "" || entry.Secret == "" {
		return nil, errors.New("must be YAML or JSON with aws_access_key_id and aws_secret_access_key")
	}
	return credentials.NewStaticCredentialsProvider(entry.ID, entry.Secret, entry.Token), nil
}

func (k *Keyring) awsKey(key *sopskms.MasterKey) masterKey {
	held := k.aws != nil || k.account != nil
	return masterKey{name: "AWS KMS key " + key.Arn, entry: awsEntry, held: held, remote: true,
		open: func(ctx context.Context) (dataKey []byte, err error) {
			arn := kmsARN.FindStringSubmatch(key.Arn)
			switch {
			case arn == nil:
				return nil, errors.New("this is not the ARN of a KMS key")
			case held:
				dataKey, err = k.openAWS(ctx, key, arn[1])
			default:
				dataKey, err = key.DecryptContext(ctx)
			}
			// The message for a bad signature repeats the request, with its session token.
			if refusal, refused := errors.AsType[smithy.APIError](err); refused {
				return nil, fmt.Errorf("AWS answered %s", refusal.ErrorCode())
			}
			return dataKey, err
		}}
}

// openAWS takes endpoints and certificates from the environment, but no identity, nor a profile that the file names.
func (k *Keyring) openAWS(ctx context.Context, key *sopskms.MasterKey, region string) ([]byte, error) {
	ciphertext, err := base64.StdEncoding.DecodeString(key.EncryptedKey)
	if err != nil {
		return nil, errDamagedKey
	}
	client := k.options.client
	if client == nil {
		if client, err = awsauth.HTTPClient(ctx); err != nil {
			return nil, err
		}
	}
	config, err := awsauth.Config(region, client)
	if err != nil {
		return nil, err
	}
	if config.Credentials = k.aws; k.aws == nil {
		config.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) { return k.account.AWSThrough(ctx, region, client) })
	}
	if key.Role != "" {
		config.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), key.Role, func(options *stscreds.AssumeRoleOptions) {
			options.RoleSessionName = "sops@inlay"
		})
	}
	answer, err := kms.NewFromConfig(config).Decrypt(ctx, &kms.DecryptInput{
		KeyId: &key.Arn, CiphertextBlob: ciphertext, EncryptionContext: aws.ToStringMap(key.EncryptionContext),
	})
	if err != nil {
		return nil, err
	}
	return answer.Plaintext, nil
}
