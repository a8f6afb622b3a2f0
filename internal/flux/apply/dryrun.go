package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/ssa"
	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// admissionLag is how long the API server may take to act on a write that it has accepted, such as a new schema or role.
const admissionLag = 3 * time.Second

type verdict int

const (
	same verdict = iota
	differs
	// replaced objects are deleted and created, since a field that differs is immutable.
	replaced
	exempt
)

// dryRun is what the API server says it would do with one object.
type dryRun struct {
	object *unstructured.Unstructured
	// live is nil if the object does not exist.
	live    *unstructured.Unstructured
	pairing pairing
	verdict verdict
	err     error
	// write and change are set for an object that differs.
	write  func(context.Context) error
	change ssa.ChangeSetEntry
}

func (r *dryRun) failure(err error) error {
	return ObjectError{err, []*unstructured.Unstructured{r.live}}
}

// dryRunAll fails if any object does. Just after a write, it repeats the failures for as long as admission may lag.
func (a *Applier) dryRunAll(ctx context.Context, runs []*dryRun, afterWrite bool) error {
	failed := slices.Clone(runs)
	for start := time.Now(); ; time.Sleep(poll) {
		last := !afterWrite || time.Since(start) > admissionLag
		// An object that was left out after a cancellation would pass for one with no fault.
		workqueue.ParallelizeUntil(context.WithoutCancel(ctx), max(a.options.Concurrent, 1), len(failed), func(i int) {
			failed[i].verdict, failed[i].err = a.dryRun(ctx, failed[i])
		})
		if failed = slices.DeleteFunc(failed, func(run *dryRun) bool { return run.err == nil }); len(failed) == 0 {
			return nil
		} else if last || ctx.Err() != nil {
			return failed[0].failure(failed[0].err)
		}
	}
}

func (a *Applier) dryRun(ctx context.Context, run *dryRun) (verdict, error) {
	object := run.object
	namespaced, err := a.client.IsObjectNamespaced(object)
	if err == nil && !namespaced {
		// Kustomize gives a namespace to every kind that it does not know. In the inventory that would make it another object.
		object.SetNamespace("")
	}
	switch {
	case utils.AnyInMetadata(object, a.apply.ExclusionSelector) && (err == nil || meta.IsNoMatchError(err)):
		return exempt, nil
	case meta.IsNoMatchError(err):
		return 0, fmt.Errorf("%s: the cluster does not serve this kind in %s; is its CRD installed?", utils.FmtUnstructured(object), object.GetAPIVersion())
	case apierrors.IsForbidden(err):
		return 0, fmt.Errorf("the cluster refuses to list its kinds; may the user impersonate the ServiceAccount? %w", err)
	case err != nil:
		return 0, ssaerrors.NewDryRunErr(err, object)
	case namespaced && object.GetNamespace() == "":
		return 0, fmt.Errorf("%s has no namespace: give it one, or set spec.targetNamespace", utils.FmtUnstructured(object))
	}

	// The library takes an object that it cannot read for a missing one, and so would overlook its annotations.
	if run.live, err = a.get(ctx, object.GroupVersionKind(), object); err != nil {
		return 0, ssaerrors.NewDryRunErr(err, object)
	}
	if run.pairing, err = pair(object, run.live); err != nil || a.Trusted[run.pairing] {
		return same, err
	}
	found, err := a.compare(ctx, run)
	if !a.mayReplace(run, err) {
		return found, err
	}
	if err := a.tryReplacement(ctx, object, run.live); err != nil {
		return 0, err
	}
	// The successor may have passed under a newer schema than the one that refused the update.
	if found, err = a.compare(ctx, run); a.mayReplace(run, err) {
		return replaced, nil
	}
	return found, err
}

// compare lets the library do all that it does for an object, up to the write.
func (a *Applier) compare(ctx context.Context, run *dryRun) (verdict, error) {
	changes, err := ssa.NewResourceManager(deferredWriter{a.client, run}, nil, owner).ApplyAll(ctx, []*unstructured.Unstructured{run.object}, a.apply)
	if err != nil {
		return 0, err
	}
	switch run.change = changes.Entries[0]; run.change.Action {
	case ssa.SkippedAction:
		return exempt, nil
	case ssa.UnchangedAction:
		return same, nil
	}
	return differs, nil
}

// deferredWriter keeps the library's apply request until every object of the stage has passed, and saves it a second read.
type deferredWriter struct {
	client.Client
	run *dryRun
}

func (w deferredWriter) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if w.run.live == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	w.run.live.DeepCopyInto(into.(*unstructured.Unstructured))
	return nil
}

func (w deferredWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if isDryRun := len(new(client.PatchOptions).ApplyOptions(options).DryRun) > 0; isDryRun || patch.Type() != types.ApplyPatchType {
		return w.Client.Patch(ctx, object, patch, options...)
	}
	w.run.write = func(ctx context.Context) error {
		if err := w.Client.Patch(ctx, object, patch, options...); err != nil {
			return fmt.Errorf("%s apply failed: %w", utils.FmtUnstructured(w.run.object), err)
		}
		return nil
	}
	return nil
}
