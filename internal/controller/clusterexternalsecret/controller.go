// Package clusterexternalsecret keeps a ClusterExternalSecret's ExternalSecret in each namespace that it selects, and in no other.
package clusterexternalsecret

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/parents"
)

var kind = v1.GroupVersion.WithKind(v1.ClusterExternalSecretKind).GroupKind()

type reconciler struct {
	cluster *kube.Cluster
	applied appliedChildren
}

// Add adds the controller to the cluster's manager.
func Add(ctx context.Context, cluster *kube.Cluster, concurrent int, registry prometheus.Registerer) error {
	r := &reconciler{cluster: cluster}
	return parents.Kind[*v1.ClusterExternalSecret]{
		GroupKind: kind, Provision: r.reconcileChildren, Wakes: r.wakes,
		New:      func() *v1.ClusterExternalSecret { return &v1.ClusterExternalSecret{} },
		NewChild: func() client.Object { return &v1.ExternalSecret{} },
		Fields: func(parent *v1.ClusterExternalSecret) parents.Fields {
			return parents.Fields{RefreshTime: parent.Spec.RefreshTime, ObservedGeneration: &parent.Status.ObservedGeneration, Conditions: &parent.Status.Conditions}
		},
		WriteStatus: func(ctx context.Context, parent, next *v1.ClusterExternalSecret) error {
			return kube.WriteStatus(ctx, cluster.GetClient(), parent, next.Status)
		},
	}.Add(ctx, cluster, concurrent, registry)
}

func (r *reconciler) wakes(change kube.Change) bool {
	child, isChild := change.Object().(*v1.ExternalSecret)
	if isChild && change.After == nil {
		r.applied.forget(client.ObjectKeyFromObject(child))
	}
	// A child's status tells when those that it replaces can go.
	return isChild && child.Annotations[v1.AnnotationReplaces] != ""
}
