package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

// environment is the input, as the pipeline sees it.
type environment struct {
	*Input
	readers *stores.Pool
}

func (e environment) Reader(ctx context.Context, store v1.ObjectReference, namespace string) (providers.Reader, error) {
	if _, err := e.find(ctx, v1.GroupVersion.String(), store); err != nil {
		return nil, err
	}
	return e.readers.Reader(ctx, store, namespace)
}

func (e environment) Generator(ctx context.Context, ref v1.ObjectReference, into v1alpha1.Generator) error {
	object, err := e.find(ctx, v1alpha1.GroupVersion.String(), ref)
	if err != nil {
		return err
	}
	return decode(object, into)
}

// generatedKeys fails where only running a generator would tell its keys.
func (c *checker) generatedKeys(ctx context.Context, es *v1.ExternalSecret) ([]pipeline.GeneratedKey, error) {
	keys, err := c.pipeline.GeneratedKeys(ctx, es)
	for _, key := range keys {
		if key.Key == "" {
			ref, _ := c.options.Generators.Reference(key.Generator, es.Namespace)
			return nil, outOfReach{error: fmt.Errorf("%s: only running %s would tell its keys", values.DataFromPath(key.Entry), ref)}
		}
	}
	return keys, err
}

// compareFetched renders with the stores' values and compares with the target. It gives false if the values could not be read.
func (c *checker) compareFetched(ctx context.Context, s subject) bool {
	fetched, fetchErr := c.pipeline.Fetch(providers.WithDue(ctx, c.started), s.es)
	keys, keysErr := c.generatedKeys(ctx, s.es)
	schema, schemaErr := c.input.schema(ctx, s.es.TargetReference())
	if err := errors.Join(cmp.Or(fetchErr, keysErr), schemaErr); err != nil {
		found := blocker(TopicFetch, "%v", err)
		if _, unreachable := errors.AsType[outOfReach](err); unreachable || errors.Is(err, errOwnIdentity) {
			found = warning(TopicFetch, "was not compared: %v", err)
		}
		c.report.add(s.owner, found)
		return false
	}

	// generated says which key each placeholder stands for.
	generated, placeholders := map[string]pipeline.GeneratedKey{}, make([]string, len(keys))
	for i, key := range keys {
		placeholders[i] = targets.Placeholder(0)
		generated[placeholders[i]] = key
	}
	dataWith := func(values map[string]string) (map[string][]byte, error) {
		return fetched.With(pipeline.OutputsOf(keys, func(i int) []byte { return []byte(cmp.Or(values[placeholders[i]], placeholders[i])) }))
	}
	render := func(es *v1.ExternalSecret, values map[string]string) (*targets.Desired, error) {
		data, err := dataWith(values)
		if err != nil {
			return nil, err
		}
		return c.pipeline.Render(es, fetched, data, schema)
	}
	// Rendering reports a failure.
	data, _ := dataWith(nil)
	names := mask.NewKeys(s.es, fetched.Templates, data)
	var desired *targets.Desired
	unstable, rendered := c.compareInterpolations(s, names, func(interpolation v1.Interpolation) (*unstructured.Unstructured, []targets.Document, error) {
		es, values := s.es.DeepCopy(), map[string]string{}
		if interpolation != "" {
			es.Spec.Target.Template.Interpolation = interpolation
		} else if desired != nil {
			for placeholder := range generated {
				values[placeholder] = targets.Placeholder(0)
			}
		}
		made, err := render(es, values)
		if err != nil || made == nil {
			return nil, nil, err
		}
		if interpolation == "" {
			desired = made
		}
		return made.Object, made.Documents(names.Shows), nil
	})
	if !rendered {
		return true
	}

	if desired != nil {
		madeUp := map[string]bool{}
		for key, value := range data {
			if _, isGenerated := generated[string(value)]; isGenerated {
				madeUp[key] = true
			}
		}
		if err := c.input.CheckTarget(ctx, s.es, fetched, data, madeUp, desired.Object); err != nil {
			c.report.add(s.owner, blocker(TopicTemplate, "%v", err))
			return true
		}
		c.compareWriters(s, asStored(desired.Object), names)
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
		if kept, err := t.withEarlierOutput(generated, func(values map[string]string) (*targets.Desired, error) { return render(s.es, values) }); err == nil {
			desired = kept
		}
	}
	c.compareRendered(t, desired, names, unstable)
	return true
}
