package targets

import (
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/pkg/template"
)

// documentNote is about a YAML or JSON document inside a string. Its path starts at the target's root.
type documentNote struct {
	template.Note
	origin string
}

// findDocuments prepares the renderer for a template whose output goes to place.
func (r *rendering) findDocuments(p piece, place fieldpath.Path) {
	kind := schema.FromAPIVersionAndKind(r.draft.target.APIVersion, r.draft.target.Kind).GroupKind()
	if len(r.spec.Formats) > 0 {
		r.sources[p.source] = !p.secret
	}
	r.renderer.Documents = &template.Documents{
		Format: func(inOutput fieldpath.Path) paste.Format {
			path := slices.Concat(place, inOutput)
			if last := len(path) - 1; last >= 0 && len(r.spec.Formats) > 0 {
				key := path[last].Key
				if r.filledKeys[key] = r.filledKeys[key] || len(inOutput) == 0; r.spec.Formats[key] != "" {
					return paste.Format(r.spec.Formats[key])
				}
			}
			return paste.FormatAt(kind, path)
		},
		Note: func(note template.Note) {
			if note.Path = slices.Concat(place, note.Path); r.draft.target.IsSecret() && note.Path[0].Key == "stringData" {
				note.Path[0].Key = "data"
			}
			for _, places := range [][]template.Place{note.Rewritten, note.Unprotected} {
				for i := 0; i < len(places) && p.secret; i++ {
					places[i].Path = nil
				}
			}
			r.documents = append(r.documents, documentNote{note, p.origin})
		},
	}
}

// text renders a template as the string at place.
func (r *rendering) text(p piece, place fieldpath.Path) (string, error) {
	r.findDocuments(p, place)
	return r.renderer.Text(p.source)
}

// currentDocuments leaves out those that a later template has replaced.
func (r *rendering) currentDocuments() []documentNote {
	return slices.DeleteFunc(r.documents, func(note documentNote) bool {
		var current any
		switch path := note.Path; {
		case r.draft.isFree(path):
			current, _ = path.Get(r.draft.object.Object)
		case len(path) == 2 && slices.Contains(dataFields, path[0].Key):
			current = r.draft.keys[path[1].Key].bytes
		default:
			return false
		}
		return current != note.Text && current != base64.StdEncoding.EncodeToString([]byte(note.Text))
	})
}

// Document is a YAML or JSON document with values in it, inside a string of a target.
type Document struct {
	// Field leads to the string. Its keys may come from values.
	Field fieldpath.Path
	// AsPasted means that it has the bytes which External Secrets Operator writes.
	AsPasted bool
	// Rewritten tells where it has not, and Unprotected where a value could change its structure.
	// Each message starts with the template's spec path, and holds no value.
	Rewritten, Unprotected []string
	// Missing is all that is told of the documents which template.formats names and the target lacks.
	Missing []string
}

// Warnings gives the messages that call for a change to the template.
func (d Document) Warnings() []string { return slices.Concat(d.Unprotected, d.Missing) }

// Warnings gives those of all documents.
func (d *Desired) Warnings() (messages []string) {
	for _, document := range d.Documents(d.names.Shows) {
		messages = append(messages, document.Warnings()...)
	}
	return messages
}

// Documents lists the documents of a rendering. shows reports whether a key of the target may be printed.
func (d *Desired) Documents(shows func(key string) bool) (documents []Document) {
	for _, note := range d.documents {
		shown := slices.Clone(note.Path)
		for i, step := range shown {
			if !step.IsIndex && !shows(step.Key) {
				shown[i].Key = Masked
			}
		}
		describe := func(places []template.Place, finding string) (messages []string) {
			for _, place := range places {
				field := shown.String()
				if len(place.Path) > 0 {
					field = fmt.Sprintf("%s in %s", place.Path, shown)
				}
				messages = append(messages, fmt.Sprintf("%s: line %d: %s %s", note.origin, place.Line, field, finding))
			}
			return slices.Compact(messages)
		}
		documents = append(documents, Document{
			Field: note.Path, AsPasted: note.Text == note.Pasted,
			Rewritten:   describe(note.Rewritten, "is quoted anew, where External Secrets Operator would change the value or break the document"),
			Unprotected: describe(note.Unprotected, "is not protected: it cannot be read as a YAML or JSON document, so values are pasted into it as they are"),
		})
	}
	if len(d.unmatchedFormats) > 0 {
		documents = append(documents, Document{AsPasted: true, Missing: d.unmatchedFormats})
	}
	return documents
}

// pasted gives what plain pasting puts into the document at a path.
func (d *Desired) pasted(path fieldpath.Path) (string, bool) {
	for _, note := range d.documents {
		if note.Path.String() == path.String() {
			return note.Pasted, true
		}
	}
	return "", false
}
