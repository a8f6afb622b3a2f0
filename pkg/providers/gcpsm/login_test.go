package gcpsm

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	gkeCluster = "https://container.googleapis.com/v1/projects/home/locations/europe-west1/clusters/main"
	pool       = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/k"
	needsFlag  = "--allow-ambient-credentials"
)

func accountToken(issuer string, audiences ...string) string {
	return cloudtest.Sign(object{"iss": issuer, "aud": strings.Join(audiences, " ")})
}

// account adds a ServiceAccount that stands for a Google one.
func (s *setup) account(issuer, google string) v1.ServiceAccountSelector {
	selector := v1.ServiceAccountSelector{Name: "app", Namespace: providertest.Namespace, Audiences: []string{"own"}}
	s.credentials.Objects = []providers.Object{{Reference: selector.Reference(), Annotations: map[string]string{"iam.gke.io/gcp-service-account": google}}}
	s.credentials.IssueToken = func(_ v1.ObjectReference, _ time.Duration, audiences []string) (string, error) {
		return accountToken(issuer, audiences...), nil
	}
	return selector
}

func (s *setup) useCredConfig(members string) {
	ref := v1.GCPCredentialConfig{Name: "config", Namespace: providertest.Namespace, Key: "file"}
	file := fmt.Sprintf(`{"type": "external_account", "audience": %q, %s}`, pool, members)
	s.credentials = providertest.Credentials{AllowAmbient: true, Objects: []providers.Object{{Reference: ref.Reference(), Data: map[string][]byte{"file": []byte(file)}}}}
	s.Auth = v1.GCPAuth{WorkloadIdentityFederation: &v1.GCPFederation{CredConfig: &ref}}
}

func (s *setup) requireReadsAs(token string) {
	s.t.Helper()
	require.Equal(s.t, "Bearer "+token, s.greet(s.open()).Header.Get("Authorization"))
}

func TestTokensAreKeptUntilNearTheirEnd(t *testing.T) {
	for lifetime, want := range map[int]int{3600: 1, 30: 2} {
		s := newSetup(t)
		s.google.Lifetime = lifetime
		client := s.open()
		s.greet(client)
		s.greet(client)
		assert.Len(t, s.google.Logins(), want, "tokens of %d s", lifetime)
	}
}

func TestARefusedTokenIsReplaced(t *testing.T) {
	s := newSetup(t)
	s.faults.Answers = map[providertest.Fault]http.HandlerFunc{providertest.Denied: func(w http.ResponseWriter, _ *http.Request) {
		cloudtest.GoogleError(w, http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
	}}
	client := s.open()
	s.faults.Plan(providertest.Denied, 1, 1)
	_, err := client.Get(t.Context(), providers.Ref{Key: "greeting"})
	require.ErrorContains(t, err, "401 UNAUTHENTICATED")
	s.greet(client)
	assert.Len(t, s.google.Logins(), 2)
}

func TestKeyFiles(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(cloudtest.KeyFile(reader, ""), "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, file := range []string{windows, wide} {
		s := newSetup(t)
		s.useKey(file)
		s.requireReadsAs(reader)
	}

	s := newSetup(t)
	s.useKey(`{"type": "external_account", "credential_source": {"file": "token"}}`)
	require.ErrorContains(t, s.refusal(), "type must be service_account")
	s.useKey(cloudtest.KeyFile("deleted@team.iam.gserviceaccount.com", ""))
	require.ErrorContains(t, s.open().Check(t.Context()), "secretAccessKeySecretRef: logging in: oauth2.googleapis.com answered 400 invalid_grant")
}

func TestWorkloadIdentity(t *testing.T) {
	t.Run("the issuer tells the cluster and the project", func(t *testing.T) {
		s := newSetup(t)
		s.ProjectID, s.Auth = "", v1.GCPAuth{WorkloadIdentity: &v1.GCPWorkloadIdentity{ServiceAccountRef: s.account(gkeCluster, reader)}}
		request := s.greet(s.open())
		assert.Equal(t, "Bearer "+reader, request.Header.Get("Authorization"))
		assert.Contains(t, request.URL.Path, "/projects/home/")
		assert.Equal(t, []cloudtest.Login{
			{Endpoint: "sts", Proof: accountToken(gkeCluster, "own", "home.svc.id.goog"), Audience: "identitynamespace:home.svc.id.goog:" + gkeCluster},
			{Endpoint: "impersonate", Proof: "federated"},
		}, s.google.Logins())
	})
	t.Run("another issuer needs the settings", func(t *testing.T) {
		s := newSetup(t)
		settings := &v1.GCPWorkloadIdentity{ServiceAccountRef: s.account("https://kubernetes.default.svc", "")}
		s.Auth = v1.GCPAuth{WorkloadIdentity: settings}
		require.ErrorContains(t, s.open().Check(t.Context()), "set clusterProjectID")
		settings.ClusterProjectID, settings.ClusterLocation, settings.ClusterName = "home", "europe-west1", "main"
		s.requireReadsAs("federated")
	})
	t.Run("a missing account is not a missing secret", func(t *testing.T) {
		s := newSetup(t)
		s.Auth = v1.GCPAuth{WorkloadIdentity: &v1.GCPWorkloadIdentity{ServiceAccountRef: s.account(gkeCluster, "deleted@team.iam.gserviceaccount.com")}}
		_, err := s.open().Get(t.Context(), providers.Ref{Key: "greeting"})
		require.ErrorContains(t, err, "404 NOT_FOUND")
		require.NotErrorIs(t, err, providers.ErrNotFound)
	})
	t.Run("the annotation cannot change the URL", func(t *testing.T) {
		s := newSetup(t)
		s.Auth = v1.GCPAuth{WorkloadIdentity: &v1.GCPWorkloadIdentity{ServiceAccountRef: s.account(gkeCluster, reader+":signBlob?")}}
		require.ErrorContains(t, s.refusal(), "is not the address of a Google service account")
	})
}

func TestFederation(t *testing.T) {
	t.Run("a ServiceAccount", func(t *testing.T) {
		s := newSetup(t)
		settings := &v1.GCPFederation{ServiceAccountRef: new(s.account("any", "other@team.iam.gserviceaccount.com")), GCPServiceAccountEmail: reader}
		s.Auth = v1.GCPAuth{WorkloadIdentityFederation: settings}
		require.ErrorContains(t, s.refusal(), "needs audience")
		settings.Audience = pool
		s.requireReadsAs(reader)
		assert.Equal(t, cloudtest.Login{Endpoint: "sts", Proof: accountToken("any", "own"), Audience: pool}, s.google.Logins()[0])
	})
	t.Run("AWS keys, not the controller's", func(t *testing.T) {
		t.Setenv("AWS_ACCESS_KEY_ID", "CONTROLLER")
		s := newSetup(t)
		s.credentials.Objects = []providers.Object{providertest.Secret("aws", map[string]string{"aws_access_key_id": "TENANT\n", "aws_secret_access_key": "secret"})}
		s.Auth = v1.GCPAuth{WorkloadIdentityFederation: &v1.GCPFederation{Audience: pool,
			AWSSecurityCredentials: &v1.GCPAWSCredentials{Region: "eu-west-1", AWSCredentialsSecretRef: v1.GCPAWSSecret{Name: "aws"}}}}
		s.requireReadsAs("federated")
		proof, err := url.QueryUnescape(s.google.Logins()[0].Proof)
		require.NoError(t, err)
		assert.Regexp(t, `sts\.eu-west-1\.amazonaws\.com.*Credential=TENANT/`, proof)
	})
	t.Run("a file", func(t *testing.T) {
		s, file := newSetup(t), filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(file, []byte("mounted"), 0o600))
		s.useCredConfig(fmt.Sprintf(`"credential_source": {"file": %q}, "service_account_impersonation_url":
			"https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/%s:generateAccessToken"`, file, reader))
		s.requireReadsAs(reader)
		assert.Equal(t, "mounted", s.google.Logins()[0].Proof)
	})
	t.Run("regional addresses", func(t *testing.T) {
		s, file := newSetup(t), filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(file, []byte("mounted"), 0o600))
		var hosts []string
		s.google.Service = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			hosts = append(hosts, r.Host)
			r.Host = strings.Replace(r.Host, ".europe-west4.rep", "", 1)
			s.google.ServeHTTP(w, r)
		})
		s.useCredConfig(fmt.Sprintf(`"credential_source": {"file": %q}, "token_url": "https://sts.europe-west4.rep.googleapis.com/v1/token", "service_account_impersonation_url":
			"https://iamcredentials.europe-west4.rep.googleapis.com/v1/projects/-/serviceAccounts/%s:generateAccessToken"`, file, reader))
		require.NoError(t, s.open().Check(t.Context()))
		assert.Equal(t, []string{"sts.europe-west4.rep.googleapis.com", "iamcredentials.europe-west4.rep.googleapis.com"}, hosts)
	})
	t.Run("a URL", func(t *testing.T) {
		s := newSetup(t)
		s.google.Service = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"jwt": "served"}`) })
		s.useCredConfig(`"credential_source": {"url": "https://idp.example/t", "format": {"type": "json", "subject_token_field_name": "jwt"}}`)
		s.Auth.WorkloadIdentityFederation.ExternalTokenEndpoint = "https://idp.example/t"
		require.NoError(t, s.open().Check(t.Context()))
		assert.Equal(t, "served", s.google.Logins()[0].Proof)
	})
}

func TestRefusedCredConfigs(t *testing.T) {
	const file = `"credential_source": {"file": "token"}`
	s := newSetup(t)
	for members, want := range map[string]string{
		`"credential_source": {"executable": {"command": "true"}}`:             "may not run a program",
		`"credential_source": {"url": "https://idp.example"}`:                  "must equal externalTokenEndpoint",
		file + `, "token_url": "https://idp.example"`:                          "token_url must be",
		file + `, "token_url": "https://sts.storage.googleapis.com/v1/token"`:  "token_url must be",
		file + `, "universe_domain": "example.com"`:                            "universe_domain must be",
		file + `, "service_account_impersonation_url": "https://idp.example/"`: "service_account_impersonation_url must be",
	} {
		s.useCredConfig(members)
		require.ErrorContains(t, s.refusal(), want)
	}

	s.useCredConfig(file)
	s.clusterWide, s.Auth.WorkloadIdentityFederation.CredConfig.Namespace = true, ""
	require.ErrorContains(t, s.refusal(), "needs a namespace", "the ConfigMap is a tenant's")
	s.clusterWide, s.credentials = false, providertest.Credentials{}
	require.ErrorContains(t, s.refusal(), needsFlag, "before the ConfigMap is read")
}

func TestDefaultCredentials(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("CLOUDSDK_CONFIG", t.TempDir())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	s := newSetup(t)
	s.ProjectID, s.Auth = "", v1.GCPAuth{}
	require.ErrorContains(t, s.refusal(), needsFlag)

	s.credentials.AllowAmbient = true
	request := s.greet(s.open())
	assert.Equal(t, "Bearer "+cloudtest.MachineAccount, request.Header.Get("Authorization"))
	assert.Contains(t, request.URL.Path, "/projects/"+cloudtest.MachineProject+"/")
}
