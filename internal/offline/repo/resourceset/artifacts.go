package resourceset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"inlay.dev/inlay/internal/offline/placeholder"
)

// ArtifactType is that of a provider which exports one set of inputs for each ExternalArtifact that it selects.
const ArtifactType = "ExternalArtifact"

// Artifacts are the ExternalArtifacts of a cluster.
type Artifacts struct {
	Known []metav1.ObjectMeta
	// Incomplete says that the cluster has others.
	Incomplete bool
}

type artifactSelector struct {
	metav1.LabelSelector
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (a Artifacts) export(provider *unstructured.Unstructured, defaults inputs) (sets []inputs, err error) {
	var settings struct {
		Selectors []artifactSelector `json:"selectors"`
	}
	if err := decodeSpec(provider, &settings); err != nil {
		return nil, err
	}
	selected := make([]bool, len(a.Known))
	for i, wanted := range settings.Selectors {
		selector, err := metav1.LabelSelectorAsSelector(&wanted.LabelSelector)
		if err != nil {
			return nil, fmt.Errorf("spec.selectors[%d]: %w", i, err)
		}
		namespace := cmp.Or(wanted.Namespace, provider.GetNamespace())
		for j, artifact := range a.Known {
			named := slices.Contains([]string{"*", artifact.Namespace}, namespace) && slices.Contains([]string{"", artifact.Name}, wanted.Name)
			selected[j] = selected[j] || named && selector.Matches(labels.Set(artifact.Labels))
		}
	}
	for i, artifact := range a.Known {
		if !selected[i] {
			continue
		}
		set := inputs{}
		maps.Copy(set, defaults)
		for key, value := range artifact.Labels {
			set[key] = value
		}
		maps.Copy(set, inputs{"id": id(artifact.Namespace, artifact.Name), "name": artifact.Name, "namespace": artifact.Namespace, "revision": placeholder.For("revision")})
		sets = append(sets, set)
	}
	return sets, nil
}
