package kubernetes

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// kubeconfig gives the store one that reaches the cluster with the reader's token, until it is changed.
func (s *setup) kubeconfig(change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) {
	server := &clientcmdapi.Cluster{Server: cluster.Config.Host, CertificateAuthorityData: cluster.Config.CAData}
	user := &clientcmdapi.AuthInfo{Token: s.token("reader")}
	change(server, user)
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "remote",
		Contexts:       map[string]*clientcmdapi.Context{"remote": {Cluster: "remote", AuthInfo: "reader"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"remote": server},
		// What the current context does not use does not matter.
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"reader": user, "unused": {TokenFile: "token"}},
	})
	require.NoError(s.t, err)
	s.AuthRef = new(s.secret(string(text)))
}

func TestLogins(t *testing.T) {
	admin := cluster.Config
	for reason, change := range map[string]func(*setup){
		"a ServiceAccount": func(*setup) {},
		"a bare host":      func(s *setup) { s.Server.URL = strings.Trim(strings.TrimPrefix(admin.Host, "https:"), "/") },
		"a token with a line break": func(s *setup) {
			s.Auth = &v1.KubernetesAuth{Token: &v1.KubernetesTokenAuth{BearerToken: s.secret(s.token("reader") + "\r\n")}}
		},
		"a certificate": func(s *setup) {
			s.Auth = &v1.KubernetesAuth{Cert: &v1.KubernetesCertAuth{ClientCert: s.secret(string(admin.CertData)), ClientKey: s.secret(string(admin.KeyData))}}
		},
		"a CA in an object": func(s *setup) {
			s.Server.CABundle, s.Server.CAProvider = nil, &v1.CAProvider{Type: v1.SecretKind, Name: s.secret(string(admin.CAData)).Name, Key: "value"}
		},
		"a kubeconfig with a token wins over the server": func(s *setup) {
			s.Server.URL = "ftp://"
			s.kubeconfig(func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {})
		},
		"a kubeconfig with a certificate, as saved on Windows": func(s *setup) {
			s.AuthRef = new(s.secret("\ufeff" + strings.ReplaceAll(string(cluster.Environment.KubeConfig), "\n", "\r\n")))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSetup(t)
			change(s)
			client := s.open()
			require.NoError(t, client.Check(t.Context()))
			s.requireGreeting(client)
		})
	}
}

func TestAKubeconfigStaysOutOfThePod(t *testing.T) {
	s := newSetup(t)
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte(s.token("reader")), 0o600))
	type (
		cluster = clientcmdapi.Cluster
		user    = clientcmdapi.AuthInfo
	)
	for field, change := range map[string]func(*cluster, *user){
		"exec":                  func(_ *cluster, u *user) { u.Exec = &clientcmdapi.ExecConfig{Command: "true"} },
		"auth-provider":         func(_ *cluster, u *user) { u.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: "oidc"} },
		"tokenFile":             func(_ *cluster, u *user) { u.Token, u.TokenFile = "", file },
		"client-certificate":    func(_ *cluster, u *user) { u.ClientCertificate = file },
		"client-key":            func(_ *cluster, u *user) { u.ClientKey = file },
		"certificate-authority": func(c *cluster, _ *user) { c.CertificateAuthority = file },
	} {
		s.kubeconfig(change)
		assert.Regexp(t, `^spec.provider.kubernetes.authRef: the kubeconfig may not .*\(`+field+`\)`, s.failure())
	}
}

func TestTheControllersOwnLoginIsNeverUsed(t *testing.T) {
	own := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(own, cluster.Environment.KubeConfig, 0o600))
	t.Setenv("KUBECONFIG", own)
	s := newSetup(t)
	s.credentials.AllowAmbient, s.Auth = true, nil
	assert.Equal(t, "spec.provider.kubernetes.auth: is needed where there is no authRef", s.failure())
	s.AuthRef = new(s.secret(""))
	assert.Contains(t, s.failure(), "needs a current-context")
	s.kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "" })
	assert.Contains(t, s.failure(), "system:anonymous")
}

func TestAKubeconfigsProxyIsUsed(t *testing.T) {
	s := newSetup(t)
	proxy := providertest.NewFaults(t)
	address := proxy.Serve(http.NotFoundHandler())
	s.kubeconfig(func(server *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { server.ProxyURL = address })
	s.failure()
	require.NotEmpty(t, proxy.Requests())
	assert.Equal(t, http.MethodConnect, proxy.Requests()[0].Method)
}

func TestBadSettings(t *testing.T) {
	for want, change := range map[string]func(*setup){
		"remoteNamespace: a lowercase RFC 1123":                  func(s *setup) { s.RemoteNamespace = "a/../b" },
		"server.url: the server's address must be a URL":         func(s *setup) { s.Server.URL = "ftp://me:" + providertest.Planted + "@127.0.0.1" },
		"server.url: the server's certificate is not trusted":    func(s *setup) { s.Server.CABundle = nil },
		"auth.serviceAccount: ServiceAccount team/reader does n": func(s *setup) { s.credentials.IssueToken = nil },
		"auth.cert: tls: failed to find any PEM": func(s *setup) {
			s.Auth = &v1.KubernetesAuth{Cert: &v1.KubernetesCertAuth{ClientCert: s.secret("x"), ClientKey: s.secret(providertest.Planted)}}
		},
		`authRef: the key "value" of Secret credential-0 does not hold a kubeconfig`: func(s *setup) {
			s.AuthRef = new(s.secret("users: " + providertest.Planted))
		},
		"authRef: the kubeconfig's cluster or user is incomplete": func(s *setup) {
			s.kubeconfig(func(server *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
				server.ProxyURL = "x://me:" + providertest.Planted + "@127.0.0.1"
			})
		},
	} {
		s := newSetup(t)
		change(s)
		assert.Contains(t, s.failure(), settingsPath+"."+want)
	}
}

func TestATokenIsReplaced(t *testing.T) {
	s := newSetup(t)
	client := s.open()
	current := &client.(*store).account.current
	current.Store(&issuedToken{text: "old", issued: time.Now().Add(-tokenUse)})
	s.requireGreeting(client)

	current.Store(&issuedToken{text: "revoked", issued: time.Now()})
	_, err := client.Get(t.Context(), greeting)
	require.ErrorContains(t, err, "401")
	s.requireGreeting(client)
}

func TestCheck(t *testing.T) {
	s := newSetup(t)
	s.Auth.ServiceAccount = s.account("narrow", rbacv1.PolicyRule{Verbs: []string{"get"}, ResourceNames: []string{greeting.Key}})
	require.NoError(t, s.open().Check(t.Context()), "a role may name its Secrets")

	s.Auth.ServiceAccount = s.account("writer", rbacv1.PolicyRule{Verbs: []string{"update"}})
	require.ErrorContains(t, s.open().Check(t.Context()), fmt.Sprint("may not get any Secret in ", s.RemoteNamespace))

	s.Auth.ServiceAccount = &v1.ServiceAccountSelector{Name: "reader", Audiences: []string{"elsewhere"}}
	require.ErrorContains(t, s.open().Check(t.Context()), "401", "the token is for the store's audiences")
}
