package targets

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/pkg/template"
)

const templatePath = "spec.target.template"

// Input is all that Render needs. Render changes none of it.
type Input struct {
	ExternalSecret *v1.ExternalSecret
	// Values are the fetched values.
	Values map[string][]byte
	// Templates holds the content of the objects that TemplateSources lists.
	Templates map[v1.ObjectReference]map[string][]byte
	// Schema describes the whole target object. It may be nil.
	Schema template.Schema
	// Delimiters apply where the template names none. The zero value means {{ and }}.
	Delimiters v1.Delimiters
	// Placeholders is for a preview, and otherwise nil.
	Placeholders *template.Placeholders
	// Budget is that of the sync. If it is nil, Render has one of its own.
	Budget *budget.Budget
}

// Render composes an ExternalSecret's part of its target. Its errors start with a spec path and hold no value.
func Render(in Input) (*Desired, error) {
	es := in.ExternalSecret
	var found problems
	if found.checkTemplate(es); len(found) > 0 {
		return nil, errors.Join(found...)
	}
	if in.Budget == nil {
		in.Budget = budget.New()
	}
	r := newRendering(in)
	stages := []func() error{r.addValues, r.copyMetadata}
	if es.Spec.Target.Template != nil {
		stages = []func() error{r.addValues, r.addTemplateFrom, r.addTemplateData, r.addTemplateMetadata}
	}
	for _, stage := range stages {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	desired, err := r.draft.finish()
	if err != nil {
		return nil, err
	}
	setMarks(es, desired.Object)
	desired.names = NewNamer(es, in.Templates, in.Values)
	desired.documents = r.currentDocuments()
	if desired.unmatchedFormats, err = r.checkFormats(desired.Object.Object); err != nil {
		return nil, err
	}
	return desired, nil
}

// rendering is one run of Render. Its stages write to the draft, lowest precedence first.
type rendering struct {
	Input
	spec     *v1.Template
	renderer *template.Renderer
	draft    *draft
	// documents has what there is to say of the documents inside strings.
	documents []documentNote
	// filledKeys has the keys of the strings that templates have filled, also inside documents, and sources those templates.
	// Both are true for what the spec or a ConfigMap holds, which may be shown.
	filledKeys, sources map[string]bool
}

func newRendering(in Input) *rendering {
	r := &rendering{Input: in, spec: in.ExternalSecret.Spec.Target.Template, draft: newDraft(in), filledKeys: map[string]bool{}, sources: map[string]bool{}}
	if r.spec == nil {
		return r
	}
	delimiters := r.spec.DelimitersOr(in.Delimiters)
	texts := make(map[string]string, len(in.Values))
	for key, value := range in.Values {
		texts[key] = string(value)
	}
	r.renderer = template.New(texts, template.Options{
		LeftDelimiter: delimiters.Left, RightDelimiter: delimiters.Right, Paste: r.spec.Interpolation == v1.InterpolationText, Placeholders: in.Placeholders,
		Budget: in.Budget,
	})
	return r
}

func (r *rendering) addValues() error {
	if r.spec != nil && r.spec.MergePolicy != v1.TemplateMerge && len(r.spec.Data)+len(r.spec.TemplateFrom) > 0 {
		return nil
	}
	data := dataPath(r.draft.target)
	for _, key := range slices.Sorted(maps.Keys(r.Values)) {
		origin := fmt.Sprintf("spec.target: the fetched key %q", key)
		if err := r.draft.set(origin, childPath(data, key), string(r.Values[key])); err != nil {
			return err
		}
	}
	return nil
}

func (r *rendering) copyMetadata() error {
	verbatim := func(p piece, _ fieldpath.Path) (string, error) { return p.source, nil }
	es := r.ExternalSecret
	if err := r.addTexts("metadata.labels", labelsPath, copied(es, es.Labels), verbatim); err != nil {
		return err
	}
	return r.addTexts("metadata.annotations", annotationsPath, copied(es, es.Annotations), verbatim)
}

func (r *rendering) addTemplateData() error {
	return r.addTexts(templatePath+".data", dataPath(r.draft.target), r.spec.Data, r.text)
}

func (r *rendering) addTemplateMetadata() error {
	const origin = templatePath + ".metadata"
	metadata := r.spec.Metadata
	if err := r.addTexts(origin+".labels", labelsPath, metadata.Labels, r.text); err != nil {
		return err
	}
	if err := r.addTexts(origin+".annotations", annotationsPath, metadata.Annotations, r.text); err != nil {
		return err
	}
	for i, finalizer := range metadata.Finalizers {
		if err := r.draft.addFinalizer(finalizer); err != nil {
			return fmt.Errorf("%s.finalizers[%d]: %w", origin, i, err)
		}
	}
	if r.spec.Type != "" && r.draft.target.IsSecret() {
		return r.draft.set(templatePath+".type", fieldpath.Path{{Key: "type"}}, r.spec.Type)
	}
	return nil
}

// addTexts renders each entry of the ExternalSecret's map at field into the target's map at place.
func (r *rendering) addTexts(field string, place fieldpath.Path, sources map[string]string, render func(piece, fieldpath.Path) (string, error)) error {
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		origin := fmt.Sprintf("%s[%q]", field, key)
		text, err := render(piece{origin: origin, source: sources[key]}, childPath(place, key))
		if err != nil {
			return fmt.Errorf("%s: %w", origin, err)
		}
		if err := r.draft.set(origin, childPath(place, key), text); err != nil {
			return err
		}
	}
	return nil
}
