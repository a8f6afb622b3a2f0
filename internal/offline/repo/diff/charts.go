package diff

import (
	"maps"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/repo"
)

// versionLabels change in every object of a chart with its version.
var versionLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"}

// withoutChartNoise leaves out version labels, and the checksums that repeat the change of another object.
// It looks only in metadata, since a selector that changes is no noise.
func withoutChartNoise(object *repo.Object) map[string]any {
	fields := content(object)
	if !object.Owner.IsRelease() {
		return fields
	}
	// runtime.DeepCopyJSON would refuse a mask.Hidden.
	fields = leaves.Replace(fields, func(hidden mask.Hidden) any { return hidden }).(map[string]any)
	dropNoise(fields)
	return fields
}

func dropNoise(fields map[string]any) {
	metadata, _ := fields["metadata"].(map[string]any)
	for name, isNoise := range map[string]func(key string, _ any) bool{
		"labels":      func(key string, _ any) bool { return slices.Contains(versionLabels, key) },
		"annotations": func(key string, _ any) bool { return strings.HasPrefix(key, "checksum/") },
	} {
		if entries, isMap := metadata[name].(map[string]any); isMap {
			if maps.DeleteFunc(entries, isNoise); len(entries) == 0 {
				delete(metadata, name)
			}
		}
	}
	// The templates of pods and jobs. The labels of a volume claim's template cannot change, so that is no noise either.
	for _, field := range fields {
		if inner, isMap := field.(map[string]any); isMap {
			dropNoise(inner)
		}
	}
}
