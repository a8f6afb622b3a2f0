// Package build turns a Flux Kustomization and its source's files into objects: kustomize, decrypt, substitute.
//
// It needs no cluster and writes no decrypted byte to disk. Builds can run in parallel.
// No error holds a decrypted value or the value of a variable.
package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/pkg/template"
)

// ErrPathNotFound means that spec.path is not a folder of the source.
var ErrPathNotFound = errors.New("kustomization path not found")

// Input is all that a build depends on. Build changes none of it.
type Input struct {
	Kustomization *kustomizev1.Kustomization
	// Files is the whole source.
	Files fs.FS
	// Revision names the source's revision in errors. It may be empty.
	Revision string
	// Variables keep their line breaks. MergeVariables gives them.
	Variables map[string]string
	// VariablesErr says why there are none. It fails the build unless every object is exempt, as when the build makes its own variables.
	VariablesErr error
	// Schema, if set, describes a kind that is neither compiled in nor defined in the build. It gives nil for one that it does not know.
	Schema func(schema.GroupVersionKind) (template.Schema, error)
	// Secret reports whether a variable's value must stay out of messages. If it is nil, none must.
	Secret func(name string) bool
	// Keyring is needed if spec.decryption is set. Make it with SkipMAC, since kustomize changes what the MAC covers.
	Keyring *sops.Keyring
	// AllowRemoteBases lets kustomize download files and clone repositories.
	AllowRemoteBases bool
	// Strict makes an unset variable with no default an error.
	Strict bool
	// Preview is nil for a build that will be applied.
	Preview *Preview
}

// Preview makes a build show as much as it can without a cluster. Keyring may be nil, what no key opens becomes
// placeholders, and an object's fault goes into Result.Remarks and does not stop the others.
type Preview struct {
	// Assume is set where there are variables whose names are unknown. It gives the text for one that is not set.
	Assume func(name string) string
}

// Remark is what a preview found out about one object.
type Remark struct {
	// Err is the fault that would fail the build. The object is unfinished.
	Err error
	// Unset lists, sorted, the object's variables that were not set and would fail a strict build.
	Unset []string
	// Changed lists where Flux's substitution would give something else, and Unprotected the strings that
	// should hold a document and do not. Their paths may hold decrypted keys.
	Changed, Unprotected []paste.Place
	// Halved says that the object is among those of Result.Halved.
	Halved bool
}

// Result is the outcome of a build.
type Result struct {
	// Objects are in kustomize's order.
	Objects []*unstructured.Unstructured
	// Names has an entry for each of the Objects: its namespace and name before substitution.
	Names []types.NamespacedName
	// Placements has those of the Objects that have one, as they were before substitution.
	Placements map[*unstructured.Unstructured]Placement
	// Unset lists, sorted, the variables that were not set and became empty.
	Unset []string
	// Halved names, as the manifests do, the objects in which a decrypted $$ became $.
	Halved []string
	// Exempt says that no object takes variables.
	Exempt bool
	// Read lists, sorted, the files of the source that kustomize read.
	Read []string
	// Remarks has an entry for each of the Objects, in a preview.
	Remarks []Remark
	// Decrypted says that a key opened something.
	Decrypted bool
	// Locked, in a preview, says why the Keyring did not open something.
	Locked error
	// LeftOut, in a preview, says that a patch, manifest or env file is missing, since even the names in it are encrypted.
	LeftOut bool

	secrets *secrets
}

// Build gives the objects that a Kustomization applies, without the labels that name their owner.
func Build(ctx context.Context, input Input) (Result, error) {
	var result Result
	var err error
	// kustomize takes no context. A build that is left behind ends at its next read.
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			// kustomize panics on some malformed manifests, and the panic's value could quote them.
			if recover() != nil {
				err = errors.New("kustomize build failed: it crashed on a malformed manifest, patch or OpenAPI schema")
			}
		}()
		result, err = build(ctx, input)
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return Result{}, fmt.Errorf("the build did not finish: %w", context.Cause(ctx))
	}
}

func build(ctx context.Context, input Input) (Result, error) {
	hidden := newSecrets(input.Kustomization)
	decrypter, err := newDecrypter(input, hidden)
	if err != nil {
		return Result{}, err
	}
	objects, read, err := kustomize(ctx, input, decrypter)
	if err != nil {
		return Result{}, err
	}

	substituter := newSubstituter(input, hidden, objects)
	seen := identities{}
	complete := func(object *unstructured.Unstructured, name redact.Name) error {
		if err := decrypter.object(ctx, object); err != nil {
			return fmt.Errorf("decryption failed for %s: %w", name, err)
		}
		if err := substituter.object(object); err != nil {
			return fmt.Errorf("post build failed for %s: %w", name, err)
		}
		if err := finish(object, input.Kustomization.Spec.CommonMetadata, seen); err != nil {
			return fmt.Errorf("%s: %s", name, hidden.mask(err.Error()))
		}
		if err := decrypter.checkCiphertext(object); err != nil {
			return fmt.Errorf("decryption failed for %s: %w", name, err)
		}
		hidden.note(object, name)
		return nil
	}

	result := Result{Objects: make([]*unstructured.Unstructured, 0, len(objects)), Placements: map[*unstructured.Unstructured]Placement{}, Read: read, secrets: hidden}
	for _, object := range objects {
		substituter.notes = newNotes()
		written := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		if placement := PlacementOf(object); len(placement) > 0 {
			result.Placements[object] = placement
		}
		// From here on, the object's own name can hold a value.
		name := nameOf(object)
		err := complete(object, name)
		if err != nil && input.Preview == nil {
			return Result{}, err
		}
		result.Unset = slices.AppendSeq(result.Unset, maps.Keys(substituter.unset))
		if isKustomizeConfig(object) {
			continue
		}
		result.Objects, result.Names = append(result.Objects, object), append(result.Names, written)
		if substituter.halved {
			result.Halved = append(result.Halved, hidden.mask(name.String()))
		}
		if input.Preview != nil {
			result.Remarks = append(result.Remarks, substituter.remark(err))
		}
	}
	slices.Sort(result.Unset)
	result.Unset, result.Exempt = slices.Compact(result.Unset), !substituter.needed
	result.Decrypted, result.Locked, result.LeftOut = decrypter.opened, decrypter.locked, decrypter.leftOut
	return result, nil
}
