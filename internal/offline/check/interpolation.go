package check

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/pkg/targets"
)

const interpolationRemedy = "change the template, or set template.interpolation to Text to keep today's output"

// renderUnder gives an ExternalSecret's target under an interpolation, or under its own for the empty one, and the documents in it.
type renderUnder func(v1.Interpolation) (*unstructured.Unstructured, []targets.Document, error)

// interpolationIsOpen is false where the author has chosen, or where the choice cannot matter.
func interpolationIsOpen(es *v1.ExternalSecret) bool {
	return targets.ReadsYAML(es) && es.Spec.Target.Template.Interpolation == ""
}

// compareInterpolations renders as Inlay does and as External Secrets Operator does.
// It gives the places that differ from one rendering to the next anyway, and false if Inlay cannot render.
func (c *checker) compareInterpolations(s subject, names *mask.Keys, renderUnder renderUnder) (unstable []string, rendered bool) {
	open := interpolationIsOpen(s.es)
	first, documents, err := renderUnder("")
	var pasted *unstructured.Unstructured
	var pastedErr error
	if open {
		pasted, _, pastedErr = renderUnder(v1.InterpolationText)
	}
	if err != nil {
		if open && pastedErr == nil {
			c.report.add(s.owner, blocker(TopicInterpolation, "renders only with values pasted as text (%v): %s", err, interpolationRemedy))
		} else {
			c.addUnlessUnknown(s.owner, blocker(TopicTemplate, "%v", err))
		}
		return nil, false
	}
	// Rendering again after the pasted one also catches a clock that ticked in between.
	if again, _, err := renderUnder(""); err == nil {
		for _, difference := range differences(first, again) {
			unstable = append(unstable, difference.place())
		}
	}

	switch found := without(differences(pasted, first), slices.Concat(unstable, c.checkDocuments(s, documents))); {
	case !open:
	case pastedErr != nil:
		c.report.add(s.owner, warning(TopicInterpolation, "does not render with values pasted as text, and would start to sync"))
	case len(found) > 0:
		c.report.add(s.owner, blocker(TopicInterpolation, "differs from the output with values pasted as text, at %s: %s", list(found, names), interpolationRemedy))
	}
	return unstable, true
}

// checkDocuments reports on the YAML and JSON inside strings, and gives the places of those that differ from the pasted ones.
func (c *checker) checkDocuments(s subject, documents []targets.Document) (places []string) {
	for _, document := range documents {
		for _, message := range document.Unprotected {
			c.report.add(s.owner, warning(TopicTemplate, "%s; escape them in the template, then set the key to Text in template.formats", message))
		}
		for _, message := range document.Missing {
			c.report.add(s.owner, warning(TopicTemplate, "%s", message))
		}
		if s.es.Spec.Target.Template.Interpolation == "" {
			for _, message := range document.Rewritten {
				c.report.add(s.owner, blocker(TopicInterpolation, "%s: set template.interpolation to Structured to accept that, or to Text to keep today's output", message))
			}
		}
		if !document.AsPasted {
			var field difference
			for i := 0; i < len(document.Field) && !document.Field[i].IsIndex; i++ {
				field.path = append(field.path, document.Field[i].Key)
			}
			places = append(places, field.place())
		}
	}
	return places
}

// comparePlaceholders finds what shows whatever the values are. It gives the target as rendered with placeholders, or nil.
func (c *checker) comparePlaceholders(ctx context.Context, s subject, names *mask.Keys) (sample *unstructured.Unstructured) {
	hasDocuments := false
	c.compareInterpolations(s, names, func(interpolation v1.Interpolation) (*unstructured.Unstructured, []targets.Document, error) {
		object := manifests.Object{Unstructured: s.object.DeepCopy()}
		if interpolation != "" {
			if err := unstructured.SetNestedField(object.Object, string(interpolation), "spec", "target", "template", "interpolation"); err != nil {
				return nil, nil, err
			}
		}
		result := c.placeholders.Render(ctx, object)
		if interpolation == "" {
			sample, hasDocuments = asStored(result.Target), len(result.Documents) > 0
		}
		return result.Target, result.Documents, result.Err
	})
	if interpolationIsOpen(s.es) || hasDocuments && s.es.Spec.Target.Template.Interpolation == "" {
		c.report.skip(s.owner, "whether the real values, such as a list or a number, mean something else when pasted as text; --fetch compares them")
	}
	return sample
}
