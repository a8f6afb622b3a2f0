package repo

import (
	"context"
	"slices"
)

// StillNeeded finds what names an object that a change deletes from the cluster. Such an object does not come from outside Git.
func (r *Repository) StillNeeded(ctx context.Context, pruned []*Object) (findings []Finding) {
	v, gone := r.inventory(), map[ID]*Object{}
	for _, object := range pruned {
		id := scoped(object.key)
		if object.is("", namespaceKind) {
			id.Namespace = ""
		}
		if !v.has(ctx, id) {
			gone[id] = object
		}
	}
	report := func(user *Object, field string, id ID, consequence string) {
		finding := user.Finding(Error, ReferencesCheck, field+": "+scoped(gone[id].ID()).withCluster("").String()+" is removed by this change"+consequence+
			"; if something else makes it now, list it under existing in .inlay.yaml")
		finding.cause, finding.missing = absenceOf(id), id
		findings = append(findings, finding)
	}
	for _, object := range v.all {
		for _, ref := range referencesOf(object) {
			if was := gone[ref.to]; was != nil && !ref.optional && !v.mayBeMade(ref, was) {
				report(object, ref.field+".name", ref.to, "")
			}
		}
	}
	uses, created := v.namespaceUses()
	for id, users := range uses {
		if gone[id] != nil && !created[id] && !slices.Contains(usualNamespaces, id.Name) {
			for _, use := range users {
				report(use.object, use.field, id, ", with all that is in it")
			}
		}
	}
	slices.SortStableFunc(findings, compareFindings)
	return findings
}

// WithRemovals puts the findings of StillNeeded in the place of the others about those objects.
func WithRemovals(findings, removals []Finding) []Finding {
	return append(slices.DeleteFunc(findings, func(finding Finding) bool {
		return slices.ContainsFunc(removals, func(removal Finding) bool { return removal.missing == finding.missing })
	}), removals...)
}
