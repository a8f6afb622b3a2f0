package repo

import (
	"slices"

	"inlay.dev/inlay/pkg/targets"
)

// warnAboutDocuments names the documents that are not protected and, until the author chooses an interpolation,
// the places where they differ from External Secrets Operator's.
func (r *rendering) warnAboutDocuments(object *Object, documents []targets.Document, authors []*Object) {
	for _, document := range documents {
		messages := document.Warnings()
		if es, _ := externalSpec(object); es.Spec.Target.Template == nil || es.Spec.Target.Template.Interpolation == "" {
			messages = slices.Concat(document.Rewritten, messages)
		}
		for _, message := range messages {
			if message = redactSecrets(message, authors...); !slices.Contains(r.warnings, message) {
				r.warnings = append(r.warnings, message)
			}
		}
	}
}
