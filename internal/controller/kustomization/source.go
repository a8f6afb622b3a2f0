package kustomization

import (
	"cmp"
	"context"
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/kube"
)

const externalArtifactKind = "ExternalArtifact"

func (r *reconciler) sourceKinds() []string {
	kinds := []string{"GitRepository", "OCIRepository", "Bucket"}
	if r.options.Gates.ExternalArtifact {
		kinds = append(kinds, externalArtifactKind)
	}
	return kinds
}

func sourceOf(object *kustomizev1.Kustomization) v1.ObjectReference {
	source := object.Spec.SourceRef
	return v1.ObjectReference{Kind: source.Kind, Namespace: cmp.Or(source.Namespace, object.Namespace), Name: source.Name}
}

// findArtifact reads the source live, so that a reconcile which follows one of the source sees what that has fetched.
func (p *pass) findArtifact(ctx context.Context) error {
	ref := sourceOf(p.object)
	source := empty(artifact.SourceAPI.WithKind(ref.Kind))
	served, err := p.watchSources(source.GroupVersionKind())
	if served && err == nil {
		err = p.cluster.GetAPIReader().Get(ctx, keyOf(ref), source)
	} else if err == nil {
		err = kube.ErrUnknownKind
	}
	if apierrors.IsNotFound(err) {
		return failure{fmt.Errorf("spec.sourceRef: %s not found", ref), meta.ArtifactFailedReason, bySource}
	} else if err != nil {
		return failure{fmt.Errorf("spec.sourceRef: %s: %w", ref, err), meta.ArtifactFailedReason, bySourceBackoff}
	}
	var offers bool
	if p.artifact, offers = artifact.Of(source); !offers {
		return failure{fmt.Errorf("spec.sourceRef: %s has no artifact yet", ref), meta.ArtifactFailedReason, bySource}
	}
	return nil
}

func keyOf(ref v1.ObjectReference) client.ObjectKey {
	return client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
}
