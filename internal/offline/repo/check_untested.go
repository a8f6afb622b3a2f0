package repo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/settings"
	"inlay.dev/inlay/internal/offline/repo/tree"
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

// Unlisted finds the folders that look like a cluster's, with manifests that none of the tested roots reads.
func Unlisted(tested []*Repository) (findings []Finding) {
	scan, read := tested[0].snapshot.scan, map[string]bool{}
	for _, repository := range tested {
		repository.eachRead(func(file *tree.File) { read[file.Origin] = true })
	}
	for _, root := range scan.roots() {
		if slices.ContainsFunc(tested, func(repository *Repository) bool { return repository.Root == root }) {
			continue
		}
		names := slices.Sorted(maps.Keys(scan.reach(root)))
		if i := slices.IndexFunc(names, func(name string) bool { return !read[name] && isBelow(name, root) && scan.isForClusters(name) }); i >= 0 {
			findings = append(findings, Finding{
				Severity: Warning, Check: UntestedCheck, Position: manifests.Position{File: names[i], Line: 1},
				Message: root + " looks like a cluster's folder, and is not tested; add it to roots in " + settings.FileName,
			})
		}
	}
	return findings
}
