package vault

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// Vault's gcp method would call Google. Its jwt method takes the same request, and checks the same signature, subject and audience.
func TestGCPLogin(t *testing.T) {
	const account = "reader@team.iam.gserviceaccount.com"
	cloudtest.Route(t, &cloudtest.Google{Service: http.NotFoundHandler()})
	require.NoError(t, server.Client.Sys().EnableAuthWithOptions("gcp", &api.EnableAuthOptions{Type: "jwt"}))
	t.Cleanup(func() { require.NoError(t, server.Client.Sys().DisableAuth("gcp")) })
	public, err := x509.MarshalPKIXPublicKey(&cloudtest.Key().PublicKey)
	require.NoError(t, err)
	write(t, "auth/gcp/config", object{"jwt_validation_pubkeys": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))})
	admit := func(role, subject, audience string) {
		// Of a token that has only an expiry, the jwt method takes the start to be this leeway before it.
		write(t, "auth/gcp/role/"+role, object{"role_type": "jwt", "user_claim": "sub", "bound_subject": subject, "bound_audiences": audience,
			"not_before_leeway": "1h", "token_policies": "reader"})
	}
	admit("iam", account, "vault/iam")

	t.Run("a key", func(t *testing.T) {
		s := newSetup(t)
		s.Auth = &v1.VaultAuth{GCP: &v1.VaultGCPAuth{Role: "iam", SecretRef: &v1.GCPKeyAuth{SecretAccessKeySecretRef: *s.secret(cloudtest.KeyFile(account, ""))}}}
		requireGreeting(t, s.open())
	})
	t.Run("workload identity", func(t *testing.T) {
		s, annotations := newSetup(t), map[string]string{}
		selector := v1.ServiceAccountSelector{Name: "app", Namespace: providertest.Namespace}
		s.credentials.Objects = []providers.Object{{Reference: selector.Reference(), Annotations: annotations}}
		s.credentials.IssueToken = func(v1.ObjectReference, time.Duration, []string) (string, error) {
			return cloudtest.Sign(object{"iss": "https://container.googleapis.com/v1/projects/p/locations/l/clusters/c"}), nil
		}
		s.Auth = &v1.VaultAuth{GCP: &v1.VaultGCPAuth{Role: "iam", WorkloadIdentity: &v1.GCPWorkloadIdentity{ServiceAccountRef: selector}}}
		require.Contains(t, s.failure(), "names no Google service account")
		annotations["iam.gke.io/gcp-service-account"] = account
		requireGreeting(t, s.open())
	})
	t.Run("the machine", func(t *testing.T) {
		s := newSetup(t)
		admit("gce", cloudtest.MachineAccount, s.Server+"/vault/gce")
		s.Auth = &v1.VaultAuth{GCP: &v1.VaultGCPAuth{Role: "gce"}}
		require.Contains(t, s.failure(), "--allow-ambient-credentials")
		s.credentials.AllowAmbient = true
		requireGreeting(t, s.open())
	})
}
