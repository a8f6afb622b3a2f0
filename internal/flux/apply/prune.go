package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var keptBy = map[string]string{pruneKey: kustomizev1.DisabledValue, reconcileKey: kustomizev1.DisabledValue, ssaKey: kustomizev1.IgnoreValue}

// Pruned is what Prune did, also when it failed for some objects.
type Pruned struct {
	// Changes lists the objects that were deleted, and those that were skipped for their labels or annotations.
	Changes ssa.ChangeSet
	// These are still there: a finalizer holds them, the deletion failed, or the caller keeps them.
	Terminating, Failed, Kept []*unstructured.Unstructured

	// refused are the live objects that the API server would not delete.
	refused []*unstructured.Unstructured
}

// Remaining are the objects that stay in the inventory.
func (p Pruned) Remaining() []*unstructured.Unstructured {
	return slices.Concat(p.Terminating, p.Failed, p.Kept)
}

// Keeper has the last word on a live object that would be deleted. It is asked about a Namespace after the objects in it.
type Keeper func(live *unstructured.Unstructured) (keep bool)

// Prune deletes the stale objects that still carry the Kustomization's labels, and that no annotation protects.
func (a *Applier) Prune(ctx context.Context, stale []*unstructured.Unstructured, wanted *Inventory, keep Keeper) (Pruned, error) {
	var pruned Pruned
	var failures []error
	sort.Sort(ssa.SortableUnstructureds(stale))
	for _, object := range slices.Backward(stale) {
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return a.prune(ctx, object, wanted, keep, &pruned) }); err != nil {
			failures = append(failures, fmt.Errorf("%s could not be deleted: %w", utils.FmtUnstructured(object), err))
			pruned.Failed = append(pruned.Failed, object)
		}
	}
	if len(failures) > 0 {
		return pruned, ObjectError{errors.Join(failures...), pruned.refused}
	}
	return pruned, nil
}

func (a *Applier) prune(ctx context.Context, object *unstructured.Unstructured, wanted *Inventory, keep Keeper, pruned *Pruned) error {
	live, err := a.find(ctx, object)
	switch {
	// An old entry can give a namespace to a cluster-scoped object that is still wanted.
	case live == nil || wanted.Has(live):
		return err
	case !a.owns(live) || utils.AnyInMetadata(live, keptBy):
		pruned.Changes.Add(ssa.ChangeSetEntry{Subject: utils.FmtUnstructured(object), Action: ssa.SkippedAction})
		return nil
	case live.GetDeletionTimestamp() != nil:
		pruned.Terminating = append(pruned.Terminating, object)
		return nil
	case keep(live):
		pruned.Kept = append(pruned.Kept, object)
		return nil
	}
	checked := client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	if err := a.client.Delete(ctx, live, checked, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
		pruned.refused = append(pruned.refused, live)
		return err
	}
	pruned.Changes.Add(ssa.ChangeSetEntry{Subject: utils.FmtUnstructured(object), Action: ssa.DeletedAction})
	hadFinalizers := len(live.GetFinalizers()) > 0
	if live, err = a.find(ctx, object); live != nil {
		pruned.Terminating = append(pruned.Terminating, object)
	} else if apierrors.IsForbidden(err) && !hadFinalizers {
		// It may have been the binding that gave the right to look.
		return nil
	}
	return err
}

func (a *Applier) owns(live *unstructured.Unstructured) bool {
	return labels.SelectorFromValidatedSet(a.manager.GetOwnerLabels(a.kustomization.Name, a.kustomization.Namespace)).Matches(labels.Set(live.GetLabels()))
}

// find gives nil for an object that is gone, perhaps with its whole kind.
func (a *Applier) find(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	kind := object.GroupVersionKind()
	mapping, err := a.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		// The object outlives the version that it was applied in.
		mapping, err = a.client.RESTMapper().RESTMapping(kind.GroupKind())
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return a.get(ctx, mapping.GroupVersionKind, object)
}

// get gives nil for an object that does not exist.
func (a *Applier) get(ctx context.Context, kind schema.GroupVersionKind, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(kind)
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}
