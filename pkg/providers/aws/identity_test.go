package aws

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/mototest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func roleARN(name string) string { return "arn:aws:iam::" + mototest.Account + ":role/" + name }

// reader gives a function that reads a new secret through one client.
func (s *setup) reader() func() {
	name, client := unique(), s.open()
	put(s.t, s.Service, name, "hello", nil)
	return func() { require.Equal(s.t, "hello", get(s.t, client, providers.Ref{Key: name})) }
}

func (s *setup) serviceAccount(annotations map[string]string) {
	s.Auth.JWT = &v1.AWSJWTAuth{ServiceAccountRef: &v1.ServiceAccountSelector{Name: "reader"}}
	s.credentials.Objects = append(s.credentials.Objects, providers.Object{
		Reference:   v1.ObjectReference{Kind: v1.ServiceAccountKind, Namespace: providertest.Namespace, Name: "reader"},
		Annotations: annotations,
	})
	s.credentials.IssueToken = func(account v1.ObjectReference, _ time.Duration, audiences []string) (string, error) {
		return fmt.Sprint(account.Name, audiences), nil
	}
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAnAccessKeyWinsOverTheEnvironment(t *testing.T) {
	s := newSetup(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIACONTROLLER")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_PROFILE", "absent")
	s.credentials.AllowAmbient = true
	s.Auth.SecretRef.AccessKeyIDSecretRef, s.Auth.SecretRef.SessionTokenSecretRef = s.secret("\ufeff"+keyID+"\r\n"), new(s.secret("session\n"))
	s.reader()()
	calls, _ := s.take()
	assert.Equal(t, []call{{action: "GetSecretValue", keyID: keyID, sessionToken: "session"}}, calls)

	s.Auth.SecretRef.SecretAccessKeySecretRef.Key = "absent"
	assert.Contains(t, s.failure(), `spec.provider.aws.auth.secretRef: secretAccessKeySecretRef: Secret team/credential-1 has no key "absent"`)
	assert.Empty(t, s.actions(), "there is no fallback")
}

func TestAServiceAccountAndAChainOfRoles(t *testing.T) {
	s := newSetup(t)
	s.serviceAccount(map[string]string{"eks.amazonaws.com/role-arn": roleARN("pod")})
	s.AdditionalRoles, s.Role, s.ExternalID = []string{roleARN("hop")}, roleARN("reader"), "tenant"
	s.SessionTags, s.TransitiveTagKeys = []v1.AWSTag{{Key: "team", Value: "a"}}, []string{"team"}
	read := s.reader()
	assert.Empty(t, s.actions(), "opening sends nothing")
	read()
	read()

	calls, actions := s.take()
	require.Equal(t, "AssumeRoleWithWebIdentity AssumeRole AssumeRole GetSecretValue GetSecretValue", actions)
	assert.Empty(t, calls[0].keyID, "jwt wins over secretRef")
	assert.Equal(t, "reader[sts.amazonaws.com]", calls[0].form.Get("WebIdentityToken"))
	for i, role := range []string{"pod", "hop", "reader"} {
		assert.Equal(t, roleARN(role), calls[i].form.Get("RoleArn"))
		assert.NotEqual(t, calls[i].keyID, calls[i+1].keyID, "each step signs the next")
	}
	for field, want := range map[string]string{"ExternalId": "tenant", "Tags.member.1.Value": "a", "TransitiveTagKeys.member.1": "team"} {
		assert.Equal(t, want, calls[2].form.Get(field))
		assert.NotContains(t, calls[1].form, field, "only the last role gets it")
	}
}

func TestAServiceAccountsAnnotations(t *testing.T) {
	s := newSetup(t)
	annotations := map[string]string{"eks.amazonaws.com/audience": "own"}
	s.serviceAccount(annotations)
	assert.Equal(t, "any: spec.provider.aws.auth.jwt: ServiceAccount team/reader needs the annotation eks.amazonaws.com/role-arn", s.failure())

	annotations["eks.amazonaws.com/role-arn"] = roleARN("pod")
	require.NoError(t, s.open().Check(t.Context()))
	calls, _ := s.take()
	assert.Equal(t, "reader[own]", calls[0].form.Get("WebIdentityToken"))
}

func TestCredentialsAreRenewed(t *testing.T) {
	s := newSetup(t)
	s.Role = roleARN("reader")
	s.answer("AssumeRole", reply(http.StatusOK, `<AssumeRoleResponse><AssumeRoleResult><Credentials>
		<AccessKeyId>ASIABRIEF</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>token</SessionToken>
		<Expiration>`+time.Now().Add(time.Minute).UTC().Format(time.RFC3339)+`</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`))
	read := s.reader()
	read()
	s.answer("AssumeRole", nil)
	read()
	read()
	assert.Equal(t, "AssumeRole GetSecretValue AssumeRole GetSecretValue GetSecretValue", s.actions(), "before they expire")

	client := s.open()
	s.answer("GetSecretValue", refuse("UnrecognizedClientException", ""))
	for range 2 {
		_, err := client.Get(t.Context(), providers.Ref{Key: "any"})
		require.ErrorContains(t, err, "UnrecognizedClientException")
	}
	assert.Equal(t, "AssumeRole GetSecretValue AssumeRole GetSecretValue", s.actions(), "and once they are refused")
}

func TestAFailedLoginIsNoMissingSecret(t *testing.T) {
	s := newSetup(t)
	s.AdditionalRoles, s.Role = []string{roleARN("hop")}, roleARN("reader")
	for want, answer := range map[string]http.HandlerFunc{
		"AWS answered ResourceNotFoundException: no": refuseAsSTS("ResourceNotFoundException", "no"),
		"AWS answered SignatureDoesNotMatch":         refuseAsSTS("SignatureDoesNotMatch", providertest.Planted),
		"the server's answer is not one of AWS's":    reply(http.StatusOK, "<AssumeRoleResponse><AssumeRoleResult/></AssumeRoleResponse>"),
	} {
		s.answer("AssumeRole", answer)
		assert.Equal(t, "any: spec.provider.aws.additionalRoles[0]: "+want, s.failure())
		assert.Equal(t, "AssumeRole", s.actions())
	}
	s.answer("AssumeRole", reply(http.StatusServiceUnavailable, ""))
	s.failure()
	assert.Equal(t, "AssumeRole AssumeRole AssumeRole", s.actions(), "the retries of a chain do not multiply")
}

func TestSessionTags(t *testing.T) {
	own := []v1.AWSTag{{Key: "esoNamespace", Value: "team"}, {Key: "esoStoreName", Value: "store"}, {Key: "esoStoreKind", Value: "SecretStore"}}
	for policy, want := range map[v1.AWSSessionTagsPolicy][]v1.AWSTag{
		v1.AWSSessionTagsNone:   {{Key: "fixed", Value: "1"}},
		v1.AWSSessionTagsSimple: own,
		v1.AWSSessionTagsCustom: append(own, v1.AWSTag{Key: "env", Value: "prod"}),
	} {
		config := providertest.Credentials{}.Config(v1.Provider{AWS: &v1.AWSProvider{
			Role: roleARN("reader"), SessionTagsPolicy: policy, SessionTags: []v1.AWSTag{{Key: "fixed", Value: "1"}},
			CustomSessionTags: map[string]string{"env": "prod", "empty": "", "esoNamespace": "other", "ESOSTORENAME": "other"},
		}})
		assert.Equal(t, want, roles(config)[0].Tags, policy)
		assert.Equal(t, policy != v1.AWSSessionTagsNone, Provider.PerNamespace(&config.Spec.Provider), policy)
	}
}

func TestTheControllersOwnIdentity(t *testing.T) {
	s := newSetup(t)
	s.Auth, s.Role = v1.AWSAuth{}, roleARN("reader")
	t.Setenv("AWS_ROLE_ARN", roleARN("controller"))
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", writeFile(t, "pod-token"))
	config := s.config()
	config.Credentials = refusing{s.credentials}
	_, err := Provider.Open(t.Context(), config)
	require.ErrorIs(t, err, assert.AnError)

	s.credentials.AllowAmbient = true
	read := s.reader()
	assert.Empty(t, s.actions(), "opening sends nothing")
	read()
	calls, actions := s.take()
	require.Equal(t, "AssumeRoleWithWebIdentity AssumeRole GetSecretValue", actions)
	assert.Equal(t, "pod-token", calls[0].form.Get("WebIdentityToken"))
}

type refusing struct{ providertest.Credentials }

func (refusing) Ambient() error { return assert.AnError }

func TestBadSettings(t *testing.T) {
	s := newSetup(t)
	for _, name := range []string{"", "s3", "s3-us-west-2", "eu-west-1.example", "eu-west-1/", "x@127.0.0.1#", "eu-west-1\n", "EU-WEST-1"} {
		s.Region = name
		assert.Equal(t, fmt.Sprintf("spec.provider.aws.region: %q is not the name of a region, such as eu-west-1", name), s.failure())
	}
	for _, s.Region = range []string{"us-gov-west-1", "cn-northwest-1", "eusc-de-east-1", "us-isob-east-1"} {
		s.open()
	}
	s.Auth.JWT = &v1.AWSJWTAuth{}
	assert.Equal(t, "spec.provider.aws.auth.jwt: needs serviceAccountRef", s.failure())
	s.Service = v1.AWSCertificateManager
	assert.Equal(t, `spec.provider.aws.service: Inlay reads SecretsManager and ParameterStore, not "CertificateManager"`, s.failure())
	assert.Empty(t, s.actions())
}

func TestTheOperatorsEndpoints(t *testing.T) {
	for service, variable := range map[v1.AWSService]string{v1.AWSSecretsManager: "AWS_SECRETSMANAGER_ENDPOINT", v1.AWSParameterStore: "AWS_SSM_ENDPOINT"} {
		s := newSetup(t)
		s.Service, s.Role = service, roleARN("reader")
		private := httptest.NewTLSServer(providertest.Proxy(t, moto.Address, nil))
		t.Cleanup(private.Close)
		t.Setenv(variable, private.URL)
		t.Setenv("AWS_STS_ENDPOINT", private.URL)
		t.Setenv("AWS_CA_BUNDLE", writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw}))))
		s.reader()()
		assert.Empty(t, s.actions(), "they win over AWS_ENDPOINT_URL")
	}
}

func TestCheckOfAnAccessKey(t *testing.T) {
	s := newSetup(t)
	client := s.open()
	require.NoError(t, client.Check(t.Context()))
	s.answer("GetCallerIdentity", refuseAsSTS("InvalidClientTokenId", ""))
	require.EqualError(t, client.Check(t.Context()), "spec.provider.aws.auth: the access key does not work: AWS answered InvalidClientTokenId")
	s.answer("GetCallerIdentity", reply(http.StatusBadGateway, ""))
	require.ErrorIs(t, client.Check(t.Context()), providers.ErrCannotCheck, "reading needs no STS")
}

func TestAnEndpointOfESOsWinsOverFIPS(t *testing.T) {
	for _, service := range services {
		s, name := newSetup(t), unique()
		put(t, service, name, `{"id": 1234567890123456789, "rate": 0.12345678901234567891}`, nil)
		for _, variable := range []string{"AWS_SECRETSMANAGER_ENDPOINT", "AWS_SSM_ENDPOINT", "AWS_STS_ENDPOINT"} {
			t.Setenv(variable, os.Getenv("AWS_ENDPOINT_URL"))
		}
		t.Setenv("AWS_USE_FIPS_ENDPOINT", "true")
		t.Setenv("AWS_USE_DUALSTACK_ENDPOINT", "true")
		s.Service, s.Role = service, "arn:aws:iam::123456789012:role/reader"
		assert.Equal(t, "0.12345678901234567891", get(t, s.open(), providers.Ref{Key: name, Property: "rate"}))
		assert.Contains(t, s.actions(), "AssumeRole")
	}
}
