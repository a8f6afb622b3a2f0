package resourceset

import (
	"fmt"
	"hash/adler32"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
)

const maxPermutations = 10_000

// inputs is an alias, since template functions take plain maps.
type inputs = map[string]any

// supply is the input sets of one object.
type supply struct {
	name string
	sets []inputs
}

func (s *spec) inputSets(set *unstructured.Unstructured, providers []*unstructured.Unstructured, artifacts Artifacts) (sets []inputs, remote []string, err error) {
	if len(s.Inputs)+len(s.InputsFrom) == 0 {
		return []inputs{{}}, nil, nil
	}
	var supplies []supply
	if len(s.Inputs) > 0 {
		supplies = append(supplies, supplyOf(set, s.Inputs))
	}
	selected, err := s.selected(providers)
	if err != nil {
		return nil, nil, err
	}
	for _, provider := range selected {
		var exported []inputs
		kind, _, _ := unstructured.NestedString(provider.Object, "spec", "type")
		values, _, _ := unstructured.NestedMap(provider.Object, "spec", "defaultValues")
		switch kind {
		case "Static":
			exported = []inputs{values}
		case ArtifactType:
			if exported, err = artifacts.export(provider, values); err != nil {
				return nil, nil, fmt.Errorf("spec.inputsFrom: %s %q: %w", ProviderKind, provider.GetName(), err)
			}
		}
		if kind != "Static" && (kind != ArtifactType || artifacts.Incomplete) {
			remote = append(remote, fmt.Sprintf("%s, whose type is %q", provider.GetName(), kind))
		}
		supplies = append(supplies, supplyOf(provider, exported))
	}

	switch s.InputStrategy.Name {
	case "", "Flatten":
		for _, supply := range supplies {
			sets = append(sets, supply.sets...)
		}
	case "Permute":
		sets, err = permute(supplies)
	default:
		err = fmt.Errorf("spec.inputStrategy.name: must be Flatten or Permute, not %q", s.InputStrategy.Name)
	}
	return sets, remote, err
}

func (s *spec) selected(providers []*unstructured.Unstructured) (selected []*unstructured.Unstructured, err error) {
	for i, reference := range s.InputsFrom {
		selector, err := metav1.LabelSelectorAsSelector(reference.Selector)
		if err != nil {
			return nil, fmt.Errorf("spec.inputsFrom[%d].selector: %w", i, err)
		}
		found := reference.Name == ""
		for _, provider := range providers {
			if provider.GetName() == reference.Name || selector.Matches(labels.Set(provider.GetLabels())) {
				if found = true; !slices.Contains(selected, provider) {
					selected = append(selected, provider)
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("spec.inputsFrom[%d]: %s %q not found", i, ProviderKind, reference.Name)
		}
	}
	return selected, nil
}

// supplyOf adds the built-in fields. An id is only stable: that in a cluster can depend on a UID.
func supplyOf(object *unstructured.Unstructured, given []inputs) supply {
	result := supply{name: object.GetName()}
	for i, values := range given {
		set := inputs{"id": id(object.GetKind(), object.GetName(), i)}
		maps.Copy(set, runtime.DeepCopyJSON(values))
		set["provider"] = inputs{"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "name": object.GetName(), "namespace": object.GetNamespace()}
		result.sets = append(result.sets, set)
	}
	return result
}

func id(parts ...any) string { return fmt.Sprint(adler32.Checksum(fmt.Appendln(nil, parts...))) }

func permute(supplies []supply) ([]inputs, error) {
	if len(supplies) == 0 {
		return nil, nil
	}
	sets := []inputs{{}}
	for _, supply := range supplies {
		if len(sets)*len(supply.sets) > maxPermutations {
			return nil, fmt.Errorf("spec.inputStrategy: there are more than the limit of %d permutations", maxPermutations)
		}
		var longer []inputs
		for _, set := range sets {
			for _, added := range supply.sets {
				combined := maps.Clone(set)
				combined[slug(supply.name, "_", validation.DNS1123SubdomainMaxLength)], combined["id"] = added, id(set["id"], added["id"], len(longer))
				longer = append(longer, combined)
			}
		}
		sets = longer
	}
	return sets, nil
}
