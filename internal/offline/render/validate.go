package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// CheckTarget validates a target that was rendered elsewhere, as Render does its own. madeUp has the keys of the values that are not real.
func (f *Files) CheckTarget(ctx context.Context, es *v1.ExternalSecret, inputs pipeline.Inputs, values map[string][]byte, madeUp map[string]bool, target *unstructured.Unstructured) error {
	kind, err := f.kinds.find(target.GroupVersionKind())
	if err != nil {
		return err
	}
	return (&job{es: es, inputs: inputs, kind: kind, values: values, placeholders: madeUp}).validate(ctx, target)
}

// validate refuses a custom resource as the API server would, as far as that can be known here. Render has checked the other kinds.
func (j *job) validate(ctx context.Context, target *unstructured.Unstructured) error {
	if j.kind == nil {
		return nil
	}
	faults := j.kind.Validate(ctx, target.Object)
	if len(faults) > 0 && j.es.Spec.Target.Creation().Merges() {
		faults = slices.DeleteFunc(faults, func(fault *field.Error) bool { return liveObjectMayFix(fault, target) })
	}
	if len(faults) > 0 && len(j.placeholders) > 0 {
		uncertain := j.uncertainPaths(target)
		faults = slices.DeleteFunc(faults, func(fault *field.Error) bool { return realValueMayFix(fault, uncertain) })
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("%s would be refused: %w", j.es.TargetReference(), redact.New(j.values, target.Object).Error(faults.ToAggregate()))
}

var dots = strings.NewReplacer("[", ".", "]", "", "<nil>", "")

// dotted spells a path with a dot around each step. Validators write a map's key in either way.
func dotted(path string) string { return strings.TrimSuffix("."+dots.Replace(path), ".") + "." }

// liveObjectMayFix reports a fault of something missing, or of a whole map. A target that is merged has further fields in the cluster.
func liveObjectMayFix(fault *field.Error, target *unstructured.Unstructured) bool {
	if fault.Type == field.ErrorTypeRequired {
		return true
	}
	if fault.Detail == schemas.UnknownField || fault.Type == field.ErrorTypeTypeInvalid || strings.HasPrefix(fault.Field, "metadata.") {
		return false
	}
	for steps := range leaves.All(target.Object) {
		if dotted(strings.Join(steps, ".")) == dotted(fault.Field) {
			return false
		}
	}
	return true
}

func realValueMayFix(fault *field.Error, uncertain []string) bool {
	path := dotted(fault.Field)
	if fault.Type == field.ErrorTypeRequired {
		// The field may be among the keys that are not known.
		return slices.ContainsFunc(uncertain, func(leaf string) bool {
			parent, _, hasUnknownKeys := strings.Cut(leaf, placeholder.Prefix)
			return hasUnknownKeys && strings.HasPrefix(path, parent)
		})
	}
	if fault.Detail == schemas.UnknownField {
		return strings.Contains(path, placeholder.Prefix)
	}
	return slices.ContainsFunc(uncertain, func(leaf string) bool { return strings.HasPrefix(leaf, path) })
}

// uncertainPaths lists the leaves that may come from a placeholder: all but the author's constants and the real values.
func (j *job) uncertainPaths(target *unstructured.Unstructured) (paths []string) {
	certain := target.GetAPIVersion() + "\n" + target.GetKind()
	for _, source := range j.sources() {
		certain += "\n" + source.text
	}
	for key, value := range j.values {
		if !j.placeholders[key] {
			certain += "\n" + string(value)
		}
	}
	for steps, leaf := range leaves.All(target.Object) {
		path, text := dotted(strings.Join(steps, ".")), fmt.Sprint(leaf)
		if placeholder.In(path+text) || steps[0] != "metadata" && !strings.Contains(certain, text) {
			paths = append(paths, path)
		}
	}
	return paths
}
