package pushsecret

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

// sourceError is a failure to get the values, in External Secrets Operator's words.
func sourceError(err error) error {
	return fmt.Errorf("could not get source secret: spec.selector: %w", err)
}

// pushSource is a Secret, or a generator's output, after the template.
type pushSource struct {
	providers.Source
	name, version string
	// inputs is a keyed hash of what the template was given. It is empty with no template.
	inputs    string
	templates pipeline.Templates

	// isTarget means that an ExternalSecret has written it, and isAsRead that nothing else has changed it since.
	isTarget, isAsRead bool
	// writers are the ExternalSecrets whose target it is, and writersTemplates has their templates once those are needed.
	writers          []*v1.ExternalSecret
	writersTemplates map[string]pipeline.Templates
	// editedKeys have a value that someone else has set.
	editedKeys []string
}

func (p *pass) secretReference(name string) v1.ObjectReference {
	return v1.ObjectReference{Kind: v1.SecretKind, Namespace: p.ps.Namespace, Name: name}
}

// sourceObjects lists the source and the templates. Selected Secrets are a reference with no name.
func (p *pass) sourceObjects() []v1.ObjectReference {
	objects, selector := targets.TemplateSources(pipeline.AsExternalSecret(p.ps)), p.ps.Spec.Selector
	if selector.Secret != nil {
		objects = append(objects, p.secretReference(selector.Secret.Name))
	} else if selector.GeneratorRef != nil {
		// Admitting the PushSecret reports a failure.
		ref, _ := p.options.Generators.Reference(*selector.GeneratorRef, p.ps.Namespace)
		objects = append(objects, ref)
	}
	return objects
}

// findSecrets sets the names of the source's Secrets, from the cache, and gives their versions and those of the templates.
func (p *pass) findSecrets(ctx context.Context) (versions []string, _ error) {
	secret := p.ps.Spec.Selector.Secret
	if selector, _ := pipeline.SourceSelector(secret); selector != nil {
		found, err := p.cluster.CachedMetadata(ctx, v1.SecretKind, client.InNamespace(p.ps.Namespace), client.MatchingLabelsSelector{Selector: selector})
		if err != nil {
			return nil, sourceError(err)
		}
		for _, match := range found {
			p.sourceNames = append(p.sourceNames, match.Name)
		}
		slices.Sort(p.sourceNames)
	} else if p.cluster.Version(ctx, p.secretReference(secret.Name)) != "" {
		p.sourceNames = []string{secret.Name}
	}
	for _, name := range p.sourceNames {
		versions = append(versions, name, p.cluster.Version(ctx, p.secretReference(name)))
	}
	for _, ref := range targets.TemplateSources(pipeline.AsExternalSecret(p.ps)) {
		versions = append(versions, p.cluster.Version(ctx, ref))
	}
	return versions, nil
}

// readSecrets reads and renders the source's Secrets.
func (p *pass) readSecrets(ctx context.Context, d due) (sources []pushSource, _ error) {
	templates, err := p.pipeline.PushTemplates(ctx, p.ps)
	if err != nil {
		return nil, err
	}
	for _, name := range p.sourceNames {
		secret, err := p.cluster.Core.Secrets(p.ps.Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, errChangedMeanwhile
		} else if err != nil {
			return nil, sourceError(err)
		}
		source := pushSource{name: name, version: secret.ResourceVersion, Source: pipeline.SourceOf(secret), templates: templates}
		if err := p.findWriters(ctx, &source, secret); err != nil {
			return nil, sourceError(err)
		}
		// Until a new spec has been pushed, an edit of the source does not vouch for where that sends it.
		if source.isTarget && !d.edited {
			source.editedKeys = targets.EditedKeys(secret)
		}
		if p.ps.Spec.Template != nil {
			source.inputs = p.inputsFingerprint(d.next.Content, source)
		}
		if source.Source, err = p.pipeline.RenderPush(ctx, p.ps, templates, source.Source); err != nil {
			return nil, fmt.Errorf("%w (Secret %s)", err, name)
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// inputsFingerprint leaves out what changes when the template's own output is read back into the source.
func (p *pass) inputsFingerprint(content string, source pushSource) string {
	given := source.Source
	given.Data = targets.UsedValues(targets.Input{ExternalSecret: pipeline.AsExternalSecret(p.ps), Values: given.Data, Templates: source.templates, Delimiters: p.pipeline.Delimiters})
	given.Annotations = maps.Clone(given.Annotations)
	delete(given.Annotations, v1.AnnotationDataHash)
	// fmt sorts the keys of maps.
	return p.options.FingerprintKey.Of([]byte(p.key.String()), []byte(content), fmt.Appendf(nil, "%q %q", given, source.templates))
}

// changedSince reports whether one of the source's Secrets was written after a time.
func (p *pass) changedSince(ctx context.Context, since time.Time) bool {
	return slices.ContainsFunc(p.sourceNames, func(name string) bool {
		secret, err := p.cluster.Core.Secrets(p.ps.Namespace).Get(ctx, name, metav1.GetOptions{})
		return err != nil || slices.ContainsFunc(secret.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Time != nil && entry.Time.After(since) })
	})
}
