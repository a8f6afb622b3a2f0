package replication

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rules "inlay.dev/inlay/internal/replication"
)

// replacementGrace is how long the copies wait for a source that may have been deleted only to be made again.
const replacementGrace = 2 * time.Second

// removeCopy deals with a place that no source serves. A copy there stays, unless its source says or said otherwise.
func (v *placeRun) removeCopy(ctx context.Context) error {
	orphaned := v.placeState.orphaned
	v.placeState = placeState{warned: v.placeState.warned, states: v.placeState.states}
	if !v.holdsOwnCopy() {
		return nil
	}
	origin := within(v.place, originOf(v.present))
	source, err := v.cluster.CachedOrNil(ctx, origin)
	if err != nil {
		return err
	}

	told := rules.Parse(v.present.Annotations).Deletes
	deletes := told
	if source != nil && !isMarked(source) {
		spec := rules.Parse(source.Annotations)
		// A mistyped list must not pass for a shorter one.
		if len(spec.Faults) > 0 || spec.Selects(v.namespace) {
			return nil
		}
		deletes = spec.Deletes
	} else {
		if last, seen := v.group.deletedSource(origin.Namespace); seen {
			deletes = last
		}
		if v.placeState.orphaned = orphaned; deletes && v.awaitsReplacement() {
			return nil
		}
	}

	switch {
	case deletes:
		err = v.remove(ctx, origin, source)
	case told:
		err = v.retain(ctx)
	}
	if source == nil {
		source = &metav1.ObjectMeta{Namespace: origin.Namespace, Name: origin.Name}
	}
	return v.failed(&candidate{ObjectMeta: source}, err)
}

func (v *placeRun) holdsOwnCopy() bool {
	if v.present == nil || v.present.DeletionTimestamp != nil || takenOver(v.present) {
		return false
	}
	origin := originOf(v.present)
	return origin != "" && v.maySend(origin) && v.present.Annotations[placeKey] == v.place.Namespace
}

func (v *placeRun) awaitsReplacement() bool {
	if v.placeState.orphaned.IsZero() {
		v.placeState.orphaned = time.Now()
	}
	v.again = max(0, replacementGrace-time.Since(v.placeState.orphaned))
	return v.again > 0
}

// remove deletes the copy, if the source is live as it was judged: that version, or absent.
func (v *placeRun) remove(ctx context.Context, origin request, judged *metav1.ObjectMeta) error {
	live, err := v.cluster.KeyValues(origin.Kind, origin.Namespace).Get(ctx, origin.Name)
	if absent := apierrors.IsNotFound(err); err != nil && !absent {
		return err
	} else if absent != (judged == nil) || !absent && live.ResourceVersion != judged.ResourceVersion {
		return errCacheBehind
	}
	copied, err := v.readPresent(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if err := v.client.Delete(ctx, v.present); err != nil {
		return redacted(err, copied.Content)
	}
	cause := "its source no longer selects this namespace"
	switch {
	case judged == nil || isMarked(judged):
		cause = "its source is gone"
	case rules.Refuses(v.namespace):
		cause = "this namespace refuses copies"
	}
	v.audit(ctx, reasonDeleted, "deleted, because "+cause, keysOf(copied.Content))
	v.record(ctx, deleted)
	return nil
}

// retain takes a policy off the copy that its source has given up. It would else apply once the source is gone.
func (v *placeRun) retain(ctx context.Context) error {
	copied, err := v.readPresent(ctx)
	if err != nil {
		return err
	}
	delete(copied.Annotations, rules.DeletionKey)
	if _, err := v.client.Update(ctx, copied, metav1.UpdateOptions{FieldManager: fieldManager}); err != nil {
		return redacted(err, copied.Content)
	}
	v.record(ctx, updated)
	return nil
}
