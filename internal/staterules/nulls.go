package staterules

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// meaningfulNull matches the places where a null is a value, removes a field, or stands for a label's value.
var meaningfulNull = regexp.MustCompile(`^spec\.(?:match\..*\bwhere\[|reconcile\.patch\.|observe\.labelSelector\.matchLabels\.)`)

// CheckApplied refuses a stored rule that lacks a null of the manifest which kubectl applied, and so means something else.
func CheckApplied(rule *unstructured.Unstructured) error {
	var applied struct {
		Spec any `json:"spec"`
	}
	// Without a readable record of the manifest, there is nothing to compare.
	_ = json.Unmarshal([]byte(rule.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied)
	for _, path := range droppedNulls("spec", applied.Spec, rule.Object["spec"]) {
		if meaningfulNull.MatchString(path) {
			return fmt.Errorf("%s: its null was dropped when the rule was applied; give it a value, or use kubectl apply --server-side --force-conflicts", path)
		}
	}
	return nil
}

func droppedNulls(path string, applied, stored any) (paths []string) {
	switch applied := applied.(type) {
	case map[string]any:
		fields, isMap := stored.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(applied)) {
			if field, kept := fields[name]; kept {
				paths = append(paths, droppedNulls(path+"."+name, applied[name], field)...)
			} else if isMap && applied[name] == nil {
				paths = append(paths, path+"."+name)
			}
		}
	case []any:
		items, _ := stored.([]any)
		for i := range min(len(applied), len(items)) {
			paths = append(paths, droppedNulls(fmt.Sprintf("%s[%d]", path, i), applied[i], items[i])...)
		}
	}
	return paths
}
