package build

import (
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
)

// Variables are the merged variables of a Kustomization.
type Variables struct {
	// Values is for Input.Variables.
	Values map[string]string
	// From gives the object that each value came from. One from spec.postBuild.substitute has no entry.
	From map[string]kustomizev1.SubstituteReference
}

// Lookup gives the data of a substituteFrom object, or false if the object does not exist.
type Lookup func(kustomizev1.SubstituteReference) (data map[string]string, found bool, err error)

// MergeVariables merges the variables of a postBuild, which may be nil. A later object wins over an earlier one,
// and substitute wins over all.
func MergeVariables(postBuild *kustomizev1.PostBuild, lookup Lookup) (Variables, error) {
	merged := Variables{Values: map[string]string{}, From: map[string]kustomizev1.SubstituteReference{}}
	if postBuild == nil {
		return merged, nil
	}
	for i, reference := range postBuild.SubstituteFrom {
		data, found, err := lookup(reference)
		if err != nil {
			return Variables{}, fmt.Errorf("spec.postBuild.substituteFrom[%d]: %w", i, err)
		}
		if !found && !reference.Optional {
			return Variables{}, fmt.Errorf("spec.postBuild.substituteFrom[%d]: %s %q not found", i, reference.Kind, reference.Name)
		}
		for name, value := range data {
			merged.Values[name], merged.From[name] = value, reference
		}
	}
	for name, value := range postBuild.Substitute {
		merged.Values[name] = value
		delete(merged.From, name)
	}
	return merged, nil
}
