package targets

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/pkg/template"
)

// Origin says what a key of a Secret is made from.
type Origin struct {
	template.References
	// IsRendered is false for a fetched value that goes into the Secret as it is.
	IsRendered bool
}

// OriginOf reads the templates and runs none, so it needs no values. Of a template for several keys it gives all that they use.
func OriginOf(in Input, key string) (origin Origin, _ error) {
	spec, options := in.templateAndOptions()
	if text, has := spec.Data[key]; has {
		return Origin{template.FindReferences(text, options), true}, nil
	}
	for i, entry := range spec.TemplateFrom {
		if to, err := parseDestination(entry.Target, in.ExternalSecret.TargetReference()); err != nil {
			return Origin{}, err
		} else if !to.isManifest() && to.path[0].Key == "metadata" {
			continue
		}
		pieces, err := in.piecesOf(templateFromPath(i), entry)
		if err != nil {
			return Origin{}, err
		}
		for _, piece := range pieces {
			if found := template.FindReferences(piece.source, options); piece.key == key || piece.key == "" && (found.All || strings.Contains(piece.source, key)) {
				origin.Add(found)
				origin.IsRendered = true
			}
		}
	}
	if !origin.IsRendered {
		origin.Keys = []string{key}
	}
	return origin, nil
}

func (in Input) templateAndOptions() (*v1.Template, template.Options) {
	spec := cmp.Or(in.ExternalSecret.Spec.Target.Template, &v1.Template{})
	delimiters := spec.DelimitersOr(in.Delimiters)
	return spec, template.Options{LeftDelimiter: delimiters.Left, RightDelimiter: delimiters.Right}
}

// UsedValues leaves out those that cannot reach a Secret, because a template overwrites their keys and none uses them.
// A template's own output is such a value once it has been pushed and read back.
func UsedValues(in Input) map[string][]byte {
	spec, options := in.templateAndOptions()
	target := in.ExternalSecret.TargetReference()
	overwritten := slices.Collect(maps.Keys(spec.Data))
	var texts []string
	for _, byKey := range []map[string]string{spec.Data, spec.Metadata.Labels, spec.Metadata.Annotations} {
		texts = slices.AppendSeq(texts, maps.Values(byKey))
	}
	for i, entry := range spec.TemplateFrom {
		// Rendering reports a failure.
		pieces, _ := in.piecesOf(templateFromPath(i), entry)
		to, _ := parseDestination(entry.Target, target)
		for _, piece := range pieces {
			switch texts = append(texts, piece.source); {
			case !slices.Equal(to.path, dataPath(target)):
			case piece.key != "":
				overwritten = append(overwritten, piece.key)
			default:
				overwritten = append(overwritten, template.FixedKeys(piece.source, options)...)
			}
		}
	}
	unused := slices.DeleteFunc(overwritten, func(key string) bool { return in.Values[key] == nil })
	if len(unused) == 0 || !target.IsSecret() {
		return in.Values
	}
	var references template.References
	for _, text := range texts {
		references.Add(template.FindReferences(text, options))
	}
	used := maps.Clone(in.Values)
	for _, key := range unused {
		if !references.All && !slices.Contains(references.Keys, key) {
			delete(used, key)
		}
	}
	return used
}

// EditedKeys lists the keys of a Secret whose values no ExternalSecret has put there. writers are those whose target it is.
func EditedKeys(key fingerprint.Key, secret *corev1.Secret, writers []*v1.ExternalSecret) ([]string, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		return nil, err
	}
	live := &unstructured.Unstructured{Object: fields}
	live.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(v1.SecretKind))
	root := PlanInput{ExternalSecret: &v1.ExternalSecret{}}.fieldsOf(live)
	owners := ownershipOf(live, root)
	// A restore gives every field to one manager, and then only the hashes tell.
	isRestored := slices.ContainsFunc(owners.managers, func(m manager) bool { return m.wroteMarks() && !m.isExternalSecret() })
	if isRestored && secret.Annotations[v1.AnnotationDataHash] == v1.DataHash(secret.Data) {
		return nil, nil
	}
	var records []*Record
	for _, es := range writers {
		if record := ParseRecord(key, es.Status.Fingerprints.Target); record != nil && isRestored {
			records = append(records, record)
		}
	}
	edited := maps.Clone(secret.Data)
	for leaf := range root.leaves() {
		isOwn := slices.ContainsFunc(records, func(record *Record) bool { return record.find(leaf).intact }) ||
			slices.ContainsFunc(owners.claims(leaf.path), func(claim claim) bool { return claim.isExternalSecret() && len(claim.path) == len(leaf.path) })
		if isOwn && leaf.path[0].Key == "data" {
			delete(edited, leaf.path[len(leaf.path)-1].Key)
		}
	}
	return slices.Sorted(maps.Keys(edited)), nil
}
