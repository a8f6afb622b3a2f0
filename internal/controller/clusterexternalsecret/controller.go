// Package clusterexternalsecret keeps a ClusterExternalSecret's ExternalSecret in each namespace that it selects, and in no other.
package clusterexternalsecret

import (
	"context"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/metrics"
)

const parentIndex = "clusterexternalsecret"

// everyNamespace stands for all Namespaces among the objects that a ClusterExternalSecret depends on.
var everyNamespace = v1.ObjectReference{Kind: kube.NamespaceKind}

type reconciler struct {
	cluster    *kube.Cluster
	metrics    *metrics.Kind
	dependents kube.Dependents[reconcile.Request]
	applied    appliedChildren
}

// Add adds the controller to the cluster's manager.
func Add(ctx context.Context, cluster *kube.Cluster, concurrent int, registry prometheus.Registerer) error {
	r := &reconciler{cluster: cluster, metrics: metrics.NewKind(registry, v1.ClusterExternalSecretKind)}
	if err := cluster.GetFieldIndexer().IndexField(ctx, &v1.ExternalSecret{}, parentIndex, parentsOf); err != nil {
		return err
	}
	reconciling, err := controller.New("clusterexternalsecret", cluster.Manager, controller.Options{Reconciler: r, MaxConcurrentReconciles: concurrent})
	if err != nil {
		return err
	}
	return kube.Watch(reconciling, []source.Source{
		cluster.Changes(&v1.ClusterExternalSecret{}, func(queue kube.Queue, change kube.Change) {
			if change.SpecChanged() || change.MetadataChanged() {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())})
			}
		}),
		cluster.Changes(kube.NamespaceMetadata(), func(queue kube.Queue, _ kube.Change) {
			r.wake(queue, everyNamespace)
		}),
		cluster.Changes(&v1.ExternalSecret{}, r.externalSecretChanged),
	})
}

func (r *reconciler) externalSecretChanged(queue kube.Queue, change kube.Change) {
	if change.After == nil {
		r.applied.forget(client.ObjectKeyFromObject(change.Before))
	}
	// A child's status tells when those that it replaces can go.
	if !change.SpecChanged() && !change.MetadataChanged() && change.After.GetAnnotations()[v1.AnnotationReplaces] == "" {
		return
	}
	r.wake(queue, everyNamed(change.Object().GetName()))
	// A child that the cache shows late may have the name from before a rename.
	for _, parent := range parentsOf(change.Object()) {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: parent}})
	}
}

func (r *reconciler) wake(queue kube.Queue, changed v1.ObjectReference) {
	for _, request := range r.dependents.Of(changed) {
		queue.Add(request)
	}
}

// everyNamed stands for the ExternalSecrets of one name in all namespaces.
func everyNamed(name string) v1.ObjectReference {
	return v1.ObjectReference{Kind: v1.ExternalSecretKind, Name: name}
}

// parentsOf names the ClusterExternalSecret that controls an ExternalSecret, if one does.
func parentsOf(child client.Object) []string {
	owner := metav1.GetControllerOfNoCopy(child)
	if owner == nil || owner.Kind != v1.ClusterExternalSecretKind || !strings.HasPrefix(owner.APIVersion, v1.GroupVersion.Group+"/") {
		return nil
	}
	return []string{owner.Name}
}
