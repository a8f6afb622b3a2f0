package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// clusterScoped lists common kinds of no namespace that kustomize does not know, and so gives one.
var clusterScoped = []string{"ClusterSecretStore", clusterExternalSecretKind, "ClusterPushSecret", "ClusterGenerator", "ClusterIssuer", "ClusterPolicy", "GatewayClass", "StateReconciler"}

// unscopedKinds has the kinds that the repository's CRDs give no namespace.
func (w *snapshot) unscopedKinds() map[ID]bool {
	unscoped := map[ID]bool{}
	for _, object := range w.objects {
		if object.key.Kind == "CustomResourceDefinition" && object.text("spec", "scope") == "Cluster" {
			unscoped[ID{Group: object.text("spec", "group"), Kind: object.text("spec", "names", "kind")}] = true
		}
	}
	return unscoped
}

func checkOwnership(_ context.Context, r *Repository) (findings []Finding) {
	unscoped := r.snapshot.unscopedKinds()
	first := map[ID]*Object{}
	for _, unit := range r.Units {
		for _, object := range r.snapshot.own(unit) {
			key := object.Key()
			if !isNamespaced(object, unscoped) {
				key.Namespace = ""
			}
			switch earlier, policy := first[key], object.text("metadata", "annotations", "kustomize.toolkit.fluxcd.io/ssa"); {
			case unit.IsRelease() && (key.Kind == "CustomResourceDefinition" || chart.IsHook(object.Real)):
				// Many charts have the same CRDs, and a hook is there only for a while.
			case strings.EqualFold(policy, "IfNotPresent") || strings.EqualFold(policy, "Ignore"):
				// It leaves an object that exists to its owner.
			case earlier == nil:
				first[key] = object
			case earlier.Owner == unit:
			case unit.IsRelease() || earlier.Owner.IsRelease():
				findings = append(findings, installedTwice(earlier, object)...)
			default:
				findings = append(findings, appliedTwice(earlier, object))
			}
		}
	}
	return findings
}

// appliedTwice is an error only where the two would undo each other's content. With equal copies a cluster runs.
func appliedTwice(earlier, object *Object) Finding {
	both := fmt.Sprintf("both %s and %s apply it", earlier.Owner.ID, object.Owner.ID)
	if !sameBesideMetadata(earlier, object) {
		return object.Finding(Error, OwnershipCheck, fmt.Sprintf("%s; the former has it from %s", both, earlier.Position("")))
	}
	finding := object.Finding(Warning, OwnershipCheck, both+", with equal content; if one drops it, Flux may delete it until the other applies it again")
	finding.cause = finding.Position.File
	return finding
}

// installedTwice gives nothing for equal copies, since helm-controller takes an object over.
// A Kustomization may mean to add to what a chart makes, which another release cannot.
func installedTwice(earlier, object *Object) []Finding {
	if sameBesideMetadata(earlier, object) || isFragment(earlier) || isFragment(object) {
		return nil
	}
	severity := Warning
	if earlier.Owner.IsRelease() && object.Owner.IsRelease() {
		severity = Error
	}
	return []Finding{object.Finding(severity, OwnershipCheck, fmt.Sprintf("both %s and %s make it, with different content; the former is at %s", earlier.Owner.ID, object.Owner.ID, earlier.Position("")))}
}

// sameBesideMetadata leaves that out since each owner adds labels of its own.
func sameBesideMetadata(a, b *Object) bool {
	content := func(of *Object) map[string]any {
		fields := maps.Clone(of.Real.Object)
		delete(fields, "metadata")
		return fields
	}
	return reflect.DeepEqual(content(a), content(b))
}

// checkReleaseNames finds the HelmReleases that Helm would take for one, so that each upgrade removes the other's objects.
func checkReleaseNames(_ context.Context, r *Repository) (findings []Finding) {
	first := map[ID]*Object{}
	for _, object := range releasesOf(r.Units) {
		release, err := parseRelease(object.Real, object.key.Namespace)
		stored := ID{Cluster: object.key.Cluster, Namespace: cmp.Or(release.Spec.StorageNamespace, release.Namespace), Name: release.ReleaseName()}
		if err != nil || release.Spec.KubeConfig != nil || placeholder.In(stored.Path()) || strings.Contains(stored.Path(), "${") {
			continue
		}
		if earlier := first[stored]; earlier != nil {
			findings = append(findings, object.Finding(Error, OwnershipCheck,
				fmt.Sprintf("spec.releaseName: it has the release name and storage namespace of %s, of %s", earlier.ID(), earlier.Position(""))))
		} else {
			first[stored] = object
		}
	}
	return findings
}

// checkTargets finds the targets that two ExternalSecrets would own, of which the later would fail.
func checkTargets(_ context.Context, r *Repository) (findings []Finding) {
	first := map[ID]*Object{}
	for _, unit := range r.Units {
		for _, target := range unit.Targets {
			writer := target.ExternalSecret
			if es, _ := externalSpec(writer); es.Spec.Target.Creation() != v1.CreationOwner {
				continue
			}
			if earlier := first[target.Key()]; earlier == nil {
				first[target.Key()] = writer
			} else if earlier.key != writer.key {
				findings = append(findings, writer.Finding(Error, OwnershipCheck,
					fmt.Sprintf("spec.target: %s is also owned by %s, of %s", target.ID(), earlier.ID(), earlier.Position(""))))
			}
		}
	}
	return findings
}
