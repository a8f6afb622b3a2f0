package repo_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/chart/download"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/testenv/charttest"
)

const (
	shopChart   = "testdata/shop-chart"
	kubeVersion = "1.34.3"
)

func newCharts(t testing.TB) *repo.Charts {
	return &repo.Charts{Downloads: download.New(download.Options{Cache: t.TempDir()}), KubeVersion: kubeVersion}
}

func withCharts(charts *repo.Charts) option {
	return func(options *repo.Options) { options.Charts, options.Root = charts, "c" }
}

func (f files) under(folder string) files {
	moved := files{}
	for name, content := range f {
		moved[folder+"/"+name] = content
	}
	return moved
}

func localChart(name string) string {
	return fmt.Sprintf("chart: {spec: {chart: charts/%s, sourceRef: {kind: GitRepository, name: flux-system}}}", name)
}

// helmRelease has its spec in the fifth line, and then one field in each.
func helmRelease(name string, fields ...string) string {
	return object("HelmRelease", name, "spec:\n  "+strings.Join(append(fields, "interval: 1h"), "\n  "))
}

func chartSource(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\nmetadata: {namespace: flux-system, name: %s}\nspec: {interval: 1h, %s}\n", kind, name, spec)
}

// tinyChart is a repository with one chart of one template, and these manifests in app/a.yaml.
func tinyChart(template, manifests string) files {
	return files{"c/ks.yaml": ks("app", "app"), "app/a.yaml": manifests}.withChart("tiny", template)
}

func (f files) withChart(name, template string) files {
	return f.with(files{"Chart.yaml": "{apiVersion: v2, version: 1.0.0, name: " + name + "}", "templates/all.yaml": template}.under("charts/" + name))
}

func madeConfigMap(data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}-made}\ndata:\n  " + data + "\n"
}

func releaseUnit(t testing.TB, repository *repo.Repository, name string) *repo.Unit {
	t.Helper()
	unit, err := repository.Find("HelmRelease/flux-system/" + name)
	require.NoError(t, err)
	return unit
}

func buildFindings(repository *repo.Repository) string {
	var lines []string
	for _, unit := range repository.Units {
		for _, finding := range unit.Findings {
			lines = append(lines, finding.String())
		}
	}
	return strings.Join(lines, "\n")
}

// comparableToHelm takes off what is added after helm template, and the digest that an OCIRepository adds to the version.
func comparableToHelm(object *unstructured.Unstructured) string {
	object = object.DeepCopy()
	object.SetNamespace("")
	for _, key := range []string{"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace", "app.kubernetes.io/managed-by", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"} {
		unstructured.RemoveNestedField(object.Object, "metadata", "labels", key)
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", key)
	}
	return regexp.MustCompile(` (?:labels|annotations):map\[\]|(?:labels|annotations):map\[\] |_[0-9a-f]{12}\b`).ReplaceAllString(fmt.Sprint(object.Object), "")
}

func TestEverySourceGivesWhatHelmTemplateGives(t *testing.T) {
	t.Parallel()
	packages := t.TempDir()
	charttest.Helm(t, "package", shopChart, "-d", packages)
	charttest.Helm(t, "package", shopChart, "-d", packages, "--version", "0.9.0")
	index, registry := charttest.Repository(t, packages), charttest.Registry(t, packages)
	const first, inline = "{replicas: 2, settings: {a: 1, big: 10000000}, memory: {port: 1}}", "{replicas: 3, removed: null, settings: {b: [x]}}"
	values := charttest.Write(t, files{"first": first, "inline": inline})
	rendered, faults := manifests.Parse("helm", []byte(charttest.Helm(t, "template", "store-shop", packages+"/shop-1.0.0.tgz", "-n", "store", "--include-crds", "--skip-tests",
		"--kube-version", kubeVersion, "-f", values+"/first", "-f", values+"/inline", "--set", "settings.list={p,q}", "--set", "settings.typed=true", "--set-literal", "settings.text=a,b")))
	require.Empty(t, faults)
	require.Len(t, rendered, 6)

	fromRepository := "chart: {spec: {chart: shop, version: '>=0.1.0', sourceRef: {kind: HelmRepository, name: s}}}"
	for reason, test := range map[string][2]string{
		"a folder":           {localChart("shop"), ""},
		"a Helm repository":  {fromRepository, chartSource("HelmRepository", "s", "url: '"+index.URL+"'")},
		"one of type oci":    {fromRepository, chartSource("HelmRepository", "s", "type: oci, insecure: true, url: 'oci://"+registry.Host()+"/charts'")},
		"an OCIRepository":   {"chartRef: {kind: OCIRepository, name: s}", chartSource("OCIRepository", "s", "insecure: true, ref: {tag: 1.0.0}, url: 'oci://"+registry.Host()+"/charts/shop'")},
		"a HelmChart object": {"chartRef: {kind: HelmChart, name: c}", chartSource("HelmRepository", "s", "url: '"+index.URL+"/'") + chartSource("HelmChart", "c", "chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: s}")},
	} {
		repository := load(t, readFolder(t, shopChart).under("charts/shop").with(files{"c/ks.yaml": ks("app", "app"), "app/a.yaml": test[1] +
			object("ConfigMap", "v", fmt.Sprintf("data: {values.yaml: %q, list: '{p,q}', typed: 'true', text: 'a,b', lost: '9'}", first)) +
			helmRelease("shop", test[0], "targetNamespace: store", "values: "+inline, `valuesFrom: [{kind: ConfigMap, name: v}, {kind: Secret, name: absent, optional: true},
    {kind: ConfigMap, name: v, valuesKey: list, targetPath: settings.list}, {kind: ConfigMap, name: v, valuesKey: typed, targetPath: settings.typed},
    {kind: ConfigMap, name: v, valuesKey: text, targetPath: settings.text, literal: true}, {kind: ConfigMap, name: v, valuesKey: lost, targetPath: replicas}]`),
		}), withCharts(newCharts(t)))
		require.Empty(t, buildFindings(repository), reason)
		var want, got []string
		for _, object := range rendered {
			want = append(want, comparableToHelm(object.Unstructured))
		}
		for _, object := range releaseUnit(t, repository, "shop").Objects {
			got = append(got, comparableToHelm(object.Shown))
		}
		if reason == "an OCIRepository" {
			assert.Regexp(t, `^shop-1.0.0_[0-9a-f]{12}$`, field(t, repository, "Deployment store/store-shop", `metadata.labels.helm\.sh/chart`))
			checksum := regexp.MustCompile(`[0-9a-f]{64}`)
			for i := range min(len(want), len(got)) {
				want[i], got[i] = checksum.ReplaceAllString(want[i], ""), checksum.ReplaceAllString(got[i], "")
			}
		}
		assert.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)), reason)
	}
}

func TestWhatHelmControllerDoesAfterRendering(t *testing.T) {
	t.Parallel()
	source := readFolder(t, shopChart).under("charts/shop").with(files{"c/ks.yaml": ks("app", "app"), "big.yaml": "{replicas: 5, image: big, global: {team: a}, extra: {enabled: true}}"})
	long := strings.Repeat("n", 60)
	repository := load(t, source.with(files{"app/a.yaml": helmRelease("shop", localChart("shop"), "test: {enable: true}", "postRenderStrategy: nohooks",
		"commonMetadata: {labels: {a: b, helm.toolkit.fluxcd.io/name: other}}",
		`postRenderers: [{kustomize: {images: [{name: registry.test/shop, newTag: patched}, {name: registry.test/hook, newTag: patched}]}},
    {kustomize: {patches: [{target: {kind: Deployment}, patch: '[{"op": "replace", "path": "/spec/replicas", "value": 4}]'}]}}]`) +
		helmRelease(long, strings.Replace(localChart("shop"), "chart: charts", "valuesFiles: [./big.yaml], chart: charts", 1), "install: {crds: Skip, disableHooks: true}"),
	}), withCharts(newCharts(t)))
	require.Empty(t, buildFindings(repository))
	assert.JSONEq(t, `[4, "registry.test/shop:patched", "b", "shop", "Helm", "flux-system"]`, field(t, repository, "Deployment flux-system/shop",
		`[spec.replicas,spec.template.spec.containers.0.image,metadata.labels.a,metadata.labels.helm\.toolkit\.fluxcd\.io/name,metadata.labels.app\.kubernetes\.io/managed-by,metadata.annotations.meta\.helm\.sh/release-namespace]`))
	assert.Equal(t, "registry.test/hook:1", field(t, repository, "Pod shop-test", "spec.containers.0.image"))
	assert.Empty(t, field(t, repository, "ClusterRole shop", "metadata.namespace"))

	var kinds []string
	for _, object := range releaseUnit(t, repository, long).Objects {
		kinds = append(kinds, object.ID().Kind)
		assert.Regexp(t, `^n{40}-[0-9a-f]{12}(-memory|-extra)?$`, object.ID().Name)
	}
	assert.Equal(t, []string{"ConfigMap", "ClusterRole", "Service", "Service", "Deployment"}, kinds)
}

func TestChartsSeeCRDsAndGiveTheSameOnEveryRun(t *testing.T) {
	t.Parallel()
	source := tinyChart(madeConfigMap(`has: "{{ range list "shop.test/v1/Till" "shop.test/v1/Extra" "apps/v1/Deployment" "policy/v1beta1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}"
  {{- $ca := genCA "ca" 1 }}
  random: {{ list (randAlphaNum 9) uuidv4 (now | date "2006") (htpasswd "a" "b") (genSignedCert "a" nil nil 1 $ca).Cert (randInt 1 999) (keys .Chart) | toJson | quote }}`),
		helmRelease("tiny", localChart("tiny"))+helmRelease("shop", localChart("shop"))).with(readFolder(t, shopChart).under("charts/shop"))
	repository := load(t, source, withCharts(newCharts(t)))
	assert.Equal(t, "true false true false ", field(t, repository, "ConfigMap tiny-made", "data.has"))
	assert.Equal(t, printed(t, repository), printed(t, load(t, source, withCharts(newCharts(t)))))
}

func TestWhatAChartMakesJoinsDiscovery(t *testing.T) {
	t.Parallel()
	made := object("ExternalSecret", "vars", "spec: {secretStoreRef: {name: s}, data: [{secretKey: NAME, remoteRef: {key: k}}]}") +
		ks("child", "child", from("Secret", "vars")) + helmRelease("inner", localChart("leaf"))
	repository := load(t, tinyChart(made, helmRelease("tiny", localChart("tiny"))+object("SecretStore", "s", "spec: {provider: {fake: {data: [{key: k, value: v}]}}}")).
		withChart("leaf", madeConfigMap("a: b")).with(files{"child/a.yaml": configMap("child", "is-${NAME}")}), withCharts(newCharts(t)), showSecrets)
	require.Empty(t, buildFindings(repository))
	assert.Equal(t, "is-v", field(t, repository, "ConfigMap child", "data.key"))
	assert.Equal(t, "b", field(t, repository, "ConfigMap inner-made", "data.a"))
}

func TestAFailingReleaseHasItsLineAndHidesNothing(t *testing.T) {
	t.Parallel()
	index := charttest.Repository(t, t.TempDir())
	base := tinyChart(madeConfigMap(`a: {{ required "give a" .Values.a }}`), "").with(readFolder(t, shopChart).under("charts/shop")).with(files{
		"app/b.yaml": helmRelease("sound", localChart("tiny"), "values: {a: b}") + configMap("v", "text") + chartSource("HelmRepository", "s", "url: '"+index.URL+"'"),
	})
	for want, fields := range map[string][]string{
		`:5: .*tiny/templates/all.yaml:5:\d+\): give a`: {localChart("tiny")},
		`:6: .*the source has no charts/nothing`:        {localChart("nothing")},
		`:6: .*it has no chart shop`:                    {"chart: {spec: {chart: shop, sourceRef: {kind: HelmRepository, name: s}}}"},
		`:8: .*spec.values.replicas: .*minimum`:         {localChart("shop"), "values:", "  replicas: 0"},
		`:7: .*ConfigMap v has no key values.yaml`:      {localChart("shop"), "valuesFrom: [{kind: ConfigMap, name: v}]"},
		`:7: .*its text is no YAML map`:                 {localChart("shop"), "valuesFrom: [{kind: ConfigMap, name: v, valuesKey: key}]"},
		`:7: .*spec.postRenderers\[0\]: `:               {localChart("shop"), `postRenderers: [{kustomize: {patches: [{target: {kind: Service}, patch: '[{"op": "remove", "path": "/no/such"}]'}]}}]`},
		`:5: .*exactly one of`:                          {"timeout: 1m"},
	} {
		repository := load(t, base.with(files{"app/a.yaml": helmRelease("broken", fields...)}), withCharts(newCharts(t)))
		assert.Regexp(t, "^app/a.yaml"+want+".*$", buildFindings(repository))
		assert.Equal(t, map[string]repo.State{"flux-system": repo.Built, "app": repo.Built, "sound": repo.Built, "broken": repo.Failed}, states(repository), want)
	}
}

func TestAChartsFolderGetsItsDependencies(t *testing.T) {
	t.Parallel()
	packages := t.TempDir()
	charttest.Helm(t, "package", shopChart, "-d", packages)
	index := charttest.Repository(t, packages)
	repository := load(t, tinyChart(madeConfigMap("a: b"), helmRelease("all", localChart("all"))).with(files{
		"charts/all/Chart.yaml": "\ufeffapiVersion: v2\r\nname: all\r\nversion: 1.0.0\r\ndependencies: [{name: tiny, version: 1.x, repository: 'file://../tiny'}, {name: shop, version: 1.x, repository: '" + index.URL + "'}]\r\n",
		// It is not followed, since a pull request chooses it.
		"charts/all/values.schema.json": `{"$ref": "` + index.URL + `/schema.json"}`,
	}), withCharts(newCharts(t)))
	require.Empty(t, buildFindings(repository))
	assert.Subset(t, names(repository), []string{"ConfigMap all-made", "Deployment all", "Service all-memory"})
	assert.Equal(t, []string{"the values are not checked against the schema of all, which refers to another file"}, releaseUnit(t, repository, "all").Notes)
	assert.EqualValues(t, 2, index.Requests.Load())
}

func TestLocalDependenciesAreAddedAsInACluster(t *testing.T) {
	t.Parallel()
	needs := func(name, version string) string {
		return fmt.Sprintf("dependencies: [{name: %s, version: '%s', repository: 'file://../%[1]s'}]\n", name, version)
	}
	metadata := func(api, name string) string { return "apiVersion: " + api + "\nname: " + name + "\nversion: 1.0.0\n" }
	source := tinyChart(madeConfigMap("a: b"), helmRelease("all", localChart("all"))).withChart("leaf", configMap("leaf", "x")).with(files{
		"charts/all/Chart.yaml": metadata("v2", "all") + needs("tiny", "1.x"), "charts/tiny/Chart.yaml": metadata("v2", "tiny") + needs("leaf", "1.x"),
	})
	for _, change := range []files{{}, {"charts/all/Chart.yaml": metadata("v1", "all"), "charts/all/requirements.yaml": needs("tiny", "1.x")}} {
		repository := load(t, source.with(change), withCharts(newCharts(t)))
		require.Empty(t, buildFindings(repository))
		assert.Contains(t, names(repository), "ConfigMap all-made")
		assert.NotContains(t, names(repository), "ConfigMap leaf", "source-controller adds one level")
	}
	for _, change := range []files{
		{"charts/all/Chart.yaml": metadata("v2", "all") + needs("tiny", "2.x")}, {"charts/all/Chart.yaml": metadata("v2", "all") + needs("tiny", "")},
		{"charts/all/Chart.lock": needs("tiny", "0.9.0")}, {"charts/all/requirements.lock": needs("tiny", "0.9.0")},
	} {
		assert.Contains(t, buildFindings(load(t, source.with(change), withCharts(newCharts(t)))), `charts/tiny has the version "1.0.0"`)
	}
}

func TestAChartsOutputIsReadAsHelmControllerDoes(t *testing.T) {
	t.Parallel()
	render := func(template string, fields ...string) *repo.Repository {
		return load(t, tinyChart(template, helmRelease("tiny", append(fields, localChart("tiny"))...)), withCharts(newCharts(t)))
	}
	assert.JSONEq(t, `{"y": "yes", "n": "off"}`, field(t, render(madeConfigMap("y: yes\n  n: off")), "ConfigMap tiny-made", "data"))

	plain := configMap("a", "x")
	hook := configMap("a, annotations: {helm.sh/hook: pre-install}", "x")
	assert.Contains(t, buildFindings(render(madeConfigMap("a: b\n  a: c"))), `mapping key "a" already defined`)
	assert.Contains(t, buildFindings(render(plain+plain)), "ConfigMap a is made twice")
	assert.Contains(t, buildFindings(render(plain+hook)), "spec.postRenderStrategy: nohooks allows that")
	assert.Empty(t, buildFindings(render(plain+hook, "postRenderStrategy: separate")))
	assert.Contains(t, buildFindings(render(hook+hook, "postRenderStrategy: separate")), "is made twice")
	assert.Empty(t, buildFindings(render(hook+hook, "postRenderStrategy: nohooks")))
	assert.Less(t, len(buildFindings(render(`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`))), 4000)
}
