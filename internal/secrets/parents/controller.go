// Package parents is what the controllers of ClusterExternalSecrets and ClusterPushSecrets share:
// what wakes one, which namespaces it selects, and how its outcome is reported.
package parents

import (
	"context"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/metrics"
)

// Index is the field by which the cache lists the children of a parent's name.
const Index = "parent"

// Object is a parent.
type Object interface {
	client.Object
	ChildName() string
}

// Kind is a kind of parent.
type Kind[Parent Object] struct {
	schema.GroupKind
	New      func() Parent
	NewChild func() client.Object
	// Fields gives what the two kinds have in different places.
	Fields func(Parent) Fields
	// Provision writes and removes the children of parent, and says in the status of next how that went. Its error becomes the condition.
	Provision func(ctx context.Context, parent, next Parent) error
	// WriteStatus stores the status of next. After a conflict the reconcile starts over.
	WriteStatus func(ctx context.Context, parent, next Parent) error
	// Wakes is told of each change to a parent or a child, and reports whether it matters although spec and metadata are as before.
	Wakes func(kube.Change) bool
}

// Fields are those of one parent.
type Fields struct {
	RefreshTime        v1.Duration
	ObservedGeneration *int64
	Conditions         *v1.Conditions
}

// everyNamespace stands for all Namespaces among the objects that a parent depends on.
var everyNamespace = v1.ObjectReference{Kind: kube.NamespaceKind}

// everyNamed stands for the children of one name in all namespaces.
func everyNamed(name string) v1.ObjectReference { return v1.ObjectReference{Name: name} }

type reconciler[Parent Object] struct {
	kind       Kind[Parent]
	cluster    *kube.Cluster
	metrics    *metrics.Kind
	dependents kube.Dependents[reconcile.Request]
}

// Add adds the kind's controller to the cluster's manager.
func (k Kind[Parent]) Add(ctx context.Context, cluster *kube.Cluster, concurrent int, registry prometheus.Registerer) error {
	r := &reconciler[Parent]{kind: k, cluster: cluster, metrics: metrics.NewKind(registry, k.Kind)}
	if err := cluster.GetFieldIndexer().IndexField(ctx, k.NewChild(), Index, func(child client.Object) []string { return Of(child, k.GroupKind) }); err != nil {
		return err
	}
	reconciling, err := controller.New(strings.ToLower(k.Kind), cluster.Manager, controller.Options{Reconciler: r, MaxConcurrentReconciles: concurrent})
	if err != nil {
		return err
	}
	matters := func(change kube.Change) bool {
		return k.Wakes(change) || change.SpecChanged() || change.MetadataChanged()
	}
	return kube.Watch(reconciling, []source.Source{
		cluster.Changes(k.New(), func(queue kube.Queue, change kube.Change) {
			if matters(change) {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())})
			}
		}),
		cluster.Changes(kube.NamespaceMetadata(), func(queue kube.Queue, _ kube.Change) { r.wake(queue, everyNamespace) }),
		cluster.Changes(k.NewChild(), func(queue kube.Queue, change kube.Change) {
			if !matters(change) {
				return
			}
			r.wake(queue, everyNamed(change.Object().GetName()))
			// A child that the cache shows late may have the name from before a rename.
			for _, parent := range Of(change.Object(), k.GroupKind) {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: parent}})
			}
		}),
	})
}

func (r *reconciler[Parent]) wake(queue kube.Queue, changed v1.ObjectReference) {
	for _, request := range r.dependents.Of(changed) {
		queue.Add(request)
	}
}

// Of names the parent of a kind that controls a child, if one does.
func Of(child client.Object, kind schema.GroupKind) []string {
	owner := metav1.GetControllerOfNoCopy(child)
	if owner == nil || owner.Kind != kind.Kind || !strings.HasPrefix(owner.APIVersion, kind.Group+"/") {
		return nil
	}
	return []string{owner.Name}
}
