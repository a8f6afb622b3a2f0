package kustomization_test

import (
	"fmt"
	"testing"

	vault "github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

// administrator makes a ServiceAccount that may do anything, and gives its token.
func (w *world) administrator(name string) string {
	w.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: name}}
	require.NoError(w, cluster.Client.Create(w.Context(), account))
	require.NoError(w, cluster.Client.Create(w.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace + "-" + name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.namespace, Name: name}},
	}))
	request := &authenticationv1.TokenRequest{}
	require.NoError(w, cluster.Client.SubResource("token").Create(w.Context(), account, request))
	return request.Status.Token
}

// This test sets VAULT_CACERT, and so runs alone.
func TestVaultLogin(t *testing.T) {
	server, ca, err := vaulttest.StartTLS(t.TempDir())
	require.NoError(t, err)
	defer server.Stop()
	authority := sopstest.WriteFile(t, "ca.pem", string(ca))
	t.Setenv("VAULT_CACERT", authority)
	t.Setenv("VAULT_TOKEN", "")

	var token string
	w := newWorld(serial{t}, func(w *world) {
		token = w.administrator("inlay")
		w.config = rest.AnonymousClientConfig(cluster.Config)
		w.config.BearerToken = token
		w.options.VaultConfigMap, w.options.DefaultDecryptionServiceAccount, w.options.Gates.ObjectLevelWorkloadIdentity = "vaults", "", true
	})
	write := func(path string, fields map[string]any) {
		_, err := server.Client.Logical().Write(path, fields)
		require.NoError(t, err)
	}
	require.NoError(t, server.Client.Sys().Mount("sops", &vault.MountInput{Type: "transit"}))
	require.NoError(t, server.Client.Sys().EnableAuthWithOptions("cluster-a", &vault.EnableAuthOptions{Type: "kubernetes"}))
	require.NoError(t, server.Client.Sys().PutPolicy("sops", `path "sops/decrypt/main" { capabilities = ["update"] }`))
	write("sops/keys/main", nil)
	write("auth/cluster-a/config", map[string]any{
		"kubernetes_host": cluster.Config.Host, "kubernetes_ca_cert": string(cluster.Config.CAData), "token_reviewer_jwt": token, "disable_local_ca_jwt": true,
	})
	admit := func(account string) {
		write("auth/cluster-a/role/"+w.namespace+"_"+account, map[string]any{
			"bound_service_account_names": account, "bound_service_account_namespaces": w.namespace, "audience": server.Address, "token_policies": "sops",
		})
	}
	list := func(address string) {
		w.apply(manifest("ConfigMap", "vaults", fmt.Sprintf("data: {config.yaml: 'instances: [{address: %q, loginPath: auth/cluster-a/login}]'}", address)))
	}
	encrypt := func(name string) string {
		return "---\n" + sopstest.Encrypt(t, []string{"VAULT_TOKEN=" + vaulttest.RootToken, "VAULT_CACERT=" + authority}, "a.yaml",
			manifest("Secret", name, "stringData: {key: plain}"), "--encrypted-regex", "^stringData$", "--hc-vault-transit", server.Address+"/v1/sops/keys/main")
	}

	w.deploy("decryption: {provider: sops}", configMap("needs-no-vault", "v"))
	revision := w.publish(encrypt("a"), encrypt("b"))
	w.await("app", "BuildFailed", `--sops-vault-configmap: configmaps "vaults" not found`)
	list("vault:8200")
	w.await("app", "BuildFailed", "instances[0].address must be an address")
	list(server.Address + "/other")
	w.await("app", "BuildFailed", "its address is not in --sops-vault-addresses or --sops-vault-configmap")
	list(server.Address)
	w.await("app", "BuildFailed", "logging in at auth/cluster-a/login as the role NS_inlay: the server answered 400")
	admit("inlay")
	w.reconcile("app")
	w.awaitRevision("app", revision)
	assert.Equal(t, "plain", w.secretValue("b"))
	assert.Eventually(t, func() bool {
		tokens, err := server.Client.Logical().List("auth/token/accessors")
		return err == nil && len(tokens.Data["keys"].([]any)) == 1
	}, testenv.Patience, testenv.Poll, "only the root token is left")

	w.allow("tenant")
	w.restart(func(o *kustomization.Options) { o.DefaultServiceAccount = "tenant" })
	w.await("app", "BuildFailed", "the controller's own identity needs --allow-ambient-credentials")
	admit("sops")
	w.kustomize("app", "decryption: {provider: sops, serviceAccountName: sops}")
	w.await("app", "BuildFailed", `"sops" not found`)
	w.apply(manifest("ServiceAccount", "sops", ""))
	w.awaitRevision("app", revision)

	// A token in the Secret comes before a login.
	w.secret("keys", files{"sops.vault-token": "expired"})
	w.kustomize("app", "decryption: {provider: sops, serviceAccountName: sops, secretRef: {name: keys}}")
	w.await("app", "BuildFailed", "the server answered 403")
	w.secret("keys", files{"sops.vault-token": vaulttest.RootToken})
	w.awaitRevision("app", revision)
}
