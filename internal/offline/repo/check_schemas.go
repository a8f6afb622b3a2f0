package repo

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"inlay.dev/inlay/internal/offline/apischema"
)

// CheckSchemas finds what the API server would refuse.
func CheckSchemas(ctx context.Context, r *Repository) []Finding {
	w, objects := r.snapshot, Objects(r.Units)
	checker, fluxMinor := &apischema.Checker{Version: w.options.Settings.KubernetesVersion}, pinnedFlux(objects)
	findings := make([][]Finding, len(objects))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, object := range objects {
		// Rendering has checked ExternalSecrets, their stores and their targets.
		if _, writes := externalSpec(object); writes || isStore(object) || object.ExternalSecret != nil || ctx.Err() != nil {
			continue
		}
		group.Go(func() error {
			input := apischema.Input{Object: object.Real, HasVariables: object.Owner == w.root}
			if crd := w.crds[crdID(object.key.Cluster, object.Real.GroupVersionKind().GroupKind())]; crd != nil {
				input.CRD = crd.Real
			}
			for _, fault := range certainFaults(ctx, checker, input, object) {
				if severity := w.severityOf(fault, object, fluxMinor); severity != "" {
					findings[i] = append(findings[i], object.Finding(severity, SchemaCheck, redactSecrets(fault.String(), object)))
				}
			}
			findings[i] = append(findings[i], shortenedVersions(object)...)
			return nil
		})
	}
	// No function fails.
	_ = group.Wait()
	return slices.Concat(findings...)
}

// certainFaults leaves out those that a chart makes of a placeholder, as int makes 0 of it: they go away with another value.
func certainFaults(ctx context.Context, checker *apischema.Checker, input apischema.Input, object *Object) []apischema.Fault {
	faults := checker.Check(ctx, input)
	if len(faults) == 0 || !object.Owner.IsRelease() {
		return faults
	}
	built := object.Owner.built()
	index := slices.Index(built, object)
	for _, objects := range object.Owner.outcome.installed.alternatives() {
		if index < 0 || len(objects) != len(built) || objects[index].GroupVersionKind() != object.Real.GroupVersionKind() {
			continue
		}
		input.Object = inNamespace(objects[index], object.Real.GetNamespace())
		others := checker.Check(ctx, input)
		// A stand-in of the wrong type can keep the rules from being checked at all.
		if slices.ContainsFunc(others, func(other apischema.Fault) bool { return !hasFaultAt(faults, other.Field) }) {
			continue
		}
		faults = slices.DeleteFunc(faults, func(fault apischema.Fault) bool { return !hasFaultAt(others, fault.Field) })
	}
	return faults
}

func hasFaultAt(faults []apischema.Fault, field string) bool {
	return slices.ContainsFunc(faults, func(fault apischema.Fault) bool { return fault.Field == field })
}

// severityOf gives nothing for what is no fault of this object.
func (w *snapshot) severityOf(fault apischema.Fault, object *Object, fluxMinor int) Severity {
	policy := strings.ToLower(object.text("metadata", "annotations", "kustomize.toolkit.fluxcd.io/ssa"))
	switch cause := fault.Cause; {
	case policy == "ignore" || strings.EqualFold(object.text("metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile"), "disabled"):
		return ""
	case cause == apischema.NoNamespace && (object.Owner == w.root || !object.Owner.isKustomization() || object.isFromChart()):
		// Whatever applies it may give it one.
		return ""
	case cause == apischema.Missing && w.mayAddToOther(object, policy),
		cause == apischema.UnknownField && object.isFromChart(),
		cause == apischema.OldFlux && mayServeBeta(fluxMinor, object),
		cause == apischema.NewFlux && fluxMinor > apischema.FluxMinor,
		cause == apischema.Unsure,
		// The fault may only follow from the variable, which has its own finding.
		len(object.remark.Unset) > 0 && cause != apischema.UnknownField:
		return Warning
	}
	return Error
}

// mayAddToOther reports whether an object may be only the fields that Flux sets on one which the cluster has.
func (w *snapshot) mayAddToOther(object *Object, policy string) bool {
	return policy == "merge" || object.key.Namespace == "kube-system" && !strings.Contains(object.key.Group, ".") ||
		slices.ContainsFunc(w.existing, func(other *Object) bool { return other.key == object.key })
}

func (o *Object) isFromChart() bool { return o.Owner != nil && o.Owner.key.Group == releaseGroup }

const (
	unknownFlux       = -1
	ociRepositoryKind = "OCIRepository"
)

// pinnedFlux gives the minor release of Flux 2 that a FluxInstance or its chart's values name. Without a number, that is the latest.
// With no FluxInstance, only recent kinds tell.
func pinnedFlux(objects []*Object) int {
	for _, object := range objects {
		place := []string{"spec", "values", "instance"}
		if object.key.Kind == instanceKind {
			place = place[:1]
		} else if object.key.Group != releaseGroup || object.key.Name != "flux-instance" && object.text(append(place, "sync", "url")...) == "" {
			continue
		}
		pinned := object.text(append(place, "distribution", "version")...)
		minor := math.MaxInt
		_, _ = fmt.Sscanf(strings.TrimPrefix(pinned, "v"), "2.%d", &minor)
		return minor
	}
	if slices.ContainsFunc(objects, func(object *Object) bool {
		return object.key.Kind == "ArtifactGenerator" || object.is(sourceGroup, ociRepositoryKind) && object.Real.GroupVersionKind().Version == "v1"
	}) {
		return apischema.FluxMinor
	}
	return unknownFlux
}

// mayServeBeta reports whether a cluster may well have a release of Flux with an object's old API version.
// OCIRepository left beta last, so a repository that shows no later release may still need its v1beta2.
func mayServeBeta(fluxMinor int, object *Object) bool {
	version := object.Real.GroupVersionKind().Version
	if fluxMinor == unknownFlux {
		return object.key.Kind == ociRepositoryKind && version == "v1beta2"
	}
	return fluxMinor < apischema.FluxMinor && strings.Contains(version, "beta")
}
