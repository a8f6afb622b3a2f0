package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/plaintext"
)

// Read gives the settings at the top of files, or the zero value. checks has the names that a rule may use.
func Read(files *tree.Tree, checks []string) (settings Settings, err error) {
	top, err := parse(files)
	if top == nil {
		return settings, err
	}
	r := &reader{files: files, checks: checks}
	for key, value := range r.entries(top, "the file", "roots", "sources", "existing", "kubernetesVersion", "checks") {
		switch key.Value {
		case "roots":
			settings.Roots = r.roots(value)
		case "sources":
			settings.Sources = r.sources(value)
		case "existing":
			settings.Existing = r.existing(value)
		case "kubernetesVersion":
			if settings.KubernetesVersion, err = version.ParseGeneric(value.Value); err != nil || settings.KubernetesVersion.Major() != 1 {
				r.fail(value, "kubernetesVersion must be like 1.34 or 1.34.3")
			}
		case "checks":
			for _, item := range r.items(value, "checks") {
				settings.Checks = append(settings.Checks, r.rule(item))
			}
		}
	}
	return settings, errors.Join(r.faults...)
}

// parse gives nil for a file that is missing or empty.
func parse(files *tree.Tree) (top *yaml.Node, err error) {
	file := files.File(FileName)
	if file == nil {
		if files.File(".inlay.yml") != nil {
			return nil, fmt.Errorf(".inlay.yml is not read; rename it to %s", FileName)
		}
		return nil, nil
	}
	content, err := file.Read()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	// That reader finds repeated keys, and names the cause of a fault in the syntax.
	if _, faults := manifests.Parse(FileName, content); len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(plaintext.Decode(content))); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", FileName, err)
		case document.Content[0].ShortTag() == "!!null":
		case top != nil:
			return nil, fmt.Errorf("%s: a second document starts here; the file must have one", positionOf(&document))
		default:
			top = document.Content[0]
		}
	}
}

func (r *reader) roots(node *yaml.Node) (roots []string) {
	for _, item := range r.items(node, "roots") {
		switch root, ok := r.path(item, "roots"); {
		case !ok || slices.Contains(roots, root):
		case !r.files.IsFolder(root):
			r.fail(item, "roots: %s is no folder of the repository", root)
		default:
			roots = append(roots, root)
		}
	}
	return roots
}

func (r *reader) sources(node *yaml.Node) (sources []Source) {
	for key, value := range r.entries(node, "sources") {
		ref, err := ParseSource(key.Value)
		if err != nil {
			r.fail(key, "sources: %w", err)
		} else if folder, ok := r.path(value, "sources"); ok {
			sources = append(sources, Source{Ref: ref, Folder: folder, Position: positionOf(key)})
		}
	}
	return sources
}

// ParseSource reads KIND/NAMESPACE/NAME.
func ParseSource(text string) (v1.ObjectReference, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return v1.ObjectReference{}, fmt.Errorf("%q is not KIND/NAMESPACE/NAME", text)
	}
	if !artifact.IsSource(parts[0]) && parts[0] != "HelmChart" {
		return v1.ObjectReference{}, fmt.Errorf("the kind must be GitRepository, OCIRepository, Bucket, ExternalArtifact or HelmChart, not %q", parts[0])
	}
	return v1.ObjectReference{Kind: parts[0], Namespace: parts[1], Name: parts[2]}, nil
}

func (r *reader) rule(node *yaml.Node) Rule {
	rule := Rule{Levels: map[string]Level{}}
	for key, value := range r.entries(node, "an item of checks", append([]string{"paths"}, r.checks...)...) {
		if key.Value != "paths" {
			if rule.Levels[key.Value] = Level(value.Value); !slices.Contains([]Level{Error, Warning, Off}, Level(value.Value)) {
				r.fail(value, "%s must be error, warning or off", key.Value)
			}
			continue
		}
		if len(value.Content) == 0 {
			r.fail(key, "paths must be a list with a path; without the field, the levels hold everywhere")
			continue
		}
		for _, item := range r.items(value, "paths") {
			pattern, ok := r.path(item, "paths")
			if rule.Paths = append(rule.Paths, pattern); ok && !doublestar.ValidatePattern(pattern) {
				r.fail(item, "paths: %s is no valid pattern", pattern)
			}
		}
	}
	return rule
}
