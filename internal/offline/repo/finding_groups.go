package repo

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/settings"
)

// withoutEchoes keeps one finding where the schema or a reference says again what building found. It prefers the error.
func withoutEchoes(findings []Finding) []Finding {
	type place struct {
		position manifests.Position
		field    string
	}
	placeOf := func(finding Finding) place {
		field, _, _ := strings.Cut(finding.Message, ": ")
		return place{finding.Position, strings.NewReplacer(`["`, ".", `"]`, "").Replace(field)}
	}
	built, refused := map[place]bool{}, map[place]bool{}
	for _, finding := range findings {
		if finding.Severity == Error && finding.Check == BuildCheck {
			built[placeOf(finding)] = true
		} else if finding.Severity == Error && finding.Check == SchemaCheck {
			refused[placeOf(finding)] = true
		}
	}
	return slices.DeleteFunc(findings, func(finding Finding) bool {
		return finding.Check == SchemaCheck && built[placeOf(finding)] || finding.Check == BuildCheck && finding.Severity == Warning && refused[placeOf(finding)]
	})
}

// AtLevels gives the findings the levels that .inlay.yaml sets for their files, and counts those that it turns off.
func AtLevels(findings []Finding, rules settings.Settings) (kept []Finding, off int) {
	for _, finding := range findings {
		level := rules.Level(finding.Check, finding.Position.File)
		if level == settings.Off {
			off++
			continue
		}
		finding.Severity = cmp.Or(Severity(level), finding.Severity)
		kept = append(kept, finding)
	}
	return kept, off
}

// shifting matches what an edit elsewhere in a file changes in a message: lines and indexes.
var shifting = regexp.MustCompile(`\[\d+\]|\bline \d+|[\w./-]+\.(?:ya?ml|json):\d+`)

// NewSince leaves out the findings that a base has too, even in another line or file.
func NewSince(base, findings []Finding) []Finding {
	identity := func(finding Finding) string {
		subject := finding.Subject
		if subject == "" || finding.Check == BuildCheck || finding.Check == VariablesCheck {
			// Its subject is the Kustomization, which has many files.
			subject += finding.Position.File
		}
		return fmt.Sprintln(finding.Severity, finding.Check, subject, shifting.ReplaceAllString(finding.Message, ""))
	}
	// Where an object has one fault twice, the text of the lines tells which is the old one.
	base, findings = unmatched(base, findings, func(finding Finding) string {
		if finding.Unit == nil {
			return identity(finding)
		}
		return identity(finding) + strings.TrimSpace(finding.Unit.Definition.loader.lineAt(finding.Position))
	})
	_, findings = unmatched(base, findings, identity)
	return findings
}

// unmatched pairs the findings of two lists that have one key, and gives the rest of each.
func unmatched(before, after []Finding, key func(Finding) string) (gone, added []Finding) {
	without := func(findings, others []Finding) []Finding {
		count := map[string]int{}
		for _, other := range others {
			count[key(other)]++
		}
		return slices.DeleteFunc(slices.Clone(findings), func(finding Finding) bool {
			id := key(finding)
			count[id]--
			return count[id] >= 0
		})
	}
	return without(before, after), without(after, before)
}

// absenceOf is the cause of the findings about a missing object, whose name may be a secret.
func absenceOf(id ID) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", id))) }

// Group makes one finding of those with one cause, such as a line that many Kustomizations reach, and keeps the first's place.
// It takes the findings of each root. If there are several, a finding names those that have it.
func Group(roots []string, byRoot [][]Finding) (grouped []Finding) {
	type group struct {
		first Finding
		roots []string
		// members has each finding once, though several roots have it.
		members map[string]bool
	}
	var order []*group
	groups := map[string]*group{}
	for i, findings := range byRoot {
		for _, finding := range findings {
			gist, _, _ := strings.Cut(finding.Message, "; ")
			key := fmt.Sprintln(finding.Severity, finding.Check, cmp.Or(finding.cause, finding.Position.String()+gist))
			if groups[key] == nil {
				groups[key] = &group{first: finding, members: map[string]bool{}}
				order = append(order, groups[key])
			}
			groups[key].members[finding.String()], groups[key].roots = true, append(groups[key].roots, roots[i])
		}
	}
	for _, group := range order {
		if more := len(group.members) - 1; more > 0 {
			group.first.Message += fmt.Sprintf(" (and %d more like it)", more)
		}
		if len(roots) > 1 {
			group.first.Message += " (in " + strings.Join(slices.Compact(group.roots), ", ") + ")"
		}
		grouped = append(grouped, group.first)
	}
	slices.SortStableFunc(grouped, compareFindings)
	return grouped
}
