package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/placeholder"
)

// SourcesCheck names the check for a Kustomization's source.
const SourcesCheck = "sources"

// checkSources finds the Kustomizations that are skipped only because nothing defines their source. In a cluster they would fail.
func checkSources(_ context.Context, r *Repository) (findings []Finding) {
	w := r.snapshot
	undefined := slices.DeleteFunc(slices.Clone(r.Units), func(unit *Unit) bool { return !w.lacksSource(unit) })
	if len(undefined) == 0 {
		return nil
	}
	// A source may be in the files of a Kustomization that does not build for a reason of its own.
	elsewhere := map[ID]bool{}
	for _, unit := range r.Units {
		if unit.State != Built && !w.lacksSource(unit) {
			for _, file := range w.wouldRead(unit) {
				for _, object := range w.parse(file).objects() {
					elsewhere[ID{Kind: object.GetKind(), Name: object.GetName()}] = true
				}
			}
		}
	}
	for _, unit := range undefined {
		if id := sourceOf(unit.plan.actual, ""); !elsewhere[ID{Kind: id.Kind, Name: id.Name}] {
			message := fmt.Sprintf("spec.sourceRef: %s is defined nowhere; if it is made outside the repository, give it with --existing or map it with --source", sourceOf(unit.plan.twin, ""))
			findings = append(findings, unit.Definition.Finding(Error, SourcesCheck, message))
		}
	}
	return findings
}

func (w *snapshot) lacksSource(unit *Unit) bool {
	if unit.State != Skipped || unit.plan.actual == nil || unit.plan.files != nil {
		return false
	}
	id := sourceOf(unit.plan.actual, unit.key.Cluster)
	_, isGenerated := w.recipes[id]
	switch names := id.Namespace + id.Name; {
	case w.byKey[id] != nil, isGenerated, placeholder.In(names), strings.Contains(names, "${") && unit.Definition.Owner == w.root:
		return false
	case id.Kind == artifactKind:
		return len(w.unexpanded)+len(w.patternFaults) == 0
	}
	// Another cluster has its own from its bootstrap.
	return id != ID{id.Cluster, sourceGroup, gitKind, homeNamespace, homeNamespace}
}
