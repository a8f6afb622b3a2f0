package kustomization

import (
	"context"
	"errors"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"inlay.dev/inlay/internal/flux/apply"
)

// admit refuses what no retry can fix.
func (p *pass) admit(context.Context) error {
	var known struct {
		Spec kustomizev1.KustomizationSpec `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(map[string]any{"spec": p.raw.Object["spec"]}, &known, true); err != nil {
		return stalled(meta.ReconciliationFailedReason, "the cluster's CRD is newer than the API that Inlay serves: %w", err)
	}
	if err := p.admitReferences(); err != nil {
		return err
	}
	if decryption := p.object.Spec.Decryption; decryption != nil && decryption.ServiceAccountName != "" && !p.options.Gates.ObjectLevelWorkloadIdentity {
		return stalled(meta.FeatureGateDisabledReason, "spec.decryption.%w", errNoWorkloadIdentity)
	}

	var err error
	p.policy, err = apply.NewPolicy(p.object, p.applyOptions())
	if _, unparsed := errors.AsType[apply.ExpressionError](err); unparsed {
		return stalled(meta.InvalidCELExpressionReason, "%w", err)
	} else if err != nil {
		return stalled(meta.ReconciliationFailedReason, "%w", err)
	}
	return nil
}

func (p *pass) admitReferences() error {
	source := sourceOf(p.object)
	if source.Kind == externalArtifactKind && !p.options.Gates.ExternalArtifact {
		return stalled(accessDeniedReason, "spec.sourceRef.kind: ExternalArtifact needs --feature-gates=ExternalArtifact=true")
	}
	if !slices.Contains(p.sourceKinds(), source.Kind) {
		return stalled(meta.ArtifactFailedReason, "spec.sourceRef.kind: %s is not supported", source.Kind)
	}
	if !p.options.NoCrossNamespaceRefs {
		return nil
	}
	const forbidden = "is in another namespace, which --no-cross-namespace-refs forbids"
	if source.Namespace != p.object.Namespace {
		return stalled(accessDeniedReason, "spec.sourceRef: %s %s", source, forbidden)
	}
	for i, dependency := range dependenciesOf(p.object) {
		if dependency.Namespace != p.object.Namespace {
			return stalled(accessDeniedReason, "spec.dependsOn[%d]: %s %s", i, dependency, forbidden)
		}
	}
	return nil
}

func (p *pass) applyOptions() apply.Options {
	return apply.Options{
		Concurrent:        p.options.ConcurrentSSA,
		OverrideManagers:  p.options.OverrideManagers,
		CacheStatus:       !p.options.Gates.DisableStatusPollerCache,
		FailFast:          !p.options.Gates.DisableFailFastBehavior,
		CustomStageKinds:  p.options.CustomStageKinds,
		MigrateAPIVersion: p.options.Gates.MigrateAPIVersion,
		Timeout:           p.timeout(),
		DefinitionTimeout: p.options.DefinitionTimeout,
	}
}
