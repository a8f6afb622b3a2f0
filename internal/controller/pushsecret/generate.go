package pushsecret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
)

const revokeTimeout = 10 * time.Second

// errAllStored ends a push that would only fill in, and for which nothing is missing.
var errAllStored = errors.New("the stores have every entry")

// generated is one run of a generator.
type generated struct {
	source pushSource
	// content is the hash of the spec that it was rendered for.
	content string
	// renewal is zero for values that do not end, and expiry then means nothing.
	renewal, expiry time.Time
	revoke          func(context.Context) error
	// independent means that no key has anything to do with another.
	independent bool
	// delivered means that a store may have it.
	delivered bool
}

func (p *pass) generate(ctx context.Context, d due) ([]pushSource, error) {
	if kept := p.memo.generated; kept != nil && kept.content == d.next.Content && (kept.renewal.IsZero() || kept.renewal.After(p.start)) {
		return []pushSource{kept.source}, nil
	}
	p.memo.dropGenerated(ctx)
	if d.action == fill && p.isAllStored(ctx, d) {
		return nil, errAllStored
	}
	templates, err := p.pipeline.PushTemplates(ctx, p.ps)
	if err != nil {
		return nil, err
	}
	ref, generator, err := p.pipeline.Generator(ctx, pipeline.AsExternalSecret(p.ps), *p.ps.Spec.Selector.GeneratorRef)
	if err != nil {
		return nil, sourceError(err)
	}
	if generator.Login != nil {
		p.needs.Add(p.key, stores.CallersDependencies(&generator.Login.Provider, p.ps.Namespace)...)
	}
	made, err := generator.Generate(ctx, p.pool.CallersCredentials(p.ps.Namespace))
	if err != nil {
		return nil, sourceError(fmt.Errorf("%s: %w", ref, err))
	}
	output := &generated{source: pushSource{name: ref.Name}, content: d.next.Content, revoke: made.Revoke, independent: generator.Keys != nil && p.ps.Spec.Template == nil}
	output.renewal, output.expiry = renewalOf(p.start, made), p.start.Add(made.Lifetime)
	p.memo.generated = output
	if output.source.Source, err = p.pipeline.RenderPush(ctx, p.ps, templates, providers.Source{Data: made.Data}); err != nil {
		p.memo.dropGenerated(ctx)
	}
	return []pushSource{output.source}, err
}

// renewalOf gives zero for values that do not end. It leaves the last third of a lifetime for retries, and for the store's readers.
func renewalOf(from time.Time, made providers.Generated) time.Time {
	lifetime := made.Lifetime
	if lifetime <= 0 {
		return time.Time{}
	}
	if !made.Rotates {
		lifetime = lifetime / 3 * 2
	}
	return from.Add(max(lifetime, pipeline.ShortestInterval) + time.Second - 1).Truncate(time.Second)
}

// isAllStored spares a run of the generator, which may issue a credential, where the last push says which entries there must be.
func (p *pass) isAllStored(ctx context.Context, d due) bool {
	last := p.status.LastPush
	if !push.IsPushed(p.ps) || last != nil && (last.Sources != d.next.Sources || p.status.SyncedResourceVersion != p.ps.SyncVersion()) {
		return false
	}
	wanted := slices.DeleteFunc(slices.Clone(p.status.Entries), isObsolete)
	for _, entries := range push.ByPlace(wanted, itself) {
		change, err := p.load(ctx, entries[0])
		for i := 0; err == nil && i < len(entries); i++ {
			var found bool
			if _, found, err = change.Stored(ctx, entries[i].Part); !found {
				return false
			}
		}
		if err != nil {
			return false
		}
	}
	return len(wanted) > 0
}

func itself(entry pushv1.Entry) pushv1.Entry { return entry }

// dropGenerated forgets a generator's output, and gives up its lease if it reached no store.
func (m *memo) dropGenerated(ctx context.Context) {
	dropped := m.generated
	if m.generated = nil; dropped == nil || dropped.delivered || dropped.revoke == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	if err := dropped.revoke(ctx); err != nil {
		log.FromContext(ctx).Info("an unused lease could not be revoked, and stays until it expires", "cause", kube.Message(err.Error()))
	}
}

// keepStoredValues lets no generated value replace, or disagree with, one that a store has and that nobody asked to replace.
func (p *pass) keepStoredValues(ctx context.Context, d due, secrets []remoteSecret) error {
	output := p.memo.generated
	stored, disagrees, opaque := map[string][]byte{}, false, false
	var present, absent []*push.Item
	isFirst := p.interval == 0 && output.renewal.IsZero() && p.status.RefreshTime == nil && len(p.status.Entries) == 0
	if d.action == replace && !isFirst {
		return nil
	}
	for _, secret := range secrets {
		for i, item := range secret.items {
			if d.action == replace && secret.IsWriteOnly() {
				continue
			}
			value, found, err := secret.Stored(ctx, item.Record.Part)
			switch key := item.Entry.SourceKey; {
			case err != nil:
				return item.Wrap(err)
			case !found:
				absent = append(absent, &secret.items[i])
				continue
			case key == "" || value == nil:
				opaque = opaque || !output.delivered
			default:
				stored[key], disagrees = value, disagrees || !bytes.Equal(value, item.Entry.Source.Data[key])
			}
			present = append(present, &secret.items[i])
		}
	}
	if d.action == replace {
		if !disagrees && !opaque {
			return nil
		}
		return p.hold(present[0].Wrap(errors.New("has a value, which a newly generated one would replace; to keep it, set updatePolicy IfNotExists")), present[0].Record)
	}
	for _, item := range absent {
		if _, isStored := stored[item.Entry.SourceKey]; !isStored && (opaque || disagrees && !output.independent) {
			return item.Wrap(fmt.Errorf("is missing, and a new value would not belong with the one that %s has; put it into the store, or delete both", present[0].Record))
		}
		item.Entry.Source.Data = maps.Clone(item.Entry.Source.Data)
		for key := range item.Entry.Source.Data {
			if value, isStored := stored[key]; isStored {
				item.Entry.Source.Data[key] = value
			}
		}
	}
	return nil
}
