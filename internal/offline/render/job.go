package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// job is the work on one ExternalSecret.
type job struct {
	*Renderer
	// pipeline has the job as its Environment.
	pipeline pipeline.Pipeline
	es       *v1.ExternalSecret
	inputs   pipeline.Inputs
	// kind is nil where the target has no CRD among the files.
	kind *schemas.Custom

	readers map[v1.ObjectReference]providers.Reader
	// unknown names the dataFrom entries whose keys are not known.
	unknown []string
	values  map[string][]byte
	// madeUp holds the texts of placeholders, and placeholders the keys that have one as their value.
	madeUp, placeholders map[string]bool
	// sealed is the ciphertext that the placeholders stand for, if that is known.
	sealed   string
	notes    []string
	unmasked *unstructured.Unstructured
	// documents are those of the last rendering.
	documents []targets.Document
}

func (j *job) run(ctx context.Context) (*unstructured.Unstructured, error) {
	if placeholder.In(fmt.Sprint(j.es.Spec.RefreshInterval, j.es.Spec.SyncWindows)) {
		// The real schedule may well be valid.
		j.es.Spec.RefreshInterval, j.es.Spec.SyncWindows = "", nil
	}
	if _, err := j.pipeline.Admit(ctx, j.es); err != nil {
		return nil, err
	}
	if err := j.findKind(); err != nil {
		return nil, err
	}
	if err := j.fetch(ctx); err != nil {
		return nil, err
	}
	if len(j.values) == 0 {
		j.note("there is no data, so no target is written")
		return nil, nil
	}
	j.pipeline.Placeholders = j.templatePlaceholders()
	target, err := j.compose()
	if err != nil {
		return nil, err
	}
	if err := j.validate(ctx, target); err != nil {
		return nil, err
	}
	if j.unmasked = target.DeepCopy(); !j.options.ShowSecrets {
		target = j.masked(target)
	}
	return target, nil
}

func (j *job) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.notes, note) {
		j.notes = append(j.notes, note)
	}
}

func (j *job) findKind() (err error) {
	ref := j.es.TargetReference()
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	if j.kind, err = j.files.kinds.find(kind); j.kind == nil && strings.Contains(kind.Group, ".") {
		j.note("the CRD of %s is not among the files, so its fields are neither typed nor checked", kind.GroupKind())
	}
	if refusal := (pipeline.Guard{AllowNonSecret: true, Kinds: pipeline.DefaultKinds}).Check(ref); refusal != nil {
		j.note("by default, %v", refusal)
	}
	return err
}

func (j *job) compose() (*unstructured.Unstructured, error) {
	if len(j.placeholders) == 0 {
		return j.render(j.values, j.schema())
	}
	target, err := j.render(j.values, untyped(j.schema()))
	switch {
	case err == nil, errors.Is(err, targets.ErrNotText):
	case j.kind != nil:
		// A placeholder may stand where the schema wants a whole map or list. Validation finds the faults that are real.
		return j.render(j.values, nil)
	case j.es.TargetReference().IsSecret() && j.es.Spec.Target.Template != nil:
		if opaque := j.renderOpaque(); opaque != nil {
			return opaque, nil
		}
	}
	return target, err
}

// renderOpaque gives a Secret whose type's demands only real values could meet, or nil if they are not what stands in the way.
func (j *job) renderOpaque() *unstructured.Unstructured {
	spec := j.es.Spec.Target.Template
	declared := spec.Type
	jsonKey, known := map[corev1.SecretType]string{
		corev1.SecretTypeTLS: "", corev1.SecretTypeBasicAuth: "", corev1.SecretTypeSSHAuth: "",
		corev1.SecretTypeDockercfg: corev1.DockerConfigKey, corev1.SecretTypeDockerConfigJson: corev1.DockerConfigJsonKey,
	}[corev1.SecretType(declared)]
	spec.Type = string(corev1.SecretTypeOpaque)
	target, err := j.render(j.values, nil)
	spec.Type = declared
	if !known || err != nil {
		return nil
	}
	data, _ := target.Object["data"].(map[string]any)
	for key, text := range data {
		if j.madeUp[key] || key == jsonKey && placeholder.In(mask.DecodeValue(text)) {
			target.Object["type"] = declared
			return target
		}
	}
	return nil
}

func (j *job) schema() template.Schema {
	if j.kind == nil {
		return nil
	}
	return j.kind.Schema()
}

func (j *job) render(values map[string][]byte, types template.Schema) (*unstructured.Unstructured, error) {
	desired, err := j.pipeline.Render(j.es, j.inputs, values, types)
	if err != nil {
		return nil, err
	}
	j.documents = desired.Documents(mask.NewKeys(j.es, j.inputs.Templates, values).Shows)
	return desired.Object, nil
}
