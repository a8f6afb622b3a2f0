package repo

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// finish fills a Unit's exported fields from its last build.
func (w *snapshot) finish(ctx context.Context, unit *Unit) {
	unit.snapshot = w
	unit.describe()
	for _, fault := range unit.outcome.faults {
		finding := cmp.Or(fault.object, unit.Definition).finding(fault.position, fault.message)
		if fault.object != nil && fault.object.Owner == unit {
			// Its message names the object.
			finding.Subject = unit.ID.String()
			if text := malformedIn(fault.object.Shown.Object); text != "" && strings.Contains(fault.message, "expression is malformed") {
				finding.Position = w.findLine(fault.object, regexp.MustCompile(`(?:^|[^$])`+regexp.QuoteMeta(text)))
			}
		}
		unit.Findings = append(unit.Findings, finding.as(Error, BuildCheck))
	}
	if unit.Notes = unit.outcome.notes; unit.parsed != nil {
		for _, field := range unit.parsed.unknown {
			message := redactSecrets(field, unit.Definition) + ": is not a field of " + kustomizev1.GroupVersion.String() + ", and has no effect here"
			unit.Findings = append(unit.Findings, unit.Definition.Finding(Warning, BuildCheck, message))
		}
	}
	w.findMissingObjects(unit)
	for _, object := range w.own(unit) {
		unit.Findings = append(unit.Findings, w.substitutionFindings(unit, object)...)
		unit.Findings = append(unit.Findings, w.refusals(object)...)
		if err := object.checkSelectors(); err != nil {
			unit.Findings = append(unit.Findings, object.Finding(Error, BuildCheck, redactSecrets(err.Error(), object)))
		} else {
			w.addTargets(ctx, unit, object)
		}
	}
	if unit.State == Failed {
		unit.Targets = nil
	} else {
		unit.Objects = w.own(unit)
	}
	for i := range unit.Findings {
		unit.Findings[i].Unit = unit
	}
}

// refusals gives what the cluster would refuse in an object that builds.
func (w *snapshot) refusals(object *Object) (findings []Finding) {
	if id := object.ID(); id.Group == kustomizev1.GroupVersion.Group && id.Kind != kustomizev1.KustomizationKind {
		findings = append(findings, object.Finding(Error, BuildCheck, "kind: must be Kustomization, the one kind of "+id.Group))
	}
	if message := w.patternFaults[object]; message != "" {
		findings = append(findings, object.Finding(Error, BuildCheck, message))
	}
	for _, field := range unquotedData(object) {
		findings = append(findings, object.Finding(Warning, BuildCheck, field+": is not a string, so the API server would refuse it; quote it"))
	}
	return findings
}

func (u *Unit) describe() {
	switch u.State, u.Reason = Built, u.outcome.lacks; {
	case len(u.outcome.faults) > 0:
		u.State, u.Reason = Failed, ""
	case u.outcome.skipped:
		u.State = Skipped
	case u.Reason != "":
		u.State = Partial
	}
	object := u.plan.twin
	if object == nil {
		return
	}
	source := sourceOf(object, "")
	u.Source, u.Path, u.Suspended = source.Kind+"/"+source.Path(), build.Folder(object.Spec.Path), object.Spec.Suspend
	u.Variables = u.plan.variables.listed
	for _, dependency := range object.Spec.DependsOn {
		u.DependsOn = append(u.DependsOn, kustomizationID(u.ID.Cluster, cmp.Or(dependency.Namespace, object.Namespace), dependency.Name))
	}
}

func (w *snapshot) findMissingObjects(unit *Unit) {
	for _, index := range unit.plan.variables.missing {
		ref := unit.plan.actual.Spec.PostBuild.SubstituteFrom[index]
		if unit.outcome.exempt || placeholder.In(ref.Name) || w.isLost(ID{Kind: ref.Kind, Name: ref.Name}) {
			continue
		}
		message := fmt.Sprintf("spec.postBuild.substituteFrom[%d]: %s %s/%s is missing", index, ref.Kind, unit.key.Namespace, ref.Name)
		severity, hint := Error, "; if it is made outside the repository, give it with --existing or in .inlay.yaml"
		if w.followsUnknown(unit, map[*Unit]bool{}) {
			severity, hint = Warning, ", unless it comes from a dependency that is not built here"
		}
		finding := unit.Definition.Finding(severity, SubstituteFromCheck, redactSecrets(message, unit.Definition)+hint)
		finding.cause = absenceOf(ID{unit.key.Cluster, "", ref.Kind, unit.key.Namespace, ref.Name})
		unit.Findings = append(unit.Findings, finding)
	}
}

// followsUnknown reports whether a Unit depends, at any distance, on one whose objects are not all known.
func (w *snapshot) followsUnknown(unit *Unit, seen map[*Unit]bool) bool {
	seen[unit] = true
	return slices.ContainsFunc(unit.dependencies(), func(id ID) bool {
		other := w.live[id]
		return other != nil && !seen[other] && (other.outcome.lacks != "" || w.followsUnknown(other, seen))
	})
}

func (w *snapshot) addTargets(ctx context.Context, unit *Unit, object *Object) {
	if object.key.Group != v1.GroupVersion.Group {
		return
	}
	if isStore(object) {
		if err := w.validateStore(ctx, object); err != nil {
			unit.Findings = append(unit.Findings, object.Finding(Warning, TemplateCheck, redactSecrets(err.Error(), object)+"; the store is left out"))
		}
	}
	if _, writes := externalSpec(object); !writes {
		return
	}
	rendered := w.render(ctx, object)
	unit.Targets, unit.Notes = append(unit.Targets, rendered.targets...), append(unit.Notes, rendered.notes...)
	for _, message := range rendered.faults {
		unit.Findings = append(unit.Findings, object.Finding(Error, TemplateCheck, message))
	}
	for _, message := range rendered.warnings {
		unit.Findings = append(unit.Findings, object.Finding(Warning, TemplateCheck, message))
	}
}

func isStore(object *Object) bool {
	return object.is(v1.GroupVersion.Group, v1.SecretStoreKind) || object.is(v1.GroupVersion.Group, v1.ClusterSecretStoreKind)
}
