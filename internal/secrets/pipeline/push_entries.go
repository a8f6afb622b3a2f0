package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/template"
)

// PlacedItems lists the entries that one source, after its template, gives one store. name is that of the Secret or generator.
// It spends from the budget of ctx.
func (p Pipeline) PlacedItems(ctx context.Context, ps *pushv1.PushSecret, name string, source providers.Source, store v1.Store, writer providers.Writer) ([]push.Item, error) {
	items, err := p.expand(ctx, ps, name, source, store)
	for i := 0; i < len(items) && err == nil; i++ {
		record := &items[i].Record
		if *record, err = push.Locate(writer, *record); err != nil {
			return nil, items[i].Wrap(err)
		}
		if ps.Spec.Selector.Secret != nil {
			record.Source = name
		}
		record.Origin = push.Origin(ps, *record)
	}
	return items, err
}

func (p Pipeline) expand(ctx context.Context, ps *pushv1.PushSecret, name string, source providers.Source, store v1.Store) ([]push.Item, error) {
	delimiters := ps.Spec.Template.DelimitersOr(p.Delimiters)
	e := expansion{
		source: source, store: pushv1.KeyOf(store.Reference()), variables: map[string]string{"name": name, "namespace": ps.Namespace},
		options: template.Options{LeftDelimiter: delimiters.Left, RightDelimiter: delimiters.Right, Budget: budget.From(ctx)},
	}
	var sets, single []push.Item
	for i, entry := range ps.Spec.Data {
		item, err := e.single(fmt.Sprintf("spec.data[%d]", i), entry)
		if err != nil {
			return nil, err
		}
		single = append(single, item)
	}
	for i, entry := range ps.Spec.DataTo {
		if !isFor(entry, store) {
			continue
		}
		path := fmt.Sprintf("spec.dataTo[%d]", i)
		items, err := e.set(path, entry)
		if err != nil {
			return nil, fmt.Errorf("%s.%w", path, err)
		}
		sets = append(sets, items...)
	}
	sets = slices.DeleteFunc(sets, func(item push.Item) bool {
		return slices.ContainsFunc(single, func(other push.Item) bool {
			return values.ReverseUnicode(other.Entry.SourceKey) == values.ReverseUnicode(item.Entry.SourceKey)
		})
	})
	return append(sets, single...), nil
}

// expansion makes the items of one source for one store.
type expansion struct {
	source    providers.Source
	store     pushv1.StoreKey
	variables map[string]string
	options   template.Options
}

func (e expansion) single(path string, entry pushv1.Data) (_ push.Item, err error) {
	data, err := e.convert(entry.ConversionStrategy)
	if err != nil {
		return push.Item{}, fmt.Errorf("%s.%w", path, err)
	}
	if key := entry.Match.SecretKey; key != "" {
		if _, found := data[key]; !found {
			return push.Item{}, fmt.Errorf("%s.match.secretKey: %s has no key %q", path, e.variables["name"], key)
		}
	}
	if entry.Match.RemoteRef.RemoteKey, err = e.remoteKey(entry.Match.RemoteRef.RemoteKey); err != nil {
		return push.Item{}, fmt.Errorf("%s.match.remoteRef.remoteKey: %w", path, err)
	}
	return e.item(path, entry, data), nil
}

func (e expansion) set(path string, entry pushv1.DataTo) (items []push.Item, _ error) {
	data, err := e.convert(entry.ConversionStrategy)
	if err != nil {
		return nil, err
	}
	var match pushv1.KeyMatch
	if entry.Match != nil {
		match = *entry.Match
	}
	keys, err := values.Matching(e.options.Budget, match.RegExp, data)
	if err != nil {
		return nil, fmt.Errorf("match.regexp: %w", err)
	}
	one := pushv1.Data{Metadata: entry.Metadata, ConversionStrategy: entry.ConversionStrategy}
	if entry.RemoteKey != "" && len(keys) > 0 {
		if one.Match.RemoteRef.RemoteKey, err = e.remoteKey(entry.RemoteKey); err != nil {
			return nil, fmt.Errorf("remoteKey: %w", err)
		}
		matched := map[string][]byte{}
		for _, key := range keys {
			matched[key] = data[key]
		}
		return []push.Item{e.item(path, one, matched)}, nil
	}
	for _, key := range keys {
		remoteKey := key
		for j, rewrite := range entry.Rewrite {
			remoteKey, err = values.Rename(v1.Rewrite{Regexp: rewrite.Regexp, Transform: rewrite.Transform}, remoteKey, e.variables, e.options)
			if err == nil && remoteKey == "" {
				err = fmt.Errorf("leaves nothing of the key %q", key)
			}
			if err != nil {
				return nil, fmt.Errorf("rewrite[%d]: %w", j, err)
			}
		}
		one.Match = pushv1.Match{SecretKey: key, RemoteRef: pushv1.RemoteRef{RemoteKey: remoteKey}}
		items = append(items, e.item(path, one, data))
	}
	return items, nil
}

func (e expansion) item(path string, entry pushv1.Data, data map[string][]byte) push.Item {
	source := e.source
	source.Data = data
	return push.Item{Path: path, Entry: providers.Entry{Destination: push.DestinationOf(entry), Source: source, Namespace: e.variables["namespace"]}, Record: pushv1.Entry{Store: e.store, Data: entry}}
}

// remoteKey sees no value, so what it gives may be shown.
func (e expansion) remoteKey(source string) (string, error) {
	key, err := template.New(e.variables, e.options).Text(source)
	if err == nil && key == "" {
		err = errors.New("renders as nothing")
	}
	return key, err
}

func (e expansion) convert(strategy pushv1.ConversionStrategy) (map[string][]byte, error) {
	if strategy != pushv1.ConversionReverseUnicode {
		return e.source.Data, nil
	}
	converted := map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(e.source.Data)) {
		name := values.ReverseUnicode(key)
		if _, taken := converted[name]; taken {
			return nil, fmt.Errorf("conversionStrategy: two keys of the source become %q", name)
		}
		converted[name] = e.source.Data[key]
	}
	return converted, nil
}
