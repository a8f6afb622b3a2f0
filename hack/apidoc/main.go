// Command apidoc prints the field reference, as Markdown, for the CRD files that it is given.
package main

import (
	"fmt"
	"log"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	page, err := reference(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	if _, err := fmt.Print(page); err != nil {
		log.Fatal(err)
	}
}

func readCRD(path string) (*apiextensionsv1.CustomResourceDefinition, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(text, &crd); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &crd, nil
}
