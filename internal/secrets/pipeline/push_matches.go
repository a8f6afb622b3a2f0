package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
)

// UnmatchedKeys gives the path of the first expression in dataTo that matches no key of any source, if there is one.
func UnmatchedKeys(ctx context.Context, ps *pushv1.PushSecret, sources []providers.Source) string {
	for i, entry := range ps.Spec.DataTo {
		matches := func(source providers.Source) bool {
			// Listing the entries reports the failures.
			data, _ := expansion{source: source}.convert(entry.ConversionStrategy)
			keys, _ := values.Matching(budget.From(ctx), entry.Match.RegExp, data)
			return len(keys) > 0
		}
		if entry.Match != nil && len(sources) > 0 && !slices.ContainsFunc(sources, matches) {
			return fmt.Sprintf("spec.dataTo[%d].match.regexp", i)
		}
	}
	return ""
}

// NamesEntry reports whether a PushSecret's spec would write another's entry, if its source were like that of the entry. It reads no source.
func (p Pipeline) NamesEntry(ctx context.Context, ps *pushv1.PushSecret, store v1.Store, entry pushv1.Entry) bool {
	if !slices.ContainsFunc(ps.Spec.SecretStoreRefs, func(ref pushv1.StoreRef) bool { return ref.Matches(store) }) {
		return false
	}
	name := entry.Source
	if selector := ps.Spec.Selector; selector.GeneratorRef != nil {
		name = selector.GeneratorRef.Name
	} else if selector.Secret != nil {
		name = cmp.Or(selector.Secret.Name, name)
	}
	// Each part is expanded by itself, so that a fault in one hides no other.
	var parts []pushv1.PushSecretSpec
	for _, data := range ps.Spec.Data {
		data.Match.SecretKey = ""
		parts = append(parts, pushv1.PushSecretSpec{Data: []pushv1.Data{data}})
	}
	for _, set := range ps.Spec.DataTo {
		if set.RemoteKey != "" {
			set.Match = nil
		}
		parts = append(parts, pushv1.PushSecretSpec{DataTo: []pushv1.DataTo{set}})
	}
	ctx, want := budget.Start(ctx), entry.Match.RemoteRef
	source := providers.Source{Data: map[string][]byte{cmp.Or(entry.Match.SecretKey, want.RemoteKey): nil}}
	return slices.ContainsFunc(parts, func(part pushv1.PushSecretSpec) bool {
		part.Template = ps.Spec.Template
		items, _ := p.expand(ctx, &pushv1.PushSecret{ObjectMeta: ps.ObjectMeta, Spec: part}, name, source, store)
		return slices.ContainsFunc(items, func(item push.Item) bool {
			got := item.Record.Match.RemoteRef
			return got.RemoteKey == want.RemoteKey && (got.Property == want.Property || got.Property == "" || want.Property == "")
		})
	})
}
