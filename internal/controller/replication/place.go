package replication

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/kube"
)

// quietRetries take about a second, by which the cache shows what a write has raced with.
const quietRetries = 8

// placeRun is one reconcile of a place.
type placeRun struct {
	*reconciler
	place  request
	group  *group
	chosen *sourceSet
	client kube.KeyValues
	// namespace and present are from the cache, and nil if there is none. Each write is bound to the version of present.
	namespace, present *metav1.ObjectMeta

	placeState placeState
	warnings   []warning
	again      time.Duration
}

func (r *reconciler) reconcilePlace(ctx context.Context, place request) (reconcile.Result, error) {
	v := &placeRun{reconciler: r, place: place, group: r.groups.find(groupOf(place)), client: r.cluster.KeyValues(place.Kind, place.Namespace)}
	if v.chosen = v.group.chosen(); v.chosen == nil {
		return reconcile.Result{}, nil
	}
	v.placeState = v.group.stateOf(place.Namespace)
	v.placeState.states = map[string]state{}

	err := v.reconcileCopy(ctx)
	if errors.Is(err, errCacheBehind) || errors.Is(err, context.Canceled) {
		return reconcile.Result{}, nil
	}
	v.placeState.warned = r.warn(ctx, place.Kind, v.placeState.warned, v.warnings)
	v.group.setState(place.Namespace, v.placeState)
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: v.again}, nil
}

func (v *placeRun) reconcileCopy(ctx context.Context) (err error) {
	if v.namespace, err = v.cluster.CachedOrNil(ctx, request{Kind: kube.NamespaceKind, Name: v.place.Namespace}); err != nil {
		return err
	}
	if v.namespace == nil || v.namespace.DeletionTimestamp != nil {
		v.placeState = placeState{}
		return nil
	}
	if v.present, err = v.cluster.CachedOrNil(ctx, v.place); err != nil {
		return err
	}

	var holder *original
	wanted := false
	for _, source := range v.chosen.sourcesFor(v.namespace) {
		wanted = wanted || v.present != nil && originOf(v.present) == source.Namespace
		if blocker := v.blocker(source, holder); blocker != "" {
			v.block(source, blocker)
			continue
		}
		read, err := v.read(ctx, v.group, source)
		if err != nil {
			return v.failed(source, err)
		}
		if read.withheld {
			v.placeState.states[source.Namespace] = blocked
			continue
		}
		holder = read
	}

	if holder != nil {
		v.placeState.orphaned = time.Time{}
		return v.failed(holder.candidate, v.ensureCopy(ctx, holder))
	}
	if wanted {
		return nil
	}
	return v.removeCopy(ctx)
}

// blocker says what keeps a source from the place, if anything does.
func (v *placeRun) blocker(source *candidate, holder *original) string {
	switch {
	case v.place.Namespace == v.options.Home && strings.HasPrefix(v.place.Name, "inlay-"):
		// Whoever can make a source could otherwise create the fingerprint key or a rollout record.
		return "is reserved for Inlay"
	case v.present == nil && holder == nil:
		return ""
	case v.present == nil:
		return "is a copy from the namespace " + holder.Namespace
	case v.chosen.mayAdopt(source, v.present):
		return ""
	case originOf(v.present) == "":
		return "is not a copy"
	case originOf(v.present) != source.Namespace:
		return "is a copy from the namespace " + originOf(v.present)
	case takenOver(v.present):
		return "has been taken over by another controller"
	}
	return ""
}

func (v *placeRun) block(source *candidate, blocker string) {
	v.placeState.states[source.Namespace] = blocked
	v.warnings = append(v.warnings, source.warning(reasonConflict, "the %s of this name in the namespace %s %s, and stays as it is", v.place.Kind, v.place.Namespace, blocker))
}

// failed tells the source of an error, unless that may only show a race with another writer.
func (v *placeRun) failed(source *candidate, err error) error {
	if err == nil || errors.Is(err, errCacheBehind) {
		return err
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return errCacheBehind
	}
	v.placeState.states[source.Namespace] = failing
	raced := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	if !raced || v.queue.NumRequeues(v.place) >= quietRetries {
		v.warnings = append(v.warnings, source.warning(reasonFailed, "the copy in the namespace %s: %s", v.place.Namespace, err))
	}
	return err
}
