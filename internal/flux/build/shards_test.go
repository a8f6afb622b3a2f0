package build_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/flux/build"
)

// A preview splits a wide build. The controller never does, so its result is the measure.
func TestAPreviewGivesWhatOneRunDoes(t *testing.T) {
	generates := func(value string) string {
		return "configMapGenerator: [{name: settings, literals: [k=" + value + "]}]"
	}
	for reason, test := range map[string]struct {
		spec   string
		source files
	}{
		"settings that act on each object":              {`targetNamespace: shop, namePrefix: a-, patches: [{target: {name: c3}, patch: '[{"op": "add", "path": "/data/n", "value": "1"}]'}]`, nil},
		"a reference to another entry's generated name": {``, files{"app/1/kustomization.yaml": generates("v"), "app/web.yaml": deployment}},
		"a reference by a rule of the author's": {``, files{
			"app/1/kustomization.yaml": generates("v") + "\nconfigurations: [rule.yaml]", "app/2/w.yaml": "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {from: settings}}",
			"app/1/rule.yaml": "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: Widget, path: spec/from}]}]",
		}},
		"one name twice":           {``, files{"app/5/more.yaml": configMap("c1", "k: v")}},
		"one generated name twice": {``, files{"app/1/kustomization.yaml": generates("a"), "app/2/kustomization.yaml": generates("b")}},
		"a patch with no target":   {`patches: [{patch: '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c3"}, "data": {"n": "1"}}'}]`, nil},
		"a component":              {`components: [../extra]`, files{"extra/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" + generates("v")}},
		"a broken entry":           {``, files{"app/3/c.yaml": "a: b: c"}},
	} {
		source := files{}
		for i := range 6 {
			source[fmt.Sprintf("app/%d/c.yaml", i)] = configMap(fmt.Sprint("c", i), "k: v")
			source[fmt.Sprintf("app/%d/kustomization.yaml", i)] = "resources: [c.yaml]"
		}
		maps.Copy(source, test.source)
		for name, folder := range map[string]string{"w.yaml": "app/2/", "more.yaml": "app/5/"} {
			if source[folder+name] != "" {
				source[folder+"kustomization.yaml"] = "resources: [c.yaml, " + name + "]"
			}
		}
		given := input(t, "path: app, "+test.spec, source)
		want, wantErr := build.Build(t.Context(), given)
		given.Preview = &build.Preview{}
		got, err := build.Build(t.Context(), given)
		assert.Equal(t, wantErr, err, reason)
		assert.Equal(t, want.Objects, got.Objects, reason)
		assert.Equal(t, want.Read, got.Read, reason)
	}
}
