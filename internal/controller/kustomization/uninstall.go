package kustomization

import (
	"context"
	"fmt"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/kube"
)

const resourceName = "kustomizations"

// crdIsGoing reports whether Flux is being uninstalled. Every Kustomization is then deleted, and no one means its objects to go with it.
func (r *reconciler) crdIsGoing(ctx context.Context) (bool, error) {
	crd := kube.Metadata(kube.CRDKind)
	switch err := r.cluster.GetAPIReader().Get(ctx, client.ObjectKey{Name: resourceName + "." + kustomizev1.GroupVersion.Group}, crd); {
	case apierrors.IsForbidden(err):
		return r.refusesCreation(ctx)
	case apierrors.IsNotFound(err):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("reading the Kustomization CRD: %w", err)
	}
	return crd.GetDeletionTimestamp() != nil, nil
}

// refusesCreation is for a controller with no cluster-wide rights: discovery drops the verb create from a kind whose CRD is terminating.
func (r *reconciler) refusesCreation(ctx context.Context) (bool, error) {
	served, err := discovery.NewDiscoveryClientForConfigAndClient(r.cluster.GetConfig(), r.cluster.GetHTTPClient())
	if err != nil {
		return false, err
	}
	resources, err := served.ServerResourcesForGroupVersionWithContext(ctx, kustomizev1.GroupVersion.String())
	if err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	return !slices.ContainsFunc(resources.APIResources, func(resource metav1.APIResource) bool {
		return resource.Name == resourceName && slices.Contains(resource.Verbs, "create")
	}), nil
}
