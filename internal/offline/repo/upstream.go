package repo

import "slices"

// UpstreamFaults gives the faults of the failed Kustomizations that a Unit has its definition or its variables from, at any distance.
// With one of those, the Unit's objects are not what a cluster gets.
func (r *Repository) UpstreamFaults(unit *Unit) (faults []Finding) {
	w, units := r.snapshot, []*Unit{unit}
	add := func(other *Unit) {
		if other != nil && !slices.Contains(units, other) {
			units = append(units, other)
		}
	}
	for i := 0; i < len(units); i++ {
		add(units[i].Parent)
		if units[i].plan.actual == nil || units[i].plan.actual.Spec.PostBuild == nil {
			continue
		}
		for _, ref := range units[i].plan.actual.Spec.PostBuild.SubstituteFrom {
			id := ID{units[i].key.Cluster, "", ref.Kind, units[i].key.Namespace, ref.Name}
			givers := append([]*Object{w.byKey[id], w.byKey[w.original(id, w.byKey[id])]}, w.writers[id.withNamespace("")]...)
			givers = slices.DeleteFunc(givers, func(object *Object) bool { return object == nil })
			for _, giver := range givers {
				add(giver.Owner)
			}
			for _, other := range r.Units {
				// The object may be in a file that does not even parse.
				if len(givers) == 0 && other.State == Failed && (!ref.Optional || w.isLost(id)) {
					add(other)
				}
			}
		}
	}
	for _, other := range units[1:] {
		for _, finding := range other.Findings {
			if other.State == Failed && finding.Severity == Error && finding.Check == BuildCheck {
				faults = append(faults, finding)
			}
		}
	}
	return faults
}
