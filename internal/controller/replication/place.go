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

// visit is one reconcile of a place.
type visit struct {
	*reconciler
	place   request
	family  *family
	elected *election
	client  kube.KeyValues
	// namespace and present are from the cache, and nil if there is none. Each write is bound to the version of present.
	namespace, present *metav1.ObjectMeta

	memo     memo
	warnings []warning
	again    time.Duration
}

func (r *reconciler) reconcilePlace(ctx context.Context, place request) (reconcile.Result, error) {
	v := &visit{reconciler: r, place: place, family: r.families.find(familyOf(place)), client: r.cluster.KeyValues(place.Kind, place.Namespace)}
	if v.elected = v.family.elected(); v.elected == nil {
		return reconcile.Result{}, nil
	}
	v.memo = v.family.recall(place.Namespace)
	v.memo.states = map[string]state{}

	err := v.reconcileCopy(ctx)
	if errors.Is(err, errCacheBehind) || errors.Is(err, context.Canceled) {
		return reconcile.Result{}, nil
	}
	v.memo.warned = r.warn(ctx, place.Kind, v.memo.warned, v.warnings)
	v.family.remember(place.Namespace, v.memo)
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: v.again}, nil
}

func (v *visit) reconcileCopy(ctx context.Context) (err error) {
	if v.namespace, err = v.cluster.CachedOrNil(ctx, request{Kind: kube.NamespaceKind, Name: v.place.Namespace}); err != nil {
		return err
	}
	if v.namespace == nil || v.namespace.DeletionTimestamp != nil {
		v.memo = memo{}
		return nil
	}
	if v.present, err = v.cluster.CachedOrNil(ctx, v.place); err != nil {
		return err
	}

	var holder *original
	wanted := false
	for _, source := range v.elected.claimants(v.namespace) {
		wanted = wanted || v.present != nil && originOf(v.present) == source.Namespace
		if obstacle := v.obstacle(source, holder); obstacle != "" {
			v.block(source, obstacle)
			continue
		}
		read, err := v.read(ctx, v.family, source)
		if err != nil {
			return v.failed(source, err)
		}
		if read.withheld {
			v.memo.states[source.Namespace] = blocked
			continue
		}
		holder = read
	}

	if holder != nil {
		v.memo.orphaned = time.Time{}
		return v.failed(holder.candidate, v.provide(ctx, holder))
	}
	if wanted {
		return nil
	}
	return v.removeCopy(ctx)
}

// obstacle says what keeps a source from the place, if anything does.
func (v *visit) obstacle(source *candidate, holder *original) string {
	switch {
	case v.place.Namespace == v.options.Home && strings.HasPrefix(v.place.Name, "inlay-"):
		// Whoever can make a source could else plant the fingerprint key or a rollout ledger.
		return "is reserved for Inlay"
	case v.present == nil && holder == nil:
		return ""
	case v.present == nil:
		return "is a copy from the namespace " + holder.Namespace
	case v.elected.mayAdopt(source, v.present):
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

func (v *visit) block(source *candidate, obstacle string) {
	v.memo.states[source.Namespace] = blocked
	v.warnings = append(v.warnings, source.warning(reasonConflict, "the %s of this name in the namespace %s %s, and stays as it is", v.place.Kind, v.place.Namespace, obstacle))
}

// failed tells the source of an error, unless that may only show a race with another writer.
func (v *visit) failed(source *candidate, err error) error {
	if err == nil || errors.Is(err, errCacheBehind) {
		return err
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return errCacheBehind
	}
	v.memo.states[source.Namespace] = failing
	raced := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	if !raced || v.queue.NumRequeues(v.place) >= quietRetries {
		v.warnings = append(v.warnings, source.warning(reasonFailed, "the copy in the namespace %s: %s", v.place.Namespace, err))
	}
	return err
}
