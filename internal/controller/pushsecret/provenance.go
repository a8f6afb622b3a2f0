package pushsecret

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/targets"
)

// tracer follows a pushed value back to the reads of the ExternalSecrets that write its source.
type tracer struct {
	*pass
	entry  pushv1.Entry
	store  v1.Store
	source pushSource
}

// read is one entry of an ExternalSecret's spec that may give a value.
type read struct {
	// only has no other entry.
	only v1.ExternalSecretSpec
	// property is empty where it may be any, and then key is the name under which the value is used.
	key, property string
	// isAltered means that the value is decoded, renamed or rendered.
	isAltered bool
}

// String leaves out what may change without making it another value, such as a store's name.
func (r read) String() string {
	var place string
	for _, data := range r.only.Data {
		place = data.RemoteRef.Key
	}
	for _, from := range r.only.DataFrom {
		if from.Extract != nil {
			place = from.Extract.Key
		} else {
			place = lastsync.HashOf(from)
		}
	}
	return fmt.Sprintf("%q %q %q", place, r.property, r.key)
}

func (t tracer) provenance(ctx context.Context, member string) (made push.Provenance, _ error) {
	key, property := cmp.Or(t.entry.Match.SecretKey, member), push.JoinProperty(t.entry.Part, member)
	pushed, err := targets.OriginOf(t.input(pipeline.AsExternalSecret(t.ps), t.source.templates), key)
	if err != nil {
		return made, err
	}
	// With no key, the value is the whole Secret in some form.
	pushed.All = pushed.All || key == ""
	made.IsEdited = !pushed.All && len(pushed.Keys) == 0 ||
		slices.ContainsFunc(t.source.editedKeys, func(key string) bool { return pushed.All || slices.Contains(pushed.Keys, key) })

	reads, err := t.readsBehind(ctx, pushed)
	// Whoever asks for a property by its name takes the store for its source, so another value is a mistake, such as two swapped names.
	if err != nil || t.isReadByName(ctx, property) {
		return made, err
	}
	var mayBeCopy, readsElsewhere bool
	for _, read := range reads {
		made.Reads = append(made.Reads, read.String())
		switch {
		case !t.reads(ctx, &read.only, t.entry, t.store):
			readsElsewhere = true
		case !sharesValues(read.property, property):
			made.Inputs = append(made.Inputs, read.property)
		case read.isAltered:
			return made, nil
		default:
			mayBeCopy = true
		}
	}
	if !mayBeCopy {
		made.From = push.FromOthers
	} else if readsElsewhere || len(made.Inputs) > 0 {
		made.From = push.FromEither
	}
	if readsElsewhere {
		made.Inputs = nil
	}
	return made, nil
}

func (t tracer) isReadByName(ctx context.Context, property string) bool {
	return slices.ContainsFunc(t.source.writers, func(es *v1.ExternalSecret) bool {
		named := slices.DeleteFunc(slices.Clone(es.Spec.Data), func(data v1.Data) bool {
			return data.RemoteRef.Property != property && data.RemoteRef.Property != t.entry.Part
		})
		return t.reads(ctx, &v1.ExternalSecretSpec{SecretStoreRef: es.Spec.SecretStoreRef, Data: named}, t.entry, t.store)
	})
}

// readsBehind follows keys of the source through the templates of its ExternalSecrets.
func (t tracer) readsBehind(ctx context.Context, pushed targets.Origin) (reads []read, _ error) {
	for _, es := range t.source.writers {
		fetched := targets.Origin{IsRendered: pushed.IsRendered}
		fetched.All = pushed.All
		templates, err := t.writerTemplates(ctx, es)
		for i := 0; i < len(pushed.Keys) && err == nil; i++ {
			var origin targets.Origin
			origin, err = targets.OriginOf(t.input(es, templates), pushed.Keys[i])
			fetched.Add(origin.References)
			fetched.IsRendered = fetched.IsRendered || origin.IsRendered
		}
		if err != nil {
			return nil, fmt.Errorf("ExternalSecret %s: %w", es.Name, err)
		}
		reads = append(reads, readsOf(&es.Spec, fetched)...)
	}
	return reads, nil
}

// writerTemplates reads an ExternalSecret's templates once for all members.
func (t tracer) writerTemplates(ctx context.Context, es *v1.ExternalSecret) (pipeline.Templates, error) {
	if templates, isRead := t.source.writersTemplates[es.Name]; isRead {
		return templates, nil
	}
	templates, err := t.pipeline.Templates(ctx, es)
	if err == nil {
		t.source.writersTemplates[es.Name] = templates
	}
	return templates, err
}

func (t tracer) input(es *v1.ExternalSecret, templates pipeline.Templates) targets.Input {
	return targets.Input{ExternalSecret: es, Templates: templates, Delimiters: t.pipeline.Delimiters}
}

// readsOf lists the entries that may give these values. Any dataFrom entry may give one that data does not name.
func readsOf(spec *v1.ExternalSecretSpec, fetched targets.Origin) (reads []read) {
	add := func(only v1.ExternalSecretSpec, key, property string, isAltered bool) {
		only.SecretStoreRef = spec.SecretStoreRef
		reads = append(reads, read{only, key, property, isAltered || fetched.IsRendered})
	}
	unnamed := slices.Clone(fetched.Keys)
	for _, data := range spec.Data {
		if fetched.All || slices.Contains(fetched.Keys, data.SecretKey) {
			unnamed = slices.DeleteFunc(unnamed, func(key string) bool { return key == data.SecretKey })
			add(v1.ExternalSecretSpec{Data: []v1.Data{data}}, "", data.RemoteRef.Property, decodes(data.RemoteRef.Conversions))
		}
	}
	if fetched.All {
		unnamed = []string{""}
	}
	for _, key := range unnamed {
		for _, from := range spec.DataFrom {
			only := v1.ExternalSecretSpec{DataFrom: []v1.DataFrom{from}}
			if from.Extract != nil && len(from.Rewrite) == 0 {
				add(only, "", push.JoinProperty(from.Extract.Property, key), decodes(from.Extract.Conversions))
			} else {
				add(only, key, "", true)
			}
		}
	}
	return reads
}

func decodes(conversions v1.Conversions) bool {
	return cmp.Or(conversions.DecodingStrategy, v1.DecodeNone) != v1.DecodeNone
}
