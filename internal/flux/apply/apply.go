package apply

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/fluxcd/cli-utils/pkg/object"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// stage orders objects by what the others need in order to be admitted.
type stage int

const (
	definitions stage = iota
	classes
	customKinds
	resources
)

func (p *Policy) stageOf(object *unstructured.Unstructured) stage {
	switch {
	case utils.IsClusterDefinition(object):
		return definitions
	case utils.IsClassDefinition(object):
		return classes
	case utils.IsCustomStage(object, p.options.CustomStageKinds):
		return customKinds
	}
	return resources
}

// Result is what Apply did, also when it failed part of the way.
type Result struct {
	// Objects are all of them, in the order of applying.
	Objects []*unstructured.Unstructured
	// Managed leaves out those that an annotation exempts, and those that are postponed.
	Managed []*unstructured.Unstructured
	// Changes lists those that were created or configured.
	Changes ssa.ChangeSet
	// Deleted were deleted under force, to be created again.
	Deleted   []*unstructured.Unstructured
	Unchanged Unchanged
}

// Recorder learns of a stage's writes before they are made. Those to be created do not exist yet. Foreign ones do, without the Kustomization's labels.
type Recorder func(created, foreign []*unstructured.Unstructured) error

// Apply brings the cluster in line with objects, which it changes.
func (a *Applier) Apply(ctx context.Context, objects []*unstructured.Unstructured, record Recorder) (Result, error) {
	result := Result{Unchanged: Unchanged{}}
	a.manager.SetOwnerLabels(objects, a.kustomization.Name, a.kustomization.Namespace)
	if common := a.kustomization.Spec.CommonMetadata; common != nil {
		// As in Flux, these win over the owner labels, which is a way to keep objects from being pruned.
		utils.SetCommonMetadata(objects, common.Labels, nil)
	}
	if err := normalize.UnstructuredList(objects); err != nil {
		return result, err
	}
	sort.Sort(ssa.SortableUnstructureds(objects))
	for current := definitions; current <= resources; current++ {
		var staged []*dryRun
		for _, object := range objects {
			if a.stageOf(object) == current {
				staged = append(staged, &dryRun{object: object})
			}
		}
		if err := a.applyStage(ctx, staged, record, &result); err != nil {
			return result, err
		}
		if current > classes {
			continue
		}
		awaited := slices.DeleteFunc(slices.Clone(result.Managed), func(object *unstructured.Unstructured) bool { return a.stageOf(object) != current })
		if err := a.await(ctx, object.UnstructuredSetToObjMetadataSet(awaited), nil, a.options.DefinitionTimeout, a.Superseded); err != nil {
			return result, fmt.Errorf("the other objects wait for their definitions: %w", err)
		}
	}
	return result, nil
}

func (a *Applier) applyStage(ctx context.Context, staged []*dryRun, record Recorder, result *Result) error {
	if err := a.dryRunAll(ctx, staged, len(result.Changes.Entries) > 0); err != nil {
		return err
	}
	var pending []*dryRun
	var created, foreign []*unstructured.Unstructured
	for _, run := range staged {
		result.Objects = append(result.Objects, run.object)
		if run.verdict == exempt || run.verdict == differs && run.live != nil && a.Postponed != nil && a.Postponed(run.live, run.object) {
			continue
		}
		result.Managed = append(result.Managed, run.object)
		if run.verdict == same {
			result.Unchanged[run.pairing] = true
			continue
		}
		pending = append(pending, run)
		if run.live == nil {
			created = append(created, run.object)
		} else if !a.owns(run.live) {
			foreign = append(foreign, run.object)
		}
	}
	if err := record(created, foreign); err != nil {
		return err
	}
	return a.write(ctx, pending, result)
}

// write goes in the order of the kinds, so that a Secret is there before the Deployment that uses it.
// After a failure it only creates again what it has deleted.
func (a *Applier) write(ctx context.Context, pending []*dryRun, result *Result) error {
	failure := a.deleteReplaced(ctx, pending, result)
	for _, run := range pending {
		var err error
		switch {
		case run.verdict == replaced && run.live == nil:
			err = a.createSuccessor(ctx, run)
		case failure == nil:
			err = run.write(ctx)
		default:
			continue
		}
		if err == nil {
			result.Changes.Add(run.change)
		} else if failure == nil {
			failure = run.failure(err)
		}
	}
	return failure
}
