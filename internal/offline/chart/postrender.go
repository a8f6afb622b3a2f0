package chart

import (
	"context"
	"fmt"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// The values of spec.postRenderStrategy, beside the default.
const separateHooks, noHooks = "separate", "nohooks"

// IsHook reports whether Helm runs an object at some event, and does not keep it with the release.
func IsHook(object *unstructured.Unstructured) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations", "helm.sh/hook")
	return found
}

// patchError is the failure of one of spec.postRenderers.
type patchError struct {
	index int
	error
}

func originLabels(release Release) map[string]string {
	return map[string]string{Group + "/name": release.Name, Group + "/namespace": release.Namespace}
}

func postRender(ctx context.Context, release Release, objects []*unstructured.Unstructured) (result []*unstructured.Unstructured, err error) {
	streams, untouched := [][]*unstructured.Unstructured{objects}, []*unstructured.Unstructured(nil)
	if first := slices.IndexFunc(objects, IsHook); first >= 0 && release.Spec.PostRenderStrategy == separateHooks {
		streams = [][]*unstructured.Unstructured{objects[:first], objects[first:]}
	} else if first >= 0 && release.Spec.PostRenderStrategy == noHooks {
		streams[0], untouched = objects[:first], objects[first:]
	}
	for _, stream := range streams {
		for i, renderer := range release.Spec.PostRenderers {
			if stream, err = patch(ctx, stream, kustomizev1.KustomizationSpec{Patches: renderer.Kustomize.Patches, Images: renderer.Kustomize.Images}); err != nil {
				return nil, patchError{i, err}
			}
		}
		result = append(result, stream...)
	}
	for _, object := range result {
		addMetadata(object, "labels", release.Spec.CommonMetadata.Labels)
		addMetadata(object, "annotations", release.Spec.CommonMetadata.Annotations)
		addMetadata(object, "labels", originLabels(release))
		if !IsHook(object) {
			addMetadata(object, "labels", map[string]string{"app.kubernetes.io/managed-by": "Helm"})
			addMetadata(object, "annotations", map[string]string{"meta.helm.sh/release-name": release.ReleaseName(), "meta.helm.sh/release-namespace": release.ReleaseNamespace()})
		}
	}
	return append(result, untouched...), nil
}

func patch(ctx context.Context, objects []*unstructured.Unstructured, spec kustomizev1.KustomizationSpec) ([]*unstructured.Unstructured, error) {
	if len(objects) == 0 || len(spec.Patches)+len(spec.Images) == 0 {
		return objects, nil
	}
	var text []byte
	for _, object := range objects {
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "---\n%s", document)
	}
	result, err := build.Build(ctx, build.Input{Kustomization: &kustomizev1.Kustomization{Spec: spec}, Preview: &build.Preview{}, Files: tree.New(map[string]*tree.File{
		"kustomization.yaml": tree.NewFile("", []byte("resources: [chart.yaml]")),
		"chart.yaml":         tree.NewFile("", text),
	})})
	return result.Objects, err
}

// addMetadata keeps entries that are no strings, which SetLabels would drop with all the others.
func addMetadata(object *unstructured.Unstructured, field string, added map[string]string) {
	metadata, isMap := object.Object["metadata"].(map[string]any)
	if !isMap || len(added) == 0 {
		return
	}
	if metadata[field] == nil {
		metadata[field] = map[string]any{}
	}
	if entries, isMap := metadata[field].(map[string]any); isMap {
		for key, value := range added {
			entries[key] = value
		}
	}
}
