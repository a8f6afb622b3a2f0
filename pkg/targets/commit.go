package targets

import (
	"context"
	"errors"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const (
	commitTimeout = 20 * time.Second
	// noObjectsVersion is etcd's revision before its first write. An apply that names it conflicts with any object, but can still create one.
	noObjectsVersion = "1"
)

var errStillDeleting = errors.New("it is being deleted to be created again, and a finalizer still holds it")

// Commit makes a Create, Update or Delete through a client for the target's kind and namespace, and gives the object that is then stored.
// Its errors are the API server's, which may quote values.
func Commit(ctx context.Context, client dynamic.ResourceInterface, change Change) (*unstructured.Unstructured, error) {
	// A shutdown must neither leave a target deleted nor lose the answer to a write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	switch {
	case change.Action == Delete:
		return nil, remove(ctx, client, change.live)
	case change.replacement != nil:
		return updateOrReplace(ctx, client, change)
	}
	return change.write(ctx, client)
}

func (c Change) write(ctx context.Context, client dynamic.ResourceInterface, dryRun ...string) (*unstructured.Unstructured, error) {
	const strict = metav1.FieldValidationStrict
	patchOptions := metav1.PatchOptions{FieldManager: c.manager, FieldValidation: strict, DryRun: dryRun}
	switch {
	case c.applied:
		// Creating is not forced: an object that has appeared meanwhile must be judged by the policies first.
		patchOptions.Force = new(c.Action == Update)
		body := c.body
		if c.unread {
			body = body.DeepCopy()
			body.SetResourceVersion(noObjectsVersion)
		}
		return client.Patch(ctx, body.GetName(), types.ApplyPatchType, canonical(body.Object), patchOptions)
	case c.Action == Create:
		return client.Create(ctx, c.body, metav1.CreateOptions{FieldManager: c.manager, FieldValidation: strict, DryRun: dryRun})
	case isKeyValue(c.body):
		return client.Update(ctx, c.body, metav1.UpdateOptions{FieldManager: c.manager, FieldValidation: strict, DryRun: dryRun})
	}
	steps, err := jsonpatch.CreatePatch(canonical(c.live.Object), canonical(c.body.Object))
	if err != nil {
		return nil, err
	}
	// An index means another item once the list has changed. The server tests a version that a patch sets, and unlike
	// a test step's failure, which looks like an invalid object, this one is a conflict that can be retried.
	steps = append(steps, jsonpatch.NewOperation("replace", "/metadata/resourceVersion", c.live.GetResourceVersion()))
	return client.Patch(ctx, c.body.GetName(), types.JSONPatchType, canonical(steps), patchOptions)
}

func updateOrReplace(ctx context.Context, client dynamic.ResourceInterface, change Change) (*unstructured.Unstructured, error) {
	mustReplace := false
	if change.frozen {
		preview, err := change.write(ctx, client, metav1.DryRunAll)
		mustReplace = err == nil && !sameJSON(content(preview), content(change.live))
	}
	if !mustReplace {
		if stored, err := change.write(ctx, client); !apierrors.IsInvalid(err) {
			return stored, err
		}
	}

	// Only a create shows whether the object is valid without the rules on changes. The name is the last thing that it checks.
	trial := *change.replacement
	trial.applied = false
	if _, err := trial.write(ctx, client, metav1.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}

	if err := remove(ctx, client, change.live); err != nil {
		return nil, err
	}
	if len(change.live.GetFinalizers()) > 0 {
		return nil, errStillDeleting
	}
	return change.replacement.write(ctx, client)
}

func remove(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	// The version too: since it was judged, the object may have got another owner.
	judged := &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	err := client.Delete(ctx, live.GetName(), metav1.DeleteOptions{Preconditions: judged, PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
