package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/placeholder"
)

// dependencies gives the keys of what spec.dependsOn names.
func (u *Unit) dependencies() (keys []ID) {
	if u.plan.actual == nil {
		return nil
	}
	for _, dependency := range u.plan.actual.Spec.DependsOn {
		keys = append(keys, kustomizationID(u.key.Cluster, cmp.Or(dependency.Namespace, u.key.Namespace), dependency.Name))
	}
	return keys
}

func checkDependencies(_ context.Context, r *Repository) (findings []Finding) {
	report := func(unit *Unit, index int, message string) {
		finding := unit.Definition.Finding(Error, DependenciesCheck, fmt.Sprintf("spec.dependsOn[%d]: %s", index, message))
		finding.Unit = unit
		findings = append(findings, finding)
	}
	var trail []*Unit
	visited := map[*Unit]bool{}
	var visit func(*Unit)
	visit = func(unit *Unit) {
		if visited[unit] {
			return
		}
		visited[unit], trail = true, append(trail, unit)
		for i, key := range unit.dependencies() {
			switch other := r.snapshot.live[key]; {
			case other == nil:
				if r.snapshot.byKey[key] == nil && !placeholder.In(key.Path()) && !r.snapshot.isLost(key) {
					report(unit, i, redactSecrets(key.withCluster("").String(), unit.Definition)+" is missing"+r.elsewhere(key))
				}
			case unit.plan.actual.Spec.DependsOn[i].ReadyExpr != "":
				// An expression can make a cycle that works.
			case slices.Contains(trail, other):
				var names []string
				for _, member := range slices.Concat(trail[slices.Index(trail, other):], []*Unit{other}) {
					names = append(names, member.ID.Path())
				}
				report(unit, i, "dependency cycle: "+strings.Join(names, " -> "))
			case other.plan.actual != nil && other.plan.actual.Spec.Wait && unit.Parent == other && unit.Definition.Owner == other:
				report(unit, i, fmt.Sprintf("dependency cycle: %s applies this Kustomization and, with spec.wait, waits for it", other.ID.Path()))
			default:
				visit(other)
			}
		}
		trail = trail[:len(trail)-1]
	}
	for _, unit := range r.Units {
		visit(unit)
	}
	return findings
}

func (id ID) withCluster(cluster string) ID { id.Cluster = cluster; return id }

// elsewhere points to a Kustomization of the same name, since the namespace is often what was forgotten.
func (r *Repository) elsewhere(key ID) string {
	for _, unit := range r.Units {
		if unit.key.withNamespace(key.Namespace) == key {
			return "; there is one in the namespace " + unit.ID.Namespace
		}
	}
	return ""
}
