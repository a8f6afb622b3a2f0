package externalsecret

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/notify"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
)

// usedStore is what one scan has found out about a store.
type usedStore struct {
	v1.Store
	ref v1.ObjectReference
	// named is how its users name it.
	named    v1.SecretStoreRef
	spacing  time.Duration
	canWatch bool
}

// forListeners visits the ExternalSecrets that heed notifications, with their stores.
func (r *reconciler) forListeners(ctx context.Context, visit func(*v1.ExternalSecret, []*usedStore)) error {
	var all v1.ExternalSecretList
	if err := r.cluster.GetCache().List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	known := map[v1.ObjectReference]*usedStore{}
	var used []*usedStore
	for i := range all.Items {
		es := &all.Items[i]
		if !r.cluster.InShard(es) || !heedsNotifications(es) {
			continue
		}
		used = used[:0]
		for _, named := range values.StoreRefs(&es.Spec) {
			ref := named.Reference(es.Namespace)
			if _, isKnown := known[ref]; !isKnown {
				found, err := r.usableStore(ctx, named, ref)
				if err != nil {
					return err
				}
				known[ref] = found
			}
			used = append(used, known[ref])
		}
		if len(used) > 0 && !slices.Contains(used, nil) {
			visit(es, used)
		}
	}
	return nil
}

func heedsNotifications(es *v1.ExternalSecret) bool {
	_, isSuspended := v1.Suspension(es)
	_, isRolledBack := es.Annotations[v1.AnnotationRollback]
	schedule, err := pipeline.ParseSchedule(&es.Spec)
	return err == nil && schedule.Interval > 0 && !isSuspended && !isRolledBack && es.DeletionTimestamp == nil
}

// usableStore gives nil for one that is missing, suspended or another controller's.
func (r *reconciler) usableStore(ctx context.Context, named v1.SecretStoreRef, ref v1.ObjectReference) (*usedStore, error) {
	if ref.Namespace == "" && r.cluster.Namespace != "" {
		return nil, nil
	}
	store, err := r.cluster.Store(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if _, isSuspended := v1.Suspension(store); isSuspended || !stores.Serves(r.options.Class, store.StoreSpec().Controller) {
		return nil, nil
	}
	return &usedStore{Store: store, ref: ref, named: named, spacing: r.pool.RefreshSpacing(store), canWatch: r.pool.CanWatch(store)}, nil
}

// forReadersOf visits those that read what has changed. A refresh reads all of a reader's stores, so the slowest of them sets its pace.
func (r *reconciler) forReadersOf(ctx context.Context, changes map[notify.Change]bool, visit func(key types.NamespacedName, slowest *usedStore)) error {
	if len(changes) == 0 {
		return nil
	}
	changed := map[*usedStore]*values.KeySet{}
	return r.forListeners(ctx, func(es *v1.ExternalSecret, used []*usedStore) {
		isReader, slowest := false, used[0]
		for _, store := range used {
			if changed[store] == nil {
				changed[store] = changedIn(store, changes)
			}
			if isReader = isReader || changed[store].ReadBy(&es.Spec, store.named); store.spacing > slowest.spacing {
				slowest = store
			}
		}
		if isReader {
			visit(client.ObjectKeyFromObject(es), slowest)
		}
	})
}

func changedIn(store *usedStore, changes map[notify.Change]bool) *values.KeySet {
	var keys []string
	for change := range changes {
		if change.Store.Matches(store.ref) {
			keys = append(keys, change.Key)
		}
	}
	return values.NewKeySet(&store.StoreSpec().Provider, keys)
}
