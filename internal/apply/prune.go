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
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/inventory"
)

var spared = map[string]string{pruneKey: kustomizev1.DisabledValue, reconcileKey: kustomizev1.DisabledValue, ssaKey: kustomizev1.IgnoreValue}

// Pruned is what Prune did, also when it failed for some objects.
type Pruned struct {
	Changes ssa.ChangeSet
	// Remaining are still there: a finalizer holds them, or the deletion failed.
	Remaining []*unstructured.Unstructured
}

// Prune deletes the stale objects that still carry the Kustomization's labels, and that no annotation spares.
func (a *Applier) Prune(ctx context.Context, stale []*unstructured.Unstructured, wanted *inventory.Set) (Pruned, error) {
	var pruned Pruned
	var failures []error
	sort.Sort(ssa.SortableUnstructureds(stale))
	for _, object := range slices.Backward(stale) {
		var remains bool
		err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
			remains, err = a.delete(ctx, object, wanted, &pruned.Changes)
			return err
		})
		if err != nil {
			failures = append(failures, fmt.Errorf("%s could not be deleted: %w", utils.FmtUnstructured(object), err))
		}
		if remains || err != nil {
			pruned.Remaining = append(pruned.Remaining, object)
		}
	}
	return pruned, errors.Join(failures...)
}

func (a *Applier) delete(ctx context.Context, object *unstructured.Unstructured, wanted *inventory.Set, changes *ssa.ChangeSet) (remains bool, err error) {
	live, err := a.find(ctx, object)
	if live == nil {
		return false, err
	}
	ours := labels.SelectorFromValidatedSet(a.manager.GetOwnerLabels(a.kustomization.Name, a.kustomization.Namespace))
	// An old entry can give a namespace to a cluster-scoped object that is still wanted.
	if wanted.Has(live) || !ours.Matches(labels.Set(live.GetLabels())) || utils.AnyInMetadata(live, spared) {
		return false, nil
	}
	if live.GetDeletionTimestamp() != nil {
		return true, nil
	}
	checked := client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	if err := a.client.Delete(ctx, live, checked, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
		return true, err
	}
	changes.Add(ssa.ChangeSetEntry{Subject: utils.FmtUnstructured(object), Action: ssa.DeletedAction})
	held := len(live.GetFinalizers()) > 0
	if live, err = a.find(ctx, object); apierrors.IsForbidden(err) && !held {
		// It may have been the binding that gave the right to look.
		return false, nil
	}
	return live != nil, err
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
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}
