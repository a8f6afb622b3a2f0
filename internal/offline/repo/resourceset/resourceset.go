// Package resourceset expands Flux Operator's ResourceSets, as far as their inputs are known without a cluster.
package resourceset

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/offline/manifests"
)

// The names of Flux Operator's API.
const (
	Group        = "fluxcd.controlplane.io"
	Kind         = "ResourceSet"
	ProviderKind = "ResourceSetInputProvider"
	// CopyFrom names, as namespace/name, the object whose data a ConfigMap or Secret gets.
	CopyFrom = Group + "/copyFrom"
)

type spec struct {
	Inputs     []inputs `json:"inputs"`
	InputsFrom []struct {
		Name     string                `json:"name"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"inputsFrom"`
	InputStrategy struct {
		Name string `json:"name"`
	} `json:"inputStrategy"`
	step
	Steps          []step `json:"steps"`
	CommonMetadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
}

// step is the templates of a ResourceSet, or of one of its steps.
type step struct {
	Resources         []map[string]any `json:"resources"`
	ResourcesTemplate string           `json:"resourcesTemplate"`
}

// Expansion is what a ResourceSet applies.
type Expansion struct {
	Objects []*unstructured.Unstructured
	// Remote names the providers whose inputs are not all known. What those would add is missing.
	Remote []string
}

// Expand takes the ResourceSetInputProviders of the set's namespace. Its errors start with a spec path.
func Expand(set *unstructured.Unstructured, providers []*unstructured.Unstructured, artifacts Artifacts) (Expansion, error) {
	var settings spec
	if err := decodeSpec(set, &settings); err != nil {
		return Expansion{}, err
	}
	sets, remote, err := settings.inputSets(set, providers, artifacts)
	if err != nil {
		return Expansion{}, err
	}

	collected := collector{spec: &settings, seen: map[string]bool{}}
	if err := collected.addStep(settings.step, sets); err != nil {
		return Expansion{}, fmt.Errorf("spec.%w", err)
	}
	for i, step := range settings.Steps {
		if err := collected.addStep(step, sets); err != nil {
			return Expansion{}, fmt.Errorf("spec.steps[%d].%w", i, err)
		}
	}
	return Expansion{Objects: collected.objects, Remote: remote}, nil
}

func decodeSpec(object *unstructured.Unstructured, into any) error {
	encoded, err := json.Marshal(object.Object["spec"])
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	return nil
}

// collector keeps the first of several objects with one name.
type collector struct {
	spec    *spec
	objects []*unstructured.Unstructured
	seen    map[string]bool
	size    int
}

func (c *collector) addStep(step step, sets []inputs) error {
	for i, resource := range step.Resources {
		text, err := yaml.Marshal(resource)
		if err == nil {
			err = c.add(string(text), sets)
		}
		if err != nil {
			return fmt.Errorf("resources[%d]: %w", i, err)
		}
	}
	if err := c.add(step.ResourcesTemplate, sets); err != nil {
		return fmt.Errorf("resourcesTemplate: %w", err)
	}
	return nil
}

func (c *collector) add(text string, sets []inputs) error {
	render, err := parse(text)
	if err != nil {
		return err
	}
	for _, set := range sets {
		output := limitedBuffer{left: maxOutput - c.size}
		if err := render(&output, set); err != nil {
			return err
		}
		c.size += output.text.Len()
		objects, faults := manifests.Parse("its output", output.text.Bytes())
		if len(faults) > 0 {
			return faults[0]
		}
		for _, object := range objects {
			if err := c.keep(object.Unstructured); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collector) keep(object *unstructured.Unstructured) error {
	if object.GetName() == "" {
		return errors.New("it gives an object whose metadata.name is empty or not a string")
	}
	identity := path.Join(object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName())
	if c.seen[identity] || strings.EqualFold(object.GetAnnotations()[Group+"/reconcile"], "disabled") {
		return nil
	}
	c.seen[identity], c.objects = true, append(c.objects, object)
	for field, common := range map[string]map[string]string{"labels": c.spec.CommonMetadata.Labels, "annotations": c.spec.CommonMetadata.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(common)) {
			if err := unstructured.SetNestedField(object.Object, common[key], "metadata", field, key); err != nil {
				return errors.New("it gives an object whose labels or annotations are not a map")
			}
		}
	}
	return nil
}

const maxOutput = 64 << 20

type limitedBuffer struct {
	text bytes.Buffer
	left int
}

func (b *limitedBuffer) Write(text []byte) (int, error) {
	if b.left -= len(text); b.left < 0 {
		return 0, fmt.Errorf("its output is larger than the limit of %d MiB", maxOutput>>20)
	}
	return b.text.Write(text)
}
