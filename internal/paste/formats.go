package paste

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// Format is the syntax of a text.
type Format string

// The formats. YAML is read as version 1.1, as Helm and Kubernetes read it.
const (
	Text Format = "Text"
	YAML Format = "YAML"
	JSON Format = "JSON"
)

// FormatOf gives the format of the string under a key, as far as the key's name tells it.
func FormatOf(key string) Format {
	switch {
	case strings.HasSuffix(key, ".yaml"), strings.HasSuffix(key, ".yml"), key == "oidc.config", key == "dex.config":
		return YAML
	case strings.HasSuffix(key, ".json"), key == ".dockerconfigjson", key == ".dockercfg":
		return JSON
	}
	return Text
}

// FormatAt gives the format of the string in a field of a Kubernetes object.
func FormatAt(kind schema.GroupKind, path fieldpath.Path) Format {
	last := len(path) - 1
	if last < 0 {
		return Text
	}
	valuesOf := func(parent string) bool { return last > 0 && path[last].Key == "values" && path[last-1].Key == parent }
	if kind.Kind == "HelmRelease" && last == 1 && valuesOf("spec") || kind.Group == "argoproj.io" && valuesOf("helm") {
		return YAML
	}
	return FormatOf(path[last].Key)
}
