package kubeconfig_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/flux/kubeconfig"
	"inlay.dev/inlay/internal/remote/workloadidentity"
)

const (
	eks      = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
	aks      = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/prod"
	gke      = "projects/team/locations/europe-west1/clusters/prod"
	provider = "projects/1/locations/global/workloadIdentityPools/pool/providers/home"
	issuer   = "https://container.googleapis.com/v1/projects/home/locations/europe-west1/clusters/main"
	tenant   = "https://login.microsoftonline.com/tenant"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// tokenFor is what a ServiceAccount of a GKE cluster gets for an audience.
func tokenFor(audience string) string {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return part(`{"alg": "RS256"}`) + "." + part(fmt.Sprintf(`{"iss": %q, "aud": %q}`, issuer, audience)) + "." + part("signature")
}

// clouds answers for three clouds in memory, and refuses whatever lacks the right credential.
type clouds struct{}

func (clouds) RoundTrip(r *http.Request) (*http.Response, error) {
	_ = r.ParseForm()
	form, authorization, answer := r.Form.Get, r.Header.Get("Authorization"), ""
	switch address := "https://" + r.URL.Host + r.URL.Path; {
	case r.URL.Host == "sts.eu-west-1.amazonaws.com" && form("WebIdentityToken") == tokenFor("sts.amazonaws.com") && form("RoleArn") == "role":
		answer = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`
	case address == "https://eks.eu-west-1.amazonaws.com/clusters/prod" && strings.Contains(authorization, "Credential=ROLE/"):
		answer = fmt.Sprintf(`{"cluster": {"endpoint": "https://eks.example.com", "certificateAuthority": {"data": %q}}}`, encode("ca"))

	case r.URL.Host == "login.microsoftonline.com" && r.Method == http.MethodGet:
		answer = fmt.Sprintf(`{"tenant_discovery_endpoint": "%[1]s/v2.0/.well-known/openid-configuration",
			"authorization_endpoint": "%[1]s/oauth2/v2.0/authorize", "token_endpoint": "%[1]s/oauth2/v2.0/token", "issuer": "%[1]s/v2.0"}`, tenant)
	case address == tenant+"/oauth2/v2.0/token" && form("client_assertion") == tokenFor("api://AzureADTokenExchange") && form("client_id") == "app":
		answer = fmt.Sprintf(`{"access_token": %q, "expires_in": 3600}`, strings.Fields(form("scope"))[0])
	case address == "https://management.azure.com"+aks+"/listClusterUserCredential" && authorization == "Bearer https://management.azure.com/.default":
		answer = fmt.Sprintf(`{"kubeconfigs": [{"value": %q}]}`, encode(string(file("certificate-authority-data: "+encode("ca"), "token: unused"))))

	case address == "https://sts.googleapis.com/v1/token" && form("audience") == "//iam.googleapis.com/"+provider && form("subject_token") == tokenFor(form("audience")),
		address == "https://sts.googleapis.com/v1/token" && form("audience") == "identitynamespace:home.svc.id.goog:"+issuer && form("subject_token") == tokenFor("home.svc.id.goog"):
		answer = `{"access_token": "federated", "token_type": "Bearer", "expires_in": 3600}`
	case address == "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/a@example.com:generateAccessToken" && authorization == "Bearer federated":
		answer = `{"accessToken": "impersonated", "expireTime": "2100-01-01T00:00:00Z"}`
	case address == "https://container.googleapis.com/v1/"+gke && (authorization == "Bearer federated" || authorization == "Bearer impersonated"):
		answer = fmt.Sprintf(`{"endpoint": "gke.example.com", "masterAuth": {"clusterCaCertificate": %q}}`, encode("ca"))
	}
	response := httptest.NewRecorder()
	if answer == "" {
		response.WriteHeader(http.StatusForbidden)
	}
	fmt.Fprint(response, answer)
	result := response.Result()
	result.Request = r
	return result, nil
}

type entries = map[string]string

func reach(t *testing.T, data, annotations entries) (*rest.Config, error) {
	raw := map[string][]byte{}
	for key, value := range data {
		raw[key] = []byte(value)
	}
	remote, err := kubeconfig.ParseRemote(raw)
	if err != nil {
		return nil, err
	}
	return remote.Config(t.Context(), &workloadidentity.Account{
		Name:        "ServiceAccount a",
		Annotations: func(context.Context) (map[string]string, error) { return annotations, nil },
		Token:       func(_ context.Context, audience string) (string, error) { return tokenFor(audience), nil },
	}, &http.Client{Transport: clouds{}})
}

var (
	awsRole  = entries{"eks.amazonaws.com/role-arn": "role"}
	azureApp = entries{"azure.workload.identity/tenant-id": "tenant", "azure.workload.identity/client-id": "app"}
)

func TestRemoteClusters(t *testing.T) {
	for _, test := range []struct {
		reason            string
		data, annotations entries
		host, ca, token   string
	}{
		{"a generic cluster's audience is its address", entries{"provider": "generic\n", "address": "https://a.example.com"}, nil,
			"https://a.example.com", "", tokenFor("https://a.example.com")},
		{"AKS takes a token for its own application", entries{"provider": "azure", "cluster": aks, "address": "https://CLUSTER.example.com:443"}, azureApp,
			"https://cluster.example.com", "ca", "6dae42f8-4368-4678-94ff-3960e28e3630/.default"},
		{"on GKE no annotation is needed", entries{"provider": "gcp", "cluster": gke}, nil, "https://gke.example.com", "ca", "federated"},
		{"elsewhere one names the pool, and another can name an account", entries{"provider": "gcp", "cluster": gke, "ca.crt": "own"},
			entries{"gcp.auth.fluxcd.io/workload-identity-provider": provider, "iam.gke.io/gcp-service-account": "a@example.com"},
			"https://gke.example.com", "own", "impersonated"},
		{"with an address and a CA there is nothing to look up", entries{"provider": "gcp", "address": "https://b.example.com", "ca.crt": "own"}, nil,
			"https://b.example.com", "own", "federated"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			config, err := reach(t, test.data, test.annotations)
			require.NoError(t, err)
			assert.Equal(t, []string{test.host, test.ca, test.token}, []string{config.Host, string(config.CAData), config.BearerToken})
		})
	}
}

func TestEKS(t *testing.T) {
	config, err := reach(t, entries{"provider": "aws", "cluster": eks}, awsRole)
	require.NoError(t, err)
	assert.Equal(t, "https://eks.example.com", config.Host)
	assert.Equal(t, "ca", string(config.CAData))
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(config.BearerToken, "k8s-aws-v1."))
	require.NoError(t, err)
	signed, err := url.Parse(string(decoded))
	require.NoError(t, err)
	assert.Equal(t, "sts.eu-west-1.amazonaws.com", signed.Host)
	assert.Equal(t, "GetCallerIdentity", signed.Query().Get("Action"))
	assert.Equal(t, "host;x-k8s-aws-id", signed.Query().Get("X-Amz-SignedHeaders"))
	assert.Regexp(t, `^ROLE/\d+/eu-west-1/sts/`, signed.Query().Get("X-Amz-Credential"))
}

func TestRemoteRefusals(t *testing.T) {
	for _, test := range []struct {
		reason            string
		data, annotations entries
		message           string
	}{
		{"the provider is required", entries{"address": "https://a.example.com"}, nil, "provider must be"},
		{"a token must not travel in the clear", entries{"provider": "generic", "address": "http://a.example.com"}, nil, "https"},
		{"AWS needs the region", entries{"provider": "aws", "address": "https://a.example.com", "ca.crt": "own"}, awsRole, "cluster must be arn:"},
		{"a name must not choose the request", entries{"provider": "gcp", "cluster": gke + "/nodePools"}, nil, "cluster must be projects/"},
		{"the address must be the cluster's", entries{"provider": "aws", "cluster": eks, "address": "https://a.example.com"}, awsRole, "no such address"},
		{"an account never falls back to the process", entries{"provider": "aws", "cluster": eks}, nil, "ServiceAccount a lacks the annotation eks.amazonaws.com/role-arn"},
		{"the cloud can refuse", entries{"provider": "aws", "cluster": eks + "2"}, awsRole, "eks.eu-west-1.amazonaws.com answered 403"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			_, err := reach(t, test.data, test.annotations)
			assert.ErrorContains(t, err, test.message)
		})
	}
}

func TestAudiencesAreLines(t *testing.T) {
	remote, err := kubeconfig.ParseRemote(map[string][]byte{
		"provider": []byte("generic"), "address": []byte("https://a.example.com"), "audiences": []byte("one\r\n\r\n two\r\n"),
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"one", "two"}, remote.Audiences)
}
