package apply

import (
	"context"
	"fmt"
	"slices"
	"sort"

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
	resources
)

func stageOf(object *unstructured.Unstructured) stage {
	switch {
	case utils.IsClusterDefinition(object):
		return definitions
	case utils.IsClassDefinition(object):
		return classes
	}
	return resources
}

// Result is what Apply did, also when it failed part of the way.
type Result struct {
	// Objects are all of them, in the order of applying.
	Objects []*unstructured.Unstructured
	// Managed leaves out those that an annotation exempts.
	Managed []*unstructured.Unstructured
	// Changes lists those that were created or configured.
	Changes ssa.ChangeSet
	Settled Settled
}

// Apply brings the cluster in line with objects, which it changes. It calls record with the objects of each stage before it writes any of them.
func (a *Applier) Apply(ctx context.Context, objects []*unstructured.Unstructured, record func([]*unstructured.Unstructured) error) (Result, error) {
	result := Result{Settled: Settled{}}
	a.manager.SetOwnerLabels(objects, a.kustomization.Name, a.kustomization.Namespace)
	if err := normalize.UnstructuredList(objects); err != nil {
		return result, err
	}
	sort.Sort(ssa.SortableUnstructureds(objects))
	trials, err := a.tryAll(ctx, objects)
	if err != nil {
		return result, err
	}
	for _, current := range []stage{definitions, classes, resources} {
		staged := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return stageOf(t.object) != current })
		if err := a.retry(ctx, staged); err != nil {
			return result, err
		}
		var pending, replacing []*unstructured.Unstructured
		for _, t := range staged {
			result.Objects = append(result.Objects, t.object)
			if t.verdict != exempt {
				result.Managed = append(result.Managed, t.object)
			}
			switch t.verdict {
			case differs:
				pending = append(pending, t.object)
			case replaced:
				replacing = append(replacing, t.object)
			case same:
				result.Settled[t.pairing] = true
			}
		}
		if len(pending)+len(replacing) == 0 {
			continue
		}
		if err := record(slices.Concat(pending, replacing)); err != nil {
			return result, err
		}
		if err := a.write(ctx, current, pending, replacing, &result.Changes); err != nil {
			return result, err
		}
	}
	return result, nil
}

func (a *Applier) write(ctx context.Context, current stage, updated, replacing []*unstructured.Unstructured, changes *ssa.ChangeSet) error {
	// Only an object whose successor has passed a trial may be deleted. One that has turned invalid since its dry run fails.
	unforced := a.apply
	unforced.Force, unforced.ForceSelector = false, nil
	written, err := a.manager.ApplyAll(ctx, updated, unforced)
	if err != nil {
		return err
	}
	successors, err := a.manager.ApplyAll(ctx, replacing, a.apply)
	if err != nil {
		return err
	}
	written.Append(successors.Entries)
	for _, entry := range written.Entries {
		if entry.Action == ssa.CreatedAction || entry.Action == ssa.ConfiguredAction {
			changes.Add(entry)
		}
	}
	if current == resources {
		return nil
	}
	if err := a.await(ctx, written.ToObjMetadataSet(), nil, a.kustomization.GetTimeout()); err != nil {
		return fmt.Errorf("the other objects wait for their definitions: %w", err)
	}
	return nil
}
