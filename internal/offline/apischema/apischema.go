// Package apischema finds, with no cluster, what the API server would refuse in an object.
//
// A built-in kind is checked against its Go type and the rules that are most often broken, and any other against its CRD.
package apischema

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"inlay.dev/inlay/internal/offline/placeholder"
)

// Cause sorts faults by what may excuse them.
type Cause int

// The causes.
const (
	Invalid Cause = iota
	// UnknownField is refused by server-side apply, and dropped by other ways to write.
	UnknownField
	// Missing is no fault where the object only adds to one that exists.
	Missing
	NoNamespace
	// OldFlux is an API version that an older release of Flux may serve.
	OldFlux
	// NewFlux is a field that a later release of Flux may have.
	NewFlux
	// Unsure fails only some clusters, or none.
	Unsure
)

// Fault is one reason for a refusal. It may quote a value.
type Fault struct {
	Cause          Cause
	Field, Message string
}

func (f Fault) String() string { return strings.TrimPrefix(f.Field+": "+f.Message, ": ") }

// Checker is safe for concurrent use.
type Checker struct {
	// Version is that of Kubernetes, or nil.
	Version *version.Version

	compiled sync.Map
}

// Input is an object and what is known around it.
type Input struct {
	Object *unstructured.Unstructured
	// CRD is that of the object's kind, if the repository has it.
	CRD *unstructured.Unstructured
	// HasVariables says that a ${NAME} may yet be substituted.
	HasVariables bool
}

// isOpen reports whether a text stands for a value that is not known, and so may well be valid.
func (in Input) isOpen(text string) bool {
	return in.HasVariables && strings.Contains(text, "${") || placeholder.Pattern.MatchString(text)
}

// Check gives nothing for a kind whose schema is not known.
func (c *Checker) Check(ctx context.Context, in Input) (faults []Fault) {
	kind := in.Object.GroupVersionKind()
	switch {
	case in.isOpen(in.Object.GetAPIVersion() + kind.Kind):
	case kind.Empty():
		faults = []Fault{{Field: "apiVersion", Message: "must be VERSION or GROUP/VERSION"}}
	case in.CRD != nil:
		faults = c.checkCustom(ctx, in, in.CRD, Invalid)
	case builtIn().IsGroupRegistered(kind.Group) || !strings.Contains(kind.Group, "."):
		// The group of a CRD must have a dot.
		faults = c.checkBuiltIn(in)
	case strings.HasSuffix(kind.Group, ".fluxcd.io") || isNearFlux(kind.Group):
		faults = c.checkFlux(ctx, in)
	default:
		if crd := ownCRDs(kind.Group)[kind.GroupKind()]; crd != nil {
			faults = c.checkCustom(ctx, in, crd, Invalid)
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(faults)
}

var noNamespace = Fault{NoNamespace, "metadata.namespace", "is missing; set it here, in the kustomization file, or by the Kustomization's spec.targetNamespace"}
