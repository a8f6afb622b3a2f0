package check

import (
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/plaintext"
)

// Fragments tells the files that hold no whole objects: kustomize's patches and Helm's templates. It remembers each folder.
type Fragments map[string]folderFacts

type folderFacts struct {
	isChart bool
	patches []string
}

// Reason says why a file is not checked, or nothing. It looks for kustomization files and charts in the folders above.
func (f Fragments) Reason(file string) string {
	file, err := filepath.Abs(file)
	for inner := file; err == nil && inner != filepath.Dir(inner); inner = filepath.Dir(inner) {
		switch facts := f.of(filepath.Dir(inner)); {
		case slices.Contains(facts.patches, file):
			return "it is a kustomize patch; check the output of kustomize build"
		case facts.isChart && filepath.Base(inner) == "templates":
			return "it is a template of a chart; check the output of helm template"
		}
	}
	return ""
}

func (f Fragments) of(folder string) folderFacts {
	facts, known := f[folder]
	if known {
		return facts
	}
	_, err := os.Stat(filepath.Join(folder, "Chart.yaml"))
	facts.isChart = err == nil
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		// One that is missing or broken names no patch.
		var file types.Kustomization
		content, _ := os.ReadFile(filepath.Join(folder, name))
		_ = yaml.Unmarshal(plaintext.Decode(content), &file)
		for _, patch := range file.Patches {
			facts.patches = append(facts.patches, filepath.Join(folder, patch.Path))
		}
		for _, patch := range file.PatchesStrategicMerge { //nolint:staticcheck // kustomize still applies them.
			facts.patches = append(facts.patches, filepath.Join(folder, string(patch)))
		}
	}
	f[folder] = facts
	return facts
}

// Concerns reports whether an object is of a kind that is checked.
func Concerns(object manifests.Object) bool { return isOfAPI(object.GroupVersionKind().Group) }
