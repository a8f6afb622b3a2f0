package targets

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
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
	target := in.ExternalSecret.TargetReference()
	if !target.IsSecret() {
		return in.Values
	}
	spec, options := in.templateAndOptions()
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
	if len(unused) == 0 {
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

// EditedKeys lists the keys of a Secret that someone has set, other than an ExternalSecret or a restore, which may bring an older value.
func EditedKeys(secret *corev1.Secret) (keys []string) {
	live := &unstructured.Unstructured{}
	live.SetManagedFields(secret.ManagedFields)
	owners := ownership{managers: managersOf(live), keyValue: true}
	// A restore may bring its managers along. The write that creates an object is dated just before it.
	created := secret.CreationTimestamp.Add(-time.Second)
	isNoEdit := func(claim claim) bool { return claim.wroteMarks() || claim.time.Before(created) }
	for key := range secret.Data {
		claims := owners.claims(fieldpath.Path{{Key: "data"}, {Key: key}})
		if len(claims) > 0 && !slices.ContainsFunc(claims, isNoEdit) {
			keys = append(keys, key)
		}
	}
	return keys
}
