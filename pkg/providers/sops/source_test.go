package sops

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func fromFlux(namespace, path string) v1.Provider {
	sops := settings()
	sops.Source = v1.SOPSSource{Flux: &v1.SOPSFluxSelector{Kind: "Bucket", Namespace: namespace, Name: "apps", Path: path}}
	return v1.Provider{SOPS: sops}
}

func TestAFluxSourceIsReadOnlyUnderItsPath(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	file := []byte(key.Encrypt(t, "a.yaml", "a: b\n"))
	credentials := providertest.Credentials{Objects: []providers.Object{
		providertest.Secret("keys", map[string]string{"a.agekey": key.File}),
		{Reference: fromFlux(providertest.Namespace, "").SOPS.Source.Flux.Reference(), Data: map[string][]byte{"team/prod/a.yaml": file, "team-two/b.yaml": file}},
	}}
	for _, path := range []string{"team", "./team/", "/team"} {
		client := providertest.Open(t, Provider, credentials.Config(fromFlux("", path)))
		found, err := client.Find(t.Context(), providers.Query{})
		require.NoError(t, err)
		assert.Equal(t, map[string][]byte{"prod/a.yaml": []byte("a: b\n")}, found, path)

		_, err = client.Get(t.Context(), providers.Ref{Key: "./prod/a.yaml"})
		require.NoError(t, err)
		_, err = client.Get(t.Context(), providers.Ref{Key: "b.yaml"})
		require.ErrorIs(t, err, providers.ErrNotFound)
		_, err = client.Get(t.Context(), providers.Ref{Key: "../team-two/b.yaml"})
		require.ErrorContains(t, err, "must not lead out")
	}

	_, err := providertest.Open(t, Provider, credentials.Config(fromFlux("", "taem"))).Get(t.Context(), providers.Ref{Key: "prod/a.yaml"})
	require.ErrorContains(t, err, `spec.provider.sops.source.flux.path: Bucket team/apps has no file under "taem"`)
	require.NotErrorIs(t, err, providers.ErrNotFound)
}

func TestAFluxSourceIsConfinedLikeAnyOther(t *testing.T) {
	pool := stores.NewPool(versioned{}, stores.Options{Providers: []providers.Provider{Provider}})
	own := &v1.SecretStore{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}, Spec: v1.SecretStoreSpec{Provider: fromFlux("flux-system", "")}}
	require.ErrorContains(t, pool.Check(t.Context(), own), "source.flux.namespace: a SecretStore can refer only to its own namespace")
	shared := &v1.ClusterSecretStore{Spec: v1.SecretStoreSpec{Provider: fromFlux("", "")}}
	require.ErrorContains(t, pool.Check(t.Context(), shared), "source.flux.namespace: must be set")
}
