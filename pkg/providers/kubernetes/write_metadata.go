package kubernetes

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/kube/tracking"
	"inlay.dev/inlay/pkg/providers"
)

// pushSettings is the spec of an entry's metadata.
type pushSettings struct {
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	SourceMergePolicy string            `json:"sourceMergePolicy"`
	TargetMergePolicy string            `json:"targetMergePolicy"`
	RemoteNamespace   string            `json:"remoteNamespace"`
}

func parsePushSettings(metadata json.RawMessage) (pushSettings, error) {
	settings, err := providers.ParseMetadata[pushSettings](metadata)
	switch {
	case err != nil:
	case !slices.Contains([]string{"", "Merge", "Replace"}, settings.SourceMergePolicy):
		err = errors.New("metadata.spec.sourceMergePolicy: must be Merge or Replace")
	case !slices.Contains([]string{"", "Merge", "Replace", "Ignore"}, settings.TargetMergePolicy):
		err = errors.New("metadata.spec.targetMergePolicy: must be Merge, Replace or Ignore")
	}
	return settings, err
}

// merge gives the remote Secret's next labels or annotations.
func (s pushSettings) merge(remote, source, named map[string]string) map[string]string {
	if s.TargetMergePolicy == "Ignore" {
		return remote
	}
	merged := map[string]string{}
	for key, value := range remote {
		if s.TargetMergePolicy != "Replace" || isLocal(key) {
			merged[key] = value
		}
	}
	for key, value := range source {
		if s.SourceMergePolicy != "Replace" && !isLocal(key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, named)
	return merged
}

// isLocal reports whether a label or annotation says who manages one very object. On a copy it would get that pruned, taken over or copied on.
func isLocal(key string) bool {
	return tracking.IsMark(key) || strings.HasPrefix(key, "reconcile.external-secrets.io/") || strings.HasPrefix(key, "inlay.dev/")
}
