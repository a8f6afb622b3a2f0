package generators_test

import (
	"cmp"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// azure plays Entra ID, App Service's identity endpoint and a registry. Each token's subject tells how it was got.
type azure struct{ requests atomic.Int32 }

func subjectOf(token string) string {
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(token, &claims)
	return claims.Subject
}

func (a *azure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.requests.Add(1)
	grant := func(member string, lifetime time.Duration, subject ...string) {
		token := cloudtest.Sign(cloudtest.Object{"sub": strings.Join(subject, " "), "exp": time.Now().Add(lifetime).Unix()})
		cloudtest.Answer(w, http.StatusOK, cloudtest.Object{member: token, "token_type": "Bearer", "expires_in": 3600})
	}
	tenant, endpoint, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	authority, isOwn := "https://"+r.Host+"/"+tenant, r.PostFormValue("service") == r.Host
	switch {
	case strings.HasSuffix(endpoint, "openid-configuration"):
		cloudtest.Answer(w, http.StatusOK, cloudtest.Object{"issuer": authority + "/v2.0", "authorization_endpoint": authority + "/authorize", "token_endpoint": authority + "/oauth2/v2.0/token"})
	case endpoint == "oauth2/v2.0/token":
		scope, _, _ := strings.Cut(r.FormValue("scope"), " ")
		grant("access_token", time.Hour, authority, r.FormValue("client_id"), cmp.Or(r.FormValue("client_assertion"), "secret"), scope)
	case tenant == "msi":
		grant("access_token", time.Hour, "machine", r.FormValue("mi_res_id"))
	case r.Host == "denied.azurecr.io":
		http.Error(w, providertest.Planted, http.StatusUnauthorized)
	case isOwn && endpoint == "exchange" && r.FormValue("grant_type") == "access_token":
		grant("refresh_token", 2*time.Hour, subjectOf(r.FormValue("access_token")), "in", r.FormValue("tenant"))
	case isOwn && endpoint == "token" && r.FormValue("grant_type") == "refresh_token":
		grant("access_token", 10*time.Minute, subjectOf(r.FormValue("refresh_token")), "for", r.FormValue("scope"))
	default:
		cloudtest.Answer(w, http.StatusOK, cloudtest.Object{})
	}
}

func TestACR(t *testing.T) {
	cloudtest.Route(t, &azure{})
	c := newTenant(t, map[string]string{"id": "app", "secret": providertest.Planted})
	const kind = "ACRAccessToken"
	const principal = "tenantId: shop, auth: {servicePrincipal: {secretRef: {clientId: {name: login, key: id}, clientSecret: {name: login, key: secret}}}}, "

	values, lifetime := c.run(kind, principal+"registry: shop.azurecr.io")
	assert.Equal(t, "00000000-0000-0000-0000-000000000000", values["username"])
	assert.Equal(t, "https://login.microsoftonline.com/shop app secret https://management.azure.com/.default in shop", subjectOf(values["password"]))
	assert.InDelta(t, 7200, lifetime, slack)

	values, lifetime = c.run(kind, principal+"registry: own.test, environmentType: USGovernmentCloud, scope: 'repository:a&b:pull'")
	assert.Equal(t, "https://login.microsoftonline.us/shop app secret https://management.usgovcloudapi.net/.default in shop for repository:a&b:pull", subjectOf(values["password"]))
	assert.InDelta(t, 600, lifetime, slack)

	c.fails(kind, principal+"registry: denied.azurecr.io", "^registry: .*401")
	c.fails(kind, principal+"registry: 'https://shop.azurecr.io'", "^registry: must be a host")
	c.fails(kind, "registry: shop.azurecr.io, auth: {}", "^auth: needs")

	c.Objects = []providers.Object{{
		Reference:   v1.ObjectReference{Kind: v1.ServiceAccountKind, Namespace: providertest.Namespace, Name: "puller"},
		Annotations: map[string]string{"azure.workload.identity/client-id": "workload", "azure.workload.identity/tenant-id": "home"},
	}}
	c.IssueToken = func(account v1.ObjectReference, _ time.Duration, _ []string) (string, error) {
		return account.Name, nil
	}
	values, _ = c.run(kind, "registry: shop.azurecr.io, tenantId: shop, auth: {workloadIdentity: {serviceAccountRef: {name: puller}}}")
	assert.Equal(t, "https://login.microsoftonline.com/home workload puller https://management.azure.com/.default in shop", subjectOf(values["password"]))
	c.fails(kind, principal+"registry: shop.azurecr.io", `^auth.servicePrincipal.secretRef.clientId: Secret team/login does not exist`)
}

func TestTheControllersEntraTokenGoesOnlyToARegistry(t *testing.T) {
	server := &azure{}
	t.Setenv("IDENTITY_ENDPOINT", "http://"+cloudtest.Route(t, server)+"/msi")
	t.Setenv("IDENTITY_HEADER", "header")
	c := newTenant(t, nil)
	const kind = "ACRAccessToken"
	for _, auth := range []string{"auth: {managedIdentity: {}}, ", "auth: {workloadIdentity: {}}, "} {
		c.AllowAmbient = false
		c.fails(kind, auth+"registry: shop.azurecr.io", needsFlag)
		c.AllowAmbient = true
		for _, registry := range []string{"own.test", "shop.azurecr.io.own.test", "own.test/.azurecr.io", "own.test#.azurecr.io", "shop.azurecr.cn", "shop.azurecr.io:8443"} {
			c.fails(kind, auth+"registry: '"+registry+"'", "^registry: must")
			c.fails("ClusterGenerator", "kind: ACRAccessToken, generator: {acrAccessTokenSpec: {"+auth+"registry: '"+registry+"'}}", "^registry: must")
		}
	}
	require.Zero(t, server.requests.Load())

	values, _ := c.run(kind, "auth: {managedIdentity: {identityId: /subscriptions/1/puller}}, registry: shop.azurecr.io, tenantId: shop")
	assert.Equal(t, "machine /subscriptions/1/puller in shop", subjectOf(values["password"]))
}
