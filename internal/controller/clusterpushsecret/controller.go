// Package clusterpushsecret keeps a ClusterPushSecret's PushSecret in each namespace that it selects, and in no other.
package clusterpushsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/metrics"
)

const (
	parentIndex        = "clusterpushsecret"
	defaultRefreshTime = time.Hour
	shortestRefresh    = time.Second
	retryInterval      = 10 * time.Second
)

var errCacheBehind = errors.New("the cache is behind the API server")

type reconciler struct {
	cluster    *kube.Cluster
	metrics    *metrics.Kind
	dependents kube.Dependents[reconcile.Request]
}

// Add adds the controller to the cluster's manager.
func Add(ctx context.Context, cluster *kube.Cluster, concurrent int, registry prometheus.Registerer) error {
	r := &reconciler{cluster: cluster, metrics: metrics.NewKind(registry, pushv1.ClusterPushSecretKind)}
	if err := cluster.GetFieldIndexer().IndexField(ctx, &pushv1.PushSecret{}, parentIndex, parentsOf); err != nil {
		return err
	}
	reconciling, err := controller.New("clusterpushsecret", cluster.Manager, controller.Options{Reconciler: r, MaxConcurrentReconciles: concurrent})
	if err != nil {
		return err
	}
	wake := func(queue kube.Queue, changed v1.ObjectReference) {
		for _, request := range r.dependents.Of(changed) {
			queue.Add(request)
		}
	}
	return kube.Watch(reconciling, []source.Source{
		cluster.Changes(&pushv1.ClusterPushSecret{}, func(queue kube.Queue, change kube.Change) {
			if change.SpecChanged() || change.MetadataChanged() {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())})
			}
		}),
		cluster.Changes(kube.NamespaceMetadata(), func(queue kube.Queue, _ kube.Change) { wake(queue, v1.ObjectReference{Kind: kube.NamespaceKind}) }),
		cluster.Changes(&pushv1.PushSecret{}, func(queue kube.Queue, change kube.Change) {
			if change.SpecChanged() || change.MetadataChanged() {
				wake(queue, v1.ObjectReference{Kind: pushv1.PushSecretKind, Name: change.Object().GetName()})
			}
		}),
	})
}

// parentsOf names the ClusterPushSecret that controls a PushSecret, if one does.
func parentsOf(child client.Object) []string {
	owner := metav1.GetControllerOfNoCopy(child)
	if owner == nil || owner.Kind != pushv1.ClusterPushSecretKind || !strings.HasPrefix(owner.APIVersion, pushv1.GroupVersion.Group+"/") {
		return nil
	}
	return []string{owner.Name}
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	start, parent := time.Now(), &pushv1.ClusterPushSecret{}
	if err := r.cluster.GetCache().Get(ctx, request.NamespacedName, parent); err != nil || parent.DeletionTimestamp != nil || !r.cluster.InShard(parent) {
		// The garbage collector removes the children.
		r.dependents.Set(request)
		r.metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	r.dependents.Set(request, v1.ObjectReference{Kind: kube.NamespaceKind}, v1.ObjectReference{Kind: pushv1.PushSecretKind, Name: parent.ChildName()})

	status := *parent.Status.DeepCopy()
	next, failure := parent.Spec.RefreshTime.Or(defaultRefreshTime)
	if failure != nil {
		failure = fmt.Errorf("spec.refreshTime: %w", failure)
	} else {
		failure = r.reconcileChildren(ctx, parent, &status)
	}
	if errors.Is(failure, errCacheBehind) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: shortestRefresh}, nil //nolint:nilerr // neither says anything of the object
	}
	ready, reason, message := metav1.ConditionTrue, v1.ReasonProvisioned, ""
	if failure != nil {
		ready, reason, message, next = metav1.ConditionFalse, v1.ReasonProvisionFailed, kube.Message(failure.Error()), retryInterval
	}
	if status.Hold != nil {
		if reason = v1.ReasonHeld; message != parent.Status.Conditions.Ready().Message {
			r.cluster.Events.Event(parent, corev1.EventTypeWarning, reason, message)
		}
	}
	status.ObservedGeneration, status.Conditions = parent.Generation, status.Conditions.WithReady(ready, reason, message)
	r.metrics.Reconciled(request.NamespacedName, status.Conditions, start)
	if !equality.Semantic.DeepEqual(status, parent.Status) {
		if err := kube.WriteStatus(ctx, r.cluster.GetClient(), parent, status); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return reconcile.Result{RequeueAfter: max(cmp.Or(next, defaultRefreshTime), shortestRefresh)}, nil
}

// reconcileChildren writes children, and then removes those that are left over. One namespace's failure holds up no other.
func (r *reconciler) reconcileChildren(ctx context.Context, parent *pushv1.ClusterPushSecret, status *pushv1.ClusterPushSecretStatus) error {
	selects, err := children.Select(&v1.ClusterExternalSecretSpec{NamespaceSelectors: parent.Spec.NamespaceSelectors})
	if err != nil {
		return err
	}
	namespaces, err := r.cluster.CachedMetadata(ctx, kube.NamespaceKind)
	if err != nil {
		return err
	}
	outcomes := map[string]error{}
	for _, namespace := range namespaces {
		if namespace.DeletionTimestamp == nil && selects(namespace.Name, namespace.Labels) {
			outcomes[namespace.Name] = r.applyChild(ctx, parent, children.PushChild(parent, namespace.Name))
		}
	}
	removal := r.removeLeftovers(ctx, parent, outcomes, status)

	status.PushSecretName, status.ProvisionedNamespaces, status.FailedNamespaces = parent.ChildName(), nil, nil
	for _, namespace := range slices.Sorted(maps.Keys(outcomes)) {
		switch err := outcomes[namespace]; {
		case err == nil:
			status.ProvisionedNamespaces = append(status.ProvisionedNamespaces, namespace)
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
			return errCacheBehind
		default:
			status.FailedNamespaces = append(status.FailedNamespaces, v1.NamespaceFailure{Namespace: namespace, Reason: kube.Message(err.Error())})
		}
	}
	if failed := status.FailedNamespaces; removal == nil && len(failed) > 0 {
		return fmt.Errorf("one or more namespaces failed, first %s: %s", failed[0].Namespace, failed[0].Reason)
	}
	return removal
}
