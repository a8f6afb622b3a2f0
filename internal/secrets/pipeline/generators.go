package pipeline

import (
	"context"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/values"
)

// ErrNotAtHand is what an Environment says of a generator that may well exist, although it cannot read it. Its kind's usual keys are then assumed.
var ErrNotAtHand = errors.New("the generator is not at hand")

// Outputs is the output of generators, by their index in dataFrom.
type Outputs = map[int]map[string][]byte

// Generator finds the generator that an ExternalSecret names. The reference is set even if the object does not exist.
func (p Pipeline) Generator(ctx context.Context, es *v1.ExternalSecret, named v1.GeneratorRef) (v1.ObjectReference, generators.Instance, error) {
	ref, err := p.Generators.Reference(named, es.Namespace)
	if err != nil {
		return ref, generators.Instance{}, err
	}
	object := p.Generators.Objects()[ref.Kind]
	if err := p.Environment.Generator(ctx, ref, object); errors.Is(err, ErrNotAtHand) {
		return ref, generators.Instance{Description: p.Generators.UsualKeys(ref.Kind)}, nil
	} else if err != nil {
		return ref, generators.Instance{}, err
	}
	instance, err := p.Generators.Load(object)
	if err != nil {
		err = fmt.Errorf("%s: %w", ref, err)
	}
	return ref, instance, err
}

// fixedOutputs gives the values of the generators that only repeat their settings.
// The fault of any other shows when it must run, which it need not while its values are kept.
func (p Pipeline) fixedOutputs(ctx context.Context, es *v1.ExternalSecret) (Outputs, error) {
	outputs := Outputs{}
	for i, entry := range es.Spec.DataFrom {
		if _, usesStore := values.DataFromStore(&es.Spec, entry); usesStore {
			continue
		}
		ref, instance, err := p.Generator(ctx, es, *entry.SourceRef.GeneratorRef)
		if err != nil && ref.Kind == v1alpha1.FakeKind {
			return nil, fmt.Errorf("%s: %w", values.DataFromPath(i), err)
		}
		if instance.Fixed != nil {
			outputs[i] = instance.Fixed
		}
	}
	return outputs, nil
}

// GeneratedKey is one value of the generator of a dataFrom entry. Key is empty where only running the generator would tell the keys.
type GeneratedKey struct {
	Entry     int
	Generator v1.GeneratorRef
	Key       string
}

// GeneratedKeys lists what a command needs placeholders for. No command runs a generator:
// its output would differ from the cluster's, and some issue credentials.
func (p Pipeline) GeneratedKeys(ctx context.Context, es *v1.ExternalSecret) (keys []GeneratedKey, _ error) {
	for i, entry := range es.Spec.DataFrom {
		if _, usesStore := values.DataFromStore(&es.Spec, entry); usesStore {
			continue
		}
		named := *entry.SourceRef.GeneratorRef
		_, instance, err := p.Generator(ctx, es, named)
		if err != nil && !errors.Is(err, generators.ErrUnsupported) {
			return nil, fmt.Errorf("%s: %w", values.DataFromPath(i), err)
		}
		if instance.KnownKeys() == nil && instance.Fixed == nil {
			keys = append(keys, GeneratedKey{Entry: i, Generator: named})
		}
		for _, key := range instance.KnownKeys() {
			keys = append(keys, GeneratedKey{i, named, key})
		}
	}
	return keys, nil
}

// OutputsOf gives each of the keys the value that valueOf has for its index.
func OutputsOf(keys []GeneratedKey, valueOf func(index int) []byte) Outputs {
	outputs := Outputs{}
	for i, key := range keys {
		if outputs[key.Entry] == nil {
			outputs[key.Entry] = map[string][]byte{}
		}
		if key.Key != "" {
			outputs[key.Entry][key.Key] = valueOf(i)
		}
	}
	return outputs
}
