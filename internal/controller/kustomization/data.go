package kustomization

import (
	"slices"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"inlay.dev/inlay/internal/kube"
)

var claimKind = schema.GroupKind{Kind: "PersistentVolumeClaim"}

// dataKinds are those whose deletion can take data with it.
var dataKinds = []schema.GroupKind{
	{Kind: "Namespace"}, claimKind, {Kind: "PersistentVolume"}, kube.CRDKind.GroupKind(),
	// The controllers of these delete what they have applied, which may be any of the others.
	kustomizationKind.GroupKind(),
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
	{Group: "fluxcd.controlplane.io", Kind: "ResourceSet"},
	{Group: "argoproj.io", Kind: "Application"},
	{Group: "argoproj.io", Kind: "ApplicationSet"},
}

// mayHoldData is for a manifest or an entry of an inventory, of which only the kind tells.
func mayHoldData(object *unstructured.Unstructured) bool {
	return slices.Contains(dataKinds, object.GroupVersionKind().GroupKind())
}

// holdsData is false for a Kustomization that would delete nothing of those kinds. Holding it would only leave it to fight its successor.
func holdsData(live *unstructured.Unstructured) bool {
	var child kustomizev1.Kustomization
	if live.GroupVersionKind().GroupKind() != kustomizationKind.GroupKind() || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &child) != nil {
		return mayHoldData(live)
	}
	return deletesObjects(&child) && slices.ContainsFunc(child.Status.Inventory.Entries, func(entry kustomizev1.ResourceRef) bool {
		id, err := object.ParseObjMetadata(entry.ID)
		return err != nil || slices.Contains(dataKinds, id.GroupKind)
	})
}
