package targets

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/tracking"
)

// reservedMetadata are the fields that are safe to name in an error. Any other may be a value.
var reservedMetadata = []string{
	"ownerReferences", "uid", "resourceVersion", "generation", "generateName", "managedFields", "selfLink",
	"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
}

const qualifiedNameRule = "at most 63 letters, digits, '-', '_' and '.', after an optional DNS name and '/'"

// copied gives the labels or annotations of an ExternalSecret with no template that its target gets too.
func copied(es *v1.ExternalSecret, entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key, _ string) bool { return !isCopied(es, key) })
	return entries
}

func isCopied(es *v1.ExternalSecret, key string) bool {
	// A deployment tool prunes what bears its mark and is not in Git, unless the object has an owner.
	prunable := tracking.Tool(key) != "" || key == corev1.LastAppliedConfigAnnotation
	return !v1.IsCommand(key) && !v1.IsForceSync(key) && (!prunable || es.Spec.Target.Creation() == v1.CreationOwner)
}

func (d *draft) addMetadata(origin string, value any) error {
	metadata, isMap := value.(map[string]any)
	if !isMap {
		return errors.New("metadata must be a map")
	}
	for _, field := range slices.Sorted(maps.Keys(metadata)) {
		var err error
		switch value := metadata[field]; {
		case field == "labels":
			err = eachText("labels", value, d.addLabel)
		case field == "annotations":
			err = eachText("annotations", value, func(key, text string) error { return d.addAnnotation(origin, key, text) })
		case field == "finalizers":
			err = d.addFinalizers(value)
		case field == "name":
			err = unchanged("metadata.name", value, d.target.Name)
		case field == "namespace":
			err = unchanged("metadata.namespace", value, d.es.Namespace)
		case slices.Contains(reservedMetadata, field):
			err = unchanged("metadata."+field, value, "")
		default:
			err = errors.New("of the metadata, a template may set only labels, annotations and finalizers")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unchanged lets a manifest repeat a field, or leave it empty as kubectl's dry run does.
func unchanged(field string, value any, want string) error {
	same := value == nil
	switch value := value.(type) {
	case string:
		same = value == want
	case map[string]any:
		same = want == "" && len(value) == 0
	case []any:
		same = want == "" && len(value) == 0
	}
	switch {
	case same:
		return nil
	case want == "":
		return fmt.Errorf("a template may not set %s", field)
	}
	return fmt.Errorf("a template may not change %s, which is %q", field, want)
}

// eachText visits a map of strings. A number or boolean in it counts as its text, and null as empty.
func eachText(what string, value any, visit func(key, text string) error) error {
	fields, isMap := value.(map[string]any)
	if !isMap && value != nil {
		return fmt.Errorf("%s must be a map of strings", what)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		var text string
		switch field := fields[key].(type) {
		case nil:
		case string:
			text = field
		case map[string]any, []any:
			return fmt.Errorf("%s must be a map of strings", what)
		default:
			text = fmt.Sprint(field)
		}
		if err := visit(key, text); err != nil {
			return err
		}
	}
	return nil
}

// The API server would make these checks too, but its refusal quotes the value and has no spec path.

func (d *draft) addLabel(key, text string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return errors.New("a label's key must be " + qualifiedNameRule)
	}
	if len(validation.IsValidLabelValue(text)) > 0 {
		return errors.New("a label's value must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end")
	}
	d.labels[key] = text
	return nil
}

func (d *draft) addAnnotation(origin, key, text string) error {
	if len(apivalidation.ValidateAnnotations(map[string]string{key: ""}, nil)) > 0 {
		return errors.New("an annotation's key must be " + qualifiedNameRule)
	}
	if !utf8.ValidString(text) {
		return errors.New("an annotation cannot hold bytes that are not UTF-8; encode them, as with b64enc")
	}
	if key == serviceAccountAnnotation {
		d.credentialOrigin = origin
	}
	d.annotations[key] = text
	return nil
}

func (d *draft) addFinalizers(value any) error {
	items, isList := value.([]any)
	if !isList && value != nil {
		return errors.New("finalizers must be a list of strings")
	}
	for _, item := range items {
		// A null is the padding before an index.
		if item == nil {
			continue
		}
		name, _ := item.(string)
		if err := d.addFinalizer(name); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) addFinalizer(name string) error {
	if len(validation.IsQualifiedName(name)) > 0 {
		return errors.New("a finalizer must be " + qualifiedNameRule)
	}
	if !slices.Contains(d.finalizers, name) {
		d.finalizers = append(d.finalizers, name)
	}
	return nil
}

func (d *draft) finishMetadata() error {
	if d.es.Spec.Target.Rollout {
		d.annotations[v1.AnnotationRollout] = "true"
	}
	if apivalidation.ValidateAnnotationsSize(d.annotations) != nil {
		return fmt.Errorf("spec.target: the annotations are larger than Kubernetes' limit of %d KiB", apivalidation.TotalAnnotationSizeLimitB>>10)
	}
	if len(d.labels) > 0 {
		d.object.SetLabels(d.labels)
	}
	if len(d.annotations) > 0 {
		d.object.SetAnnotations(d.annotations)
	}
	d.object.SetFinalizers(d.finalizers)
	return nil
}
