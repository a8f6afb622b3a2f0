package infisical

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// clouds answers as Azure's and Google's endpoints do, with tokens that repeat what was asked for.
type clouds struct{}

func (clouds) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var signing struct{ Payload string }
	_ = json.NewDecoder(r.Body).Decode(&signing)
	if audience := r.URL.Query().Get("audience"); audience != "" {
		fmt.Fprint(w, "for "+audience)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{
		"access_token": "for " + r.URL.Query().Get("resource"), "expires_in": 3600, "expires_on": fmt.Sprint(time.Now().Add(time.Hour).Unix()), "signedJwt": signing.Payload,
	})
}

func (c clouds) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder, copied := httptest.NewRecorder(), request.Clone(request.Context())
	if copied.Body == nil {
		copied.Body = http.NoBody
	}
	c.ServeHTTP(recorder, copied)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

// useClouds leaves no SDK a way to a real cloud or metadata address.
func useClouds(t *testing.T) {
	listener := httptest.NewServer(clouds{})
	cloudClient = func(*tls.Config, ...func(*http.Transport)) *http.Client { return &http.Client{Transport: clouds{}} }
	t.Cleanup(func() {
		listener.Close()
		cloudClient = providers.HTTPClient
	})
	for name, value := range map[string]string{
		"GCE_METADATA_HOST": listener.Listener.Addr().String(), "IDENTITY_ENDPOINT": listener.URL, "IDENTITY_HEADER": "test",
		"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "eu-west-1", "AWS_ENDPOINT_URL": listener.URL, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
}

func TestEveryLoginMethod(t *testing.T) {
	useClouds(t)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	service := newServer()
	store := service.setup(providertest.NewFaults(t))
	store.SecretsScope.OrganizationSlug = "sub"
	file := func(content []byte) v1.SecretKeySelector {
		name := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(name, content, 0o600))
		return store.secret(name)
	}
	identity := v1.InfisicalIdentity{IdentityID: store.secret("identity")}
	// logIn gives the login's own fields.
	logIn := func(at string, isAmbient bool, auth v1.InfisicalAuth) object {
		store.Auth, store.credentials.AllowAmbient = auth, false
		if isAmbient {
			_, err := Provider.Open(t.Context(), store.config())
			require.ErrorContains(t, err, "AuthCredentials: the controller's own identity needs")
			store.credentials.AllowAmbient = true
		}
		require.NoError(t, store.open(t).Check(t.Context()), at)
		body := service.logins[len(service.logins)-1]
		for name, want := range map[string]string{"at": at + "-auth", "organizationSlug": "sub", "identityId": "identity"} {
			if at != "universal" || name != "identityId" {
				assert.Equal(t, want, body[name])
				delete(body, name)
			}
		}
		return body
	}

	assert.Equal(t, object{"clientId": "id", "clientSecret": "secret"}, logIn("universal", false, store.Auth))
	assert.Equal(t, object{"jwt": "signed"}, logIn("jwt", false, v1.InfisicalAuth{JWT: &v1.InfisicalJWTAuth{InfisicalIdentity: identity, JWT: store.secret("signed")}}))
	assert.Equal(t, object{"username": "ann", "password": " pw "}, logIn("ldap", false, v1.InfisicalAuth{
		LDAP: &v1.InfisicalLDAPAuth{InfisicalIdentity: identity, LDAPUsername: store.secret("ann"), LDAPPassword: store.secret(" pw ")},
	}))
	assert.Equal(t, object{"jwt": "pod"}, logIn("kubernetes", true, v1.InfisicalAuth{
		Kubernetes: &v1.InfisicalKubernetesAuth{InfisicalIdentity: identity, ServiceAccountTokenPath: file([]byte("pod\n"))},
	}))
	assert.Equal(t, object{"jwt": "for https://management.azure.com/"}, logIn("azure", true, v1.InfisicalAuth{Azure: &v1.InfisicalAzureAuth{InfisicalIdentity: identity}}))
	assert.Equal(t, object{"jwt": "for identity"}, logIn("gcp", true, v1.InfisicalAuth{GCPIDToken: &identity}))
	account := file(providers.CompactJSON(object{"type": "service_account", "client_email": "app@example.com", "private_key": keyPEM}))
	assert.Contains(t, logIn("gcp", true, v1.InfisicalAuth{GCPIAM: &v1.InfisicalGCPIAMAuth{InfisicalIdentity: identity, ServiceAccountKeyFilePath: account}})["jwt"],
		`"sub":"app@example.com","aud":"identity"`)

	decoded := func(text any) []byte {
		value, err := base64.StdEncoding.DecodeString(text.(string))
		require.NoError(t, err)
		return value
	}
	aws := logIn("aws", true, v1.InfisicalAuth{AWS: &identity})
	assert.Equal(t, "Action=GetCallerIdentity&Version=2011-06-15", string(decoded(aws["iamRequestBody"])))
	headers := providertest.Fields(t, decoded(aws["iamRequestHeaders"]))
	assert.Equal(t, "sts.eu-west-1.amazonaws.com", headers["Host"])
	assert.Regexp(t, `Credential=AKIDTEST/\d+/eu-west-1/sts/aws4_request, SignedHeaders=content-length;content-type;host;x-amz-date,`, headers["Authorization"])

	oci := logIn("oci", false, v1.InfisicalAuth{OCI: &v1.InfisicalOCIAuth{
		InfisicalIdentity: identity, PrivateKey: store.secret(keyPEM + "OCI_API_KEY"), Fingerprint: store.secret("aa:bb"),
		UserID: store.secret("user"), TenancyID: store.secret("tenancy"), Region: store.secret("us-ashburn-1"),
	}})["headers"].(object)
	parameters, signature, _ := strings.Cut(oci["authorization"].(string), ",signature=")
	assert.Equal(t, `Signature version="1",headers="date (request-target) host",keyId="tenancy/user/aa:bb",algorithm="rsa-sha256"`, parameters)
	digest := sha256.Sum256([]byte("date: " + oci["date"].(string) + "\n(request-target): get /20160918/users/user\nhost: identity.us-ashburn-1.oraclecloud.com"))
	assert.NoError(t, rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest[:], decoded(strings.Trim(signature, `"`))))
}

func TestTokens(t *testing.T) {
	service := newServer()
	store := service.setup(providertest.NewFaults(t))
	use := func(meanwhile func()) {
		client, err := Provider.Open(t.Context(), store.config())
		require.NoError(t, err)
		require.NoError(t, client.Check(t.Context()))
		meanwhile()
		require.NoError(t, client.Check(t.Context()))
		require.NoError(t, client.Close(context.Background()))
	}
	use(func() { delete(service.tokens, "Bearer token-1") })
	assert.Len(t, service.logins, 2, "an expired token is replaced")
	store.Auth = v1.InfisicalAuth{Token: &v1.InfisicalTokenAuth{AccessToken: store.secret("static")}}
	use(func() {})
	assert.Equal(t, map[string]bool{"Bearer static": true}, service.tokens, "only the store's own logins are revoked")

	store.Auth.Universal = &v1.InfisicalUniversalAuth{ClientID: store.secret("id"), ClientSecret: store.secret("wrong")}
	client := store.open(t)
	for range 5 {
		require.ErrorAs(t, client.Check(t.Context()), &providers.CredentialError{})
	}
	assert.Len(t, service.logins, 3, "a refused login is not repeated at once")
}
