package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/ssa"
	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	"github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// settleTime is how long the API server may take to act on a definition that it has accepted.
const settleTime = 3 * time.Second

type verdict int

const (
	same verdict = iota
	differs
	// replaced objects are deleted and created, since a field that differs is immutable.
	replaced
	exempt
)

// trial is the dry run of one object.
type trial struct {
	object  *unstructured.Unstructured
	pairing pairing
	verdict verdict
	err     error
}

// tryAll fails if any object does, unless it may only lack something that an earlier stage is about to write.
func (a *Applier) tryAll(ctx context.Context, objects []*unstructured.Unstructured) ([]*trial, error) {
	trials := make([]*trial, len(objects))
	for i, object := range objects {
		trials[i] = &trial{object: object}
	}
	a.run(ctx, trials)

	coming := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool {
		return stageOf(t.object) == resources || (t.err == nil && (t.verdict == same || t.verdict == exempt))
	})
	for _, t := range trials {
		if t.err != nil && !slices.ContainsFunc(coming, t.awaits) {
			return nil, t.err
		}
	}
	return trials, nil
}

// retry repeats the dry runs that waited for an earlier stage, and those that would delete an object on the word of an older schema.
func (a *Applier) retry(ctx context.Context, trials []*trial) error {
	passed := func(t *trial) bool { return t.err == nil }
	failed := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return passed(t) && t.verdict != replaced })
	// The poll's own error says less than the dry run's.
	_ = wait.PollUntilContextTimeout(ctx, poll, settleTime, true, func(context.Context) (bool, error) {
		a.run(ctx, failed)
		failed = slices.DeleteFunc(failed, passed)
		return len(failed) == 0, nil
	})
	if len(failed) > 0 {
		return failed[0].err
	}
	return nil
}

func (t *trial) awaits(earlier *trial) bool {
	definition := earlier.object
	switch {
	case stageOf(definition) >= stageOf(t.object):
		return false
	case utils.IsCRD(definition):
		group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
		return t.object.GroupVersionKind().Group == group && t.object.GetKind() == kind
	case !apierrors.IsNotFound(t.err) && !apierrors.IsForbidden(t.err):
		return false
	case utils.IsNamespace(definition):
		return t.object.GetNamespace() == definition.GetName()
	}
	// Admission names the class or the ClusterRole that it misses.
	return strings.Contains(t.err.Error(), definition.GetName())
}

func (a *Applier) run(ctx context.Context, trials []*trial) {
	var running errgroup.Group
	running.SetLimit(max(a.options.Concurrent, 1))
	for _, t := range trials {
		running.Go(func() error {
			t.verdict, t.err = a.try(ctx, t)
			return nil
		})
	}
	_ = running.Wait()
}

func (a *Applier) try(ctx context.Context, t *trial) (verdict, error) {
	object := t.object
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
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(object.GroupVersionKind())
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(object), live); client.IgnoreNotFound(err) != nil {
		return 0, ssaerrors.NewDryRunErr(err, object)
	}
	if t.pairing, err = pair(object, live); err != nil || a.Trusted[t.pairing] {
		return same, err
	}
	change, _, _, err := ssa.NewResourceManager(alreadyRead{a.client, live}, nil, owner).Diff(ctx, object, ssa.DiffOptions{
		Exclusions: a.apply.ExclusionSelector, IfNotPresentSelector: a.apply.IfNotPresentSelector, DriftIgnoreRules: a.apply.DriftIgnoreRules,
	})
	switch {
	case err != nil && live.GetUID() != "" && ssaerrors.IsImmutableError(err) && a.forces(object, live):
		return replaced, a.tryReplacement(ctx, object, live)
	case err != nil:
		return 0, err
	case change.Action == ssa.SkippedAction:
		return exempt, nil
	case change.Action == ssa.UnchangedAction && !a.editedByHand(object, live):
		return same, nil
	}
	return differs, nil
}

func (a *Applier) forces(object, live *unstructured.Unstructured) bool {
	return a.apply.Force || utils.AnyInMetadata(object, a.apply.ForceSelector) || utils.AnyInMetadata(live, a.apply.ForceSelector)
}

// editedByHand finds what a dry run cannot: fields that were added to those of the source.
func (a *Applier) editedByHand(object, live *unstructured.Unstructured) bool {
	cleanup := a.apply.Cleanup
	if utils.AnyInMetadata(object, cleanup.Exclusions) || utils.AnyInMetadata(live, cleanup.Exclusions) {
		return false
	}
	takeovers, err := ssa.PatchReplaceFieldsManagers(live, cleanup.FieldManagers, FieldManager)
	return err != nil || len(takeovers) > 0 || len(ssa.PatchRemoveAnnotations(live, cleanup.Annotations)) > 0
}

// alreadyRead saves the library a second read of the live object.
type alreadyRead struct {
	client.Client
	live *unstructured.Unstructured
}

func (c alreadyRead) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	c.live.DeepCopyInto(into.(*unstructured.Unstructured))
	return nil
}
