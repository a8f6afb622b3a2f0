package kubernetes

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func newWriterSetup(t *testing.T) *setup {
	s := newSetup(t)
	s.Auth = &v1.KubernetesAuth{ServiceAccount: s.account("writer", rbacv1.PolicyRule{Verbs: []string{"get", "create", "update", "delete"}})}
	return s
}

// live gives nil for a Secret that does not exist.
func (s *setup) live(name string) *corev1.Secret {
	secret := &corev1.Secret{}
	err := cluster.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.RemoteNamespace, Name: name}, secret)
	if require.NoError(s.t, client.IgnoreNotFound(err)); err != nil {
		return nil
	}
	return secret
}

func (s *setup) replace(name string, data map[string]string) {
	secret := s.live(name)
	if secret == nil {
		s.put(metav1.ObjectMeta{Name: name}, data)
		return
	}
	secret.Data, secret.StringData = nil, data
	require.NoError(s.t, cluster.Client.Update(s.t.Context(), secret))
}

func TestWriteContract(t *testing.T) {
	s := newWriterSetup(t)
	providertest.WriteContract{
		Provider: Provider,
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			s.behind(faults)
			return s.config()
		},
		Put: func(_ *testing.T, entry providertest.Entry) { s.replace(entry.Name, entry.Fields) },
		Read: func(_ *testing.T, name string) map[string]string {
			if secret := s.live(name); secret != nil {
				return texts(secret)
			}
			return nil
		},
		IsWrite: func(request providertest.Request) bool { return request.Method != http.MethodGet },
	}.Run(t)
}

func TestAKeyBesideThoseOfOthers(t *testing.T) {
	s := newWriterSetup(t)
	pusher, source := providertest.NewPusher(t, s.open()), map[string]string{"a": "1"}
	s.replace("shared", nil)
	item := pusher.Item(providers.Destination{Key: "shared", Property: "a", SourceKey: "a"}, source)
	require.NoError(t, pusher.Push(item))
	require.NoError(t, pusher.Delete(item.Record))
	assert.Empty(t, s.live("shared").Data, "a Secret that Inlay did not create stays")

	s.replace("shared", map[string]string{"b": "theirs"})
	require.NoError(t, pusher.Push(item))
	require.ErrorIs(t, pusher.Push(pusher.Item(providers.Destination{Key: "shared"}, source)), push.ErrNotOurs)

	s.replace("shared", map[string]string{"a": "theirs"})
	require.NoError(t, pusher.Delete(item.Record))
	assert.Equal(t, map[string]string{"a": "theirs"}, texts(s.live("shared")), "a value that someone has put in the place of Inlay's stays")
}

func TestAnEqualValueIsFollowedButNotDeleted(t *testing.T) {
	s := newWriterSetup(t)
	pusher, to := providertest.NewPusher(t, s.open()), providers.Destination{Key: "restored", Property: "a", SourceKey: "a"}
	s.replace(to.Key, map[string]string{"a": "1"})
	require.NoError(t, pusher.Push(pusher.Item(to, map[string]string{"a": "1"})))
	require.NoError(t, pusher.Delete(pusher.Entries...))
	assert.Equal(t, map[string]string{"a": "1"}, texts(s.live(to.Key)))

	for _, value := range []string{"1", "2"} {
		require.NoError(t, pusher.Push(pusher.Item(to, map[string]string{"a": value})))
	}
	assert.Equal(t, map[string]string{"a": "2"}, texts(s.live(to.Key)))
}

func TestPushedMetadata(t *testing.T) {
	s := newWriterSetup(t)
	pusher := providertest.NewPusher(t, s.open())
	for name, test := range map[string]struct {
		spec string
		want map[string]string
	}{
		"merge":          {`{"labels": {"named": "1"}}`, map[string]string{"remote": "1", "source": "1", "named": "1"}},
		"source-replace": {`{"labels": {"named": "1"}, "sourceMergePolicy": "Replace"}`, map[string]string{"remote": "1", "named": "1"}},
		"target-replace": {`{"targetMergePolicy": "Replace"}`, map[string]string{"source": "1"}},
		"ignore":         {`{"labels": {"named": "1"}, "targetMergePolicy": "Ignore"}`, map[string]string{"remote": "1"}},
	} {
		s.put(metav1.ObjectMeta{Name: name, Labels: map[string]string{"remote": "1"}}, nil)
		item := pusher.Item(providers.Destination{Key: name, Metadata: providertest.Metadata(test.spec)}, map[string]string{"a": "1"})
		item.Entry.Source.Labels = map[string]string{"source": "1", "kustomize.toolkit.fluxcd.io/name": "apps", v1.LabelManaged: "true"}
		item.Entry.Source.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: providertest.Planted, "argocd.argoproj.io/tracking-id": "app"}
		require.NoError(t, pusher.Push(item))
		assert.Equal(t, test.want, s.live(name).Labels, name)
		assert.Empty(t, s.live(name).Annotations, name)
	}
}

func TestWhatCannotBePushed(t *testing.T) {
	s := newWriterSetup(t)
	pusher := providertest.NewPusher(t, s.open())
	for want, to := range map[string]providers.Destination{
		"needs a property":          {Key: "a", SourceKey: "a"},
		"not a Secret's name":       {Key: "a/b"},
		"not a valid key":           {Key: "a", Property: "a b"},
		"only a ClusterSecretStore": {Key: "a", Metadata: providertest.Metadata(`{"remoteNamespace": "other"}`)},
		`unknown field "spec.lable`: {Key: "a", Metadata: providertest.Metadata(`{"lables": {}}`)},
		"kind PushSecretMetadata":   {Key: "a", Metadata: []byte(`{"labels": {}}`)},
	} {
		_, err := pusher.Writer.Locate(to)
		require.ErrorContains(t, err, want)
	}

	item := pusher.Item(providers.Destination{Key: "typed"}, map[string]string{".dockerconfigjson": providertest.Planted})
	item.Entry.Source.Type = string(corev1.SecretTypeDockerConfigJson)
	err := pusher.Push(item)
	require.ErrorContains(t, err, ".dockerconfigjson")
	assert.NotContains(t, err.Error(), providertest.Planted)
}
