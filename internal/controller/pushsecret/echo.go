package pushsecret

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/targets"
)

// echo follows a pushed value back to the reads of the ExternalSecrets that write its source.
type echo struct {
	*pass
	entry   pushv1.Entry
	store   v1.Store
	writers []*v1.ExternalSecret
}

// read is one entry of an ExternalSecret's spec that may give a value.
type read struct {
	// only has no other entry.
	only v1.ExternalSecretSpec
	// property is empty where it may be any.
	property string
	// isAltered means that the value is decoded, renamed or rendered.
	isAltered bool
}

// isEcho reports whether a value is made from the stored one that it would replace, or from nothing outside the entry.
func (e echo) isEcho(ctx context.Context, member string) (bool, error) {
	// Whoever asks for a property by its name takes the store for its source, so another value is a slip, such as two swapped names.
	if e.isReadByName(ctx, joinProperty(e.entry.Part, member)) {
		return true, nil
	}
	reads, err := e.readsBehind(ctx, cmp.Or(e.entry.Match.SecretKey, member))
	if err != nil {
		return false, err
	}
	hasOthers := false
	for _, read := range reads {
		isOfEntry := sharesValues(read.property, e.entry.Part) && e.reads(ctx, &read.only, e.entry, e.store)
		if isOfEntry && read.isAltered && sharesValues(read.property, joinProperty(e.entry.Part, member)) {
			return true, nil
		}
		hasOthers = hasOthers || !isOfEntry
	}
	return !hasOthers, nil
}

func (e echo) isReadByName(ctx context.Context, property string) bool {
	return slices.ContainsFunc(e.writers, func(es *v1.ExternalSecret) bool {
		named := slices.DeleteFunc(slices.Clone(es.Spec.Data), func(data v1.Data) bool {
			return data.RemoteRef.Property != property && data.RemoteRef.Property != e.entry.Part
		})
		return e.reads(ctx, &v1.ExternalSecretSpec{SecretStoreRef: es.Spec.SecretStoreRef, Data: named}, e.entry, e.store)
	})
}

// readsBehind follows a key through the PushSecret's template, and then through those of the ExternalSecrets.
func (e echo) readsBehind(ctx context.Context, key string) (reads []read, _ error) {
	pushed, err := e.originOf(ctx, pipeline.AsExternalSecret(e.ps), key)
	if err != nil {
		return nil, err
	}
	// With no key, the value is the whole Secret in some form.
	pushed.All = pushed.All || key == ""
	for _, es := range e.writers {
		fetched, err := e.originOf(ctx, es, pushed.Keys...)
		if err != nil {
			return nil, fmt.Errorf("ExternalSecret %s: %w", es.Name, err)
		}
		fetched.All, fetched.IsRendered = fetched.All || pushed.All, fetched.IsRendered || pushed.IsRendered
		reads = append(reads, readsOf(&es.Spec, fetched)...)
	}
	return reads, nil
}

func (e echo) originOf(ctx context.Context, es *v1.ExternalSecret, keys ...string) (all targets.Origin, _ error) {
	templates, err := e.pipeline.Templates(ctx, es)
	for i := 0; i < len(keys) && err == nil; i++ {
		var origin targets.Origin
		origin, err = targets.OriginOf(targets.Input{ExternalSecret: es, Templates: templates, Delimiters: e.pipeline.Delimiters}, keys[i])
		all.Add(origin.References)
		all.IsRendered = all.IsRendered || origin.IsRendered
	}
	return all, err
}

// readsOf lists the entries that may give these values. Any dataFrom entry may give one that data does not name.
func readsOf(spec *v1.ExternalSecretSpec, fetched targets.Origin) (reads []read) {
	add := func(only v1.ExternalSecretSpec, property string, isAltered bool) {
		only.SecretStoreRef = spec.SecretStoreRef
		reads = append(reads, read{only, property, isAltered || fetched.IsRendered})
	}
	unnamed := slices.Clone(fetched.Keys)
	for _, data := range spec.Data {
		if fetched.All || slices.Contains(fetched.Keys, data.SecretKey) {
			unnamed = slices.DeleteFunc(unnamed, func(key string) bool { return key == data.SecretKey })
			add(v1.ExternalSecretSpec{Data: []v1.Data{data}}, data.RemoteRef.Property, decodes(data.RemoteRef.Conversions))
		}
	}
	if fetched.All {
		unnamed = []string{""}
	}
	for _, key := range unnamed {
		for _, from := range spec.DataFrom {
			only := v1.ExternalSecretSpec{DataFrom: []v1.DataFrom{from}}
			if from.Extract != nil && len(from.Rewrite) == 0 {
				add(only, joinProperty(from.Extract.Property, key), decodes(from.Extract.Conversions))
			} else {
				add(only, "", true)
			}
		}
	}
	return reads
}

func decodes(conversions v1.Conversions) bool {
	return cmp.Or(conversions.DecodingStrategy, v1.DecodeNone) != v1.DecodeNone
}

func joinProperty(parent, child string) string { return strings.Trim(parent+"."+child, ".") }
