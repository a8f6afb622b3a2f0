package check

import (
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/targets"
)

// renderWith renders with values in the place of some of the placeholders that stand for generated ones.
type renderWith func(values map[string]string) (*targets.Desired, error)

// keepsOutput reports whether the next sync must leave the target's generated and salted values as they are.
func (t *target) keepsOutput() bool {
	asked := t.es.Spec.RefreshPolicy == v1.RefreshOnChange && (t.edits.Content || t.edits.Forced)
	return !t.isPeriodic() && !asked
}

// withEarlierOutput renders with the generated and salted values that the target holds. If those in use cannot be kept, it sets the risk that holds the sync.
func (t *target) withEarlierOutput(generated map[string]pipeline.GeneratedKey, render renderWith) (*targets.Desired, error) {
	earlier, placeholders := t.Earlier(), slices.Collect(maps.Keys(generated))
	found := earlier.Recover(placeholders, render)
	if !t.keepsOutput() {
		maps.DeleteFunc(found, func(placeholder, _ string) bool { return !generated[placeholder].Generator.Keep })
		return render(found)
	}
	others := map[string]string{}
	for _, placeholder := range placeholders {
		others[placeholder] = targets.Placeholder(1)
	}
	maps.Copy(others, found)
	first, err := render(found)
	if err != nil || first == nil {
		return nil, err
	}
	second, err := render(others)
	if err != nil {
		return nil, err
	}

	switch reuse, lacks := earlier.Reuse(first, second, false), len(found) < len(placeholders); {
	case !earlier.Marked:
	case reuse.Missing == 0 && !reuse.OthersDiffer:
		return reuse.Desired, nil
	case lacks && reuse.Present:
		t.Risks.Regenerated = "a generated value cannot be recovered from " + t.ref.String() + ", so a new one would replace it"
	case !lacks && reuse.Reused > 0 && t.es.Spec.RefreshPolicy != v1.RefreshOnChange:
		t.Risks.Regenerated = "the template's random or salted output would be made anew, which the refresh policy does not ask for"
	}
	return first, nil
}
