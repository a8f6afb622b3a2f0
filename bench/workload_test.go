package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	namespace  = "default"
	paths      = 100
	properties = 5
	// workers is the controller's default for --concurrent.
	workers = 16

	// One in so many ExternalSecrets has the label.
	shards, shardLabel = 4, "inlay.dev/shard"

	unrelatedCount = 5000
	unrelatedSize  = 20 << 10
)

type targetKind struct {
	apiVersion, kind string
	// dataPath is where the target holds its keys.
	dataPath []string
}

var targetKinds = []targetKind{
	{"v1", "Secret", []string{"stringData"}},
	{"v1", "ConfigMap", []string{"data"}},
	{"example.com/v1", "Widget", []string{"spec", "data"}},
}

func secretPath(index int) string { return fmt.Sprintf("app-%d", index%paths) }

func secretAt(path string) map[string]string {
	secret := map[string]string{}
	for i := range properties {
		secret[fmt.Sprint("property-", i)] = fmt.Sprintf("%s-%d-%s", path, i, strings.Repeat("x", 24))
	}
	return secret
}

func inParallel(b *testing.B, count int, each func(ctx context.Context, index int) error) {
	b.Helper()
	group, ctx := errgroup.WithContext(b.Context())
	group.SetLimit(workers)
	for index := range count {
		group.Go(func() error { return each(ctx, index) })
	}
	require.NoError(b, group.Wait())
}

// declare creates the ExternalSecrets.
func declare(b *testing.B, admin client.Client, kind targetKind, count int, template *v1.Template, edits ...func(*v1.ExternalSecret)) []*v1.ExternalSecret {
	b.Helper()
	declared := make([]*v1.ExternalSecret, count)
	inParallel(b, count, func(ctx context.Context, index int) error {
		es := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("app-", index)}}
		es.Spec.SecretStoreRef.Name, es.Spec.Target.Template = "vault", template.DeepCopy()
		if kind.kind != v1.SecretKind {
			es.Spec.Target.Manifest = &v1.Manifest{APIVersion: kind.apiVersion, Kind: kind.kind}
		}
		for property := range secretAt(secretPath(index)) {
			es.Spec.Data = append(es.Spec.Data, v1.Data{SecretKey: property, RemoteRef: v1.RemoteRef{Key: secretPath(index), Property: property}})
		}
		if index%shards == 0 {
			es.Labels = map[string]string{shardLabel: "a"}
		}
		for _, edit := range edits {
			edit(es)
		}
		declared[index] = es
		return admin.Create(ctx, es)
	})
	return declared
}

// syncPlainly is the yardstick: one target write and one status write for each, from values that it already has.
func syncPlainly(b *testing.B, admin client.Client, kind targetKind, declared []*v1.ExternalSecret) {
	b.Helper()
	inParallel(b, len(declared), func(ctx context.Context, index int) error {
		es, target := declared[index], &unstructured.Unstructured{}
		target.SetAPIVersion(kind.apiVersion)
		target.SetKind(kind.kind)
		target.SetNamespace(namespace)
		target.SetName(es.Name)
		target.SetLabels(map[string]string{v1.LabelManaged: "true"})
		target.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(es, v1.GroupVersion.WithKind(v1.ExternalSecretKind))})
		if err := unstructured.SetNestedStringMap(target.Object, secretAt(secretPath(index)), kind.dataPath...); err != nil {
			return err
		}
		if err := admin.Create(ctx, target); err != nil {
			return err
		}
		es.Status.RefreshTime, es.Status.SyncedResourceVersion, es.Status.Binding.Name = new(metav1.Now()), es.SyncVersion(), es.Name
		es.Status.Conditions = es.Status.Conditions.WithReady(metav1.ConditionTrue, v1.ReasonSecretSynced, "synced")
		return admin.Status().Update(ctx, es)
	})
}

func addUnrelated(b *testing.B, admin client.Client) {
	b.Helper()
	content := strings.Repeat("x", unrelatedSize)
	inParallel(b, unrelatedCount, func(ctx context.Context, index int) error {
		return admin.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: fmt.Sprint("unrelated-", index), Labels: map[string]string{"app.kubernetes.io/name": "unrelated"},
				Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: content},
			},
			Data: map[string]string{"content": content},
		})
	})
}
