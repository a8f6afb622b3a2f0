package repo

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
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
			if unscoped[ID{Group: key.Group, Kind: key.Kind}] || slices.Contains(clusterScoped, key.Kind) {
				key.Namespace = ""
			}
			switch earlier, policy := first[key], object.text("metadata", "annotations", "kustomize.toolkit.fluxcd.io/ssa"); {
			case unit.IsRelease():
				// helm-controller takes an object over, and many charts have the same CRDs.
			case strings.EqualFold(policy, "IfNotPresent") || strings.EqualFold(policy, "Ignore"):
				// It leaves an object that exists to its owner.
			case earlier == nil:
				first[key] = object
			case earlier.Owner != unit:
				findings = append(findings, appliedTwice(earlier, object))
			}
		}
	}
	return findings
}

// appliedTwice is an error only where the two would undo each other's content. With equal copies a cluster runs.
func appliedTwice(earlier, object *Object) Finding {
	both := fmt.Sprintf("both %s and %s apply it", earlier.Owner.ID, object.Owner.ID)
	// Each owner adds labels of its own.
	content := func(of *Object) map[string]any {
		fields := maps.Clone(of.Real.Object)
		delete(fields, "metadata")
		return fields
	}
	if !reflect.DeepEqual(content(earlier), content(object)) {
		return object.Finding(Error, OwnershipCheck, fmt.Sprintf("%s; the former has it from %s", both, earlier.Position("")))
	}
	finding := object.Finding(Warning, OwnershipCheck, both+", with equal content; if one drops it, Flux may delete it until the other applies it again")
	finding.cause = finding.Position.File
	return finding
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
