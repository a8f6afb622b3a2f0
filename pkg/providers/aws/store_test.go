package aws

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	// A search by name in Secrets Manager has larger pages, which TestAListHasPages crosses.
	for service, pageSize := range map[v1.AWSService]int{v1.AWSSecretsManager: secretBatchSize, v1.AWSParameterStore: parameterListSize} {
		t.Run(string(service), providertest.Contract{
			Provider: Provider,
			Put:      func(t *testing.T, entry providertest.Entry) { put(t, service, entry.Name, entry.JSON(), entry.Tags) },
			Rotate: func(t *testing.T, entry providertest.Entry) {
				var err error
				switch {
				case service == v1.AWSParameterStore:
					_, err = parameters.PutParameter(t.Context(), &ssm.PutParameterInput{Name: &entry.Name, Value: new(entry.JSON()), Type: "SecureString", Overwrite: new(true)})
				case describeSecret(t, entry.Name) == nil:
					put(t, service, entry.Name, entry.JSON(), nil)
				default:
					_, err = secrets.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &entry.Name, SecretString: new(entry.JSON())})
				}
				require.NoError(t, err)
			},
			Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
				s := newSetupBehind(t, faults)
				s.Service = service
				return s.config()
			},
			PageSize: pageSize,
		}.Run)
	}
}

func TestValues(t *testing.T) {
	for _, service := range services {
		t.Run(string(service), func(t *testing.T) {
			s := newSetup(t)
			s.Service, s.Prefix = service, unique()+"/"
			put(t, service, s.Prefix+"app", `{"db": {"port": 5432}, "db.port": "literal", "price": 1.50, "none": null}`, map[string]string{"team": "a"})
			client := s.open()
			assert.Empty(t, s.actions(), "opening sends nothing")

			ctx := providers.WithDue(t.Context(), time.Now())
			for property, want := range map[string]string{"db.port": "literal", "db": `{"port": 5432}`, "price": "1.5", "none": ""} {
				value, err := client.Get(ctx, providers.Ref{Key: "app", Property: property})
				require.NoError(t, err)
				assert.Equal(t, want, string(value))
			}
			members, err := client.Extract(ctx, providers.Ref{Key: "app", Property: "db"})
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"port": "5432"}, providertest.Strings(members))
			assert.Len(t, strings.Fields(s.actions()), 1, "all properties share a request")

			assert.JSONEq(t, `{"team": "a"}`, get(t, client, providers.Ref{Key: "app", Metadata: true}))
			assert.Equal(t, "a", get(t, client, providers.Ref{Key: "app", Metadata: true, Property: "team"}))
			_, err = client.Get(t.Context(), providers.Ref{Key: "absent", Metadata: true})
			require.Error(t, err)
			require.NotErrorIs(t, err, providers.ErrNotFound, "missing tags delete nothing")
		})
	}
}

func TestSecretVersions(t *testing.T) {
	name, client := unique(), newSetup(t).open()
	first, err := secrets.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: new("first")})
	require.NoError(t, err)
	_, err = secrets.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &name, SecretBinary: []byte{0xff, 0}})
	require.NoError(t, err)
	for version, want := range map[string]string{"": "\xff\x00", "AWSPREVIOUS": "first", "uuid/" + *first.VersionId: "first"} {
		assert.Equal(t, want, get(t, client, providers.Ref{Key: name, Version: version}), version)
	}
	assert.Equal(t, "\xff\x00", get(t, client, providers.Ref{Key: *first.ARN}))
}

func TestParameterVersions(t *testing.T) {
	name, s := unique(), newSetup(t)
	s.Service = v1.AWSParameterStore
	put(t, s.Service, name, "first", nil)
	_, err := parameters.PutParameter(t.Context(), &ssm.PutParameterInput{Name: &name, Value: new("second"), Overwrite: new(true)})
	require.NoError(t, err)
	client := s.open()
	assert.Equal(t, "second", get(t, client, providers.Ref{Key: name}))
	assert.Equal(t, "first", get(t, client, providers.Ref{Key: name, Version: "1"}))
	_, err = client.Get(t.Context(), providers.Ref{Key: name, Version: "9"})
	require.ErrorContains(t, err, "ParameterVersionNotFound")
	require.NotErrorIs(t, err, providers.ErrNotFound)
}

func TestAnswersThatDeleteNothing(t *testing.T) {
	s := newSetup(t)
	for want, answer := range map[string]http.HandlerFunc{
		"AWS answered AccessDeniedException: User me is not authorized": refuse("AccessDeniedException", "User me is\nnot authorized"),
		"AWS answered InvalidParameterException: bad name":              refuse("InvalidParameterException", "bad name"),
		"AWS answered InvalidSignatureException":                        refuse("InvalidSignatureException", "x-amz-security-token:"+providertest.Planted),
		"the server answered 404 Not Found":                             reply(http.StatusNotFound, "{}"),
		"the server's answer is not one of AWS's":                       reply(http.StatusOK, "{}"),
		"the answer is larger than the limit of 16 MiB":                 reply(http.StatusOK, strings.Repeat(" ", storehttp.MaxResponseSize+1)),
	} {
		s.answer("GetSecretValue", answer)
		assert.Equal(t, "any: "+want, s.failure())
		assert.Equal(t, "GetSecretValue", s.actions(), "and are not repeated")
	}
	s.answer("ListSecrets", reply(http.StatusOK, ""))
	_, err := s.open().Find(t.Context(), providers.Query{Name: regexp.MustCompile(".")})
	require.Error(t, err, "no answer is not an empty list")

	s.answer("GetSecretValue", refuse("InvalidParameterException", "the secret was marked for deletion"))
	_, err = s.open().Get(t.Context(), providers.Ref{Key: "any"})
	require.ErrorIs(t, err, providers.ErrNotFound)
}

func TestRetries(t *testing.T) {
	s := newSetup(t)
	s.retry.MaxRetries = new(int32(3))
	s.answer("GetSecretValue", refuse("ThrottlingException", "Rate exceeded"))
	assert.Equal(t, "any: AWS answered ThrottlingException", s.failure())
	assert.Len(t, strings.Fields(s.actions()), 4)

	s.answer("GetSecretValue", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	assert.Contains(t, s.failure(), "(Retry-After)")
	assert.Equal(t, "GetSecretValue", s.actions())
}

func TestFind(t *testing.T) {
	for _, service := range services {
		t.Run(string(service), func(t *testing.T) {
			s, path, other := newSetup(t), unique(), unique()
			s.Service, s.Prefix = service, "ignored"
			tags := map[string]string{"find": "yes"}
			put(t, service, path+"/deep/db", "1", tags)
			put(t, service, path+"/web", "2", nil)
			put(t, service, other+"/db", "3", tags)
			client := s.open()
			db := map[string]string{path + "/deep/db": "1"}

			assert.Equal(t, db, find(t, client, providers.Query{Path: path, Name: regexp.MustCompile("db$")}))
			assert.Len(t, strings.Fields(s.actions()), 1, "the values come with the list")
			assert.Equal(t, db, find(t, client, providers.Query{Path: path, Tags: tags}))
			both := map[v1.AWSService]map[string]string{v1.AWSSecretsManager: {}, v1.AWSParameterStore: {path + "/web": "2"}}
			assert.Equal(t, both[service], find(t, client, providers.Query{Path: path, Tags: tags, Name: regexp.MustCompile("web$")}))

			otherTags := map[string]string{"no": "match"}
			assert.Empty(t, find(t, client, providers.Query{Path: path, Name: regexp.MustCompile("no-match")}))
			assert.Empty(t, find(t, client, providers.Query{Path: path, Tags: otherTags}))
			for _, query := range []providers.Query{{Name: regexp.MustCompile(".*")}, {Tags: tags}, {Name: regexp.MustCompile(".*"), Tags: tags}} {
				query.Path = path + "/gone"
				_, err := client.Find(t.Context(), query)
				require.ErrorIs(t, err, providers.ErrNotFound, "%+v", query)
			}

			s.answer("GetParametersByPath", refuse("AccessDeniedException", ""))
			assert.Equal(t, db, find(t, client, providers.Query{Path: path, Name: regexp.MustCompile("db$")}), "a role may only describe and get")
			_, err := client.Find(t.Context(), providers.Query{Path: path})
			require.ErrorContains(t, err, "needs name or tags")
		})
	}
}

func TestAListHasPages(t *testing.T) {
	s, path := newSetup(t), unique()
	for i := range secretListSize + 1 {
		put(t, s.Service, fmt.Sprint(path, "/", i), "value", nil)
	}
	_, err := secrets.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: new(path + "/empty")})
	require.NoError(t, err)
	found := find(t, s.open(), providers.Query{Name: regexp.MustCompile(path + "/(0|100|empty)$")})
	assert.Equal(t, map[string]string{path + "/0": "value", path + "/100": "value"}, found)
}

func TestAnUnreadSecretFailsItsBatch(t *testing.T) {
	s := newSetup(t)
	s.answer("BatchGetSecretValue", reply(http.StatusOK, `{"SecretValues": [{"Name": "app/web", "SecretString": "1"}], "Errors": [
		{"SecretId": "app/gone", "ErrorCode": "ResourceNotFoundException"},
		{"SecretId": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:app/db-a1B2c3", "ErrorCode": "AccessDeniedException", "Message": "no"}]}`))
	client := s.open()
	_, err := client.Find(t.Context(), providers.Query{Path: "app", Name: regexp.MustCompile("/(web|db)$")})
	require.EqualError(t, err, "app/db: AWS answered AccessDeniedException: no")
	assert.Equal(t, map[string]string{"app/web": "1"}, find(t, client, providers.Query{Path: "app", Name: regexp.MustCompile("/(web|gone)$")}))
}
