package chart

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"
)

var (
	word = regexp.MustCompile(`[\w-]+`)
	// prose matches the files that no template reads.
	prose = regexp.MustCompile(`(?:\.md|Chart\.yaml|values\.schema\.json|NOTES\.txt)$`)
)

// Chart is a chart with its subcharts. It never changes, and is safe for concurrent use.
type Chart struct {
	Name, Version string
	// Digest changes when any file does.
	Digest [sha256.Size]byte

	files map[string][]byte
	// load waits for the first rendering, which a diff may never ask for.
	load              func() (*helm.Chart, error)
	words             func() map[string]bool
	mentions, schemas sync.Map
}

// FromArchive reads a packaged chart, which may come from anyone.
func FromArchive(content []byte) (*Chart, error) {
	all := newFiles()
	if err := all.unpack("", content); err != nil {
		return nil, err
	}
	return newChart(all.content)
}

func metadataOf(content []byte) (metadata helm.Metadata, err error) {
	if len(content) == 0 {
		return metadata, errors.New("it has no Chart.yaml, or an empty one")
	}
	if err := yaml.Unmarshal(content, &metadata); err != nil {
		return metadata, fmt.Errorf("its Chart.yaml does not parse: %w", err)
	}
	return metadata, nil
}

func newChart(content map[string][]byte) (*Chart, error) {
	metadata, err := metadataOf(content["Chart.yaml"])
	if err != nil {
		return nil, err
	}
	c := &Chart{Name: metadata.Name, Version: metadata.Version, files: content}
	digest := sha256.New()
	var buffered []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(content)) {
		fmt.Fprintf(digest, "%q %d ", name, len(content[name]))
		digest.Write(content[name])
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: content[name]})
	}
	digest.Sum(c.Digest[:0])
	c.load = sync.OnceValues(func() (*helm.Chart, error) { return loader.LoadFiles(buffered) })
	c.words = sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for name, text := range content {
			if !prose.MatchString(name) {
				for _, found := range word.FindAll(text, -1) {
					words[string(found)] = true
				}
			}
		}
		return words
	})
	return c, nil
}

// Mentions reports whether a template, or a file that one could read, has the text.
func (c *Chart) Mentions(text string) bool {
	if known, asked := c.mentions.Load(text); asked {
		return known.(bool)
	}
	found := false
	for name, content := range c.files {
		found = found || bytes.Contains(content, []byte(text)) && !prose.MatchString(name)
	}
	c.mentions.Store(text, found)
	return found
}

// ReadFile gives one of its files.
func (c *Chart) ReadFile(name string) ([]byte, bool) {
	content, found := c.files[name]
	return content, found
}

// WithDefaults gives the chart with these values in the place of its values.yaml.
func (c *Chart) WithDefaults(values map[string]any) (*Chart, error) {
	text, err := yaml.Marshal(values)
	if err != nil {
		return nil, err
	}
	content := maps.Clone(c.files)
	content["values.yaml"] = text
	return newChart(content)
}

// editable copies what Helm changes as it enables subcharts, and puts those in an order, which its loader does not.
func editable(original *helm.Chart) *helm.Chart {
	result, metadata := *original, *original.Metadata
	result.Metadata, metadata.Dependencies = &metadata, nil
	for _, dependency := range original.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	var subcharts []*helm.Chart
	for _, subchart := range original.Dependencies() {
		subcharts = append(subcharts, editable(subchart))
	}
	slices.SortFunc(subcharts, func(a, b *helm.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	result.SetDependencies(subcharts...)
	return &result
}
