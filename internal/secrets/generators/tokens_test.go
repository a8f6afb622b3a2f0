package generators_test

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/internal/testenv/mototest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	// slack is how far a lifetime may be off, in seconds.
	slack     = 60
	needsFlag = "--allow-ambient-credentials"
	awsLogin  = "region: us-east-1, auth: {secretRef: {accessKeyIDSecretRef: {name: login, key: id}, secretAccessKeySecretRef: {name: login, key: secret}}}"
)

func TestOnlyATenantsAddressIsRestricted(t *testing.T) {
	assert.True(t, generators.Caller{Generator: v1.ObjectReference{Namespace: "team"}}.HTTPOptions().Namespaced)
	assert.False(t, generators.Caller{}.HTTPOptions().Namespaced)
}

func TestGithub(t *testing.T) {
	requests := make(chan string, 10)
	cloudtest.Route(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, err := jwt.Parse(cloudtest.Bearer(r), func(*jwt.Token) (any, error) { return &cloudtest.Key().PublicKey, nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("7"), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
		switch {
		case err != nil:
			cloudtest.Answer(w, http.StatusUnauthorized, cloudtest.Object{"message": "No such app: " + cloudtest.Bearer(r), "documentation_url": "https://docs.github.com/rest"})
		case r.Host == "other.test":
			cloudtest.Answer(w, http.StatusForbidden, cloudtest.Object{"message": providertest.Planted})
		case r.Host == "odd.test":
			cloudtest.Answer(w, http.StatusCreated, cloudtest.Object{"token": "t", "expires_at": providertest.Planted})
		default:
			requests <- fmt.Sprint(r.Method, " ", r.Host, r.RequestURI, " ", string(body))
			cloudtest.Answer(w, http.StatusCreated, cloudtest.Object{"token": "ghs_1", "expires_at": time.Now().Add(30 * time.Minute).Format(time.RFC3339)})
		}
	}))
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(cloudtest.Key())})
	c := newTenant(t, map[string]string{"key": string(key), "text": providertest.Planted})
	const kind, auth = "GithubAccessToken", "auth: {privateKey: {secretRef: {name: login, key: key}}}, "
	const app = auth + `appID: "7", installID: "42", `

	values, lifetime := c.run(kind, app)
	assert.Equal(t, map[string]string{"token": "ghs_1"}, values)
	assert.InDelta(t, 1800, lifetime, slack)
	assert.Equal(t, "POST api.github.com/app/installations/42/access_tokens {}", <-requests)

	c.run("ClusterGenerator", "kind: GithubAccessToken, generator: {githubAccessTokenSpec: {"+app+"url: 'https://git.test/api/v3/', repositories: [shop], permissions: {contents: read}}}")
	assert.Equal(t, `POST git.test/api/v3/app/installations/42/access_tokens {"repositories":["shop"],"permissions":{"contents":"read"}}`, <-requests)

	c.fails(kind, auth+`appID: "8", installID: "42"`, `GitHub answered 401 Unauthorized: No such app: \*\*\*$`)
	c.fails(kind, app+"url: 'https://other.test'", "answered 403 Forbidden$")
	c.fails(kind, app+"url: 'https://odd.test'", "not one of GitHub's")
	c.fails(kind, app+"url: 'https://git.test/any?x='", "^url: must be")
	c.fails(kind, auth+`appID: "7", installID: ../1`, "^installID")
	c.fails(kind, `appID: "7", installID: "42", auth: {privateKey: {secretRef: {name: login, key: text}}}`, "^auth.privateKey.secretRef: must hold")
	assert.Empty(t, requests)
}

func TestAWSAgainstMoto(t *testing.T) {
	moto, err := mototest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { moto.Stop() })
	mototest.Confine(t, moto.Address)
	c := newTenant(t, map[string]string{"id": "AKIATENANT", "secret": providertest.Planted})

	values, lifetime := c.run("STSSessionToken", awsLogin+", requestParameters: {sessionDuration: 900}")
	assert.InDelta(t, 900, lifetime, slack)
	expiration, err := strconv.ParseFloat(values["expiration"], 64)
	require.NoError(t, err)
	assert.InDelta(t, time.Now().Unix()+900, expiration, slack)

	// moto's registry tokens ended in 2015.
	c.fails("ECRAuthorizationToken", awsLogin+", role: 'arn:aws:iam::123456789012:role/puller'", "have already ended")
	c.fails("STSSessionToken", "region: us-east-1, auth: {jwt: {serviceAccountRef: {name: app}}}", "^auth.jwt")
	c.fails("STSSessionToken", "region: us-east-1", needsFlag)
	c.fails("ECRAuthorizationToken", "region: us-east-1", needsFlag)
}

func TestECR(t *testing.T) {
	until := time.Now().Add(2 * time.Hour).Unix()
	own := "http://" + cloudtest.Route(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data := cloudtest.Object{"authorizationToken": base64.StdEncoding.EncodeToString([]byte("AWS:pass:word")), "expiresAt": until}
		switch r.URL.Path + " " + r.Header.Get("X-Amz-Target") {
		case "/private/ AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken":
			data["proxyEndpoint"] = "https://1.dkr.ecr.us-east-1.amazonaws.com"
			cloudtest.Answer(w, http.StatusOK, cloudtest.Object{"authorizationData": []any{data}})
		case "/public/ SpencerFrontendService.GetAuthorizationToken":
			cloudtest.Answer(w, http.StatusOK, cloudtest.Object{"authorizationData": data})
		default:
			cloudtest.Answer(w, http.StatusOK, cloudtest.Object{})
		}
	}))
	mototest.Confine(t, own)
	c := newTenant(t, map[string]string{"id": "AKIATENANT", "secret": providertest.Planted})
	const kind = "ECRAuthorizationToken"
	c.fails(kind, awsLogin, "not one of AWS's")
	c.fails(kind, awsLogin+", scope: public", "not one of AWS's")
	c.fails(kind, awsLogin+", scope: Public", "^scope")

	t.Setenv("AWS_ECR_ENDPOINT", own+"/private/")
	t.Setenv("AWS_ECR_PUBLIC_ENDPOINT", own+"/public/")
	want := map[string]string{"username": "AWS", "password": "pass:word", "expires_at": strconv.FormatInt(until, 10)}
	values, _ := c.run(kind, awsLogin+", scope: public")
	assert.Equal(t, want, values)

	want["proxy_endpoint"] = "https://1.dkr.ecr.us-east-1.amazonaws.com"
	values, lifetime := c.run(kind, awsLogin)
	assert.Equal(t, want, values)
	assert.InDelta(t, 7200, lifetime, slack)
}

func TestGCR(t *testing.T) {
	cloudtest.Route(t, &cloudtest.Google{Lifetime: 900, Service: http.NotFoundHandler()})
	const kind, account = "GCRAccessToken", "puller@shop.iam.gserviceaccount.com"
	c := newTenant(t, map[string]string{"key": cloudtest.KeyFile(account, ""), "gone": cloudtest.KeyFile("deleted@shop.iam.gserviceaccount.com", "")})

	values, lifetime := c.run(kind, "projectID: shop, auth: {secretRef: {secretAccessKeySecretRef: {name: login, key: key}}}")
	assert.Equal(t, []string{"oauth2accesstoken", account}, []string{values["username"], values["password"]})
	assert.InDelta(t, 900, lifetime, slack)
	expiry, err := strconv.ParseFloat(values["expiry"], 64)
	require.NoError(t, err)
	assert.InDelta(t, time.Now().Unix()+900, expiry, slack)

	c.fails(kind, "auth: {secretRef: {secretAccessKeySecretRef: {name: login, key: gone}}}", "^auth.secretRef.*invalid_grant")
	c.fails(kind, "auth: {}", needsFlag)

	file := fmt.Sprintf(`{"type": "external_account", "audience": "pool", "credential_source": {"file": %q}}`, t.TempDir()+"/token")
	c.AllowAmbient, c.Objects = true, []providers.Object{{
		Reference: v1.ObjectReference{Kind: v1.ConfigMapKind, Namespace: providertest.Namespace, Name: "config"}, Data: map[string][]byte{"file": []byte(file)},
	}}
	c.fails("ClusterGenerator", "kind: GCRAccessToken, generator: {gcrAccessTokenSpec: {auth: {workloadIdentityFederation: {credConfig: {name: config, namespace: admin, key: file}}}}}",
		"may not name the controller's files")
}
