package apply

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AwaitHealth waits for the objects of spec.healthChecks or, under spec.wait, for those that were applied.
func (a *Applier) AwaitHealth(ctx context.Context, applied []*unstructured.Unstructured, superseded <-chan struct{}) error {
	checked := object.UnstructuredSetToObjMetadataSet(applied)
	if !a.kustomization.Spec.Wait {
		var err error
		if checked, err = a.healthChecks(); err != nil {
			return err
		}
	}
	if a.kustomization.Spec.KubeConfig == nil {
		// A Kustomization that applies itself cannot be Ready before this wait has ended.
		checked = checked.Diff(object.ObjMetadataSet{{
			GroupKind: schema.GroupKind{Group: group, Kind: kustomizev1.KustomizationKind}, Namespace: a.kustomization.Namespace, Name: a.kustomization.Name,
		}})
	}
	return a.await(ctx, checked, utils.ExtractJobsWithTTL(applied), a.options.Timeout, superseded)
}

func (a *Applier) healthChecks() (object.ObjMetadataSet, error) {
	var checked object.ObjMetadataSet
	for i, check := range a.kustomization.Spec.HealthChecks {
		// Flux's first API had only workloads to check, and no apiVersion.
		version, err := schema.ParseGroupVersion(cmp.Or(check.APIVersion, "apps/v1"))
		if err != nil {
			return nil, fmt.Errorf("spec.healthChecks[%d].apiVersion: %w", i, err)
		}
		id := object.ObjMetadata{GroupKind: version.WithKind(check.Kind).GroupKind(), Namespace: check.Namespace, Name: check.Name}
		// A kind that is not served yet may come while the check waits.
		if mapping, err := a.client.RESTMapper().RESTMapping(id.GroupKind); err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
			id.Namespace = ""
		} else if err == nil {
			id.Namespace = cmp.Or(id.Namespace, a.kustomization.Namespace)
		}
		checked = append(checked, id)
	}
	return checked, nil
}
