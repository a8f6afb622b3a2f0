package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// sources reads stores. For a generator it gives placeholders.
type sources struct {
	*checker
	namespace string
	// generated says what each placeholder stands for.
	generated map[string]generatedKey
}

type generatedKey struct {
	entry int
	key   string
	kept  bool
}

// outputs gives the generators' output, by their index in dataFrom, with values in the place of some placeholders.
func (s *sources) outputs(values map[string]string) map[int]map[string][]byte {
	outputs := map[int]map[string][]byte{}
	for placeholder, place := range s.generated {
		if outputs[place.entry] == nil {
			outputs[place.entry] = map[string][]byte{}
		}
		outputs[place.entry][place.key] = []byte(cmp.Or(values[placeholder], placeholder))
	}
	return outputs
}

func (s *sources) Store(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
	ref := store.Reference(s.namespace)
	if _, err := s.input.find(ctx, v1.GroupVersion.String(), ref); err != nil {
		return nil, err
	}
	return s.readers.Reader(ctx, ref, s.namespace)
}

func (s *sources) Generate(ctx context.Context, entry int, named v1.GeneratorRef) (map[string][]byte, error) {
	ref, err := generators.Reference(named, s.namespace)
	if err != nil {
		return nil, err
	}
	object, err := s.input.find(ctx, v1alpha1.GroupVersion.String(), ref)
	generator := generators.Kinds()[ref.Kind]
	if err == nil {
		err = decode(object, generator)
	}
	if err != nil {
		return nil, err
	}
	keys, known := generators.Keys(generator.Definition())
	if !known {
		return nil, outOfReach{error: fmt.Errorf("only running %s would tell its keys", ref)}
	}
	for _, key := range keys {
		s.generated[targets.Placeholder(0)] = generatedKey{entry, key, named.Keep}
	}
	return s.outputs(nil)[entry], nil
}

// compareFetched renders with the stores' values and compares with the target. It gives false if the values could not be read.
func (c *checker) compareFetched(ctx context.Context, s subject, templates map[v1.ObjectReference]map[string][]byte) bool {
	ctx = providers.WithDue(ctx, c.started)
	from := &sources{checker: c, namespace: s.es.Namespace, generated: map[string]generatedKey{}}
	fetched, fetchErr := values.Fetch(ctx, &s.es.Spec, from, template.Options{LeftDelimiter: c.options.Delimiters.Left, RightDelimiter: c.options.Delimiters.Right})
	schema, schemaErr := c.input.schema(ctx, s.es.TargetReference())
	if err := errors.Join(fetchErr, schemaErr); err != nil {
		found := blocker(TopicFetch, "%v", err)
		if _, unreachable := errors.AsType[outOfReach](err); unreachable || errors.Is(err, errOwnIdentity) {
			found = warning(TopicFetch, "was not compared: %v", err)
		}
		c.report.add(s.owner, found)
		return false
	}

	render := func(es *v1.ExternalSecret, values map[string]string) (*targets.Desired, error) {
		data, err := fetched.With(from.outputs(values))
		if err != nil || len(data) == 0 {
			return nil, err
		}
		return targets.Render(targets.Input{ExternalSecret: es, Values: data, Templates: templates, Schema: schema, Delimiters: c.options.Delimiters})
	}
	names := newNamer(s.es, templates, fetched.Data)
	var desired *targets.Desired
	unstable, rendered := c.compareInterpolations(s, names, func(interpolation v1.Interpolation) (*unstructured.Unstructured, error) {
		es, values := s.es.DeepCopy(), map[string]string{}
		if interpolation != "" {
			es.Spec.Target.Template.Interpolation = interpolation
		} else if desired != nil {
			for placeholder := range from.generated {
				values[placeholder] = targets.Placeholder(0)
			}
		}
		made, err := render(es, values)
		if err != nil || made == nil {
			return nil, err
		}
		if interpolation == "" {
			desired = made
		}
		return made.Object, nil
	})
	if !rendered {
		return true
	}

	t, err := c.inspect(ctx, s, schema)
	if err != nil {
		c.report.add(s.owner, warning(TopicFetch, "was not compared: %v", err))
		return true
	}
	if c.compareUnsynced(t, names) {
		return true
	}
	if len(unstable) > 0 && t.Live != nil {
		// A template may refuse a placeholder. The first rendering then stands.
		if kept, err := t.withEarlierOutput(from.generated, func(values map[string]string) (*targets.Desired, error) { return render(s.es, values) }); err == nil {
			desired = kept
		}
	}
	c.compareRendered(t, desired, names, unstable)
	return true
}
