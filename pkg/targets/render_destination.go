package targets

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

var (
	labelsPath      = fieldpath.Path{{Key: "metadata"}, {Key: "labels"}}
	annotationsPath = fieldpath.Path{{Key: "metadata"}, {Key: "annotations"}}
	specPath        = fieldpath.Path{{Key: "spec"}}

	// templatedMetadata is all the metadata that a template may set.
	templatedMetadata = []string{"labels", "annotations", "finalizers"}
	// configMapFields are the fields in which a path into a ConfigMap may start.
	configMapFields = []string{"metadata", "data", "binaryData", "immutable"}
)

// destination is the meaning of a templateFrom entry's target.
type destination struct {
	// path is empty for the whole object.
	path fieldpath.Path
	// keyed says that the place is a map in which a Values item sets its own key.
	keyed bool
	// texts says that the place is a map of strings.
	texts bool
}

func (d destination) isManifest() bool { return len(d.path) == 0 }

func dataPath(target v1.TargetReference) fieldpath.Path {
	if target.IsSecret() || target.IsConfigMap() {
		return fieldpath.Path{{Key: "data"}}
	}
	return fieldpath.Path{{Key: "spec"}, {Key: "data"}}
}

func parseDestination(text string, target v1.TargetReference) (destination, error) {
	switch strings.ToLower(text) {
	case "", "data":
		return destination{path: dataPath(target), keyed: true, texts: true}, nil
	case "labels":
		return destination{path: labelsPath, keyed: true, texts: true}, nil
	case "annotations":
		return destination{path: annotationsPath, keyed: true, texts: true}, nil
	case "manifest":
		return destination{}, nil
	case "spec":
		text = "spec"
	}
	if target.IsSecret() {
		return destination{}, errors.New("a Secret takes only the targets Data, Labels, Annotations and Manifest")
	}
	path, err := fieldpath.Parse(text)
	if err != nil {
		return destination{}, err
	}
	if isReserved(path) {
		return destination{}, fmt.Errorf("a template may not set %s", path)
	}
	if target.IsConfigMap() && !slices.Contains(configMapFields, path[0].Key) {
		return destination{}, fmt.Errorf("a ConfigMap has no field %s", path[:1])
	}
	texts := slices.Equal(path, labelsPath) || slices.Equal(path, annotationsPath) ||
		target.IsConfigMap() && len(path) == 1 && slices.Contains(dataFields, path[0].Key)
	return destination{path: path, keyed: slices.Equal(path, specPath), texts: texts}, nil
}

// isReserved reports whether the path leads into the target's identity, or into what the API server and other controllers keep.
func isReserved(path fieldpath.Path) bool {
	switch path[0].Key {
	case "apiVersion", "kind", "status":
		return true
	case "metadata":
		return len(path) > 1 && !slices.Contains(templatedMetadata, path[1].Key)
	}
	return false
}

func childPath(parent fieldpath.Path, key string) fieldpath.Path {
	return append(slices.Clip(parent), fieldpath.Step{Key: key})
}

func itemPath(list fieldpath.Path, index int) fieldpath.Path {
	return append(slices.Clip(list), fieldpath.Step{Index: index, IsIndex: true})
}

// indexedList is the part of a path before its first index, or nil if it has none.
func indexedList(path fieldpath.Path) fieldpath.Path {
	if first := slices.IndexFunc(path, func(step fieldpath.Step) bool { return step.IsIndex }); first >= 0 {
		return path[:first]
	}
	return nil
}

func hasIndex(path fieldpath.Path) bool { return indexedList(path) != nil }

// itemPathsOf lists the path targets by which an ExternalSecret writes into list items of others.
func itemPathsOf(es *v1.ExternalSecret) (paths []fieldpath.Path) {
	if template := es.Spec.Target.Template; template != nil && es.Spec.Target.Creation().Merges() {
		for _, entry := range template.TemplateFrom {
			if path, err := fieldpath.Parse(entry.Target); err == nil && slices.ContainsFunc(path, fieldpath.Step.IsItem) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
