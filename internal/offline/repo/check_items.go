package repo

import (
	"context"
	"slices"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/pkg/targets"
)

// checkItems finds the selectors in path targets that match no item, or several, of an object that the repository applies.
func checkItems(_ context.Context, r *Repository) (findings []Finding) {
	applied, writers := map[ID]*Object{}, map[ID]int{}
	for _, unit := range r.Units {
		for _, object := range r.snapshot.own(unit) {
			applied[object.Key()] = object
		}
		for _, target := range unit.Targets {
			writers[target.Key()]++
		}
	}
	for _, unit := range r.Units {
		for _, target := range unit.Targets {
			object := applied[target.Key()]
			if object == nil {
				continue
			}
			mayChange := func(list any, selector fieldpath.Selector) bool {
				return writers[target.Key()] > 1 || placeholder.In(list) || placeholder.In(string(selector)) || mayMatchByDefaults(list, selector)
			}
			es, _ := externalSpec(target.ExternalSecret)
			if err := targets.CheckItems(es, target.Real.Object, object.Real.Object, mayChange); err != nil {
				findings = append(findings, target.ExternalSecret.Finding(Error, TemplateCheck, redactSecrets(err.Error(), target.ExternalSecret)))
			}
		}
	}
	return findings
}

// mayMatchByDefaults reports whether an item differs from a selector only by fields that it lacks, which the API server may fill in.
func mayMatchByDefaults(list any, selector fieldpath.Selector) bool {
	items, _ := list.([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		members, _ := item.(map[string]any)
		return !slices.ContainsFunc(selector.Fields(), func(field fieldpath.Field) bool {
			return members[field.Name] != nil && !field.Matches(members[field.Name])
		})
	})
}
