package kubernetes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func awaitChange(t *testing.T, changes <-chan string, want string) {
	t.Helper()
	select {
	case got := <-changes:
		require.Equal(t, want, got)
	case <-time.After(testenv.Patience):
		require.FailNow(t, "no change was told", want)
	}
}

func TestWatch(t *testing.T) {
	for name, resourceNames := range map[string][]string{"of the namespace": nil, "under resourceNames": {greeting.Key}} {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t)
			s.Auth.ServiceAccount = s.account("watcher", rbacv1.PolicyRule{Verbs: []string{"get", "list", "watch"}, ResourceNames: resourceNames})
			client, interest := s.open(), providers.Interest{Keys: []string{greeting.Key}, Search: true}
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.RemoteNamespace, Name: greeting.Key}}
			edit := func(text string) {
				secret.StringData = map[string]string{"text": text}
				require.NoError(t, cluster.Client.Update(t.Context(), secret))
			}
			s.requireGreeting(client)
			edit("between the read and the watch")
			changes, stop := providertest.Watch(t, client, interest)
			awaitChange(t, changes, greeting.Key)
			edit("during the watch")
			awaitChange(t, changes, greeting.Key)
			if resourceNames == nil {
				s.put(metav1.ObjectMeta{Name: "new"}, nil)
				awaitChange(t, changes, "new")
			}

			stop()
			require.NoError(t, cluster.Client.Delete(t.Context(), secret))
			changes, _ = providertest.Watch(t, client, interest)
			awaitChange(t, changes, greeting.Key)
		})
	}
}

func TestADeniedWatchWaits(t *testing.T) {
	opened := newSetup(t).open().(*store)
	seen := newObserver(&opened.versions, providers.Interest{Keys: []string{greeting.Key}}, func(string) { t.Error("nothing has changed") })
	again := opened.watchUntilDenied(t.Context(), greeting.Key, seen)
	assert.Greater(t, time.Until(again), firstDenial/2)
	assert.Equal(t, again, opened.watchUntilDenied(t.Context(), greeting.Key, seen), "a new interest does not ask again")
}
