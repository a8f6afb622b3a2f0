package check

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/pkg/targets"
)

const interpolationRemedy = "change the template, or set template.interpolation to Text to keep today's output"

// renderUnder gives an ExternalSecret's target under an interpolation, or under its own for the empty one.
type renderUnder func(v1.Interpolation) (*unstructured.Unstructured, error)

// interpolationIsOpen is false where the author has chosen, or where the choice cannot matter.
func interpolationIsOpen(es *v1.ExternalSecret) bool {
	return targets.ReadsYAML(es) && es.Spec.Target.Template.Interpolation == ""
}

// compareInterpolations renders as Inlay does and as External Secrets Operator does.
// It gives the places that differ from one rendering to the next anyway, and false if Inlay cannot render.
func (c *checker) compareInterpolations(s subject, names *mask.Keys, renderUnder renderUnder) (unstable []string, rendered bool) {
	open := interpolationIsOpen(s.es)
	first, err := renderUnder("")
	var pasted *unstructured.Unstructured
	var pastedErr error
	if open {
		pasted, pastedErr = renderUnder(v1.InterpolationText)
	}
	if err != nil {
		if open && pastedErr == nil {
			c.report.add(s.owner, blocker(TopicInterpolation, "renders only with values pasted as text (%v): %s", err, interpolationRemedy))
		} else {
			c.report.add(s.owner, blocker(TopicTemplate, "%v", err))
		}
		return nil, false
	}
	// Rendering again after the pasted one also catches a clock that ticked in between.
	if again, err := renderUnder(""); err == nil {
		for _, difference := range differences(first, again) {
			unstable = append(unstable, difference.place())
		}
	}

	switch found := without(differences(pasted, first), unstable); {
	case !open:
	case pastedErr != nil:
		c.report.add(s.owner, warning(TopicInterpolation, "does not render with values pasted as text, and would start to sync"))
	case len(found) > 0:
		c.report.add(s.owner, blocker(TopicInterpolation, "differs from the output with values pasted as text, at %s: %s", list(found, names), interpolationRemedy))
	}
	return unstable, true
}

// comparePlaceholders finds what shows whatever the values are. It gives the target as rendered with placeholders, or nil.
func (c *checker) comparePlaceholders(ctx context.Context, s subject, names *mask.Keys) (sample *unstructured.Unstructured) {
	if interpolationIsOpen(s.es) {
		c.report.skip(s.owner, "whether the real values, such as a list or a number, mean something else when pasted as text; --fetch compares them")
	}
	c.compareInterpolations(s, names, func(interpolation v1.Interpolation) (*unstructured.Unstructured, error) {
		object := manifests.Object{Unstructured: s.object.DeepCopy()}
		if interpolation != "" {
			if err := unstructured.SetNestedField(object.Object, string(interpolation), "spec", "target", "template", "interpolation"); err != nil {
				return nil, err
			}
		}
		result := c.placeholders.Render(ctx, object)
		if interpolation == "" {
			sample = asStored(result.Target)
		}
		return result.Target, result.Err
	})
	return sample
}
