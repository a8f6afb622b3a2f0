package kustomization

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"inlay.dev/inlay/internal/flux/build"
)

const (
	// maxExpectedBuilds bounds the builds of other Kustomizations that are kept. One commit makes many prune, and each would build all the others.
	maxExpectedBuilds    = 2000
	expectedBuildTimeout = time.Minute
)

// expectedBuild is what another Kustomization will apply at the revision at hand.
type expectedBuild struct {
	objects  []object.ObjMetadata
	children []*kustomizev1.Kustomization
	// unsure are the objects that hold data, and that a wrong or missing variable may have misnamed.
	unsure []pattern
	// broken says that it cannot be built, so nothing tells what it is meant to have.
	broken bool
}

// mayWant is for an object that holds data, and is not among the objects.
func (f expectedBuild) mayWant(live *unstructured.Unstructured) bool {
	isClaimInside := func(id object.ObjMetadata) bool { return id.GroupKind == claimKind && id.Namespace == live.GetName() }
	return f.broken || utils.IsNamespace(live) && slices.ContainsFunc(f.objects, isClaimInside) ||
		slices.ContainsFunc(f.unsure, func(name pattern) bool { return name.matches(live) })
}

func (p *pass) expectedBuild(ctx context.Context, other *kustomizev1.Kustomization, thorough bool) (coming expectedBuild) {
	if status := &other.Status; !thorough && status.LastAppliedRevision == p.artifact.Revision && status.ObservedGeneration == other.Generation && status.Inventory != nil {
		for _, entry := range status.Inventory.Entries {
			if id, err := object.ParseObjMetadata(entry.ID); err == nil {
				coming.objects = append(coming.objects, id)
			}
		}
		return coming
	}

	if p.files == nil {
		var err error
		if p.files, err = p.fetcher.Fetch(ctx, p.artifact); err != nil {
			return expectedBuild{broken: true}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, expectedBuildTimeout)
	defer cancel()
	sibling := &pass{reconciler: p.reconciler, object: other.DeepCopy(), buildsOnly: true}
	if postBuild := sibling.object.Spec.PostBuild; postBuild != nil {
		// The revision may have yet to create them.
		for i := range postBuild.SubstituteFrom {
			postBuild.SubstituteFrom[i].Optional = true
		}
	}
	// What cannot be read or decrypted leaves most names as they are.
	variables, _, _ := sibling.variables(ctx)
	inputs, _ := json.Marshal([]any{p.artifact.Digest, other.Namespace, other.Spec, variables})
	key := sha256.Sum256(inputs)
	if known, found := p.expectedBuilds.Get(key); found {
		return known.(expectedBuild)
	}
	keyring, _ := sibling.keyring(ctx)
	if keyring != nil {
		defer keyring.Close()
	}
	built, err := build.Build(ctx, build.Input{
		Kustomization: sibling.object, Files: p.files, Variables: variables, Keyring: keyring,
		AllowRemoteBases: !p.options.NoRemoteBases, Preview: &build.Preview{},
	})
	coming = sibling.expectedBuildOf(built)
	coming.broken = err != nil
	p.expectedBuilds.Add(key, coming)
	return coming
}

func (p *pass) expectedBuildOf(result build.Result) (coming expectedBuild) {
	for i, built := range result.Objects {
		if written := result.Names[i]; mayHoldData(built) && len(p.variablesOutsideSpec(written)) > 0 {
			coming.unsure = append(coming.unsure, pattern{built.GroupVersionKind().GroupKind(), written})
		}
		coming.objects = append(coming.objects, object.UnstructuredToObjMetadata(built))
		child := &kustomizev1.Kustomization{}
		if built.GroupVersionKind().GroupKind() == kustomizationKind.GroupKind() && runtime.DefaultUnstructuredConverter.FromUnstructured(built.Object, child) == nil {
			coming.children = append(coming.children, child)
		}
	}
	return coming
}
