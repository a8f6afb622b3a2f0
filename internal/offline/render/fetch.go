package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
)

// settledKind is the kind of store of a data entry whose value is set after the fetch. The entry stays, so errors keep their indexes.
const settledKind = "Settled"

// UnknownKeys starts the key that stands for those of an extract or find that could not be read.
const UnknownKeys = placeholder.Prefix + "keys_of"

// fetch sets the job's values: given ones, then those of the stores that can be read, then placeholders.
func (j *job) fetch(ctx context.Context) error {
	if j.options.Steady {
		j.sealed = j.ciphertext(ctx)
	}
	spec := j.es.Spec.DeepCopy()
	settled, err := j.settle(ctx, spec)
	if err != nil {
		return err
	}
	j.dropBlindMerges(ctx, spec)
	from := &sources{job: j}
	result, err := values.Fetch(ctx, spec, from, j.templateOptions())
	if err != nil {
		return err
	}
	for _, missing := range result.Missing {
		j.note("%s: key %q is not in the store, and is skipped", missing.Path, missing.Key)
	}
	j.values = overlay(result.Data, settled)
	j.completeDataFrom(from.unknown)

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

// settle finds the data entries whose final value is known without a store, and takes them out of the fetch. Such a value is not decoded.
func (j *job) settle(ctx context.Context, spec *v1.ExternalSecretSpec) (map[string][]byte, error) {
	settled := map[string][]byte{}
	for i, entry := range spec.Data {
		delete(settled, entry.SecretKey)
		if _, found := j.given.remote(entry.RemoteRef.Key, entry.RemoteRef.Property); found {
			continue
		}
		value, found := j.given.take(entry.SecretKey)
		if !found {
			store, err := j.open(ctx, values.DataStore(spec, entry))
			if err != nil {
				return nil, fmt.Errorf("spec.data[%d]: %w", i, err)
			}
			if store != nil {
				continue
			}
			value = j.makeUp(entry.SecretKey)
		}
		settled[entry.SecretKey] = value
		spec.Data[i].RemoteRef.Conversions = v1.Conversions{}
		spec.Data[i].SourceRef = &v1.StoreSourceRef{StoreRef: &v1.SecretStoreRef{Kind: settledKind, Name: "settled"}}
	}
	return settled, nil
}

// dropBlindMerges takes out the merges of keys that are not known, which would fail on a priority key or make up an empty value.
func (j *job) dropBlindMerges(ctx context.Context, spec *v1.ExternalSecretSpec) {
	isMerge := func(rewrite v1.Rewrite) bool { return rewrite.Merge != nil }
	for i, entry := range spec.DataFrom {
		ref, usesStore := values.DataFromStore(spec, entry)
		if first := slices.IndexFunc(entry.Rewrite, isMerge); first >= 0 && usesStore && len(j.given.values) == 0 {
			if store, err := j.open(ctx, ref); store == nil && err == nil {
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
func (j *job) open(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
	if reader, opened := j.readers[store]; opened {
		return reader, nil
	}
	reader, err := j.connect(ctx, store)
	if err == nil {
		j.readers[store] = reader
	}
	return reader, err
}

func (j *job) connect(ctx context.Context, store v1.SecretStoreRef) (providers.Reader, error) {
	if store.Name == "" {
		return nil, errors.New("names no store: set spec.secretStoreRef.name or sourceRef.storeRef")
	}
	ref := store.Reference(j.es.Namespace)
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

// sources serves one fetch.
type sources struct {
	job *job
	// unknown names the dataFrom entries whose keys are not known.
	unknown []string
}

func (s *sources) Store(_ context.Context, ref v1.SecretStoreRef) (providers.Reader, error) {
	return givenReader{job: s.job, store: ref, unknown: &s.unknown}, nil
}

// Generate never runs a generator: its output would differ from the cluster's, and some issue credentials.
func (s *sources) Generate(_ context.Context, _ int, ref v1.GeneratorRef) (map[string][]byte, error) {
	key, known := map[string]string{"Password": "password", "UUID": "uuid"}[ref.Kind]
	if !known {
		s.job.note("generators do not run here, so the values of %s %s are placeholders", ref.Kind, ref.Name)
		s.unknown = append(s.unknown, ref.Name)
		return nil, nil
	}
	value, found := s.job.given.take(key)
	if !found {
		s.job.note("generators do not run here, so the value of %s %s is a placeholder", ref.Kind, ref.Name)
		value = s.job.makeUp(ref.Name)
	}
	return map[string][]byte{key: value}, nil
}
