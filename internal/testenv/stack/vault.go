package stack

import (
	"context"
	"strings"
)

// trustCluster lets a ServiceAccount named vault-reader log in to Vault and read secret/, as examples/stores expects.
func (s *Stack) trustCluster(ctx context.Context) error {
	const reviewer = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: vault}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: vault}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects: [{kind: ServiceAccount, name: vault, namespace: default}]
`
	if err := s.Apply(ctx, "default", reviewer); err != nil {
		return err
	}
	token, err := s.token(ctx, "default", "vault")
	if err != nil {
		return err
	}
	for _, write := range []struct {
		path string
		data map[string]any
	}{
		{"sys/auth/kubernetes", map[string]any{"type": "kubernetes"}},
		{"sys/policies/acl/reader", map[string]any{"policy": `path "secret/*" { capabilities = ["read", "list"] }`}},
		{"auth/kubernetes/config", map[string]any{
			"kubernetes_host":      strings.TrimSuffix(s.Cluster.Config.Host, "/"),
			"kubernetes_ca_cert":   string(s.Cluster.Config.CAData),
			"token_reviewer_jwt":   token,
			"disable_local_ca_jwt": true,
		}},
		{"auth/kubernetes/role/reader", map[string]any{
			"bound_service_account_names":      "vault-reader",
			"bound_service_account_namespaces": "*",
			"audience":                         "vault",
			"token_policies":                   "reader",
		}},
	} {
		if _, err := s.Vault.Client.Logical().WriteWithContext(ctx, write.path, write.data); err != nil {
			return err
		}
	}
	return nil
}
