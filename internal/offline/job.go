package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/schemas"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// job is the work on one ExternalSecret.
type job struct {
	*Renderer
	// es and templates are the job's own copies.
	es        *v1.ExternalSecret
	templates map[v1.ObjectReference]map[string][]byte
	// kind is nil where the target has no CRD among the files.
	kind *schemas.Custom

	values map[string][]byte
	// madeUp holds the texts of placeholders, and placeholders the keys that have one as their value.
	madeUp, placeholders map[string]bool
	notes                []string
}

func (j *job) run(ctx context.Context) (*unstructured.Unstructured, error) {
	if err := targets.Validate(j.es); err != nil {
		return nil, err
	}
	if err := errors.Join(j.findKind(), j.readTemplates(ctx)); err != nil {
		return nil, err
	}
	if err := j.fetch(ctx); err != nil {
		return nil, err
	}
	if len(j.values) == 0 {
		j.note("there is no data, so no target is written")
		return nil, nil
	}
	target, err := j.compose()
	if err != nil {
		return nil, err
	}
	if err := j.validate(ctx, target); err != nil {
		return nil, err
	}
	if !j.options.ShowSecrets {
		j.mask(target)
	}
	return target, nil
}

func (j *job) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.notes, note) {
		j.notes = append(j.notes, note)
	}
}

func (j *job) findKind() (err error) {
	ref := j.es.TargetReference()
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	switch j.kind, err = j.files.kinds.find(kind); {
	case err != nil:
		return fmt.Errorf("spec.target.manifest: %w", err)
	case j.kind != nil && !j.kind.Namespaced:
		return fmt.Errorf("spec.target.manifest: %s is cluster-scoped, and a target must be in the ExternalSecret's namespace", ref.Kind)
	case j.kind == nil && strings.Contains(kind.Group, "."):
		j.note("the CRD of %s is not among the files, so its fields are neither typed nor checked", kind.GroupKind())
	}
	return nil
}

func (j *job) readTemplates(ctx context.Context) error {
	j.templates = map[v1.ObjectReference]map[string][]byte{}
	for _, ref := range targets.TemplateSources(j.es) {
		source, err := j.files.Object(ctx, ref)
		if err != nil {
			return fmt.Errorf("spec.target.template.templateFrom: %w", err)
		}
		j.templates[ref] = source.Data
	}
	return nil
}

func (j *job) compose() (*unstructured.Unstructured, error) {
	if len(j.placeholders) == 0 {
		return j.render(j.values, j.schema())
	}
	j.bypassPlaceholders()
	target, err := j.render(j.values, untyped(j.schema()))
	if err != nil && j.kind != nil {
		// A placeholder may stand where the schema wants a whole map or list. Validation finds the faults that are real.
		return j.render(j.values, nil)
	}
	return target, err
}

func (j *job) schema() template.Schema {
	if j.kind == nil {
		return nil
	}
	return j.kind.Schema()
}

func (j *job) render(values map[string][]byte, types template.Schema) (*unstructured.Unstructured, error) {
	desired, err := targets.Render(targets.Input{ExternalSecret: j.es, Values: values, Templates: j.templates, Schema: types, Delimiters: j.options.Delimiters})
	if err != nil {
		return nil, err
	}
	return desired.Object, nil
}
