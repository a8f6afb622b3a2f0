package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// InShard reports whether an object is this process's to serve.
func (c *Cluster) InShard(object metav1.Object) bool {
	return c.Shard.Matches(labels.Set(object.GetLabels()))
}

// slimForShard is slim, and keeps of another shard's ExternalSecret only what says whose it is and which target it has.
// It leaves whole those that a ClusterExternalSecret compares, and those that count towards a store's deletions.
func (c *Cluster) slimForShard(cached any) (any, error) {
	if es, isExternalSecret := cached.(*v1.ExternalSecret); isExternalSecret && c.isOutline(es) {
		es.Annotations, es.Finalizers, es.Status = nil, nil, v1.ExternalSecretStatus{}
		es.Spec = v1.ExternalSecretSpec{Target: v1.Target{Name: es.Spec.Target.Name, Manifest: es.Spec.Target.Manifest}}
	}
	return slim(cached)
}

func (c *Cluster) isOutline(es *v1.ExternalSecret) bool {
	owner := metav1.GetControllerOfNoCopy(es)
	return !c.InShard(es) && es.Status.EmptiedTime == nil && (owner == nil || owner.Kind != v1.ClusterExternalSecretKind)
}

// Whole gives all of an ExternalSecret that came from the cache. One of another shard is read from the API server.
func (c *Cluster) Whole(ctx context.Context, cached *v1.ExternalSecret) (*v1.ExternalSecret, error) {
	if !c.isOutline(cached) {
		return cached, nil
	}
	live := &v1.ExternalSecret{}
	return live, c.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(cached), live)
}
