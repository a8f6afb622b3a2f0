// Package pipeline holds the steps from an ExternalSecret to the object that it wants: Admit, Fetch and Render.
// The controller and every command go through it, so that a preview cannot differ from the cluster. pkg/targets has the steps after it.
package pipeline

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// KindPath starts the message of every KindError.
const KindPath = "spec.target.manifest: "

// ErrClusterScoped refuses a target's kind whatever the Guard says.
var ErrClusterScoped = errors.New("is cluster-scoped, and a target must be in its ExternalSecret's namespace")

// KindError refuses the kind of a target.
type KindError struct{ Cause error }

func (e KindError) Error() string { return KindPath + e.Cause.Error() }
func (e KindError) Unwrap() error { return e.Cause }

// Environment is what surrounds an ExternalSecret: a cluster, or files.
type Environment interface {
	// Reader opens a store for the ExternalSecrets of a namespace.
	Reader(ctx context.Context, store v1.ObjectReference, namespace string) (providers.Reader, error)
	// Generator reads an object of the generators' API.
	Generator(ctx context.Context, ref v1.ObjectReference, into v1alpha1.Generator) error
	// Object reads a Secret or ConfigMap.
	Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error)
	// IsNamespaced fails for a kind that is known not to be served.
	IsNamespaced(ctx context.Context, kind schema.GroupVersionKind) (bool, error)
}

// Pipeline has the settings that hold for all ExternalSecrets. It is safe for concurrent use if its Environment is.
type Pipeline struct {
	Environment Environment
	Guard       Guard
	Generators  generators.List
	// Delimiters serve templates that name none.
	Delimiters v1.Delimiters
	// Placeholders, if set, names the values that only stand for real ones.
	Placeholders *template.Placeholders
}

// Admit refuses an ExternalSecret that could not sync whatever its stores hold.
func (p Pipeline) Admit(ctx context.Context, es *v1.ExternalSecret) (Schedule, error) {
	target := es.TargetReference()
	if err := p.Guard.Check(target); err != nil {
		return Schedule{}, KindError{err}
	}
	if namespaced, err := p.Environment.IsNamespaced(ctx, schema.FromAPIVersionAndKind(target.APIVersion, target.Kind)); err != nil {
		return Schedule{}, KindError{err}
	} else if !namespaced {
		return Schedule{}, KindError{fmt.Errorf("%s %w", target.Kind, ErrClusterScoped)}
	}
	schedule, err := ParseSchedule(&es.Spec)
	return schedule, errors.Join(targets.Validate(es), err)
}

// Templates is the content of the objects that templateFrom names.
type Templates = map[v1.ObjectReference]map[string][]byte

// Inputs is what a target is rendered from, but for the output of generators: see values.Result.With.
type Inputs struct {
	values.Result
	Templates Templates
	// Fixed is the output of the generators whose values are in the Result already, as a store's are.
	Fixed  Outputs
	budget *budget.Budget
}

// Fetch reads the templates, and then the stores. It runs no generator.
// It starts the budget of the sync, unless ctx has one, and Render goes on with that. Both stop when the budget's context ends.
func (p Pipeline) Fetch(ctx context.Context, es *v1.ExternalSecret) (inputs Inputs, err error) {
	ctx = budget.Start(ctx)
	inputs.budget = budget.From(ctx)
	if inputs.Templates, err = p.Templates(ctx, es); err != nil {
		return Inputs{}, err
	}
	open := func(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
		return p.Environment.Reader(ctx, store.Reference(es.Namespace), es.Namespace)
	}
	inputs.Result, err = values.Read(ctx, &es.Spec, open, template.Options{LeftDelimiter: p.Delimiters.Left, RightDelimiter: p.Delimiters.Right})
	if err == nil {
		inputs.Fixed, err = p.fixedOutputs(ctx, es)
	}
	if len(inputs.Fixed) > 0 {
		err = inputs.Include(inputs.Fixed)
	}
	return inputs, err
}

// Templates is the first half of Fetch.
func (p Pipeline) Templates(ctx context.Context, es *v1.ExternalSecret) (Templates, error) {
	templates, b := Templates{}, budget.From(budget.Start(ctx))
	for _, ref := range targets.TemplateSources(es) {
		source, err := p.Environment.Object(ctx, ref)
		if err == nil {
			err = b.Spend(sourceCost(es, ref, source.Data))
		}
		if err != nil {
			return nil, fmt.Errorf("spec.target.template.templateFrom: %w", err)
		}
		templates[ref] = source.Data
	}
	return templates, nil
}

// sourceCost counts each text of a template source once, and again for each item that names it.
func sourceCost(es *v1.ExternalSecret, ref v1.ObjectReference, texts map[string][]byte) budget.Cost {
	size := 0
	for key, text := range texts {
		size += len(key) + len(text)
	}
	for _, entry := range es.Spec.Target.Template.TemplateFrom {
		named := entry.ConfigMap
		if ref.Kind == v1.SecretKind {
			named = entry.Secret
		}
		for i := 0; named != nil && named.Name == ref.Name && i < len(named.Items); i++ {
			size += len(texts[named.Items[i].Key])
		}
	}
	return budget.Cost{Bytes: 2 * float64(size), Steps: float64(size) / 8}
}

// Render gives nil when there is no data at all. The schema, of the whole target, may be nil.
// Each call starts from what Fetch left of the budget.
func (p Pipeline) Render(es *v1.ExternalSecret, inputs Inputs, data map[string][]byte, schema template.Schema) (*targets.Desired, error) {
	if len(data) == 0 {
		return nil, nil
	}
	return targets.Render(targets.Input{
		ExternalSecret: es, Values: data, Templates: inputs.Templates, Schema: schema, Delimiters: p.Delimiters, Placeholders: p.Placeholders, Budget: inputs.budget.Fork(),
	})
}
