package v1alpha1

import (
	"cmp"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// WithDefaults gives a copy with every default filled in, so that specs which mean the same are equal.
func (s *PushSecretSpec) WithDefaults() *PushSecretSpec {
	spec := s.DeepCopy()
	shared := &v1.ExternalSecretSpec{RefreshInterval: spec.RefreshInterval, Target: v1.Target{Template: spec.Template}}
	if ref := spec.Selector.GeneratorRef; ref != nil {
		shared.DataFrom = []v1.DataFrom{{SourceRef: &v1.SourceRef{GeneratorRef: ref}}}
	}
	shared = shared.WithDefaults()
	if spec.RefreshInterval, spec.Template = shared.RefreshInterval, shared.Target.Template; len(shared.DataFrom) > 0 {
		spec.Selector.GeneratorRef = shared.DataFrom[0].SourceRef.GeneratorRef
	}
	spec.UpdatePolicy, spec.DeletionPolicy = cmp.Or(spec.UpdatePolicy, UpdateReplace), cmp.Or(spec.DeletionPolicy, DeletionNone)
	for i, ref := range spec.SecretStoreRefs {
		spec.SecretStoreRefs[i].Kind = cmp.Or(ref.Kind, v1.SecretStoreKind)
	}
	for i, entry := range spec.Data {
		spec.Data[i].ConversionStrategy = cmp.Or(entry.ConversionStrategy, ConversionNone)
	}
	for i, entry := range spec.DataTo {
		spec.DataTo[i].ConversionStrategy, spec.DataTo[i].StoreRef.Kind = cmp.Or(entry.ConversionStrategy, ConversionNone), cmp.Or(entry.StoreRef.Kind, v1.SecretStoreKind)
	}
	return spec
}
