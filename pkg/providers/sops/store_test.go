package sops

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestAdmissionNeedsExactlyOneSource(t *testing.T) {
	cluster, err := kubetest.Start(kubetest.InlayCRDs())
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	create := func(source v1.SOPSSource) error {
		return cluster.Client.Create(t.Context(), &v1.SecretStore{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "sops-", Namespace: cluster.Namespace(t)},
			Spec:       v1.SecretStoreSpec{Provider: v1.Provider{SOPS: &v1.SOPSProvider{Source: source}}},
		})
	}
	configMap, secret := &v1.SOPSConfigMapSelector{Name: "files"}, &v1.SOPSSecretSelector{Name: "files"}

	require.NoError(t, create(v1.SOPSSource{ConfigMap: configMap}))
	require.NoError(t, create(v1.SOPSSource{Secret: secret}))
	require.ErrorContains(t, create(v1.SOPSSource{}), "exactly one")
	require.ErrorContains(t, create(v1.SOPSSource{ConfigMap: configMap, Secret: secret}), "exactly one")
}

// versioned serves objects whose versions a test sets by name.
type versioned struct {
	stores.Objects
	held     providertest.Credentials
	versions map[string]string
}

func (v versioned) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	return v.held.Object(ctx, ref)
}

func (v versioned) Version(_ context.Context, ref v1.ObjectReference) string {
	return v.versions[ref.Name]
}

func TestAStoreIsOpenedAgainOnlyForNewKeys(t *testing.T) {
	objects := versioned{versions: map[string]string{}, held: providertest.Credentials{Objects: []providers.Object{
		configMap(nil), providertest.Secret("keys", map[string]string{"a.agekey": sopstest.NewAgeKey(t).File}),
	}}}
	opens, counting := 0, Provider
	counting.Open = func(ctx context.Context, config providers.Config) (providers.Client, error) {
		opens++
		return Provider.Open(ctx, config)
	}
	pool := stores.NewPool(objects, stores.Options{Providers: []providers.Provider{counting}})
	t.Cleanup(pool.Close)
	store := &v1.SecretStore{
		ObjectMeta: metav1.ObjectMeta{Name: "store", Namespace: providertest.Namespace},
		Spec:       v1.SecretStoreSpec{Provider: v1.Provider{SOPS: settings()}},
	}
	reopensAfter := func(changed string) bool {
		require.NoError(t, pool.Check(t.Context(), store))
		before := opens
		objects.versions[changed] += "+"
		require.NoError(t, pool.Check(t.Context(), store))
		return opens > before
	}

	assert.False(t, reopensAfter("files"), "the files that did not change stay decrypted")
	assert.True(t, reopensAfter("keys"))
	store.Generation++
	store.Spec.Provider.SOPS.Source = v1.SOPSSource{Secret: &v1.SOPSSecretSelector{Name: "keys"}}
	assert.True(t, reopensAfter("keys"), "one Secret holds both the files and the keys")
}

func TestAClusterStoreWithNoNamespaceIsInvalidBeforeItsFirstUse(t *testing.T) {
	pool := stores.NewPool(versioned{}, stores.Options{Providers: []providers.Provider{Provider}})
	err := pool.Check(t.Context(), &v1.ClusterSecretStore{Spec: v1.SecretStoreSpec{Provider: v1.Provider{SOPS: settings()}}})
	require.EqualError(t, err, "spec.provider.sops.source.configMap.namespace: must be set on a ClusterSecretStore")
}
