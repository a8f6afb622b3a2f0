package diff

import "inlay.dev/inlay/internal/offline/repo"

// Gap is a change in what a Kustomization or ResourceSet lacks here, such as the version of a remote base, or in what it would be built from.
// Objects may change with it that neither side has.
type Gap struct {
	Owner string `json:"owner"`
	// Before and After say what is lacking, if that has changed. One is empty if that side lacks nothing.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Changed names the files and objects that it would be built from, and that differ.
	Changed []string `json:"changed,omitempty"`
}

// Gaps gives those from base to head.
func Gaps(base, head []*repo.Unit) (gaps []Gap) {
	before, after := newSide(base, nil), newSide(head, nil)
	for _, unit := range head {
		gap := Gap{Owner: unit.ID.String(), After: unit.Reason}
		if earlier := before.units[unit.Definition.Key()]; earlier != nil {
			gap.Before, gap.Changed = earlier.Reason, unit.ChangedInputs(earlier)
		}
		if gap.Before == gap.After {
			gap.Before, gap.After = "", ""
		}
		if (gap.Before != gap.After || len(gap.Changed) > 0) && unit.State != repo.Failed {
			gaps = append(gaps, gap)
		}
	}
	for _, unit := range base {
		if unit.Reason != "" && after.units[unit.Definition.Key()] == nil && after.knowsOf(unit.Definition) {
			gaps = append(gaps, Gap{Owner: unit.ID.String(), Before: unit.Reason})
		}
	}
	for _, release := range repo.UnrenderedChanges(base, head) {
		gaps = append(gaps, Gap{Owner: release.ID.String(), Changed: release.Changed})
	}
	return gaps
}
