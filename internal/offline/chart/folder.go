package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/plaintext"
)

// Fetch gives the archive of a dependency.
type Fetch func(repository, name, version string) ([]byte, error)

// FromSource reads the folder or archive at a path. As source-controller does, it adds the dependencies that a folder's charts/ lacks, and not theirs.
func FromSource(source fs.FS, name string, fetch Fetch) (*Chart, error) {
	all := newFiles()
	isFolder, err := all.gather("", source, name)
	if err == nil && isFolder {
		err = all.addDependencies(source, name, fetch)
	}
	if err != nil {
		return nil, err
	}
	return newChart(all.content)
}

func (f *files) gather(prefix string, source fs.FS, name string) (isFolder bool, _ error) {
	info, err := fs.Stat(source, name)
	if err != nil {
		return false, fmt.Errorf("the source has no %s", name)
	} else if info.IsDir() {
		return true, f.read(prefix, source, name)
	}
	content, err := fs.ReadFile(source, name)
	if err != nil {
		return false, err
	}
	return false, f.unpack(prefix, content)
}

// dependencies gives those of the last file that lists any, so a lock wins.
func (f *files) dependencies() (found []*helm.Dependency, _ error) {
	for _, name := range []string{"Chart.yaml", "requirements.yaml", "Chart.lock", "requirements.lock"} {
		var list struct {
			Dependencies []*helm.Dependency `json:"dependencies"`
		}
		if err := yaml.Unmarshal(f.content[name], &list); err != nil {
			return nil, fmt.Errorf("its %s does not parse: %w", name, err)
		}
		if len(list.Dependencies) > 0 {
			found = list.Dependencies
		}
	}
	return found, nil
}

func (f *files) addDependencies(source fs.FS, name string, fetch Fetch) error {
	dependencies, err := f.dependencies()
	if err != nil {
		return err
	}
	present := f.subcharts()
	for i, dependency := range dependencies {
		if dependency == nil || present[dependency.Name] {
			continue
		}
		inner := fmt.Sprintf("charts/dependency-%d/", i)
		if folder, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
			err = f.addLocal(inner, source, path.Join(name, folder), dependency.Version)
		} else if !strings.Contains(dependency.Repository, "://") {
			err = errors.New("it is not in charts/, and its repository is no URL")
		} else if content, failure := fetch(dependency.Repository, dependency.Name, dependency.Version); failure != nil {
			err = failure
		} else {
			err = f.unpack(inner, content)
		}
		if err != nil {
			return fmt.Errorf("the dependency %s: %w", dependency.Name, err)
		}
	}
	return nil
}

func (f *files) addLocal(prefix string, source fs.FS, name, wanted string) error {
	if _, err := f.gather(prefix, source, name); err != nil {
		return err
	}
	metadata, err := metadataOf(f.content[prefix+"Chart.yaml"])
	if err != nil {
		return err
	}
	if !chartutil.IsCompatibleRange(wanted, metadata.Version) {
		return fmt.Errorf("%s has the version %q, and the chart or its lock file asks for %q", name, metadata.Version, wanted)
	}
	return nil
}

// subcharts gives the names of those directly below the chart.
func (f *files) subcharts() map[string]bool {
	names := map[string]bool{}
	for name, content := range f.content {
		if inner, below := strings.CutPrefix(name, "charts/"); below && path.Base(inner) == "Chart.yaml" && strings.Count(inner, "/") == 1 {
			// Helm reports one that does not parse.
			metadata, _ := metadataOf(content)
			names[metadata.Name] = true
		}
	}
	return names
}

// WithValuesFiles applies a HelmChart's valuesFiles, which read finds.
func (c *Chart) WithValuesFiles(template Template, read func(name string) ([]byte, bool)) (*Chart, error) {
	if len(template.ValuesFiles) == 0 {
		return c, nil
	}
	merged := map[string]any{}
	for i, name := range template.ValuesFiles {
		content, found := read(strings.TrimPrefix(path.Clean("/"+name), "/"))
		if !found && !template.IgnoreMissingValuesFiles {
			return nil, fmt.Errorf("valuesFiles[%d]: there is no %s", i, name)
		}
		values, err := loader.LoadValues(bytes.NewReader(plaintext.Decode(content)))
		if err != nil {
			return nil, fmt.Errorf("valuesFiles[%d]: %w", i, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	if len(merged) == 0 {
		return c, nil
	}
	return c.WithDefaults(merged)
}
