package kube

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// SetFinalizer adds or removes a finalizer, and reads the answer into object. It fails if the object has changed since it was read.
func (c *Cluster) SetFinalizer(ctx context.Context, object client.Object, finalizer string, wanted bool) (changed bool, _ error) {
	if controllerutil.ContainsFinalizer(object, finalizer) == wanted {
		return false, nil
	}
	before := object.DeepCopyObject().(client.Object)
	if wanted {
		controllerutil.AddFinalizer(object, finalizer)
	} else {
		controllerutil.RemoveFinalizer(object, finalizer)
	}
	return true, c.GetClient().Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
