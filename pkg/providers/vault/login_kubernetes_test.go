package vault

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

func TestKubernetesLogin(t *testing.T) {
	cluster, err := kubetest.Start()
	require.NoError(t, err)
	defer cluster.Stop()
	namespace := cluster.Namespace(t)
	account := func(name string) *corev1.ServiceAccount {
		return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	}
	issue := func(ref v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error) {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: new(int64(lifetime.Seconds()))}}
		err := cluster.Client.SubResource("token").Create(t.Context(), account(ref.Name), request)
		return request.Status.Token, err
	}
	tokens := map[string]string{}
	for name, audiences := range map[string][]string{"reviewer": nil, "app": {"vault"}, "stranger": {"vault"}} {
		require.NoError(t, cluster.Client.Create(t.Context(), account(name)))
		tokens[name], err = issue(v1.ObjectReference{Name: name}, time.Hour, audiences)
		require.NoError(t, err)
	}
	require.NoError(t, cluster.Client.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "vault"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:auth-delegator"},
		Subjects:   []rbacv1.Subject{{Kind: v1.ServiceAccountKind, Namespace: namespace, Name: "reviewer"}},
	}))

	enableAuth(t, "kubernetes")
	write(t, "auth/kubernetes/config", object{
		"kubernetes_host": cluster.Config.Host, "kubernetes_ca_cert": string(cluster.Config.CAData),
		"token_reviewer_jwt": tokens["reviewer"], "disable_local_ca_jwt": true,
	})
	write(t, "auth/kubernetes/role/app", object{
		"bound_service_account_names": "app", "bound_service_account_namespaces": namespace, "audience": "vault", "token_policies": "reader",
	})
	store := newSetup(t)
	store.credentials.IssueToken = issue
	login := &v1.VaultKubernetesAuth{
		Role:              "app",
		ServiceAccountRef: &v1.ServiceAccountSelector{Name: "app", Audiences: []string{"vault"}},
		SecretRef:         store.secretWithKey("token", tokens["stranger"]),
	}
	store.Auth = &v1.VaultAuth{Kubernetes: login}
	first := store.open()
	// The API server takes a moment to act on the binding.
	require.Eventually(t, func() bool { return first.Check(t.Context()) == nil }, testenv.Patience, testenv.Poll)
	requireGreeting(t, first)

	login.ServiceAccountRef = nil
	assert.Equal(t, "spec.provider.vault.auth.kubernetes: login at auth/kubernetes/login: service account name not authorized (403 Forbidden)", store.failure())
	login.SecretRef = store.secretWithKey("token", tokens["app"])
	requireGreeting(t, store.open())

	defer func(original string) { podTokenFile = original }(podTokenFile)
	podTokenFile, login.SecretRef = filepath.Join(t.TempDir(), "token"), nil
	require.NoError(t, os.WriteFile(podTokenFile, []byte(tokens["app"]), 0o600))
	assert.Regexp(t, "^spec.provider.vault.auth.kubernetes: has neither .*--allow-ambient-credentials", store.failure())
	store.credentials.AllowAmbient = true
	requireGreeting(t, store.open())
}
