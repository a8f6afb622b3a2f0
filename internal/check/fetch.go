package check

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/generators"
	"inlay.dev/inlay/internal/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// sources reads stores. For a generator it makes up new values each time, so what depends on them shows as unstable.
type sources struct {
	*checker
	namespace string
	generates bool
}

func (s *sources) Store(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
	ref := store.Reference(s.namespace)
	if _, err := s.input.find(ctx, v1.GroupVersion.String(), ref); err != nil {
		return nil, err
	}
	return s.readers.Reader(ctx, ref, s.namespace)
}

func (s *sources) Generate(ctx context.Context, _ int, named v1.GeneratorRef) (map[string][]byte, error) {
	s.generates = true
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
	made := map[string][]byte{}
	for _, key := range keys {
		made[key] = []byte(rand.Text())
	}
	return made, nil
}

// compareFetched renders with the stores' values and compares with the target. It gives false if the values could not be read.
func (c *checker) compareFetched(ctx context.Context, s subject, templates map[v1.ObjectReference]map[string][]byte) bool {
	ctx = providers.WithDue(ctx, c.started)
	from := &sources{checker: c, namespace: s.es.Namespace}
	fetch := func() (values.Result, error) {
		return values.Fetch(ctx, &s.es.Spec, from, template.Options{LeftDelimiter: c.options.Delimiters.Left, RightDelimiter: c.options.Delimiters.Right})
	}
	fetched, fetchErr := fetch()
	schema, schemaErr := c.input.schema(ctx, s.es.TargetReference())
	if err := errors.Join(fetchErr, schemaErr); err != nil {
		found := blocker(TopicFetch, "%v", err)
		if _, unreachable := errors.AsType[outOfReach](err); unreachable || errors.Is(err, errOwnIdentity) {
			found = warning(TopicFetch, "was not compared: %v", err)
		}
		c.report.add(s.owner, found)
		return false
	}

	names := newNamer(s.es, templates, fetched.Data)
	var desired *targets.Desired
	unstable, rendered := c.compareInterpolations(s, names, func(interpolation v1.Interpolation) (*unstructured.Unstructured, error) {
		es, read := s.es.DeepCopy(), fetched
		var err error
		if interpolation != "" {
			es.Spec.Target.Template.Interpolation = interpolation
		} else if desired != nil && from.generates {
			read, err = fetch()
		}
		if err != nil || len(read.Data) == 0 {
			return nil, err
		}
		made, err := targets.Render(targets.Input{ExternalSecret: es, Values: read.Data, Templates: templates, Schema: schema, Delimiters: c.options.Delimiters})
		if err != nil {
			return nil, err
		}
		if interpolation == "" {
			desired = made
		}
		return made.Object, nil
	})
	if rendered {
		c.compareTarget(ctx, s, targets.Situation{ExternalSecret: s.es, Desired: desired, Schema: schema}, names, unstable)
	}
	return true
}
