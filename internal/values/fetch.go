// Package values reads an ExternalSecret's data and dataFrom into one set of keys: it fetches, rewrites, converts and decodes.
// Its errors name spec paths and keys, never values.
package values

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/template"
)

// Sources gives one ExternalSecret its stores and generators.
type Sources interface {
	// Store opens a store. The reference's kind is always set.
	Store(ctx context.Context, ref v1.SecretStoreRef) (providers.Reader, error)
	// Generate runs the generator of spec.dataFrom[entry].
	Generate(ctx context.Context, entry int, ref v1.GeneratorRef) (map[string][]byte, error)
}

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
}

// Fetch reads every dataFrom entry in order and then data; later wins. The options are those of rewrite.transform.
func Fetch(ctx context.Context, spec *v1.ExternalSecretSpec, sources Sources, options template.Options) (Result, error) {
	if own := spec.Target.Template; own != nil && own.Delimiters != nil {
		options.LeftDelimiter, options.RightDelimiter = own.Delimiters.Left, own.Delimiters.Right
	}
	f := &fetcher{spec: spec, sources: sources, rewriter: newRewriter(options), readers: map[v1.SecretStoreRef]providers.Reader{}}
	f.result.Data = map[string][]byte{}
	for i := range spec.DataFrom {
		if err := f.addDataFrom(ctx, i); err != nil {
			return Result{}, err
		}
	}
	for i := range spec.Data {
		if err := f.addData(ctx, i); err != nil {
			return Result{}, err
		}
	}
	return f.result, nil
}

type fetcher struct {
	spec     *v1.ExternalSecretSpec
	sources  Sources
	rewriter rewriter
	readers  map[v1.SecretStoreRef]providers.Reader
	result   Result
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
	if f.skips(err, Missing{Path: path, Key: remote.Key, Optional: remote.Optional}) {
		return nil
	}
	if err == nil {
		value, err = decodeAndCheck(remote.Conversions, value)
	}
	if err != nil {
		return fmt.Errorf("%s: key %q: %w", path, remote.Key, err)
	}
	f.result.Data[entry.SecretKey] = value
	return nil
}

func (f *fetcher) addDataFrom(ctx context.Context, index int) error {
	entry, path := f.spec.DataFrom[index], fmt.Sprintf("spec.dataFrom[%d]", index)
	set, skipped, err := f.read(ctx, index, path)
	if err != nil {
		return fmt.Errorf("%s: %s%w", path, subject(entry), err)
	}
	if skipped {
		return nil
	}
	for i, operation := range entry.Rewrite {
		if set, err = f.rewriter.apply(operation, set); err != nil {
			return fmt.Errorf("%s.rewrite[%d]: %s%w", path, i, subject(entry), err)
		}
	}
	if set, err = refine(entry, set); err != nil {
		return fmt.Errorf("%s: %s%w", path, subject(entry), err)
	}
	maps.Copy(f.result.Data, set)
	return nil
}

// read gives the keys of a dataFrom entry as its source has them.
func (f *fetcher) read(ctx context.Context, index int, path string) (set map[string][]byte, skipped bool, err error) {
	entry := f.spec.DataFrom[index]
	store, usesStore := DataFromStore(f.spec, entry)
	if !usesStore {
		set, err = f.sources.Generate(ctx, index, *entry.SourceRef.GeneratorRef)
		return set, false, err
	}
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
		missing.Key = entry.Find.Path
		set, err = find(ctx, reader, entry.Find)
	default:
		err = errors.New("set one of extract, find and sourceRef.generatorRef")
	}
	if f.skips(err, missing) {
		return nil, true, nil
	}
	return set, false, err
}

func (f *fetcher) reader(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
	if reader, open := f.readers[store]; open {
		return reader, nil
	}
	reader, err := f.sources.Store(ctx, store)
	if err == nil {
		f.readers[store] = reader
	}
	return reader, err
}

// skips reports whether the sync goes on without an entry whose read gave err, and lists the entry if so.
func (f *fetcher) skips(err error, entry Missing) bool {
	allowed := entry.Optional || f.spec.Target.DeletionPolicy == v1.DeletionDelete || f.spec.Target.DeletionPolicy == v1.DeletionMerge
	if !allowed || !errors.Is(err, providers.ErrNotFound) {
		return false
	}
	f.result.Missing = append(f.result.Missing, entry)
	return true
}

func find(ctx context.Context, reader providers.Reader, search *v1.Find) (map[string][]byte, error) {
	query := providers.Query{Path: search.Path, Tags: search.Tags}
	if search.Name != nil {
		var err error
		if query.Name, err = regexp.Compile(search.Name.RegExp); err != nil {
			return nil, fmt.Errorf("name.regexp: %w", err)
		}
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
