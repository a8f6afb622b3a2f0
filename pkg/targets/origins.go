package targets

import (
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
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
