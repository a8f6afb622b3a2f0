// Package crds holds the generated CustomResourceDefinitions.
package crds

import (
	"bytes"
	"embed"
	"io/fs"
)

//go:embed manifests/*.yaml
var manifests embed.FS

// OperatorPrefix makes a comment of each line that only External Secrets Operator needs: its schema defaults. The chart knows it too.
const OperatorPrefix = "#eso "

// WithOperatorDefaults gives CRDs that serve External Secrets Operator as well.
func WithOperatorDefaults(documents []byte) []byte {
	return bytes.ReplaceAll(documents, []byte("\n"+OperatorPrefix), []byte("\n"))
}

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
