package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
)

// resolvedStore is named by a data entry whose value is set after the fetch. The entry stays, so errors keep their indexes. No object can have that name.
const resolvedStore = "(resolved)"

// UnknownKeys starts the key that stands for those of an extract or find that could not be read.
const UnknownKeys = placeholder.Prefix + "keys_of"

// fetch sets the job's values: given ones, then those of the stores that can be read, then placeholders.
func (j *job) fetch(ctx context.Context) error {
	if j.options.Steady {
		j.sealed = j.ciphertext(ctx)
	}
	es := j.es.DeepCopy()
	resolved, err := j.resolveLocally(ctx, &es.Spec)
	if err != nil {
		return err
	}
	j.dropBlindMerges(ctx, &es.Spec)
	result, err := j.pipeline.Fetch(ctx, es)
	if err != nil {
		return err
	}
	generated, err := j.generate(ctx)
	if err == nil {
		result.Data, err = result.With(generated)
	}
	if err != nil {
		return err
	}
	for _, missing := range result.Missing {
		j.note("%s: key %q is not in the store, and is skipped", missing.Path, missing.Key)
	}
	j.inputs, j.values = result, overlay(result.Data, resolved)
	j.completeDataFrom(j.unknown)

	j.placeholders = map[string]bool{}
	for key, value := range j.values {
		if j.madeUp[string(value)] {
			j.placeholders[key] = true
		}
	}
	return nil
}

// makeUp gives the placeholder for a name. Rewrites may move it to any key, so it is remembered by its text.
func (j *job) makeUp(name string) []byte {
	text := placeholder.For(name)
	if j.madeUp[text] = true; j.sealed != "" {
		text = placeholder.Sealed(name, j.sealed)
		j.madeUp[text] = true
	}
	return []byte(text)
}

// resolveLocally finds the data entries whose final value is known without a store, and takes them out of the fetch. Such a value is not decoded.
func (j *job) resolveLocally(ctx context.Context, spec *v1.ExternalSecretSpec) (map[string][]byte, error) {
	resolved := map[string][]byte{}
	for i, entry := range spec.Data {
		delete(resolved, entry.SecretKey)
		if _, found := j.given.remote(entry.RemoteRef.Key, entry.RemoteRef.Property); found {
			continue
		}
		value, found := j.given.take(entry.SecretKey)
		if !found {
			store, err := j.open(ctx, values.DataStore(spec, entry).Reference(j.es.Namespace))
			if err != nil {
				return nil, fmt.Errorf("spec.data[%d]: %w", i, err)
			}
			if store != nil {
				continue
			}
			value = j.makeUp(entry.SecretKey)
		}
		resolved[entry.SecretKey] = value
		spec.Data[i].RemoteRef.Conversions = v1.Conversions{}
		spec.Data[i].SourceRef = &v1.StoreSourceRef{StoreRef: &v1.SecretStoreRef{Name: resolvedStore}}
	}
	return resolved, nil
}

// dropBlindMerges takes out the merges of keys that are not known, which would fail on a priority key or make up an empty value.
func (j *job) dropBlindMerges(ctx context.Context, spec *v1.ExternalSecretSpec) {
	isMerge := func(rewrite v1.Rewrite) bool { return rewrite.Merge != nil }
	for i, entry := range spec.DataFrom {
		ref, usesStore := values.DataFromStore(spec, entry)
		if first := slices.IndexFunc(entry.Rewrite, isMerge); first >= 0 && usesStore && len(j.given.values) == 0 {
			if store, err := j.open(ctx, ref.Reference(j.es.Namespace)); store == nil && err == nil {
				spec.DataFrom[i].Rewrite = entry.Rewrite[:first]
			}
		}
	}
}

// completeDataFrom lets a given key replace one that dataFrom read, and makes up the keys of the entries that could not be read.
func (j *job) completeDataFrom(unknown []string) {
	before := len(j.values)
	for _, key := range j.given.loose {
		if _, fetched := j.values[key]; fetched || len(unknown) > 0 {
			j.values[key], _ = j.given.take(key)
		}
	}
	if len(unknown) == 0 {
		return
	}
	for _, key := range j.templateKeys() {
		if _, fetched := j.values[key]; !fetched {
			value, found := j.given.take(key)
			if !found {
				value = j.makeUp(key)
			}
			j.values[key] = value
		}
	}
	// One key shows where the others would go, unless the user gave them or the templates pick from them.
	spec := j.es.Spec.Target.Template
	copied := spec == nil || spec.MergePolicy == v1.TemplateMerge || len(spec.Data)+len(spec.TemplateFrom) == 0
	if len(j.given.loose) == 0 && (copied || len(j.values) == before) {
		for _, name := range unknown {
			j.values[placeholder.For("keys of "+name)] = j.makeUp("keys of " + name)
		}
	}
}

// open gives no Reader and no error for a store whose values become placeholders.
func (j *job) open(ctx context.Context, store v1.ObjectReference) (providers.Reader, error) {
	if reader, opened := j.readers[store]; opened {
		return reader, nil
	}
	reader, err := j.connect(ctx, store)
	if err == nil {
		j.readers[store] = reader
	}
	return reader, err
}

func (j *job) connect(ctx context.Context, ref v1.ObjectReference) (providers.Reader, error) {
	if ref.Name == "" {
		return nil, errors.New("names no store: set spec.secretStoreRef.name or sourceRef.storeRef")
	}
	reader, err := j.pool.Reader(ctx, ref, j.es.Namespace)
	_, absence := j.files.find(ref)
	switch {
	case err == nil || j.options.Fetch:
		return reader, err
	case errors.Is(absence, ErrAbsent), errors.Is(absence, ErrUnreadable):
		j.note("%v, so its values are placeholders", absence)
	case errors.Is(err, errRemote):
		j.note("%s %v, so its values are placeholders", ref, errRemote)
	case errors.Is(err, stores.ErrUnsupported):
		j.note("%v, so its values are placeholders", err)
	default:
		return nil, err
	}
	return nil, nil
}

// generate gives the output of the generators: given values, or else placeholders.
func (j *job) generate(ctx context.Context) (pipeline.Outputs, error) {
	keys, err := j.pipeline.GeneratedKeys(ctx, j.es)
	perEntry := map[int]int{}
	for _, key := range keys {
		if perEntry[key.Entry]++; key.Key == "" {
			j.note("generators do not run here, so the values of %s %s are placeholders", key.Generator.Kind, key.Generator.Name)
			j.unknown = append(j.unknown, key.Generator.Name)
		}
	}
	return pipeline.OutputsOf(keys, func(i int) []byte {
		if value, found := j.given.take(keys[i].Key); found {
			return value
		}
		name := keys[i].Generator.Name
		j.note("generators do not run here, so the value of %s %s is a placeholder", keys[i].Generator.Kind, name)
		if perEntry[keys[i].Entry] > 1 {
			name += " " + keys[i].Key
		}
		return j.makeUp(name)
	}), err
}

// withPlaceholders is the Environment of one job: the files, with given values and placeholders for what they lack.
type withPlaceholders struct {
	*Files
	job *job
}

func (e withPlaceholders) Reader(_ context.Context, store v1.ObjectReference, _ string) (providers.Reader, error) {
	return givenReader{job: e.job, store: store}, nil
}

// Generator lets one that the files lack have its kind's usual keys. For a ClusterGenerator, that leaves them unknown.
func (e withPlaceholders) Generator(ctx context.Context, ref v1.ObjectReference, into v1alpha1.Generator) error {
	if err := e.Files.Generator(ctx, ref, into); !errors.Is(err, ErrAbsent) && !errors.Is(err, ErrUnreadable) {
		return err
	}
	return pipeline.ErrNotAtHand
}
