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
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/plaintext"
)

// Fetch gives the archive of a dependency.
type Fetch func(repository, name, version string) ([]byte, error)

// FromSource reads the folder or archive at a path. As source-controller does, it adds the dependencies that charts/ lacks.
func FromSource(source fs.FS, name string, fetch Fetch) (*Chart, error) {
	all := newFiles()
	if err := all.gather("", source, name, fetch); err != nil {
		return nil, err
	}
	return newChart(all.content)
}

func (f *files) gather(prefix string, source fs.FS, name string, fetch Fetch) error {
	switch info, err := fs.Stat(source, name); {
	case err != nil:
		return fmt.Errorf("the source has no %s", name)
	case !info.IsDir():
		content, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		return f.unpack(prefix, content)
	}
	if err := f.read(prefix, source, name); err != nil {
		return err
	}
	metadata, err := metadataOf(f.content[prefix+"Chart.yaml"])
	if err != nil {
		return err
	}
	var lock helm.Lock
	if err := yaml.Unmarshal(f.content[prefix+"Chart.lock"], &lock); err != nil {
		return fmt.Errorf("its Chart.lock does not parse: %w", err)
	}
	if len(lock.Dependencies) > 0 {
		metadata.Dependencies = lock.Dependencies
	}
	present := f.subcharts(prefix)
	for i, dependency := range metadata.Dependencies {
		if dependency == nil || present[dependency.Name] {
			continue
		}
		inner := fmt.Sprintf("%scharts/dependency-%d/", prefix, i)
		if folder, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
			err = f.gather(inner, source, path.Join(name, folder), fetch)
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

// subcharts gives the names of those directly below a chart.
func (f *files) subcharts(prefix string) map[string]bool {
	names := map[string]bool{}
	for name, content := range f.content {
		if inner, below := strings.CutPrefix(name, prefix+"charts/"); below && path.Base(inner) == "Chart.yaml" && strings.Count(inner, "/") == 1 {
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
