package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

func TestAChangeThatBreaksAChartOfTheRepositoryFailsWithoutTheFlag(t *testing.T) {
	needsValue := repoFiles{"chart/templates/x.yaml": "# {{ .Values.a.b }}", "chart/values.yaml": "a: {b: c}"}
	line := "test --base " + webRepository(t, needsValue)
	for _, change := range []repoFiles{{"chart/values.yaml": ""}, {"chart/templates/y.yaml": "{{ end }}"}, {"apps/web.yaml": webRelease + "  values: {a: 1}"}} {
		expectRun(t, webRepository(t, needsValue, change), line, exitFailed, "apps/web.yaml:4: error: HelmRelease web/web: spec: the chart web does not render")
	}
	assert.NotContains(t, expectRun(t, webRepository(t, needsValue, repoFiles{"chart/values.yaml": "a: {b: d}"}), line, 0, "0 errors"), "left out")
	for _, format := range []string{"text", "junit", "github"} {
		expectRun(t, webRepository(t), "test -o "+format, 0, "left out: what the charts of 1 HelmRelease make; --charts tests that")
	}
}

func TestAChangedChartThatCannotBeRenderedIsNeverClean(t *testing.T) {
	for says, shared := range map[string]repoFiles{
		"must be downloaded, which takes --charts": {"chart/Chart.yaml": webChart + "dependencies: [{name: lib, repository: 'https://127.0.0.1:1'}]"},
		"no folder stands for GitRepository/flux-system/home": {
			"apps/web.yaml":  strings.Replace(webRelease, "name: flux-system", "name: home", 1),
			"apps/home.yaml": "{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: home, namespace: flux-system}, spec: {interval: 1h, url: 'https://127.0.0.1:1'}}",
		},
	} {
		base, head := webRepository(t, shared), webRepository(t, shared, repoFiles{"chart/templates/y.yaml": "{{ end }}"})
		expectRun(t, webRepository(t, shared), "test --base "+base, 0, says)
		expectRun(t, head, "test --base "+base, exitFailed, "it has changed (chart/templates/y.yaml), and cannot be tested")
		expectRun(t, head, "diff --exit-code --base "+base, exitFailed, "chart/templates/y.yaml")
	}
}

func TestAClusterThatTheRootsLeaveOutIsNamed(t *testing.T) {
	clusters := repoFiles{"apps/a.yaml": plainConfigMap, "clusters/a/ks.yaml": fluxKustomization("app", "./apps", ""), "clusters/b/ks.yaml": fluxKustomization("app", "./apps", "")}
	const says = "clusters/b/ks.yaml:1: warning: clusters/b looks like a cluster's folder, and is not tested; add it to roots in .inlay.yaml [untested]"
	for settings, isNamed := range map[string]bool{
		"roots: [clusters/a]": true, "roots: [clusters/a, clusters/b]": false, "roots: [clusters/a]\nchecks: [{paths: [clusters/b], untested: off}]": false,
	} {
		clusters[".inlay.yaml"] = settings
		for _, more := range [][]string{nil, {"--base", folderOf(t, clusters)}} {
			output, code := editable{t, folderOf(t, clusters)}.test(append(more, "--strict")...)
			assert.Equal(t, isNamed, strings.Contains(output, says), output)
			assert.Equal(t, isNamed, code == exitFailed, output)
		}
	}
}

func TestAManifestThatFluxPassesOverForItsNameIsNamed(t *testing.T) {
	const asJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "plain", "namespace": "a"}}`
	for _, name := range []string{"a.YAML", "a.YML", "a.Yaml", "a.json", "more/kustomization.YAML"} {
		expectRun(t, webRepository(t, repoFiles{"apps/" + name: asJSON}), "test --strict", exitFailed, "apps/"+name+":1: warning: no Kustomization reaches this file; of a folder")
	}
	listed := repoFiles{"apps/a.YAML": asJSON, "apps/kustomization.yaml": "resources: [web.yaml, a.YAML]", "apps/notes.YML": "a: b", "renovate.json": `{"kind": "x"}`}
	expectRun(t, webRepository(t, listed), "test --strict", 0, "0 warnings")
}

func TestANamespaceThatIsANearMiss(t *testing.T) {
	in := func(namespace string) string {
		return strings.Replace(plainConfigMap, "namespace: a", "namespace: "+namespace, 1)
	}
	namespaces := repoFiles{}
	for _, name := range []string{"monitoring", "team-a", "db", "web"} {
		namespaces["apps/ns-"+name+".yaml"] = "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
	}
	const slip = "Namespace mointoring is missing; there is Namespace monitoring [references]"
	for _, test := range []struct {
		files repoFiles
		code  int
		says  string
	}{
		{repoFiles{"apps/a.yaml": "\n" + in("mointoring")}, exitFailed, "apps/a.yaml:2: error: ConfigMap mointoring/plain: metadata.namespace: " + slip},
		{repoFiles{"apps/x/a.yaml": in("a"), "apps/x/kustomization.yaml": "resources: [a.yaml]\nnamespace: mointoring"}, exitFailed, "apps/x/kustomization.yaml:2: error"},
		{repoFiles{"x/a.yaml": in("a"), "cluster/x.yaml": fluxKustomization("x", "./x", ", targetNamespace: mointoring")}, exitFailed, "cluster/x.yaml:5: error"},
		{repoFiles{"apps/web.yaml": webRelease + "  targetNamespace: mointoring"}, exitFailed, "apps/web.yaml:7: error: HelmRelease web/web: spec.targetNamespace: " + slip},
		{repoFiles{"apps/a.yaml": in("kube-sytem")}, exitFailed, "there is Namespace kube-system"},
		{repoFiles{"apps/a.yaml": in("team-b")}, 0, "warning: ConfigMap team-b/plain: metadata.namespace: Namespace team-b is missing; there is Namespace team-a"},
		{repoFiles{"apps/a.yaml": in("mointoring"), "apps/web.yaml": webRelease + "  values: {namespaces: [mointoring]}"}, 0, "0 errors, 1 warning"},
		{repoFiles{"apps/a.yaml": in("mointoring"), "apps/web.yaml": webRelease + "  targetNamespace: mointoring\n  install: {createNamespace: true}"}, 0, "0 warnings"},
		{repoFiles{"apps/a.yaml": in("mointoring"), ".inlay.yaml": "existing: [{kind: Namespace, name: mointoring}]"}, 0, "0 warnings"},
		{repoFiles{"apps/a.yaml": in("ci"), "apps/b.yaml": in("elsewhere")}, 0, "0 warnings"},
	} {
		expectRun(t, webRepository(t, namespaces, test.files), "test", test.code, test.says)
	}
}

func TestAChartThatRunsAwayIsStoppedAndHidesNothing(t *testing.T) {
	others := repoFiles{
		"apps/other.yaml":  strings.NewReplacer("name: web,", "name: other,", "./chart", "./other").Replace(webRelease),
		"other/Chart.yaml": webChart, "other/templates/a.yaml": strings.Replace(webDeployment, "name: web}", "name: other}", 1) + "  replicas: many\n",
	}
	for _, test := range []struct{ template, timeout, says string }{
		{"{{ range 1000000000000 }}{{ end }}", "300ms", "were stopped after 300ms"},
		{`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}`, "1m", "were stopped, since they nest without end"},
		{`{{ repeat 2000000000 "a" | upper }}`, "1m", "were stopped, since they nest without end or need more than 1 GiB"},
	} {
		folder := webRepository(t, others, repoFiles{"chart/templates/x.yaml": test.template})
		output := expectRun(t, folder, "test --charts --chart-timeout "+test.timeout, exitFailed, "apps/web.yaml:4: error: HelmRelease web/web: spec: the chart web does not render: its templates "+test.says)
		// On a busy machine, the other chart can miss a short limit too.
		assert.Regexp(t, "Deployment web/other: spec.replicas|other does not render: its templates were stopped after 300ms", output)
	}
}

func TestValuesKeepTheirTypesOnTheWayToTheTemplates(t *testing.T) {
	folder := webRepository(t, repoFiles{
		"apps/web.yaml": webRelease + "  values: {v: {list: [], map: {}, items: [null, [], 0, '', false], big: 1000000}}\n  valuesFrom: [{kind: ConfigMap, name: c, valuesKey: k, targetPath: v.set}]\n" +
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: web}, data: {k: '1000000'}}",
		"chart/templates/x.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {k: '{{ toJson .Values.v }}{{ .Values.v.big }},{{ .Values.v.set }},{{ .Capabilities.KubeVersion.Version }}'}}",
	})
	expectRun(t, folder, "build --charts --kube-version 1.33.4-gke.1", 0, `{"big":1000000,"items":[null,[],0,"",false],"list":[],"map":{},"set":1000000}1e+06,1000000,v1.33.4-gke.1`)
}

func TestADecryptedValueThatSubstitutionChangesIsNamed(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	folder := webRepository(t, repoFiles{
		"cluster/ks.yaml": fluxKustomization("apps", "./apps", ", decryption: {provider: sops}, postBuild: {substitute: {v: a}}"),
		"apps/s.yaml":     key.Encrypt(t, "s.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: web}\nstringData: {k: Zq7x$$K2vw}", "--encrypted-regex=^stringData$"),
	})
	stdout, _, _ := runOffline(t, "", "test", "--path", folder, "--root", "cluster", "--age-key-file", folderOf(t, repoFiles{"key": key.File})+"/key")
	assert.Contains(t, stdout, "apps/s.yaml:1: warning: Secret web/s: substitution turns $$ into $")
	assert.NotContains(t, stdout, "K2vw")
}

const soundPush = `apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: push, namespace: web}
spec:
  refreshInterval: 1h
  secretStoreRefs: [{name: vault, kind: ClusterSecretStore}]
  selector: {secret: {name: login}}
  template: {data: {url: "{{ .user }}:{{ .config | fromJson | dig \"a\" \"\" }}"}}
  data:
    - match: {secretKey: url, remoteRef: {remoteKey: web/login, property: url}}
    - match: {secretKey: user, remoteRef: {remoteKey: web/login, property: user}}
`

func TestAPushSecretThatTheControllerWouldRefuseFails(t *testing.T) {
	store := func(name, spec string) string {
		return fmt.Sprintf("---\n{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: %s}, spec: {%s}}\n", name, spec)
	}
	const vault = "provider: {vault: {server: 'https://127.0.0.1:1', path: kv, auth: {tokenSecretRef: {name: token, namespace: web, key: token}}}}"
	shared := repoFiles{"apps/all.yaml": store("vault", vault) + store("fenced", "conditions: [{namespaces: [other]}], "+vault) +
		store("files", "provider: {sops: {source: {configMap: {name: encrypted, namespace: web}}}}") + `---
{apiVersion: v1, kind: Namespace, metadata: {name: web, labels: {push: "yes"}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: web, labels: {push: "yes"}}, stringData: {token: hunter2, user: a, config: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: web, labels: {push: "yes"}}, stringData: {user: hunter2, config: "{}"}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: strong, namespace: web}, spec: {secretKeys: [user, config]}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: pulled, namespace: web}, spec: {secretStoreRef: {name: vault, kind: ClusterSecretStore}, dataFrom: [{extract: {key: a}}]}}
`}
	run := func(manifest string, code int, says string) {
		t.Helper()
		assert.NotContains(t, expectRun(t, webRepository(t, shared, repoFiles{"apps/push.yaml": manifest}), "test", code, says), "hunter2")
	}
	const generator = "generatorRef: {kind: Password, name: strong}"
	for _, edits := range [][]string{
		nil, {"name: login", "name: made-by-an-operator"}, {"name: login", "name: pulled", "secretKey: user", "secretKey: any"}, {"secret: {name: login}", generator},
		{"name: vault,", "labelSelector: {matchLabels: {from: elsewhere}},"},
	} {
		run(strings.NewReplacer(edits...).Replace(soundPush), 0, "0 errors, 0 warnings")
	}
	for says, edits := range map[string][]string{
		`8: error: PushSecret web/push: spec.template.data["url"]`: {".user", ".usr"},
		`"fromJsn" not defined`: {"fromJson", "fromJsn", "name: login", "name: pulled"},
		`11: error: PushSecret web/push: spec.data[1].match.secretKey: login has`:  {"secretKey: user", "secretKey: usr"},
		`spec.data[1].match.secretKey: strong has no key "password"`:               {"secret: {name: login}", generator, "secretKey: user", "secretKey: password"},
		"7: error: PushSecret web/push: spec.selector.secret.name: Secret web/log": {"name: login", "name: logni"},
		"writes there too":            {"property: user", "property: url"},
		"would both be pushed there":  {"name: login", `selector: {matchLabels: {push: "yes"}}`},
		"cannot be pushed to":         {"name: vault", "name: files"},
		"spec.secretStoreRefs[0]: Cl": {"name: vault", "name: fenced"},
		"remoteRef.remoteKey":         {"web/login, property: url", "'{{ .nme }}'"},
		"spec.data[0]: ":              {"web/login, property: url", "web/../login"},
		"spec.dataTo[0].storeRef":     {"  data:\n", "  dataTo: [{storeRef: {name: valut, kind: ClusterSecretStore}}]\n  data:\n"},
		"spec.dataTo[0].match.regexp": {"  data:\n", "  dataTo: [{storeRef: {name: vault, kind: ClusterSecretStore}, match: {regexp: '('}}]\n  data:\n"},
		"spec.template.templateFrom":  {"template: {", "template: {templateFrom: [{configMap: {name: none, items: [{key: a}]}}], "},
		"spec.secretStoreRefs[0]: ne": {"name: vault, ", ""},
	} {
		run(strings.NewReplacer(edits...).Replace(soundPush), exitFailed, says)
	}
	for _, label := range []string{"yes", "nowhere"} {
		head, spec, _ := strings.Cut(strings.Replace(soundPush, "kind: PushSecret", "kind: ClusterPushSecret", 1), "spec:\n")
		manifest := head + "spec:\n namespaceSelectors: [{matchLabels: {push: '" + label + "'}}]\n pushSecretSpec:\n" + spec
		run(manifest, 0, "0 errors")
		run(strings.Replace(manifest, "fromJson", "fromJsn", 1), exitFailed, `apps/push.yaml:10: error: ClusterPushSecret web/push: spec.pushSecretSpec.template.data["url"]`)
	}
}

func TestTwoPushSecretsWithOnePlaceFail(t *testing.T) {
	shared := repoFiles{"apps/push.yaml": soundPush, "apps/all.yaml": `
{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: vault},
 spec: {provider: {vault: {server: 'https://127.0.0.1:1', path: kv, auth: {tokenSecretRef: {name: token, namespace: web, key: token}}}}}}`}
	second := func(edits ...string) string {
		return webRepository(t, shared, repoFiles{"apps/second.yaml": strings.NewReplacer(append(edits, "name: push", "name: second")...).Replace(soundPush)})
	}
	expectRun(t, second("name: login", "name: other"), "test", exitFailed, "apps/second.yaml:10: error: PushSecret web/second: spec.data[0]: web/login (property url) in ClusterSecretStore vault: PushSecret web/push pushes another source there")
	expectRun(t, second(), "test", 0, "0 errors")
	expectRun(t, second("name: login", "name: other", "web/login", "web/other"), "test", 0, "0 errors")
	expectRun(t, second("name: login", "selector: {matchLabels: {a: b}}"), "test", 0, "0 errors")
}

func TestRemovingWhatIsStillNeededFails(t *testing.T) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: web%s}}"
	shared := repoFiles{
		"apps/namespace.yaml": fmt.Sprintf(namespace, ""), "apps/web.yaml": webRelease + "  valuesFrom: [{kind: ConfigMap, name: values}]",
		"apps/values.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: web}, data: {values.yaml: 'a: b'}}",
	}
	line := "test --base " + webRepository(t, shared)
	expectRun(t, webRepository(t, shared, repoFiles{"apps/namespace.yaml": ""}), line, exitFailed, "metadata.namespace: Namespace web is removed by this change, with all that is in it")
	assert.NotContains(t, expectRun(t, webRepository(t, shared, repoFiles{"apps/values.yaml": ""}), line, exitFailed,
		"apps/web.yaml:7: error: HelmRelease web/web: spec.valuesFrom[0].name: ConfigMap web/values is removed by this change"), "is missing")

	expectRun(t, webRepository(t, shared, repoFiles{"apps/values.yaml": "", "apps/web.yaml": webRelease}), line, 0, "0 errors")
	expectRun(t, webRepository(t, shared, repoFiles{"apps/namespace.yaml": "", ".inlay.yaml": "existing: [{kind: Namespace, name: web}]"}), line, 0, "0 errors")
	kept := repoFiles{"apps/namespace.yaml": fmt.Sprintf(namespace, ", labels: {kustomize.toolkit.fluxcd.io/prune: disabled}")}
	expectRun(t, webRepository(t, shared, repoFiles{"apps/namespace.yaml": ""}), "test --base "+webRepository(t, shared, kept), 0, "0 errors")
}

func TestReleasesThatCollideFail(t *testing.T) {
	other := strings.Replace(webRelease, "name: web,", "name: other,", 1)
	expectRun(t, webRepository(t, repoFiles{"apps/x.yaml": other + "  releaseName: web"}), "test", exitFailed,
		"apps/x.yaml:7: error: HelmRelease web/other: spec.releaseName: it has the release name and storage namespace of HelmRelease web/web")
	expectRun(t, webRepository(t, repoFiles{"apps/x.yaml": other + "  releaseName: web\n  storageNamespace: default"}), "test", 0, "0 errors")

	expectRun(t, webRepository(t, repoFiles{"apps/x.yaml": other}), "test --charts", 0, "0 errors, 0 warnings")
	byRelease := strings.Replace(webDeployment, "image: web", "image: {{ .Release.Name }}", 1)
	expectRun(t, webRepository(t, repoFiles{"apps/x.yaml": other, "chart/templates/web.yaml": byRelease}), "test --charts", exitFailed, "make it, with different content")
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}, rules: [{nonResourceURLs: [/{{ .Release.Namespace }}], verbs: [get]}]}"
	elsewhere := strings.Replace(webRelease, "namespace: web", "namespace: default", 1)
	expectRun(t, webRepository(t, repoFiles{"apps/x.yaml": elsewhere, "chart/templates/role.yaml": role}), "test --charts", exitFailed, "error: ClusterRole web: both")
}
