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
	kept := stream{}
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		if objects, err = kept.appendDocument(objects, manifest.Content); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Name, err)
		}
	}
	read := kept.appendDocument
	switch p.release.Spec.PostRenderStrategy {
	case separateHooks:
		read = stream{}.appendDocument
	case noHooks:
		read = appendDocument
	}
	for _, hook := range hooks {
		// One that never runs is read all the same.
		more, err := read(objects, hook.Manifest)
		if errors.Is(err, errTwice) {
			return nil, fmt.Errorf("%s: %w; for a hook, spec.postRenderStrategy: %s allows that", hook.Path, err, noHooks)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", hook.Path, err)
		}
		isTest := slices.Contains(hook.Events, releasev1.HookTest)
		onlyTest := isTest && len(hook.Events) == 1
		if isTest && p.release.Spec.Test.Enable || !onlyTest && !p.release.Spec.Install.DisableHooks {
			objects = more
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
