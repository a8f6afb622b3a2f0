package build

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// placementFields are those whose change makes a kind's controller remove what it has installed, and install it anew.
var placementFields = map[schema.GroupKind][]string{
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}: {"spec.releaseName", "spec.targetNamespace", "spec.storageNamespace", "spec.chart.spec.chart"},
	{Group: "argoproj.io", Kind: "Application"}:            {"spec.destination.namespace", "spec.destination.server", "spec.destination.name", "spec.source.helm.releaseName"},
}

// Placement has the values of an object's placementFields, by their paths. It is empty for most kinds.
type Placement map[string]string

// PlacementOf gives an empty text for a field that is unset.
func PlacementOf(object *unstructured.Unstructured) Placement {
	placement := Placement{}
	for _, field := range placementFields[object.GroupVersionKind().GroupKind()] {
		// The API server refuses any other type.
		placement[field], _, _ = unstructured.NestedString(object.Object, strings.Split(field, ".")...)
	}
	return placement
}
