package apischema

import (
	"bytes"
	"context"
	_ "embed" // For Flux's CRDs.
	"fmt"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/kube/crds"
	"inlay.dev/inlay/internal/kube/schemas"
)

// fluxRelease is that of hack/tools.txt, whose minor number is FluxMinor.
const fluxRelease = "Flux 2.8"

// FluxMinor is the release of Flux 2 whose CRDs are compiled in.
const FluxMinor = 8

//go:embed flux.jsonl
var fluxLines []byte

type definitions map[schema.GroupKind]*unstructured.Unstructured

// add takes a CRD that is compiled in, and so parses.
func (d definitions) add(encoded []byte) {
	crd := &unstructured.Unstructured{}
	utilruntime.Must(crd.UnmarshalJSON(encoded))
	kind, _ := schemas.DefinedBy(crd)
	d[kind] = crd
}

// Flux Operator adds its own kinds to those that an Alert or Receiver may name.
const (
	eventKinds    = `"enum":["Bucket","GitRepository","Kustomization",`
	operatorKinds = `"FluxInstance","ResourceSet","ResourceSetInputProvider",`
)

var fluxCRDs = sync.OnceValue(func() definitions {
	all := definitions{}
	for line := range bytes.Lines(fluxLines) {
		if line[0] != '#' {
			all.add(bytes.ReplaceAll(line, []byte(eventKinds), []byte(eventKinds+operatorKinds)))
		}
	}
	return all
})

var ownByGroup sync.Map

// ownCRDs gives Inlay's CRDs of an API group.
func ownCRDs(group string) definitions {
	once, _ := ownByGroup.LoadOrStore(group, sync.OnceValue(func() definitions {
		all := definitions{}
		// It fails only for a group that is no name of Inlay's.
		documents, _ := crds.Manifests(group)
		for _, document := range documents {
			encoded, err := yaml.YAMLToJSON(document)
			utilruntime.Must(err)
			all.add(encoded)
		}
		return all
	}))
	return once.(func() definitions)()
}

// maxGroupEdits covers a group that lacks its ".io".
const maxGroupEdits = 3

// isNearFlux reports whether a group is a misspelling of one of Flux's.
func isNearFlux(group string) bool {
	// Most groups need not wait for the CRDs to be parsed.
	if !strings.Contains(group, "toolkit") && !strings.Contains(group, "flux") {
		return false
	}
	for known := range fluxCRDs() {
		if levenshtein.ComputeDistance(group, known.Group) <= maxGroupEdits {
			return true
		}
	}
	return false
}

func (c *Checker) checkFlux(ctx context.Context, in Input) []Fault {
	kind := in.Object.GroupVersionKind().GroupKind()
	if crd := fluxCRDs()[kind]; crd != nil {
		faults := c.checkCustom(ctx, in, crd, OldFlux)
		for i, fault := range faults {
			if fault.Cause == UnknownField && mayBeNew(fault.Field, crd.Object) {
				faults[i] = Fault{NewFlux, fault.Field, fault.Message + " in " + fluxRelease}
			}
		}
		return faults
	}
	var faults []Fault
	for known := range fluxCRDs() {
		if known.Kind == kind.Kind && kind.Group != "helm.fluxcd.io" {
			return []Fault{{Field: "apiVersion", Message: fmt.Sprintf("the group of %s is %s", kind.Kind, known.Group)}}
		}
		if known.Group == kind.Group {
			faults = []Fault{{Field: "kind", Message: fmt.Sprintf("%s has no kind %s in %s", fluxRelease, kind.Kind, kind.Group)}}
		}
	}
	return faults
}
