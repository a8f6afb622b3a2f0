// Package values reads an ExternalSecret's data and dataFrom into one set of keys: it fetches, rewrites, converts and decodes.
// Its errors name spec paths and keys, never values.
package values

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/template"
)

// Stores opens the stores of one ExternalSecret. The reference's kind is always set.
type Stores func(ctx context.Context, ref v1.SecretStoreRef) (providers.Reader, error)

// Missing is an entry that was skipped because its store does not have the secret.
type Missing struct {
	// Path is the entry, such as spec.data[2].
	Path string
	// Key is the remote key or, for a find, its path.
	Key string
	// Optional says that the entry itself allows this, whatever the deletion policy.
	Optional bool
}

// Result is what an ExternalSecret's sources hold.
type Result struct {
	// Data may share its values with the providers, so they must not be changed.
	Data    map[string][]byte
	Missing []Missing

	spec    *v1.ExternalSecretSpec
	options template.Options
	// sets holds the keys of each dataFrom entry and, last, those of data.
	sets []map[string][]byte
}

// Read reads every dataFrom entry that has a store in order, and then data; later wins. The options are those of rewrite.transform.
// It charges the budget of ctx, or else one of its own.
func Read(ctx context.Context, spec *v1.ExternalSecretSpec, stores Stores, options template.Options) (Result, error) {
	if own := spec.Target.Template; own != nil && own.Delimiters != nil {
		options.LeftDelimiter, options.RightDelimiter = own.Delimiters.Left, own.Delimiters.Right
	}
	ctx = budget.Start(ctx)
	options.Budget = budget.From(ctx)
	f := &fetcher{spec: spec, budget: options.Budget, stores: stores, rewriter: newRewriter(options), readers: map[v1.SecretStoreRef]providers.Reader{}, data: map[string][]byte{}}
	result := Result{spec: spec, options: options}
	for i := range spec.DataFrom {
		set, err := f.readDataFrom(ctx, i)
		if err != nil {
			return Result{}, err
		}
		result.sets = append(result.sets, set)
	}
	for i := range spec.Data {
		if err := f.addData(ctx, i); err != nil {
			return Result{}, err
		}
	}
	result.sets, result.Missing = append(result.sets, f.data), f.missing
	var err error
	result.Data, err = result.With(nil)
	return result, err
}

// With gives what was read together with the output of generators, by their index in dataFrom.
func (r Result) With(generated map[int]map[string][]byte) (map[string][]byte, error) {
	data := map[string][]byte{}
	r.options.Budget = r.options.Budget.Fork()
	rewriter := newRewriter(r.options)
	for i, set := range r.sets {
		if output, isGenerated := generated[i]; isGenerated {
			var err error
			if set, err = finish(rewriter, r.spec, i, output); err != nil {
				return nil, err
			}
		}
		if err := r.options.Budget.Spend(budget.Cost{Steps: float64(1 + len(set))}); err != nil {
			return nil, fmt.Errorf("spec: %w", err)
		}
		maps.Copy(data, set)
	}
	return data, nil
}

// Include makes the output of some generators a part of the result, by their index in dataFrom.
func (r *Result) Include(generated map[int]map[string][]byte) (err error) {
	rewriter := newRewriter(r.options)
	for _, i := range slices.Sorted(maps.Keys(generated)) {
		if r.sets[i], err = finish(rewriter, r.spec, i, generated[i]); err != nil {
			return err
		}
	}
	r.Data, err = r.With(nil)
	return err
}

// DataFromPath is the spec path of a dataFrom entry.
func DataFromPath(index int) string { return fmt.Sprintf("spec.dataFrom[%d]", index) }

type fetcher struct {
	spec     *v1.ExternalSecretSpec
	stores   Stores
	budget   *budget.Budget
	rewriter rewriter
	readers  map[v1.SecretStoreRef]providers.Reader
	data     map[string][]byte
	missing  []Missing
}

func (f *fetcher) addData(ctx context.Context, index int) error {
	entry, path := f.spec.Data[index], fmt.Sprintf("spec.data[%d]", index)
	if err := checkProperty(entry.RemoteRef.Property); err != nil {
		return fmt.Errorf("%s: key %q: %w", path, entry.RemoteRef.Key, err)
	}
	reader, err := f.reader(ctx, DataStore(f.spec, entry))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	remote := entry.RemoteRef
	value, err := reader.Get(ctx, providerRef(remote))
	if err = cmp.Or(f.budget.Spend(valueCost(entry.SecretKey, value)), err); f.skips(err, Missing{Path: path, Key: remote.Key, Optional: remote.Optional}) {
		return nil
	}
	if err == nil {
		value, err = decodeAndCheck(f.budget, remote.Conversions, value)
	}
	if err != nil {
		return fmt.Errorf("%s: key %q: %w", path, remote.Key, err)
	}
	f.data[entry.SecretKey] = value
	return nil
}

// readDataFrom gives nothing for an entry that is skipped or has a generator.
func (f *fetcher) readDataFrom(ctx context.Context, index int) (map[string][]byte, error) {
	entry, path := f.spec.DataFrom[index], DataFromPath(index)
	store, usesStore := DataFromStore(f.spec, entry)
	if !usesStore {
		return nil, nil
	}
	set, skipped, err := f.read(ctx, store, entry, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %s%w", path, subject(entry), err)
	}
	if skipped {
		return nil, nil
	}
	return finish(f.rewriter, f.spec, index, set)
}

// finish rewrites, converts and decodes the keys of a dataFrom entry.
func finish(rewriter rewriter, spec *v1.ExternalSecretSpec, index int, set map[string][]byte) (_ map[string][]byte, err error) {
	entry, path := spec.DataFrom[index], DataFromPath(index)
	if err := rewriter.budget.Spend(setCost(set)); err != nil {
		return nil, fmt.Errorf("%s: %s%w", path, subject(entry), err)
	}
	for i, operation := range entry.Rewrite {
		if set, err = rewriter.apply(operation, set); err != nil {
			return nil, fmt.Errorf("%s.rewrite[%d]: %s%w", path, i, subject(entry), err)
		}
	}
	if set, err = refine(rewriter.budget, entry, set); err != nil {
		return nil, fmt.Errorf("%s: %s%w", path, subject(entry), err)
	}
	return set, nil
}

// read gives the keys of a dataFrom entry as its store has them.
func (f *fetcher) read(ctx context.Context, store v1.SecretStoreRef, entry v1.DataFrom, path string) (set map[string][]byte, skipped bool, err error) {
	if entry.Extract != nil {
		if err := checkProperty(entry.Extract.Property); err != nil {
			return nil, false, err
		}
	}
	reader, err := f.reader(ctx, store)
	if err != nil {
		return nil, false, err
	}
	missing := Missing{Path: path}
	switch {
	case entry.Extract != nil:
		missing.Key, missing.Optional = entry.Extract.Key, entry.Extract.Optional
		set, err = reader.Extract(ctx, providerRef(*entry.Extract))
	case entry.Find != nil:
		missing.Key = ptr.Deref(entry.Find.Path, "")
		set, err = find(ctx, reader, entry.Find)
	default:
		err = errors.New("set one of extract, find and sourceRef.generatorRef")
	}
	// A read that the budget has ended may say only that it was cancelled.
	if err = cmp.Or(f.budget.Err(), err); f.skips(err, missing) {
		return nil, true, nil
	}
	return set, false, err
}

func (f *fetcher) reader(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
	if reader, open := f.readers[store]; open {
		return reader, nil
	}
	reader, err := f.stores(ctx, store)
	if err == nil {
		f.readers[store] = reader
	}
	return reader, err
}

// skips reports whether the sync goes on without an entry whose read gave err, and lists the entry if so.
func (f *fetcher) skips(err error, entry Missing) bool {
	allowed := entry.Optional || f.spec.Target.DeletionPolicy == v1.DeletionDelete || f.spec.Target.DeletionPolicy == v1.DeletionMerge
	if skipped := allowed && errors.Is(err, providers.ErrNotFound) || entry.Optional && errors.Is(err, providers.ErrNoMetadata); !skipped {
		return false
	}
	f.missing = append(f.missing, entry)
	return true
}

func find(ctx context.Context, reader providers.Reader, search *v1.Find) (map[string][]byte, error) {
	query := providers.Query{Path: ptr.Deref(search.Path, ""), EmptyPath: ptr.Equal(search.Path, new("")), Tags: search.Tags}
	if search.Name != nil {
		// The provider does the matching, so this pays for a listing of the usual size.
		const listedBytes = 4096
		name, err := compile(budget.From(ctx), search.Name.RegExp)
		if err = cmp.Or(err, budget.From(ctx).Spend(budget.Cost{Steps: name.perByte * listedBytes})); err != nil {
			return nil, fmt.Errorf("name.regexp: %w", err)
		}
		query.Name = name.Regexp
	}
	return reader.Find(ctx, query)
}

func providerRef(remote v1.RemoteRef) providers.Ref {
	return providers.Ref{Key: remote.Key, Property: remote.Property, Version: remote.Version, Metadata: remote.MetadataPolicy == v1.MetadataFetch}
}

// subject is the start of a message about a dataFrom entry.
func subject(entry v1.DataFrom) string {
	switch {
	case entry.Extract != nil:
		return fmt.Sprintf("key %q: ", entry.Extract.Key)
	case entry.Find != nil:
		return "find: "
	}
	return ""
}
