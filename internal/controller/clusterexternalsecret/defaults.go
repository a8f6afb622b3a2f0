package clusterexternalsecret

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
)

// meanTheSame looks past defaults and the spelling of durations. External Secrets Operator wrote both into its children,
// and to rewrite one would make it sync, and generate its passwords anew.
func meanTheSame(a, b *v1.ExternalSecretSpec) bool {
	return equality.Semantic.DeepEqual(a, b) || equality.Semantic.DeepEqual(withDefaults(a), withDefaults(b))
}

func withDefaults(written *v1.ExternalSecretSpec) *v1.ExternalSecretSpec {
	spec := written.DeepCopy()
	fill(&spec.RefreshPolicy, v1.RefreshPeriodic)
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

func respell(duration *v1.Duration) {
	if parsed, err := duration.Or(0); err == nil {
		*duration = v1.Duration(parsed.String())
	}
}

func fillStore(ref *v1.SecretStoreRef) {
	if ref != nil {
		fill(&ref.Kind, v1.SecretStoreKind)
	}
}

func fillRemoteRef(ref *v1.RemoteRef) {
	if ref != nil {
		fill(&ref.MetadataPolicy, v1.MetadataNone)
		fillConversions(&ref.Conversions)
	}
}

func fillConversions(conversions *v1.Conversions) {
	fill(&conversions.ConversionStrategy, v1.ConversionDefault)
	fill(&conversions.DecodingStrategy, v1.DecodeNone)
	fill(&conversions.NullBytePolicy, v1.NullByteIgnore)
}

func fillDataFrom(entry *v1.DataFrom) {
	fillRemoteRef(entry.Extract)
	if entry.Find != nil {
		fillConversions(&entry.Find.Conversions)
	}
	if source := entry.SourceRef; source != nil {
		if fillStore(source.StoreRef); source.GeneratorRef != nil {
			fill(&source.GeneratorRef.APIVersion, v1alpha1.GroupVersion.String())
		}
	}
	for _, rewrite := range entry.Rewrite {
		if merge := rewrite.Merge; merge != nil {
			fill(&merge.PriorityPolicy, v1.MergePriorityStrict)
			fill(&merge.ConflictPolicy, v1.MergeConflictError)
			fill(&merge.Strategy, v1.MergeExtract)
		}
	}
}

func fillTarget(target *v1.Target) {
	target.CreationPolicy, target.DeletionPolicy = target.Creation(), target.Deletion()
	if target.Template == nil {
		return
	}
	fill(&target.Template.EngineVersion, "v2")
	fill(&target.Template.MergePolicy, v1.TemplateReplace)
	for i := range target.Template.TemplateFrom {
		entry := &target.Template.TemplateFrom[i]
		fill(&entry.Target, "Data")
		fill(&entry.ValuesDecodingStrategy, v1.DecodeNone)
		for _, source := range []*v1.TemplateRef{entry.ConfigMap, entry.Secret} {
			for j := 0; source != nil && j < len(source.Items); j++ {
				fill(&source.Items[j].TemplateAs, v1.TemplateValues)
			}
		}
	}
}
