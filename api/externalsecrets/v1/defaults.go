package v1

import "cmp"

const generatorsAPIVersion = "generators.external-secrets.io/v1alpha1"

// WithDefaults gives a copy with every default filled in and every duration in one spelling, so that specs which mean the same are equal.
func (s *ExternalSecretSpec) WithDefaults() *ExternalSecretSpec {
	spec := s.DeepCopy()
	fill(&spec.RefreshPolicy, RefreshPeriodic)
	fill(&spec.RefreshInterval, "1h")
	respell(&spec.RefreshInterval)
	if spec.SyncWindows != nil {
		for i := range spec.SyncWindows.Windows {
			respell(&spec.SyncWindows.Windows[i].Duration)
		}
	}
	fillStore(&spec.SecretStoreRef)
	fillTarget(&spec.Target)
	for i := range spec.Data {
		fillRemoteRef(&spec.Data[i].RemoteRef)
		if source := spec.Data[i].SourceRef; source != nil {
			fillStore(source.StoreRef)
		}
	}
	for i := range spec.DataFrom {
		fillDataFrom(&spec.DataFrom[i])
	}
	return spec
}

func fill[Field comparable](field *Field, fallback Field) { *field = cmp.Or(*field, fallback) }

func respell(duration *Duration) {
	if parsed, err := duration.Or(0); err == nil {
		*duration = Duration(parsed.String())
	}
}

func fillStore(ref *SecretStoreRef) {
	if ref != nil {
		fill(&ref.Kind, SecretStoreKind)
	}
}

func fillRemoteRef(ref *RemoteRef) {
	if ref != nil {
		fill(&ref.MetadataPolicy, MetadataNone)
		fillConversions(&ref.Conversions)
	}
}

func fillConversions(conversions *Conversions) {
	fill(&conversions.ConversionStrategy, ConversionDefault)
	fill(&conversions.DecodingStrategy, DecodeNone)
	fill(&conversions.NullBytePolicy, NullByteIgnore)
}

func fillDataFrom(entry *DataFrom) {
	fillRemoteRef(entry.Extract)
	if entry.Find != nil {
		fillConversions(&entry.Find.Conversions)
	}
	if source := entry.SourceRef; source != nil {
		fillStore(source.StoreRef)
		if source.GeneratorRef != nil {
			fill(&source.GeneratorRef.APIVersion, generatorsAPIVersion)
		}
	}
	for _, rewrite := range entry.Rewrite {
		if merge := rewrite.Merge; merge != nil {
			fill(&merge.PriorityPolicy, MergePriorityStrict)
			fill(&merge.ConflictPolicy, MergeConflictError)
			fill(&merge.Strategy, MergeExtract)
		}
	}
}

func fillTarget(target *Target) {
	target.CreationPolicy, target.DeletionPolicy = target.Creation(), target.Deletion()
	if target.Template == nil {
		return
	}
	fill(&target.Template.EngineVersion, "v2")
	fill(&target.Template.MergePolicy, TemplateReplace)
	for i := range target.Template.TemplateFrom {
		entry := &target.Template.TemplateFrom[i]
		fill(&entry.Target, "Data")
		fill(&entry.ValuesDecodingStrategy, DecodeNone)
		for _, source := range []*TemplateRef{entry.ConfigMap, entry.Secret} {
			for j := 0; source != nil && j < len(source.Items); j++ {
				fill(&source.Items[j].TemplateAs, TemplateValues)
			}
		}
	}
}
