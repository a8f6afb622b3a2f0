package repo

import (
	"fmt"
	"slices"
	"strings"
)

// maxNamed is how many changed inputs a finding names.
const maxNamed = 5

// IsUntested reports whether the checks see none of the Unit's objects.
func (u *Unit) IsUntested() bool { return u.State == Failed || u.State == Skipped }

// Untested finds the Units that a change reaches and that are not built, so that the change may hold any fault.
// It leaves out those that one of the reported errors accounts for.
func Untested(base, head []*Unit, reported []Finding) (findings []Finding) {
	before := map[ID]*Unit{}
	for _, unit := range base {
		before[unit.Definition.Key()] = unit
	}
	for _, unit := range head {
		if !unit.IsUntested() || slices.ContainsFunc(reported, func(finding Finding) bool {
			return finding.Severity == Error && (finding.Unit == unit || finding.Subject == unit.ID.String())
		}) {
			continue
		}
		change := unit.changeSince(before[unit.Definition.Key()])
		if change == "" {
			continue
		}
		state := "is skipped: " + unit.Reason
		if unit.State == Failed {
			state = "fails: " + unit.Findings[0].String()
		}
		finding := unit.Definition.Finding(Error, UntestedCheck, change+", and cannot be tested, since it "+state)
		finding.Unit = unit
		findings = append(findings, finding)
	}
	return findings
}

func (u *Unit) changeSince(earlier *Unit) string {
	switch {
	case earlier == nil:
		return "it is new"
	case !earlier.IsUntested():
		return "it was built in the base"
	}
	changed := u.changedInputs(earlier)
	if len(changed) == 0 {
		return ""
	}
	if more := len(changed) - maxNamed; more > 0 {
		changed = append(changed[:maxNamed], fmt.Sprintf("and %d more", more))
	}
	return "it has changed (" + strings.Join(changed, ", ") + ")"
}
