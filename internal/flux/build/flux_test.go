package build_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  template:
    spec:
      containers:
        - {name: web, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}
        - {name: proxy, image: "proxy:1"}
`

func TestTheObjectsAreThoseOfFluxBuild(t *testing.T) {
	for reason, test := range map[string]struct {
		spec   string
		source files
	}{
		"a generated file takes every manifest, and a folder's own kustomization": {`targetNamespace: shop`, files{
			"app/a.yaml": configMap("a", "k: v") + "---\n" + configMap("b", "k: v"), "app/deep/er/c.yml": configMap("c", "k: v"),
			"app/notes.txt": "no manifest", "app/empty.yaml": "# nothing yet\n",
			"app/own/kustomization.yml": "resources: [d.yaml]\nnamePrefix: own-", "app/own/d.yaml": configMap("d", "k: v"), "app/own/left.yaml": configMap("left", "k: v"),
		}},
		"every setting of the spec": {`targetNamespace: shop, namePrefix: a-, nameSuffix: -z, components: [../extra, ../absent], ignoreMissingComponents: true,
			commonMetadata: {labels: {tier: all}, annotations: {team: shop}},
			images: [{name: web, newName: registry/web, newTag: "2"}, {name: proxy, digest: "sha256:00"}],
			patches: [{target: {labelSelector: tier=front}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 3}]'},
			  {patch: '{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": {"containers": [{"name": "web", "tty": true}]}}}}'}]`, files{
			"app/kustomization.yaml":   "namespace: other\nunknownField: true\nresources: [../base]\nconfigMapGenerator: [{name: settings, envs: [settings.env]}]",
			"app/settings.env":         "A=1\n",
			"base/kustomization.yaml":  "resources: [web.yaml]",
			"base/web.yaml":            deployment,
			"extra/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [extra.yaml]",
			"extra/extra.yaml":         configMap("extra", "k: v"),
		}},
		"a file with no resources gets origin annotations": {``, files{"app/kustomization.yaml": "configMapGenerator: [{name: a, literals: [k=v]}]"}},
		"variables": {`postBuild: {substitute: {region: eu-central-1, count: "3", octal: "0123", quote: '"', lines: "a\nb\n", list: "[x, z]"}}`, files{
			"app/a.yaml": configMap("a-${region}", strings.Join([]string{
				"default: ${env:=dev}", "nested: ${env:=${region}}", "part: ${region:3:7}", "swap: ${region/central/west}", "upper: ${region^^}",
				"escaped: $${region} $region", "unset: a${unset}b", "quoted: ${quote}${count}${quote}",
			}, "\n  ")),
			"app/b.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: b}\nspec:\n  count: ${count}\n  list: ${list}\n  gone: ${unset}\n",
			"app/e.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: e, annotations: {inlay.dev/substitution: text}}\nspec:\n  lines: ${lines}\n  octal: ${octal}\n",
			"app/c.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}\ndata: {k: '${region}'}",
			"app/d.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: d, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}\ndata: {k: '${'}",
		}},
		"with no variable, not even defaults are substituted": {`postBuild: {}`, files{"app/a.yaml": configMap("a", "k: ${env:=dev}")}},
	} {
		t.Run(reason, func(t *testing.T) {
			spec := strings.ReplaceAll("path: ./app, "+test.spec, "\t", "  ")
			objects := mustBuild(t, input(t, spec, test.source)).Objects
			require.NotEmpty(t, objects)
			assert.ElementsMatch(t, fluxBuild(t, spec, test.source), objects)
		})
	}
}

// fluxBuild gives what `flux build kustomization` prints, without the labels that name the owner.
func fluxBuild(t *testing.T, spec string, source files) (objects []*unstructured.Unstructured) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, input(t, spec, source).Files))
	output := sopstest.Run(t, nil, "flux", "build", "kustomization", "app", "--dry-run",
		"--path", filepath.Join(root, "app"), "--kustomization-file", sopstest.WriteFile(t, "app.yaml", kustomization(spec)))
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(output)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); err != nil {
			require.EqualError(t, err, "EOF")
			return objects
		}
		labels := object.GetLabels()
		delete(labels, "kustomize.toolkit.fluxcd.io/name")
		if delete(labels, "kustomize.toolkit.fluxcd.io/namespace"); len(labels) == 0 {
			labels = nil
		}
		object.SetLabels(labels)
		objects = append(objects, object)
	}
}
