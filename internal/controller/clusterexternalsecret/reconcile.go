package clusterexternalsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/children"
)

const (
	defaultRefreshTime = time.Hour
	shortestRefresh    = time.Second
	retryInterval      = 10 * time.Second
)

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	start := time.Now()
	parent := &v1.ClusterExternalSecret{}
	if err := r.cluster.GetCache().Get(ctx, request.NamespacedName, parent); err != nil || parent.DeletionTimestamp != nil || !r.cluster.InShard(parent) {
		// The garbage collector removes the children.
		r.dependents.Set(request)
		r.metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	r.dependents.Set(request, everyNamespace, everyNamed(parent.ChildName()))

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

	status.ObservedGeneration = parent.Generation
	status.Conditions = parent.Status.Conditions.WithReady(metav1.ConditionTrue, v1.ReasonProvisioned, "")
	if _, held := errors.AsType[heldError](failure); held {
		status.Conditions = parent.Status.Conditions.WithReady(metav1.ConditionFalse, v1.ReasonHeld, kube.Message(failure.Error()))
		if !slices.Equal(status.HeldNamespaces, parent.Status.HeldNamespaces) {
			r.cluster.Events.Event(parent, corev1.EventTypeWarning, v1.ReasonHeld, status.Conditions.Ready().Message)
		}
		next = retryInterval
	} else if failure != nil {
		status.Conditions = parent.Status.Conditions.WithReady(metav1.ConditionFalse, v1.ReasonProvisionFailed, kube.Message(failure.Error()))
		next = retryInterval
	}
	r.metrics.Reconciled(request.NamespacedName, status.Conditions, start)
	if !equality.Semantic.DeepEqual(status, parent.Status) {
		if err := kube.WriteStatus(ctx, r.cluster.GetClient(), parent, status); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return reconcile.Result{RequeueAfter: max(cmp.Or(next, defaultRefreshTime), shortestRefresh)}, nil
}

// reconcileChildren writes and removes children. One namespace's failure holds up no other.
func (r *reconciler) reconcileChildren(ctx context.Context, parent *v1.ClusterExternalSecret, status *v1.ClusterExternalSecretStatus) error {
	selected, err := r.selectNamespaces(ctx, &parent.Spec)
	if err != nil {
		return err
	}
	var children v1.ExternalSecretList
	if err := r.cluster.GetCache().List(ctx, &children, client.MatchingFields{parentIndex: parent.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}

	outcomes, earlier := map[string]error{}, map[string][]*v1.ExternalSecret{}
	for _, name := range predecessors(parent) {
		var theirs v1.ExternalSecretList
		if err := r.cluster.GetCache().List(ctx, &theirs, client.MatchingFields{parentIndex: name}, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		for i, child := range theirs.Items {
			if child.Name != parent.ChildName() && child.DeletionTimestamp == nil {
				earlier[child.Namespace] = append(earlier[child.Namespace], &theirs.Items[i])
			}
		}
	}
	status.HeldNamespaces = nil
	for i, child := range children.Items {
		switch {
		case !selected[child.Namespace]:
			if err := r.deselect(ctx, parent, &children.Items[i], status); err != nil {
				outcomes[child.Namespace] = err
			}
		case child.Name != parent.ChildName() && child.DeletionTimestamp == nil && metav1.IsControlledBy(&child, parent):
			earlier[child.Namespace] = append(earlier[child.Namespace], &children.Items[i])
		}
	}
	for namespace := range selected {
		outcomes[namespace] = r.reconcileChild(ctx, parent, namespace, earlier[namespace])
	}

	status.ExternalSecretName, status.ProvisionedNamespaces, status.FailedNamespaces = parent.ChildName(), nil, nil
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
	status.PassedAnnotations = map[string]string{}
	for _, key := range passedAnnotations {
		if value := cmp.Or(parent.Annotations[key], parent.Status.PassedAnnotations[key]); value != "" {
			status.PassedAnnotations[key] = value
		}
	}
	if slices.Sort(status.HeldNamespaces); len(status.HeldNamespaces) > 0 {
		status.HeldNamespaces = slices.Compact(status.HeldNamespaces)
		return heldError(status.HeldNamespaces)
	}
	if failed := status.FailedNamespaces; len(failed) > 0 {
		return fmt.Errorf("%d of %d namespaces failed, first %s: %s", len(failed), len(outcomes), failed[0].Namespace, failed[0].Reason)
	}
	return nil
}

// predecessors names the ClusterExternalSecrets whose ExternalSecrets this one takes over.
func predecessors(parent *v1.ClusterExternalSecret) []string {
	return slices.DeleteFunc((&v1.ExternalSecret{ObjectMeta: parent.ObjectMeta}).Predecessors(), func(name string) bool { return name == parent.Name })
}

var errCacheBehind = errors.New("the cache is behind the API server")

func (r *reconciler) selectNamespaces(ctx context.Context, spec *v1.ClusterExternalSecretSpec) (map[string]bool, error) {
	selects, err := children.Select(spec)
	if err != nil {
		return nil, err
	}
	namespaces := &metav1.PartialObjectMetadataList{}
	namespaces.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kube.NamespaceKind + "List"))
	if err := r.cluster.GetCache().List(ctx, namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	selected := map[string]bool{}
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp == nil && selects(namespace.Name, namespace.Labels) {
			selected[namespace.Name] = true
		}
	}
	return selected, nil
}
