package replication

import (
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/kube"
)

const fieldManager = "inlay-replication"

// ensureCopy makes the place hold a copy of source. A copy that is as it was left is not read, so a change costs one request.
func (v *placeRun) ensureCopy(ctx context.Context, source *original) error {
	v.placeState.states[source.Namespace] = current
	present := v.present
	if present == nil {
		present = &metav1.ObjectMeta{Namespace: v.place.Namespace, Name: v.place.Name}
	} else if v.placeState.matched == present.ResourceVersion && v.placeState.served == source.ResourceVersion {
		// Whatever a mutating webhook has made of it, another write would end the same.
		return nil
	}
	if present.DeletionTimestamp != nil {
		v.block(source.candidate, "is being deleted, but a finalizer holds it")
		return nil
	}

	want := &kube.KeyValue{ObjectMeta: copyMetadata(source.ObjectMeta, present), Content: source.content}
	if v.present != nil || v.placeState.served == source.ResourceVersion {
		if err := v.learnShape(ctx); err != nil {
			return err
		}
	}
	switch held := v.placeState.shape; {
	case v.present == nil:
	case !isMarked(present) && (held.data != source.shape.data || held.secretType != source.shape.secretType):
		v.block(source.candidate, "has the same annotations but other data")
		return nil
	case held == source.shape && maps.Equal(want.Labels, present.Labels) && maps.Equal(want.Annotations, present.Annotations):
		v.placeState.matched, v.placeState.served = present.ResourceVersion, source.ResourceVersion
		return nil
	}

	isRepair := v.placeState.served == source.ResourceVersion
	if v.again = v.placeState.repairs.wait(time.Now()); isRepair && v.again > 0 {
		v.placeState.states[source.Namespace] = blocked
		v.warnings = append(v.warnings, source.warning(reasonBackOff, "something keeps changing or deleting the copy in the namespace %s, so it is repaired less and less often", v.place.Namespace))
		return nil
	}
	v.again = 0
	stored, err := v.write(ctx, want, source)
	if stored == nil {
		return redacted(err, source.content)
	}
	if isRepair {
		v.placeState.repairs.count(time.Now())
	}
	v.placeState.learn(stored)
	if slices.Equal(v.placeState.keys, source.keys) {
		// Thousands of copies can share one list.
		v.placeState.keys = source.keys
	}
	v.placeState.matched, v.placeState.served = stored.ResourceVersion, source.ResourceVersion
	return nil
}

// learnShape reads the object, unless its version is known. It fails if the cache has yet to show the object as it is, or that it is gone.
func (v *placeRun) learnShape(ctx context.Context) error {
	if v.present != nil && v.present.ResourceVersion == v.placeState.version {
		return nil
	}
	live, err := v.readPresent(ctx)
	if live != nil {
		v.placeState.learn(live)
	}
	return err
}

func (v *placeRun) readPresent(ctx context.Context) (*kube.KeyValue, error) {
	live, err := v.client.Get(ctx, v.place.Name)
	switch {
	case apierrors.IsNotFound(err) && v.present == nil:
		return nil, nil
	case apierrors.IsNotFound(err), err == nil && (v.present == nil || live.ResourceVersion != v.present.ResourceVersion):
		return nil, errCacheBehind
	}
	return live, err
}

// write gives what is stored, which is nil while a finalizer holds the copy that is to be replaced.
func (v *placeRun) write(ctx context.Context, want *kube.KeyValue, source *original) (stored *kube.KeyValue, err error) {
	action := updated
	switch {
	case v.present == nil:
		action = created
		stored, err = v.client.Create(ctx, want, metav1.CreateOptions{FieldManager: fieldManager})
	case v.placeState.shape.canBecome(source.shape):
		stored, err = v.update(ctx, want, source)
	default:
		action = recreated
		stored, err = v.recreate(ctx, want, source)
	}
	if stored != nil {
		v.record(ctx, action)
	}
	return stored, err
}

func (v *placeRun) update(ctx context.Context, want *kube.KeyValue, source *original) (*kube.KeyValue, error) {
	if len(removedKeys(v.placeState.keys, source.keys)) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = uninterrupted(ctx)
		defer cancel()
	}
	stored, err := v.client.Update(ctx, want, metav1.UpdateOptions{FieldManager: fieldManager})
	if err != nil {
		return nil, err
	}
	// A mutating webhook may have put a key back.
	if removed := removedKeys(v.placeState.keys, keysOf(stored.Content)); len(removed) > 0 {
		v.audit(ctx, reasonKeysRemoved, "updated to match its source", removed)
	}
	return stored, nil
}

func (v *placeRun) recreate(ctx context.Context, want *kube.KeyValue, source *original) (*kube.KeyValue, error) {
	successor := &kube.KeyValue{
		ObjectMeta: metav1.ObjectMeta{Namespace: want.Namespace, Name: want.Name, Labels: want.Labels, Annotations: want.Annotations},
		Content:    want.Content,
	}
	// An old copy is better than none. The name is the last thing that a create checks.
	trial := metav1.CreateOptions{FieldManager: fieldManager, DryRun: []string{metav1.DryRunAll}}
	if _, err := v.client.Create(ctx, successor, trial); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	// A shutdown must not come between the next two requests.
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if err := v.client.Delete(ctx, v.present); err != nil {
		return nil, err
	}
	cause := "it is immutable"
	if v.placeState.shape.secretType != source.shape.secretType {
		cause = "its type changes"
	}
	// The record waits, so that the name is free for as short a time as possible.
	defer v.audit(ctx, reasonRecreated, "deleted to be created again, because "+cause, removedKeys(v.placeState.keys, source.keys))
	if len(v.present.Finalizers) > 0 {
		return nil, nil
	}
	return v.client.Create(ctx, successor, metav1.CreateOptions{FieldManager: fieldManager})
}

func (v *placeRun) record(ctx context.Context, done action) {
	v.writes.WithLabelValues(v.place.Kind, string(done)).Inc()
	log.FromContext(ctx).V(1).Info("wrote a copy", "action", done)
}
