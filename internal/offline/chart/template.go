package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Side is a release with its merged values: the real ones, or the twin's.
type Side struct {
	Release Release
	Values  map[string]any
	// Version, if set, replaces the chart's.
	Version string
}

// prepared is a chart whose subcharts are chosen, and all that its templates see.
type prepared struct {
	release Release
	chart   *helm.Chart
	top     common.Values
}

func (p prepared) values() map[string]any { return p.top["Values"].(common.Values) }

// check refuses what Helm would not install, whatever the values.
func (c *Chart) check(cluster *common.Capabilities) error {
	loaded, err := c.load()
	if err != nil {
		return err
	}
	if loaded.Metadata.Type == "library" {
		return errors.New("it is a library chart")
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(subchart *helm.Chart) bool { return subchart.Name() == dependency.Name }) {
			return fmt.Errorf("its dependency %s is not in charts/", dependency.Name)
		}
	}
	if wanted := loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, cluster.KubeVersion.String()) {
		return fmt.Errorf("it needs Kubernetes %s, and --kube-version is %s", wanted, cluster.KubeVersion.Version)
	}
	return nil
}

func (c *Chart) prepare(side Side, cluster *common.Capabilities) (prepared, error) {
	loaded, err := c.load()
	if err != nil {
		return prepared{}, err
	}
	result := prepared{release: side.Release, chart: editable(loaded)}
	result.chart.Metadata.Version = cmp.Or(side.Version, c.Version)
	if err := chartutil.ProcessDependencies(result.chart, side.Values); err != nil {
		return prepared{}, err
	}
	options := common.ReleaseOptions{Name: side.Release.ReleaseName(), Namespace: side.Release.ReleaseNamespace(), Revision: 1, IsInstall: true}
	result.top, err = commonutil.ToRenderValuesWithSchemaValidation(result.chart, side.Values, options, cluster, true)
	return result, err
}

// objects gives those of the templates' texts, with the hooks last.
func (p prepared) objects(ctx context.Context, texts map[string]string) ([]*unstructured.Unstructured, error) {
	maps.DeleteFunc(texts, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.Contains(texts[name], "\r---\r") {
			return nil, fmt.Errorf("%s: its lines end in CR alone, so Helm would lose all documents but the first", name)
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(texts, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	for _, hook := range hooks {
		isTest := slices.Contains(hook.Events, releasev1.HookTest)
		onlyTest := isTest && len(hook.Events) == 1
		if isTest && p.release.Spec.Test.Enable || !onlyTest && !p.release.Spec.Install.DisableHooks {
			manifests = append(manifests, releaseutil.Manifest{Name: hook.Path, Content: hook.Manifest})
		}
	}
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		if objects, err = appendDocument(objects, manifest.Content); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Name, err)
		}
	}
	return postRender(ctx, p.release, objects)
}

// crds gives the CRDs in crds/, which are no templates.
func (p prepared) crds() (objects []*unstructured.Unstructured, err error) {
	if install := p.release.Spec.Install; install.CRDs == "Skip" || install.CRDs == "" && install.SkipCRDs {
		return nil, nil
	}
	for _, file := range p.chart.CRDObjects() {
		documents := releaseutil.SplitManifests(string(file.File.Data))
		for i := range len(documents) {
			if objects, err = appendDocument(objects, documents[fmt.Sprint("manifest-", i)]); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Filename, err)
			}
		}
	}
	objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetKind() != "CustomResourceDefinition" })
	for _, object := range objects {
		addMetadata(object, "labels", originLabels(p.release))
	}
	return objects, nil
}

func appendDocument(objects []*unstructured.Unstructured, text string) ([]*unstructured.Unstructured, error) {
	var fields map[string]any
	if err := utilyaml.Unmarshal([]byte(text), &fields); err != nil {
		return nil, err
	}
	return appendObject(objects, fields)
}

func appendObject(objects []*unstructured.Unstructured, fields map[string]any) (_ []*unstructured.Unstructured, err error) {
	switch object := (&unstructured.Unstructured{Object: fields}); {
	case len(fields) == 0:
		return objects, nil
	case object.GetKind() == "" || object.GetAPIVersion() == "":
		return nil, errors.New("a document has no apiVersion or no kind")
	case !strings.HasSuffix(object.GetKind(), "List") || object.GetName() != "" && !object.IsList():
		return append(objects, object), nil
	}
	items, _ := fields["items"].([]any)
	for i := 0; i < len(items) && err == nil; i++ {
		item, _ := items[i].(map[string]any)
		objects, err = appendObject(objects, item)
	}
	return objects, err
}
