package kubernetes

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

var (
	cluster  *kubetest.Cluster
	greeting = providers.Ref{Key: "greeting", Property: "text"}
)

func TestMain(m *testing.M) {
	var err error
	if cluster, err = kubetest.Start(); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	m.Run()
}

// setup is a store that a test adjusts and then opens. At first it reads a new namespace as a ServiceAccount that may get and list Secrets.
type setup struct {
	v1.KubernetesProvider
	t           *testing.T
	credentials providertest.Credentials
	retry       v1.RetrySettings
	// issued counts the ServiceAccount's tokens.
	issued int
}

func newSetup(t *testing.T) *setup {
	s := &setup{t: t, retry: v1.RetrySettings{RetryInterval: "1ms"}}
	s.RemoteNamespace = cluster.Namespace(t)
	s.Server = v1.KubernetesServer{URL: cluster.Config.Host, CABundle: cluster.Config.CAData}
	s.Auth = &v1.KubernetesAuth{ServiceAccount: s.account("reader", rbacv1.PolicyRule{Verbs: []string{"get", "list"}})}
	s.credentials.IssueToken = func(account v1.ObjectReference, _ time.Duration, audiences []string) (string, error) {
		s.issued++
		return s.token(account.Name, audiences...), nil
	}
	s.put(metav1.ObjectMeta{Name: greeting.Key}, map[string]string{greeting.Property: "hello"})
	return s
}

// account makes a ServiceAccount with a rule about Secrets, and waits until the server obeys it.
func (s *setup) account(name string, rule rbacv1.PolicyRule) *v1.ServiceAccountSelector {
	meta := metav1.ObjectMeta{Namespace: s.RemoteNamespace, Name: name}
	rule.APIGroups, rule.Resources = []string{""}, []string{"secrets"}
	require.NoError(s.t, cluster.Client.Create(s.t.Context(), &corev1.ServiceAccount{ObjectMeta: meta}))
	require.NoError(s.t, cluster.Client.Create(s.t.Context(), &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}))
	require.NoError(s.t, cluster.Client.Create(s.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.RemoteNamespace, Name: name}},
	}))
	require.Eventually(s.t, func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + s.RemoteNamespace + ":" + name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.RemoteNamespace, Verb: rule.Verbs[0], Resource: "secrets", Name: greeting.Key},
		}}
		return cluster.Client.Create(s.t.Context(), review) == nil && review.Status.Allowed
	}, testenv.Patience, testenv.Poll)
	return &v1.ServiceAccountSelector{Name: name}
}

func (s *setup) token(account string, audiences ...string) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.RemoteNamespace, Name: account}}
	require.NoError(s.t, cluster.Client.SubResource("token").Create(s.t.Context(), owner, request))
	return request.Status.Token
}

func (s *setup) put(meta metav1.ObjectMeta, data map[string]string) {
	meta.Namespace = s.RemoteNamespace
	require.NoError(s.t, cluster.Client.Create(s.t.Context(), &corev1.Secret{ObjectMeta: meta, StringData: data}))
}

// secret puts a credential beside the store.
func (s *setup) secret(value string) v1.SecretKeySelector {
	name := fmt.Sprint("credential-", len(s.credentials.Objects))
	s.credentials.Objects = append(s.credentials.Objects, providertest.Secret(name, map[string]string{"value": value}))
	return v1.SecretKeySelector{Name: name, Key: "value"}
}

// behind makes the store reach the API server through faults.
func (s *setup) behind(faults *providertest.Faults) *providertest.Faults {
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	require.NoError(s.t, err)
	s.Server.URL = faults.Serve(providertest.Proxy(s.t, cluster.Config.Host, transport))
	return faults
}

// answering makes the store talk to a server that is no API server.
func (s *setup) answering(status int, body string) {
	s.Server.URL = providertest.NewFaults(s.t).Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "$LOGIN", r.Header.Get("Authorization")))
	}))
}

func (s *setup) config() providers.Config {
	config := s.credentials.Config(v1.Provider{Kubernetes: s.DeepCopy()})
	config.Spec.RetrySettings = &s.retry
	return config
}

func (s *setup) open() providers.Client { return providertest.Open(s.t, Provider, s.config()) }

// failure gives the error of opening the store or else of reading from it, and checks what all errors have in common.
func (s *setup) failure() string {
	s.t.Helper()
	client, err := Provider.Open(s.t.Context(), s.config())
	if err == nil {
		_, err = client.Extract(s.t.Context(), providers.Ref{Key: greeting.Key})
		require.NoError(s.t, client.Close(s.t.Context()))
	}
	require.Error(s.t, err)
	require.NotErrorIs(s.t, err, providers.ErrNotFound)
	require.NotContains(s.t, err.Error(), providertest.Planted)
	return err.Error()
}

func (s *setup) requireGreeting(client providers.Client) {
	s.t.Helper()
	value, err := client.Get(s.t.Context(), greeting)
	require.NoError(s.t, err)
	require.Equal(s.t, "hello", string(value))
}
