// Package generator makes the artifacts of Flux's ArtifactGenerators, in memory.
package generator

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fluxcd/pkg/runtime/transform"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// The names of source-watcher's API.
const (
	Group = "source.extensions.fluxcd.io"
	Kind  = "ArtifactGenerator"
)

// Spec is that of an ArtifactGenerator.
type Spec struct {
	Sources   []Source   `json:"sources"`
	Artifacts []Artifact `json:"artifacts"`
	// PathPattern, if set, makes the Artifacts templates for each folder that it matches.
	PathPattern    string `json:"pathPattern"`
	CommonMetadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"commonMetadata"`
}

// Source is one input, which copies name by its alias.
type Source struct {
	Alias     string `json:"alias"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Artifact describes one ExternalArtifact.
type Artifact struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Copy      []Copy `json:"copy"`
	// InputsFrom names a file of further inputs for ResourceSets.
	InputsFrom string `json:"inputsFrom"`
}

// Copy is one operation, with the meaning of cp.
type Copy struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
	Optional bool     `json:"optional"`
}

// Alias names the source that the operation reads.
func (c Copy) Alias() string { return AliasOf(c.From) }

// AliasOf takes @ALIAS/PATH.
func AliasOf(reference string) string {
	alias, _, _ := strings.Cut(strings.TrimPrefix(reference, "@"), "/")
	return alias
}

// Generate takes the sources' files by alias. Its errors start with the path of a field in the Artifact.
func (a Artifact) Generate(sources map[string]*tree.Tree) (*tree.Tree, error) {
	files := map[string]*tree.File{}
	for i, operation := range a.Copy {
		if err := operation.run(sources[operation.Alias()], files); err != nil {
			return nil, fmt.Errorf("copy[%d]: %w", i, err)
		}
	}
	return tree.New(files), nil
}

func (c Copy) run(source *tree.Tree, files map[string]*tree.File) error {
	pattern, fromAlias := strings.CutPrefix(c.From, "@"+c.Alias()+"/")
	target, toArtifact := strings.CutPrefix(c.To, "@artifact/")
	switch {
	case !fromAlias || source == nil:
		return errors.New("from must be @ALIAS/PATH, with the alias of one of spec.sources")
	case !toArtifact || slices.Contains(strings.Split(target, "/"), "..") || path.IsAbs(target):
		return errors.New("to must be @artifact/PATH, with a path inside the artifact")
	case !doublestar.ValidatePattern(pattern) || slices.ContainsFunc(c.Exclude, func(text string) bool { return !doublestar.ValidatePattern(text) }):
		return errors.New("from or exclude has a malformed pattern")
	}
	places := destinations(source, path.Clean(pattern), target, files)
	if len(places) == 0 && !c.Optional {
		return fmt.Errorf("no file matches %s", c.From)
	}
	base, _ := doublestar.SplitPattern(pattern)
	for _, name := range slices.Sorted(maps.Keys(places)) {
		excludes := func(exclude string) bool {
			return slices.ContainsFunc([]string{name, strings.TrimPrefix(name, base+"/"), path.Base(name)}, func(form string) bool {
				return doublestar.MatchUnvalidated(exclude, form)
			})
		}
		if slices.ContainsFunc(c.Exclude, excludes) {
			continue
		}
		if err := c.place(source.File(name), places[name], target, files); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// destinations gives, for each file that pattern selects, its path in the artifact.
func destinations(source *tree.Tree, pattern, target string, files map[string]*tree.File) map[string]string {
	if source.File(pattern) != nil {
		if target == "" || strings.HasSuffix(target, "/") || tree.New(files).IsFolder(path.Clean(target)) {
			target = path.Join(target, path.Base(pattern))
		}
		return map[string]string{pattern: path.Clean(target)}
	}
	base, _ := doublestar.SplitPattern(pattern)
	if source.IsFolder(pattern) {
		// A folder is copied with its name.
		base, pattern = path.Dir(pattern), path.Join(pattern, "**")
	}
	places := map[string]string{}
	for _, name := range source.Names() {
		if doublestar.MatchUnvalidated(pattern, name) {
			places[name] = path.Join(target, strings.TrimPrefix(name, base+"/"))
		}
	}
	return places
}

func (c Copy) place(file *tree.File, name, target string, files map[string]*tree.File) (err error) {
	switch c.Strategy {
	case "", "Overwrite":
		files[name] = file
	case "Merge":
		files[name], err = merge(files[name], file)
	case "Extract":
		if strings.HasSuffix(file.Origin, ".tgz") || strings.HasSuffix(file.Origin, ".tar.gz") {
			err = extract(file, target, files)
		}
	default:
		err = fmt.Errorf("the strategy must be Overwrite, Merge or Extract, not %q", c.Strategy)
	}
	return err
}

func extract(file *tree.File, folder string, files map[string]*tree.File) error {
	archive, err := file.Read()
	if err != nil {
		return err
	}
	unpacked, err := artifact.Unpack(archive)
	if err != nil {
		return err
	}
	for name, content := range unpacked.Files() {
		files[path.Join(folder, name)] = tree.NewFile(path.Join(file.Origin, name), content)
	}
	return nil
}

// merge combines two YAML files as Helm does its values.
func merge(earlier, later *tree.File) (*tree.File, error) {
	if earlier == nil {
		return later, nil
	}
	merged := map[string]any{}
	for _, file := range []*tree.File{earlier, later} {
		var values map[string]any
		content, err := file.Read()
		if err != nil {
			return nil, err
		}
		if yaml.Unmarshal(content, &values) != nil {
			return nil, fmt.Errorf("%s is not a YAML map, so it cannot be merged", file.Origin)
		}
		merged = transform.MergeMaps(merged, values)
	}
	content, err := yaml.Marshal(merged)
	result := tree.NewFile(later.Origin, content)
	result.Parts = []*tree.File{earlier, later}
	return result, err
}
