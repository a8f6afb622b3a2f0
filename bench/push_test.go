package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
)

const pushSecrets = 1000

// BenchmarkPush makes one run whatever b.N is. Each PushSecret pushes a Secret of its own to a new path in Vault.
func BenchmarkPush(b *testing.B) {
	log.SetLogger(logr.Discard())
	var plain time.Duration
	b.Run("plain", func(b *testing.B) {
		r := prepare(b)
		declared := r.declarePushes()
		await := r.watchPushes()
		start := time.Now()
		inParallel(b, pushSecrets, func(ctx context.Context, index int) error { return r.pushPlainly(ctx, declared[index]) })
		await()
		plain = time.Since(start)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(plain.Seconds(), "ready-s")
	})
	b.Run("controller", func(b *testing.B) {
		r := prepare(b)
		declared := r.declarePushes()
		writesBefore, await := r.vault.writes(b), r.watchPushes()
		start := time.Now()
		running := startController(b, r.shell)
		await()
		ready := time.Since(start)
		cpu, memory := running.usage(b)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(ready.Seconds(), "ready-s")
		b.ReportMetric(ready.Seconds()/max(plain.Seconds(), 1e-9), "ready/plain")
		b.ReportMetric(cpu, "cpu-s")
		b.ReportMetric(memory, "MiB")
		b.ReportMetric((r.vault.writes(b)-writesBefore)/pushSecrets, "vault-writes/each")
		b.ReportMetric(r.slowestChange().Seconds(), "change-s")
		running.Stop()

		overdue := fmt.Appendf(nil, `{"status": {"refreshTime": %q, "lastPush": {"time": %[1]q}}}`, time.Now().Add(-2*time.Hour).Format(time.RFC3339))
		inParallel(b, pushSecrets, func(ctx context.Context, index int) error {
			return r.cluster.Client.Status().Patch(ctx, declared[index], client.RawPatch(types.MergePatchType, overdue))
		})
		writesBefore, await = r.vault.writes(b), r.watchPushes()
		running = startController(b, r.shell)
		await()
		running.Stop()
		b.ReportMetric(r.vault.writes(b)-writesBefore, "refresh-vault-writes")
	})
}

func pushedName(index int) string { return fmt.Sprint("pushed-", index) }

func (r run) declarePushes() []*pushv1.PushSecret {
	declared := make([]*pushv1.PushSecret, pushSecrets)
	inParallel(r.B, pushSecrets, func(ctx context.Context, index int) error {
		meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: pushedName(index)}
		declared[index] = &pushv1.PushSecret{ObjectMeta: meta, Spec: pushv1.PushSecretSpec{
			SecretStoreRefs: []pushv1.StoreRef{{Name: "vault"}}, Selector: pushv1.Selector{Secret: &pushv1.SecretSelector{Name: meta.Name}},
			Data: []pushv1.Data{{Match: pushv1.Match{RemoteRef: pushv1.RemoteRef{RemoteKey: meta.Name}}}},
		}}
		if err := r.cluster.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: secretAt(meta.Name)}); err != nil {
			return err
		}
		return r.cluster.Client.Create(ctx, declared[index])
	})
	return declared
}

// watchPushes gives a function that waits until each PushSecret has been refreshed anew.
func (r run) watchPushes() (await func()) {
	var before pushv1.PushSecretList
	require.NoError(r, r.cluster.Client.List(r.Context(), &before, client.Limit(1)))
	watch, err := r.cluster.Client.Watch(r.Context(), &pushv1.PushSecretList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: before.ResourceVersion}})
	require.NoError(r, err)
	done, pushed := make(chan struct{}), map[string]bool{}
	go func() {
		defer close(done)
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if ps, is := event.Object.(*pushv1.PushSecret); is && ps.Status.RefreshTime != nil && time.Since(ps.Status.RefreshTime.Time) < time.Hour {
				if pushed[ps.Name] = true; len(pushed) == pushSecrets {
					return
				}
			}
		}
	}()
	return func() {
		<-done
		require.Len(r, pushed, pushSecrets)
	}
}

// pushPlainly sends the controller's requests: the Secret and Vault are read, and a status comes before and after the data and the mark.
func (r run) pushPlainly(ctx context.Context, ps *pushv1.PushSecret) error {
	var source corev1.Secret
	vault, hash := r.vault.Client.Logical(), strings.Repeat("0", 24)
	entries := []pushv1.Entry{{Store: "SecretStore/vault", Data: ps.Spec.Data[0], Source: ps.Name, Place: hash, Origin: hash, Fingerprint: hash, State: pushv1.StatePending}}
	status := pushv1.PushSecretStatus{ObservedGeneration: 1, Entries: entries, SyncedPushSecrets: push.ListOf(entries)}
	send := func(_ any, err error) error { return err }
	for _, step := range []func() error{
		func() error { return r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(ps), &source) },
		func() error { return send(vault.ReadWithContext(ctx, "secret/data/"+ps.Name)) },
		func() error { return kube.WriteStatus(ctx, r.cluster.Client, ps, status) },
		func() error {
			return send(vault.WriteWithContext(ctx, "secret/data/"+ps.Name, map[string]any{"data": secretAt(ps.Name), "options": map[string]int{"cas": 0}}))
		},
		func() error { return send(vault.ReadWithContext(ctx, "secret/metadata/"+ps.Name)) },
		func() error {
			return send(vault.WriteWithContext(ctx, "secret/metadata/"+ps.Name, map[string]any{"custom_metadata": map[string]string{providers.MarkKey: providers.MarkValue}}))
		},
	} {
		if err := step(); err != nil {
			return err
		}
	}
	status.RefreshTime, status.SyncedResourceVersion = new(metav1.Now()), ps.SyncVersion()
	status.LastPush, status.Conditions = &pushv1.LastPush{Time: status.RefreshTime, Content: hash, Sources: hash}, v1.Conditions{}.WithReady(metav1.ConditionTrue, pushv1.ReasonSynced, hash)
	return kube.WriteStatus(ctx, r.cluster.Client, ps, status)
}

// slowestChange is the longest of 20 times from a change of a Secret until Vault has it.
func (r run) slowestChange() (slowest time.Duration) {
	for index := range 20 {
		source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: pushedName(index)}}
		start := time.Now()
		require.NoError(r, r.cluster.Client.Patch(r.Context(), source, client.RawPatch(types.MergePatchType, []byte(`{"stringData": {"new": "1"}}`))))
		require.Eventually(r, func() bool {
			secret, err := r.vault.Client.KVv2("secret").Get(r.Context(), source.Name)
			return err == nil && secret.Data["new"] == "1"
		}, testenv.Patience, 5*time.Millisecond)
		slowest = max(slowest, time.Since(start))
	}
	return slowest
}
