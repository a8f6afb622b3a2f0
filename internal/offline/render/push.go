package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

// PushSource is what is known of a Secret or generator that is pushed. Its values are left out, so that no message can hold one.
type PushSource struct {
	Name string
	Keys []string
	// More says that it may have other keys.
	More bool
}

// PushSecrets gives the one that an object is, or those of a ClusterPushSecret for the Namespaces among the files.
// If that selects none, it gives one with no namespace.
func (f *Files) PushSecrets(ctx context.Context, object manifests.Object) (all []*pushv1.PushSecret, _ error) {
	if err := f.Admit(ctx, object); err != nil {
		return nil, err
	}
	if object.GetKind() == pushv1.PushSecretKind {
		ps := &pushv1.PushSecret{}
		return []*pushv1.PushSecret{ps}, convert(withoutStatus(object), ps)
	}
	var parent pushv1.ClusterPushSecret
	if err := convert(withoutStatus(object), &parent); err != nil {
		return nil, err
	}
	namespaces, err := f.Selected(ctx, &v1.ClusterExternalSecretSpec{NamespaceSelectors: parent.Spec.NamespaceSelectors})
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		all = append(all, children.PushChild(&parent, namespace))
	}
	return all, err
}

// Files gives those that the Renderer reads.
func (r *Renderer) Files() *Files { return r.files }

// admitPush refuses a PushSecret, or that of a ClusterPushSecret, as the controller would whatever its source holds.
func (r *Renderer) admitPush(ctx context.Context, object manifests.Object) error {
	all, err := r.files.PushSecrets(ctx, object)
	if err == nil {
		_, err = pipeline.Pipeline{Generators: r.options.Generators}.AdmitPush(all[0])
	}
	return err
}

// CheckPush takes a PushSecret through the controller's steps, up to the first request to a store. It gives only a fault that is certain.
// secrets are those that its selector is known to match. claims has the entries of the cluster's other PushSecrets, and gets this one's.
func (r *Renderer) CheckPush(ctx context.Context, ps *pushv1.PushSecret, secrets []PushSource, claims push.Claims) error {
	ctx, ps = budget.Start(ctx), ps.DeepCopy()
	if placeholder.In(string(ps.Spec.RefreshInterval)) {
		ps.Spec.RefreshInterval = ""
	}
	if ps.Spec.Template != nil {
		// Only real values could meet a type's demands.
		ps.Spec.Template.Type = ""
	}
	j := &pushJob{job: &job{Renderer: r}, ps: ps, claims: claims}
	if j.isAssumed = ps.Namespace == ""; j.isAssumed {
		ps.Namespace = placeholder.For("namespace")
	}
	j.es = pipeline.AsExternalSecret(ps)
	j.pipeline = pipeline.Pipeline{Environment: withPlaceholders{r.files, j.job}, Generators: r.options.Generators, Delimiters: r.options.Delimiters}
	j.probes = stores.NewPool(r.files, stores.Options{OnePass: true, Providers: probing(r.options.Providers)})
	defer j.probes.Close()
	// The real value may well be valid.
	if err := j.check(ctx, secrets); err != nil && !placeholder.Pattern.MatchString(err.Error()) {
		return err
	}
	return nil
}

// pushJob is the work on one PushSecret. The ExternalSecret of its job has the template.
type pushJob struct {
	*job
	ps     *pushv1.PushSecret
	probes *stores.Pool
	claims push.Claims
	// isAssumed says that its namespace is not known.
	isAssumed bool
}

func (j *pushJob) check(ctx context.Context, given []PushSource) (err error) {
	if _, err := j.pipeline.AdmitPush(j.ps); err != nil {
		return err
	}
	destinations, err := j.destinations(ctx)
	if err != nil {
		return err
	}
	if given, err = j.completeSources(ctx, given); err != nil {
		return err
	}
	hasTemplates, err := j.readTemplates(ctx)
	if err != nil {
		return err
	}
	var items []push.Item
	for _, known := range given {
		source, err := j.source(ctx, known, hasTemplates)
		if err != nil {
			return err
		}
		for _, to := range destinations {
			found, err := j.pipeline.PlacedItems(ctx, j.ps, known.Name, source, to.store, to.writer)
			if items = append(items, found...); err != nil {
				return err
			}
		}
	}
	push.Sort(items)
	if err := push.CheckPlaces(items); err != nil || j.isAssumed {
		return err
	}
	// Equal placeholders may stand for different names, and different ones for the same source.
	known := slices.DeleteFunc(items, func(item push.Item) bool { return placeholder.In(item.Record.String() + item.Record.Source) })
	return cmp.Or(j.claims.Add(j.ps, known)...)
}

// completeSources gives a generator's keys, or a Secret of any keys where none is known.
func (j *pushJob) completeSources(ctx context.Context, secrets []PushSource) ([]PushSource, error) {
	switch selector := j.ps.Spec.Selector; {
	case selector.GeneratorRef != nil:
		_, generator, err := j.pipeline.Generator(ctx, j.es, *selector.GeneratorRef)
		if err != nil && !errors.Is(err, generators.ErrUnsupported) {
			return nil, fmt.Errorf("spec.selector.generatorRef: %w", err)
		}
		keys := generator.KnownKeys()
		if generator.Fixed != nil {
			keys = slices.Collect(maps.Keys(generator.Fixed))
		}
		// One that is not among the files may have other keys than the usual ones.
		ref, _ := j.options.Generators.Reference(*selector.GeneratorRef, j.ps.Namespace)
		found, absence := j.files.find(ref)
		isKnown := absence == nil && !placeholder.In(found.Object)
		return []PushSource{{Name: ref.Name, Keys: keys, More: len(keys) == 0 || !isKnown}}, nil
	case len(secrets) == 0:
		return []PushSource{{Name: cmp.Or(selector.Secret.Name, placeholder.For("name")), More: true}}, nil
	}
	return secrets, nil
}

// readTemplates reports false for those that a cluster may have, and that cannot be read here.
func (j *pushJob) readTemplates(ctx context.Context) (found bool, err error) {
	for _, ref := range targets.TemplateSources(j.es) {
		if _, err := j.files.find(ref); errors.Is(err, ErrUnreadable) || j.isAssumed {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("spec.template.templateFrom: %w", err)
		}
	}
	j.inputs.Templates, err = j.pipeline.PushTemplates(ctx, j.ps)
	return true, err
}

// source runs the template on placeholders. Where the keys are not all known, the result has those that spec.data names.
func (j *pushJob) source(ctx context.Context, known PushSource, hasTemplates bool) (source providers.Source, err error) {
	var assumed []string
	if known.More {
		assumed = slices.DeleteFunc(append(j.templateKeys(), UnknownKeys), func(key string) bool { return slices.Contains(known.Keys, key) })
	}
	source.Data, j.placeholders = map[string][]byte{}, map[string]bool{}
	for _, key := range slices.Concat(known.Keys, assumed) {
		source.Data[key], j.placeholders[key] = []byte(placeholder.For(key)), true
	}
	if hasTemplates {
		j.pipeline.Placeholders = j.templatePlaceholders()
		if source, err = j.pipeline.RenderPush(ctx, j.ps, j.inputs.Templates, source); err != nil {
			return source, err
		}
	}
	maps.DeleteFunc(source.Data, func(key string, _ []byte) bool { return slices.Contains(assumed, key) || placeholder.In(key) })
	// Which keys templateFrom gives can depend on a value.
	if known.More || j.ps.Spec.Template != nil && len(j.ps.Spec.Template.TemplateFrom) > 0 {
		for _, entry := range j.ps.Spec.Data {
			if key := entry.Match.SecretKey; key != "" {
				source.Data[key] = nil
			}
		}
	}
	return source, nil
}
