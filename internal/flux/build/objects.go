package build

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
)

const quoteHint = "; quote it, or for a variable remove the annotation " + modeAnnotation + ": " + textMode

// identities are those of a build's objects so far.
type identities map[string]bool

// finish checks an object's metadata, and adds the common one.
func finish(object *unstructured.Unstructured, common *kustomizev1.CommonMetadata, seen identities) error {
	// Skipping such an object, as Flux does, would prune the one that it was meant to be.
	if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
		return errors.New("apiVersion, kind or metadata.name is empty or not a string")
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	if !isText(metadata["namespace"]) {
		return errors.New("metadata.namespace is not a string" + quoteHint)
	}
	identity := object.GetAPIVersion() + " " + nameOf(object).String()
	if seen[identity] {
		return errors.New("after substitution it has the name of another object")
	}
	seen[identity] = true

	if common == nil {
		common = &kustomizev1.CommonMetadata{}
	}
	if err := addStrings(metadata, "labels", common.Labels); err != nil {
		return err
	}
	return addStrings(metadata, "annotations", common.Annotations)
}

// addStrings also refuses other values than strings: for one of those, unstructured's accessors drop the whole map.
func addStrings(metadata map[string]any, field string, added map[string]string) error {
	entries, isMap := metadata[field].(map[string]any)
	if !isMap {
		if metadata[field] != nil {
			return fmt.Errorf("metadata.%s is not a map", field)
		}
		entries = map[string]any{}
	}
	for key, value := range added {
		entries[key] = value
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !isText(entries[key]) {
			return fmt.Errorf("metadata.%s[%s] is not a string%s", field, key, quoteHint)
		}
	}
	if len(entries) > 0 {
		metadata[field] = entries
	}
	return nil
}

// isText accepts null too, which an unset variable leaves and the API server takes as empty.
func isText(value any) bool {
	_, isString := value.(string)
	return isString || value == nil
}

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}

// isKustomizeConfig finds a kustomization file that was read as a manifest. No cluster serves its kind.
func isKustomizeConfig(object *unstructured.Unstructured) bool {
	return object.GetKind() == types.KustomizationKind && object.GroupVersionKind().Group == path.Dir(types.KustomizationVersion)
}

// metadataEntry reads one label or annotation, whatever the others hold.
func metadataEntry(object *unstructured.Unstructured, field, key string) string {
	value, _, _ := unstructured.NestedString(object.Object, "metadata", field, key)
	return value
}
