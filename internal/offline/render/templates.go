package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/template"
)

// source is one template of an ExternalSecret.
type source struct {
	path, text string
	// isSecret says that the text comes from a Secret.
	isSecret bool
}

func (j *job) templateOptions() template.Options {
	delimiters := j.es.Spec.Target.Template.DelimitersOr(j.options.Delimiters)
	return template.Options{LeftDelimiter: cmp.Or(delimiters.Left, "{{"), RightDelimiter: cmp.Or(delimiters.Right, "}}")}
}

func (j *job) sources() (all []source) {
	spec := j.es.Spec.Target.Template
	if spec == nil {
		return nil
	}
	addMap := func(path string, texts map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			all = append(all, source{path: fmt.Sprintf("spec.target.template.%s[%q]", path, key), text: texts[key]})
		}
	}
	addMap("metadata.labels", spec.Metadata.Labels)
	addMap("metadata.annotations", spec.Metadata.Annotations)
	addMap("data", spec.Data)
	for i, from := range spec.TemplateFrom {
		path := fmt.Sprintf("spec.target.template.templateFrom[%d]", i)
		if from.Literal != nil {
			all = append(all, source{path: path, text: *from.Literal})
		}
		all = slices.Concat(all, j.itemSources(path, v1.ConfigMapKind, from.ConfigMap), j.itemSources(path, v1.SecretKind, from.Secret))
	}
	return all
}

func (j *job) itemSources(path, kind string, ref *v1.TemplateRef) (all []source) {
	if ref == nil {
		return nil
	}
	texts := j.inputs.Templates[v1.ObjectReference{Kind: kind, Namespace: j.es.Namespace, Name: ref.Name}]
	for _, item := range ref.Items {
		if text, found := texts[item.Key]; found {
			all = append(all, source{
				path: fmt.Sprintf("%s, key %q", path, item.Key), text: string(text),
				isSecret: kind == v1.SecretKind,
			})
		}
	}
	return all
}

// templateKeys lists the keys that the templates name.
func (j *job) templateKeys() (keys []string) {
	for _, source := range j.sources() {
		keys = append(keys, template.FindReferences(source.text, j.templateOptions()).Keys...)
	}
	return keys
}
