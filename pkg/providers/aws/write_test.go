package aws

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secrettypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	parametertypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type texts = map[string]string

var (
	writeAction = regexp.MustCompile(`\b(Create|Put|Delete|Restore|Tag|Untag|Add|Remove|Replicate)\w+`)
	mark        = providers.WithMark()
)

func isWrite(request providertest.Request) bool {
	return writeAction.MatchString(request.Header.Get("X-Amz-Target"))
}

// pushing is a PushSecret with one remote key.
type pushing struct {
	*setup
	*providertest.Pusher
	name string
}

func newPushing(s *setup, service v1.AWSService) pushing {
	s.Service = service
	return pushing{s, providertest.NewPusher(s.t, s.open()), unique()}
}

// push sends one key, and gives the actions that wrote.
func (p pushing) push(value, spec string) (string, error) {
	return p.pushAs(providers.Destination{SourceKey: "key", Metadata: providertest.Metadata(spec)}, texts{"key": value})
}

func (p pushing) pushAs(to providers.Destination, source texts) (string, error) {
	p.take()
	to.Key = p.name
	err := p.Push(p.Item(to, source))
	return strings.Join(writeAction.FindAllString(p.actions(), -1), " "), err
}

func (p pushing) wrote(want, value, spec string) {
	p.t.Helper()
	actions, err := p.push(value, spec)
	require.NoError(p.t, err)
	require.Equal(p.t, want, actions)
}

func describeSecret(t *testing.T, name string) *secretsmanager.DescribeSecretOutput {
	described, err := secrets.DescribeSecret(t.Context(), &secretsmanager.DescribeSecretInput{SecretId: &name})
	if _, isAbsent := errors.AsType[*secrettypes.ResourceNotFoundException](err); !isAbsent {
		require.NoError(t, err)
	}
	return described
}

func storedSecret(t *testing.T, name string) *secretsmanager.GetSecretValueOutput {
	answer, err := secrets.GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: &name})
	require.NoError(t, err)
	return answer
}

func storedParameter(t *testing.T, name string) *parametertypes.Parameter {
	answer, err := parameters.GetParameter(t.Context(), &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if _, isAbsent := errors.AsType[*parametertypes.ParameterNotFound](err); isAbsent {
		return nil
	}
	require.NoError(t, err)
	return answer.Parameter
}

func TestWriteContractOnSecretsManager(t *testing.T) {
	providertest.WriteContract{
		Provider: Provider, IsWrite: isWrite, Lacks: providertest.WriteLacks{CheckAndSet: true},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			return newSetupBehind(t, faults).config()
		},
		Put: func(t *testing.T, entry providertest.Entry) {
			if describeSecret(t, entry.Name) == nil {
				put(t, v1.AWSSecretsManager, entry.Name, entry.JSON(), nil)
				return
			}
			_, err := secrets.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &entry.Name, SecretString: new(entry.JSON())})
			require.NoError(t, err)
		},
		Read: func(t *testing.T, name string) texts {
			if described := describeSecret(t, name); described == nil || described.DeletedDate != nil {
				return nil
			}
			return providertest.Fields(t, []byte(*storedSecret(t, name).SecretString))
		},
	}.Run(t)
}

func TestWriteContractOnParameterStore(t *testing.T) {
	providertest.WriteContract{
		Provider: Provider, IsWrite: isWrite, Lacks: providertest.WriteLacks{CheckAndSet: true, Property: true},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			s := newSetupBehind(t, faults)
			s.Service = v1.AWSParameterStore
			return s.config()
		},
		Put: func(t *testing.T, entry providertest.Entry) {
			value := string(providers.CompactJSON(providertest.Secret("", entry.Fields).Data))
			_, err := parameters.PutParameter(t.Context(), &ssm.PutParameterInput{Name: &entry.Name, Value: &value, Type: "SecureString", Overwrite: new(true)})
			require.NoError(t, err)
		},
		Read: func(t *testing.T, name string) texts {
			stored := storedParameter(t, name)
			if stored == nil {
				return nil
			}
			var fields map[string][]byte
			require.NoError(t, json.Unmarshal([]byte(*stored.Value), &fields))
			return providertest.Strings(fields)
		},
	}.Run(t)
}

func TestWhatBothServicesShare(t *testing.T) {
	for service, actions := range map[v1.AWSService][2]string{
		v1.AWSSecretsManager: {"PutSecretValue", "TagResource"}, v1.AWSParameterStore: {"PutParameter", "AddTagsToResource"},
	} {
		t.Run(string(service), func(t *testing.T) {
			p := newPushing(newSetup(t), service)
			p.BeforeCommit = func() { put(t, service, p.name, "theirs", nil) }
			_, err := p.push("ours", `{}`)
			require.ErrorIs(t, err, providers.ErrConflict, "a new secret is create-only")
			p.BeforeCommit = nil
			_, err = p.push("ours", `{}`)
			require.ErrorIs(t, err, push.ErrNotOurs)

			p.name = unique()
			put(t, service, p.name, "old", providers.WithMark(texts{"foreign": "stays"}))
			p.wrote(actions[1], "old", `{"tags": {"team": "a"}}`)
			p.wrote(actions[0], "new", `{"tags": {"team": "a"}}`)
			assert.JSONEq(t, `{"foreign": "stays", "team": "a", "managed-by": "external-secrets"}`, get(t, p.open(), providers.Ref{Key: p.name, Metadata: true}))

			for value, refusal := range (texts{"": "empty", strings.Repeat("x", maxSecretSize+1): "limit", "\xff": "UTF-8"}) {
				wrote, err := p.push(value, `{}`)
				require.ErrorContains(t, err, refusal)
				assert.Empty(t, wrote)
			}
			p.answer(actions[0], refuse("ValidationException", "Value '"+providertest.Planted+"' failed to satisfy constraint"))
			_, err = p.push(providertest.Planted, `{}`)
			require.ErrorContains(t, err, "failed to satisfy")
			assert.NotContains(t, err.Error(), providertest.Planted)

			for _, to := range []providers.Destination{
				{Key: "a:1"}, {Key: "a", Metadata: providertest.Metadata(`{"tags": {"managed-by": "me"}}`)},
				{Key: "a", Metadata: providertest.Metadata(`{"secretType": "x"}`)}, {Key: "a", Metadata: providertest.Metadata(`{"secretPushFormat": "x"}`)},
			} {
				_, err := p.Writer.Locate(to)
				require.Error(t, err)
			}
		})
	}
}

func TestASecretKeepsItsFormat(t *testing.T) {
	p := newPushing(newSetup(t), v1.AWSSecretsManager)
	_, err := secrets.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &p.name, SecretBinary: []byte("old"), Tags: tagList(mark, secretTag)})
	require.NoError(t, err)
	p.wrote("", "old", `{}`)
	p.wrote("", "old", `{"secretPushFormat": "string", "kmsKeyID": "alias/a"}`)
	p.wrote("PutSecretValue", "new", `{}`)
	assert.Equal(t, []byte("new"), storedSecret(t, p.name).SecretBinary)
	require.NoError(t, p.Delete(p.Entries...))
	p.wrote("RestoreSecret PutSecretValue", "back", `{}`)
	assert.Equal(t, []byte("back"), storedSecret(t, p.name).SecretBinary)
	p.wrote("PutSecretValue", "text", `{"secretPushFormat": "string"}`)
	assert.Equal(t, new("text"), storedSecret(t, p.name).SecretString)

	for value, spec := range (texts{"\xff": `{}`, "text": `{"secretPushFormat": "binary"}`}) {
		p.name = unique()
		p.wrote("CreateSecret", value, spec)
		assert.Equal(t, []byte(value), storedSecret(t, p.name).SecretBinary)
	}
}

func TestAnothersDeletedSecretStaysDeleted(t *testing.T) {
	p := newPushing(newSetup(t), v1.AWSSecretsManager)
	put(t, p.Service, p.name, "theirs", nil)
	_, err := secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: &p.name})
	require.NoError(t, err)
	wrote, err := p.push("ours", `{}`)
	require.ErrorIs(t, err, push.ErrNotOurs)
	assert.Empty(t, wrote)
}

func TestPolicyAndReplicas(t *testing.T) {
	const policy = `{"Version": "2012-10-17", "Statement": []}`
	s := newSetup(t)
	s.SecretsManager = &v1.AWSSecretsManagerSettings{RecoveryWindowInDays: 7}
	spec := `{"replicationLocations": ["us-east-1"], "resourcePolicy": {"policySourceRef": {"kind": "Secret", "key": "value", "name": "` + s.secret(policy).Name + `"}}}`
	p := newPushing(s, v1.AWSSecretsManager)
	p.wrote("CreateSecret PutResourcePolicy", "a", spec)
	p.wrote("", "a", spec)
	p.wrote("", "a", `{}`)
	p.wrote("ReplicateSecretToRegions", "a", `{"replicationLocations": ["us-west-2"]}`)
	assert.Len(t, describeSecret(t, p.name).ReplicationStatus, 2)
	stored, err := secrets.GetResourcePolicy(t.Context(), &secretsmanager.GetResourcePolicyInput{SecretId: &p.name})
	require.NoError(t, err)
	assert.JSONEq(t, policy, aws.ToString(stored.ResourcePolicy))

	require.NoError(t, p.Delete(p.Entries...))
	assert.Contains(t, p.actions(), "RemoveRegionsFromReplication DeleteSecret")
	assert.NotNil(t, describeSecret(t, p.name).DeletedDate)
	for _, settings := range []v1.AWSSecretsManagerSettings{{RecoveryWindowInDays: 6}, {RecoveryWindowInDays: 7, ForceDeleteWithoutRecovery: true}} {
		_, err := deletion(&settings, nil)
		require.ErrorContains(t, err, "recoveryWindowInDays")
	}
}

func TestAParameterKeepsItsTypeAndKey(t *testing.T) {
	p := newPushing(newSetup(t), v1.AWSParameterStore)
	_, err := parameters.PutParameter(t.Context(), &ssm.PutParameterInput{Name: &p.name, Value: new(`{"a":"PGI+"}`), Type: "String", Tags: tagList(mark, parameterTag)})
	require.NoError(t, err)
	wrote, err := p.pushAs(providers.Destination{}, texts{"a": "<b>"})
	require.NoError(t, err)
	assert.Empty(t, wrote, "this is what External Secrets Operator pushed")
	_, err = p.pushAs(providers.Destination{Metadata: providertest.Metadata(`{"encodeAsDecoded": true}`)}, texts{"a": "<b>"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"a":"<b>"}`, *storedParameter(t, p.name).Value)
	assert.Equal(t, parametertypes.ParameterTypeString, storedParameter(t, p.name).Type)
	_, err = p.push("{{a}}", `{}`)
	require.ErrorContains(t, err, "only a SecureString")

	p.wrote("PutParameter", "sensitive", `{}`)
	p.wrote("PutParameter", "sensitive", `{"secretType": "SecureString", "kmsKeyID": "alias/team", "description": "ours"}`)
	p.wrote("PutParameter", "next", `{}`)
	described, err := parameters.DescribeParameters(t.Context(),
		&ssm.DescribeParametersInput{ParameterFilters: []parametertypes.ParameterStringFilter{{Key: new("Name"), Values: []string{p.name}}}})
	require.NoError(t, err)
	assert.Equal(t, []*string{new("alias/team"), new("ours")}, []*string{described.Parameters[0].KeyId, described.Parameters[0].Description})
	p.answer("DescribeParameters", refuse("AccessDeniedException", "no"))
	p.wrote("PutParameter", "last", `{}`)

	p.name = unique()
	p.wrote("PutParameter", "new", `{}`)
	assert.Equal(t, parametertypes.ParameterTypeSecureString, storedParameter(t, p.name).Type)
}

func TestAPathReplacesNoPropertyOfOthers(t *testing.T) {
	p := newPushing(newSetup(t), v1.AWSSecretsManager)
	put(t, v1.AWSSecretsManager, p.name, `{"db": {"host": "h"}, "url": "u"}`, nil)
	pushTo := func(property, value string) error {
		_, err := p.pushAs(providers.Destination{SourceKey: "key", Property: property}, texts{"key": value})
		return err
	}
	p.Policy.Adopt = true
	require.NoError(t, pushTo("db.password", "1"))
	p.Policy.Adopt, p.Entries = false, nil
	for property, lost := range (texts{"db": "db.host", "db.host": "db.host", "url.scheme": "url"}) {
		require.ErrorContains(t, pushTo(property, "2"), "would replace or remove "+lost+",")
	}
	require.NoError(t, pushTo("db.password", "2"))
	assert.JSONEq(t, `{"db": {"host": "h", "password": "2"}, "url": "u"}`, get(t, p.open(), providers.Ref{Key: p.name}))
}

func TestAPolicyThatRefusesTheListOfPropertiesStopsNoPush(t *testing.T) {
	p := newPushing(newSetup(t), v1.AWSSecretsManager)
	p.answer("TagResource", refuse("AccessDeniedException", "no"))
	p.answer("CreateSecret", func(w http.ResponseWriter, r *http.Request) {
		p.answer("CreateSecret", nil)
		refuse("AccessDeniedException", "no")(w, r)
	})
	p.wrote("CreateSecret CreateSecret", `{"a": "1"}`, `{}`)
	p.wrote("PutSecretValue TagResource", `{"b": "2"}`, `{}`)
	p.wrote("", `{"b": "2"}`, `{}`)
	assert.Len(t, describeSecret(t, p.name).Tags, 1, "only the mark")
}
