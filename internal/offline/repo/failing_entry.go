package repo

import (
	"context"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// maxTrials bounds the builds that the search for one fault takes.
const maxTrials = 64

// leaveOneOut takes out the first item without which passes holds, and gives its index, or -1.
// It starts at the end, since of two that clash the later is the one to report.
func leaveOneOut[T any](list *[]T, passes func() bool) int {
	whole := *list
	for i := len(whole) - 1; i >= max(len(whole)-maxTrials, 0); i-- {
		if *list = slices.Delete(slices.Clone(whole), i, i+1); passes() {
			return i
		}
	}
	*list = whole
	return -1
}

// failingEntry edits out of a kustomization file the one entry that keeps its folder from building, and gives its path in the file.
// If no one entry does, it gives nothing. resource is set if the entry is one of the resources.
func (d *diagnosis) failingEntry(name string, file types.Kustomization) (place, resource string) {
	before, resources := d.files.edits[name], file.Resources
	passes := func() bool {
		// What was parsed has a YAML form.
		d.files.edits[name], _ = yaml.Marshal(file)
		return d.probe(path.Dir(name)) == nil
	}
	if i := leaveOneOut(&file.Patches, passes); i >= 0 {
		return fmt.Sprintf("patches[%d]", i), ""
	}
	if i := leaveOneOut(&file.Replacements, passes); i >= 0 {
		return fmt.Sprintf("replacements[%d]", i), ""
	}
	if i := leaveOneOut(&file.Components, passes); i >= 0 {
		return fmt.Sprintf("components[%d]", i), ""
	}
	if i := leaveOneOut(&file.Resources, passes); i >= 0 {
		return fmt.Sprintf("resources[%d]", i), path.Join(path.Dir(name), resources[i])
	}
	d.files.edits[name] = before
	return "", ""
}

// keepWhatApplies edits out of a kustomization file all that needs the objects of a remote base, and reports whether it then builds.
//
//nolint:staticcheck // kustomize still applies the deprecated patches.
func (d *diagnosis) keepWhatApplies(name string, whole types.Kustomization) bool {
	before, file := d.files.edits[name], whole
	passes := func() bool {
		// What was parsed has a YAML form.
		d.files.edits[name], _ = yaml.Marshal(file)
		return d.probe(path.Dir(name)) == nil
	}
	file.ConfigMapGenerator, file.SecretGenerator, file.Components, file.Replicas = nil, nil, nil, nil
	file.PatchesStrategicMerge, file.Patches, file.PatchesJson6902, file.Replacements = nil, nil, nil, nil
	if !passes() {
		d.files.edits[name] = before
		return false
	}
	// This is the order in which kustomize runs them.
	restore(&file.ConfigMapGenerator, whole.ConfigMapGenerator, passes)
	restore(&file.SecretGenerator, whole.SecretGenerator, passes)
	restore(&file.Components, whole.Components, passes)
	restore(&file.PatchesStrategicMerge, whole.PatchesStrategicMerge, passes)
	restore(&file.Patches, whole.Patches, passes)
	restore(&file.PatchesJson6902, whole.PatchesJson6902, passes)
	restore(&file.Replicas, whole.Replicas, passes)
	restore(&file.Replacements, whole.Replacements, passes)
	return passes()
}

// restore adds each of the items with which passes still holds.
func restore[T any](list *[]T, items []T, passes func() bool) {
	for _, item := range items {
		if *list = append(*list, item); !passes() {
			*list = (*list)[:len(*list)-1]
		}
	}
}

// withoutFailingPatch builds a Kustomization without the one of its own patches that fails it, and gives that as a fault.
func (l *loader) withoutFailingPatch(ctx context.Context, unit *Unit, files *editedFiles, err error) *outcome {
	if unit.Definition.hasSecrets() {
		// The twin's patches need not match the real ones by their index.
		return failure(nil, err)
	}
	trial := *unit.plan
	trial.actual = trial.actual.DeepCopy()
	trial.twin = trial.actual
	var result *outcome
	index := leaveOneOut(&trial.actual.Spec.Patches, func() bool {
		result, _ = l.run(ctx, unit, &trial, files)
		return result != nil
	})
	if index < 0 {
		return failure(nil, err)
	}
	result.faults = append(result.faults, fault{message: fmt.Sprintf("spec.patches[%d]: %v", index, err)})
	return result
}
