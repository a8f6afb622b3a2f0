package render

import (
	"encoding/base64"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// encodedField names the field that holds base64, if the kind has one.
func encodedField(target *unstructured.Unstructured) string {
	switch ref := (v1.TargetReference{APIVersion: target.GetAPIVersion(), Kind: target.GetKind()}); {
	case ref.IsSecret():
		return "data"
	case ref.IsConfigMap():
		return "binaryData"
	default:
		return ""
	}
}

// content copies the part of a target that templates write, with base64 decoded. Its identity and Inlay's marks are left out.
func content(target *unstructured.Unstructured) map[string]any {
	fields := target.DeepCopy().Object
	for _, path := range [][]string{
		{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "ownerReferences"},
		{"metadata", "labels", v1.LabelManaged}, {"metadata", "labels", v1.LabelCreatedBy}, {"metadata", "annotations", v1.AnnotationDataHash},
	} {
		unstructured.RemoveNestedField(fields, path...)
	}
	if encoded := encodedField(target); encoded != "" {
		delete(fields, "immutable")
		entries, _ := fields[encoded].(map[string]any)
		for key, entry := range entries {
			text, _ := entry.(string)
			// Render gives valid base64.
			decoded, _ := base64.StdEncoding.DecodeString(text)
			entries[key] = string(decoded)
		}
	}
	return fields
}

// setContent undoes content. A value that holds a mask or a placeholder is left as text, to be read, and for the API server to refuse.
func setContent(target *unstructured.Unstructured, fields map[string]any) {
	entries, _ := fields[encodedField(target)].(map[string]any)
	for key, entry := range entries {
		if text, _ := entry.(string); !strings.Contains(text, maskStart) && !strings.Contains(text, placeholder.Prefix) {
			entries[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	replaceContent(target.Object, content(target), fields)
}

// replaceContent takes the fields of old out of object, and puts those of fresh in.
func replaceContent(object, old, fresh map[string]any) {
	for key, field := range old {
		inObject, isMap := object[key].(map[string]any)
		inOld, _ := field.(map[string]any)
		if inFresh, staysMap := fresh[key].(map[string]any); isMap && staysMap {
			replaceContent(inObject, inOld, inFresh)
			delete(fresh, key)
		} else {
			delete(object, key)
		}
	}
	maps.Copy(object, fresh)
}

// authorsText joins all that the ExternalSecret's author wrote for the target, apart from what is kept in Secrets.
func (j *job) authorsText() string {
	texts := []string{"Opaque"}
	for _, source := range j.sources() {
		if !source.isSecret {
			texts = append(texts, source.text)
		}
	}
	addMap := func(entries map[string]string) {
		for key, value := range entries {
			texts = append(texts, key, value)
		}
	}
	spec := j.es.Spec.Target.Template
	if spec == nil {
		addMap(j.es.Labels)
		addMap(j.es.Annotations)
		return strings.Join(texts, "\n")
	}
	addMap(spec.Metadata.Labels)
	addMap(spec.Metadata.Annotations)
	addMap(spec.Data)
	texts = append(append(texts, spec.Type), spec.Metadata.Finalizers...)
	for _, from := range spec.TemplateFrom {
		texts = append(texts, from.Target)
		for _, ref := range []*v1.TemplateRef{from.ConfigMap, from.Secret} {
			for i := 0; ref != nil && i < len(ref.Items); i++ {
				texts = append(texts, ref.Items[i].Key)
			}
		}
	}
	return strings.Join(texts, "\n")
}
