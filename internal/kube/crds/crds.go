// Package crds holds the generated CustomResourceDefinitions.
package crds

import (
	"embed"
	"io/fs"
)

//go:embed manifests/*.yaml
var manifests embed.FS

// Manifests gives the CRDs of the API groups, one YAML document each, every one starting with a separator.
func Manifests(groups ...string) ([][]byte, error) {
	var documents [][]byte
	for _, group := range groups {
		paths, err := fs.Glob(manifests, "manifests/"+group+"_*.yaml")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			document, err := manifests.ReadFile(path)
			if err != nil {
				return nil, err
			}
			documents = append(documents, document)
		}
	}
	return documents, nil
}
