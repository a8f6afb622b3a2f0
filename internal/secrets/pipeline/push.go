package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube/tracking"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

// AsExternalSecret gives the ExternalSecret whose Secret would hold the output of a PushSecret's template, and nothing else.
func AsExternalSecret(ps *pushv1.PushSecret) *v1.ExternalSecret {
	es := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: ps.Namespace, Name: ps.Name}}
	// Under this policy a Secret's type demands no keys, which the source may have.
	es.Spec.Target.CreationPolicy = v1.CreationMerge
	if ps.Spec.Template != nil {
		es.Spec.Target.Template = new(*ps.Spec.Template)
		es.Spec.Target.Template.MergePolicy = v1.TemplateReplace
	}
	return es
}

// inPushSecret gives an error about that ExternalSecret the PushSecret's paths.
func inPushSecret(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.NewReplacer("spec.target.template", "spec.template", "spec.target", "spec.template").Replace(err.Error()))
}

// AdmitPush refuses a PushSecret that could not be pushed whatever its source holds. It gives the interval, which is zero for none.
func (p Pipeline) AdmitPush(ps *pushv1.PushSecret) (time.Duration, error) {
	spec := &ps.Spec
	var faults []error
	check := func(path string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", path, err))
		}
	}
	refuse := func(isWrong bool, path, message string) {
		if isWrong {
			check(path, errors.New(message))
		}
	}
	schedule, err := ParseSchedule(&v1.ExternalSecretSpec{RefreshInterval: spec.RefreshInterval})
	faults = append(faults, err)
	refuse(len(spec.Data)+len(spec.DataTo) == 0, "spec", "either data or dataTo must have an entry, or nothing would be pushed")
	refuse(len(spec.SecretStoreRefs) == 0, "spec.secretStoreRefs", "names no store")
	for i, ref := range spec.SecretStoreRefs {
		_, err := metav1.LabelSelectorAsSelector(ref.LabelSelector)
		check(fmt.Sprintf("spec.secretStoreRefs[%d].labelSelector", i), err)
		refuse(ref.Name == "" && ref.LabelSelector == nil, fmt.Sprintf("spec.secretStoreRefs[%d]", i), "needs a name or a labelSelector")
	}
	for i, entry := range spec.Data {
		refuse(entry.Match.RemoteRef.RemoteKey == "", fmt.Sprintf("spec.data[%d].match.remoteRef.remoteKey", i), "must be set")
	}
	switch secret, generator := spec.Selector.Secret, spec.Selector.GeneratorRef; {
	case generator != nil:
		_, err := p.Generators.Reference(*generator, ps.Namespace)
		check("spec.selector.generatorRef", err)
		refuse(generator.Keep, "spec.selector.generatorRef.keep", "is for ExternalSecrets; to generate once, set updatePolicy IfNotExists")
	case secret == nil || secret.Name == "" && secret.Selector == nil:
		refuse(true, "spec.selector", "needs a secret's name or selector, or a generatorRef")
	default:
		selector, err := SourceSelector(secret)
		check("spec.selector.secret.selector", err)
		refuse(selector != nil && selector.Empty(), "spec.selector.secret.selector",
			"has no requirement, so it would push every Secret of the namespace; to mean that, write matchExpressions: [{key: no-push, operator: DoesNotExist}]")
	}
	return schedule.Interval, errors.Join(faults...)
}

// SourceSelector gives nil where the Secret is named.
func SourceSelector(secret *pushv1.SecretSelector) (labels.Selector, error) {
	if secret.Name != "" {
		return nil, nil
	}
	return metav1.LabelSelectorAsSelector(secret.Selector)
}

// CheckDataTo refuses a dataTo entry that is for none of the stores.
func CheckDataTo(ps *pushv1.PushSecret, stores []v1.Store) error {
	for i, entry := range ps.Spec.DataTo {
		if !slices.ContainsFunc(stores, func(store v1.Store) bool { return isFor(entry, store) }) {
			return fmt.Errorf("spec.dataTo[%d].storeRef: matches none of the stores of spec.secretStoreRefs", i)
		}
	}
	return nil
}

func isFor(entry pushv1.DataTo, store v1.Store) bool {
	if entry.StoreRef.Name != "" {
		entry.StoreRef.LabelSelector = nil
	}
	return entry.StoreRef.Matches(store)
}

// PushTemplates reads the objects that a PushSecret's templateFrom names.
func (p Pipeline) PushTemplates(ctx context.Context, ps *pushv1.PushSecret) (Templates, error) {
	templates, err := p.Templates(ctx, AsExternalSecret(ps))
	return templates, inPushSecret(err)
}

// SourceOf gives a Secret as it is pushed with no template.
func SourceOf(secret *corev1.Secret) providers.Source {
	return providers.Source{Type: string(secret.Type), Labels: secret.Labels, Annotations: secret.Annotations, Data: secret.Data}
}

// RenderPush adds the output of a PushSecret's template to a source. It spends from the budget of ctx.
func (p Pipeline) RenderPush(ctx context.Context, ps *pushv1.PushSecret, templates Templates, source providers.Source) (providers.Source, error) {
	if len(source.Data) == 0 {
		return source, errors.New("spec.selector: the source has no keys")
	}
	// A copy of the manifest has the keys that are not to be pushed too.
	source.Annotations = maps.Clone(source.Annotations)
	maps.DeleteFunc(source.Annotations, func(key, _ string) bool { return tracking.IsManifestCopy(key) })
	b, size := budget.From(ctx), 0
	for key, value := range source.Data {
		size += len(key) + len(value)
	}
	if err := b.Spend(budget.Cost{Bytes: 3 * float64(size)}); err != nil || ps.Spec.Template == nil {
		return source, err
	}
	desired, err := targets.Render(targets.Input{
		ExternalSecret: AsExternalSecret(ps), Values: source.Data, Templates: templates, Delimiters: p.Delimiters, Placeholders: p.Placeholders, Budget: b,
	})
	var output corev1.Secret
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(desired.Object.Object, &output)
	}
	delete(output.Labels, v1.LabelManaged)
	delete(output.Annotations, v1.AnnotationDataHash)
	return providers.Source{
		Type: string(output.Type), Data: overlay(source.Data, output.Data),
		Labels: overlay(source.Labels, output.Labels), Annotations: overlay(source.Annotations, output.Annotations),
	}, inPushSecret(err)
}

func overlay[Value any](below, above map[string]Value) map[string]Value {
	both := map[string]Value{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}
