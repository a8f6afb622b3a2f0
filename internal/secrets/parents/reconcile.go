package parents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// ErrCacheBehind starts a reconcile over, without a word in the status.
var ErrCacheBehind = errors.New("the cache is behind the API server")

// HeldError is a loss in some namespaces that waits for a person.
type HeldError struct {
	Loss       string
	Namespaces []string
}

func (e HeldError) Error() string {
	return e.Loss + v1.AdviceGoAhead + ": " + strings.Join(e.Namespaces, ", ")
}

func (r *reconciler[Parent]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	start, parent := time.Now(), r.kind.New()
	if err := r.cluster.GetCache().Get(ctx, request.NamespacedName, parent); err != nil || parent.GetDeletionTimestamp() != nil || !r.cluster.InShard(parent) {
		// The garbage collector removes the children.
		r.dependents.Set(request)
		r.metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	r.dependents.Set(request, everyNamespace, everyNamed(parent.ChildName()))

	next := parent.DeepCopyObject().(Parent)
	fields := r.kind.Fields(next)
	interval, failure := fields.RefreshTime.Or(defaultRefreshTime)
	if failure != nil {
		failure = fmt.Errorf("spec.refreshTime: %w", failure)
	} else {
		failure = r.kind.Provision(ctx, parent, next)
	}
	if errors.Is(failure, ErrCacheBehind) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: shortestRefresh}, nil //nolint:nilerr // neither says anything of the object
	}

	ready, reason, message := metav1.ConditionTrue, v1.ReasonProvisioned, ""
	if failure != nil {
		ready, reason, message, interval = metav1.ConditionFalse, v1.ReasonProvisionFailed, kube.Message(failure.Error()), retryInterval
	}
	if _, held := errors.AsType[HeldError](failure); held {
		if reason = v1.ReasonHeld; message != fields.Conditions.Ready().Message {
			r.cluster.Events.Event(parent, corev1.EventTypeWarning, reason, message)
		}
	}
	*fields.ObservedGeneration, *fields.Conditions = parent.GetGeneration(), fields.Conditions.WithReady(ready, reason, message)
	r.metrics.Reconciled(request.NamespacedName, *fields.Conditions, start)
	if !equality.Semantic.DeepEqual(next, parent) {
		if err := r.kind.WriteStatus(ctx, parent, next); apierrors.IsConflict(err) {
			return reconcile.Result{RequeueAfter: shortestRefresh}, nil
		} else if err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return reconcile.Result{RequeueAfter: max(cmp.Or(interval, defaultRefreshTime), shortestRefresh)}, nil
}

// Selected gives the namespaces that get a child.
func Selected(ctx context.Context, cluster *kube.Cluster, spec *v1.ClusterExternalSecretSpec) (map[string]bool, error) {
	selects, err := children.Select(spec)
	if err != nil {
		return nil, err
	}
	namespaces, err := cluster.CachedMetadata(ctx, kube.NamespaceKind)
	selected := map[string]bool{}
	for _, namespace := range namespaces {
		if namespace.DeletionTimestamp == nil && selects(namespace.Name, namespace.Labels) {
			selected[namespace.Name] = true
		}
	}
	return selected, err
}

// Outcomes has the failure of each namespace, or nil.
type Outcomes map[string]error

// Lists gives them as a status has them.
func (o Outcomes) Lists() (provisioned []string, failed []v1.NamespaceFailure, _ error) {
	for _, namespace := range slices.Sorted(maps.Keys(o)) {
		switch err := o[namespace]; {
		case err == nil:
			provisioned = append(provisioned, namespace)
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
			return nil, nil, ErrCacheBehind
		default:
			failed = append(failed, v1.NamespaceFailure{Namespace: namespace, Reason: kube.Message(err.Error())})
		}
	}
	return provisioned, failed, nil
}
