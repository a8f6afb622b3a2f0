package pushsecret

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/values"
)

// findWriters notes what ExternalSecrets have done to a source.
func (p *pass) findWriters(ctx context.Context, source *pushSource, secret *corev1.Secret) (err error) {
	if source.isTarget = secret.Labels[v1.LabelManaged] == "true"; !source.isTarget {
		return nil
	}
	source.isAsRead, source.writersTemplates = secret.Annotations[v1.AnnotationDataHash] == v1.DataHash(secret.Data), map[string]pipeline.Templates{}
	source.writers, err = p.writersOf(ctx, secret.Name)
	return err
}

// writersOf gives the ExternalSecrets, of every shard, that have a Secret of the namespace as their target.
func (p *pass) writersOf(ctx context.Context, name string) (writers []*v1.ExternalSecret, _ error) {
	for _, writer := range p.cluster.Writers.Of(v1.ObjectReference{Kind: v1.SecretKind, Namespace: p.ps.Namespace, Name: name}) {
		es, err := p.cluster.ExternalSecret(ctx, writer.ObjectKey)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil && es.Spec.Target.Creation() != v1.CreationNone {
			writers = append(writers, es)
		}
	}
	return writers, nil
}

// readerOf names one of the ExternalSecrets that reads an entry, through any store that points where the entry's does.
func (p *pass) readerOf(ctx context.Context, entry pushv1.Entry, store v1.Store, among []*v1.ExternalSecret) string {
	for _, es := range among {
		spec := es.Spec
		spec.Data = slices.DeleteFunc(slices.Clone(spec.Data), func(data v1.Data) bool { return !sharesValues(data.RemoteRef.Property, entry.Part) })
		if p.reads(ctx, &spec, entry, store) {
			return es.Name
		}
	}
	return ""
}

func (p *pass) reads(ctx context.Context, spec *v1.ExternalSecretSpec, entry pushv1.Entry, store v1.Store) bool {
	return slices.ContainsFunc(values.StoreRefs(spec), func(named v1.SecretStoreRef) bool {
		theirs, err := p.cluster.Store(ctx, named.Reference(p.ps.Namespace))
		return err == nil && slices.Equal(theirs.StoreSpec().Provider.Location(), store.StoreSpec().Provider.Location()) &&
			values.ReadsKey(spec, named, &theirs.StoreSpec().Provider, entry.Match.RemoteRef.RemoteKey) != values.NoMatch
	})
}

// recordReadBack tells each ExternalSecret how far its target has been pushed. It has nothing to wait for where no change is pushed.
func (p *pass) recordReadBack(items []push.Item, arePushed bool) {
	before := p.status.ReadBack
	p.status.ReadBack = nil
	for _, item := range items {
		next := pushv1.ReadBack{Source: item.Record.Source, ExternalSecret: item.Record.ReadBy, Pushed: item.Version}
		isSame := func(other pushv1.ReadBack) bool {
			return other.Source == next.Source && other.ExternalSecret == next.ExternalSecret
		}
		if next.ExternalSecret == "" || p.interval == 0 || p.ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists || slices.ContainsFunc(p.status.ReadBack, isSame) {
			continue
		}
		if !arePushed {
			next.Pushed = ""
			if i := slices.IndexFunc(before, isSame); i >= 0 {
				next.Pushed = before[i].Pushed
			}
		}
		p.status.ReadBack = append(p.status.ReadBack, next)
	}
}

// lastReader is for an entry whose source has gone. The status of another controller, or of an earlier release, names no reader.
func (p *pass) lastReader(ctx context.Context, entry pushv1.Entry) (string, error) {
	// Deleting the entry reports a store that has gone.
	if store, err := p.cluster.Store(ctx, entry.Store.Reference(p.ps.Namespace)); err == nil && entry.ReadBy == "" {
		writers, err := p.writersOf(ctx, entry.Source)
		return p.readerOf(ctx, entry, store, writers), err
	}
	return entry.ReadBy, nil
}

func sharesValues(property, part string) bool {
	return property == "" || part == "" || strings.HasPrefix(property+".", part+".") || strings.HasPrefix(part, property+".")
}

// keepRotated lets no source write its older value over the one that its ExternalSecret is yet to read.
// It reports whether a person has confirmed such a write.
func (p *pass) keepRotated(ctx context.Context, d due, secrets []remoteSecret) (isConfirmed bool, _ error) {
	var lost []pushv1.Entry
	p.note = ""
	for _, secret := range secrets {
		conflicts, err := secret.FindRotated(ctx, secret.items)
		if err != nil {
			return false, err
		}
		for _, item := range conflicts {
			lost = append(lost, item.Record)
		}
		for i, item := range secret.items {
			if item.Behind && d.forced {
				lost, secret.items[i].Behind = append(lost, item.Record), false
			} else if item.Behind {
				p.note = fmt.Sprintf("%s has another value in the store, and stays so, since ExternalSecret %s reads it into the source", item.Record, item.Record.ReadBy)
			}
		}
	}
	if len(lost) == 0 {
		return false, nil
	}
	held := p.hold(fmt.Errorf("%s has another value in the store, which the source lacks and the push would replace; ExternalSecret %s has not read it, or alters it", lost[0], lost[0].ReadBy), lost...)
	return held == nil, held
}
