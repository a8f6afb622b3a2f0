package targets

import (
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
	spec := in.ExternalSecret.Spec.Target.Template
	if spec == nil {
		spec = &v1.Template{}
	}
	delimiters := spec.DelimitersOr(in.Delimiters)
	options := template.Options{LeftDelimiter: delimiters.Left, RightDelimiter: delimiters.Right}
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

// EditedKeys lists the keys of a Secret whose values none of these ExternalSecrets has rendered.
func EditedKeys(key fingerprint.Key, secret *corev1.Secret, writers []*v1.ExternalSecret) ([]string, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		return nil, err
	}
	live, edited := &unstructured.Unstructured{Object: fields}, maps.Clone(secret.Data)
	live.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(v1.SecretKind))
	for _, es := range writers {
		record, root := ParseRecord(key, es.Status.Fingerprints.Target), PlanInput{ExternalSecret: es}.fieldsOf(live)
		owners := ownershipOf(live, root)
		for leaf := range root.leaves() {
			// The Record is written after the Secret, and a restore loses the field managers.
			isOwn := record != nil && record.find(leaf).intact || slices.ContainsFunc(owners.claims(leaf.path), func(claim claim) bool {
				return claim.name == es.FieldManager() && len(claim.path) == len(leaf.path)
			})
			if isOwn && leaf.path[0].Key == "data" {
				delete(edited, leaf.path[len(leaf.path)-1].Key)
			}
		}
	}
	return slices.Sorted(maps.Keys(edited)), nil
}
