package repo_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

func TestTheRootIsFound(t *testing.T) {
	t.Parallel()
	app := files{"apps/a.yaml": configMap("a", "x")}
	for reason, test := range map[string]struct {
		source files
		want   []string
	}{
		"the one folder whose Kustomizations nothing applies": {files{"flux/ks.yaml": ks("apps", "./apps"), "apps/ks.yaml": ks("b", "b"), "b/b.yaml": configMap("b", "x")}, []string{"flux"}},
		"a Kustomization that is switched off is none":        {files{"flux/ks.yaml": ks("apps", "apps"), "apps/kustomization.yaml": "resources: [a.yaml]", "apps/off/ks.yaml": ks("off", "b")}, []string{"flux"}},
		"the top, where there is no Kustomization":            {nil, []string{"."}},
		"what flux bootstrap wrote, before it has run":        {files{"c/flux-system/gotk-sync.yaml": "# later", "c/ks.yaml": ks("apps", "apps"), "examples/ks.yaml": ks("x", "apps")}, []string{"c"}},
		"a Kustomization that applies itself":                 {files{"k/config/self.yaml": ks("self", "k"), "k/ks.yaml": ks("apps", "apps")}, []string{"k"}},
		"the values of the FluxInstance's chart": {files{
			"c/ks.yaml": ks("apps", "apps"), "examples/ks.yaml": ks("x", "apps"), "apps/hr.yaml": object("HelmRelease", "flux-instance", "spec: {values: {instance: {sync: {path: c}}}}"),
		}, []string{"c"}},
		"the highest package that leads to the file": {files{"k/kustomization.yaml": "resources: [deep/ks.yaml]", "k/deep/ks.yaml": ks("apps", "apps")}, []string{"k"}},
		"clusters, and not the base that they share": {files{
			"base/ks.yaml": ks("apps", "apps"), "base/kustomization.yaml": "resources: [ks.yaml]",
			"clusters/a/sub/ks.yaml": ks("x", "apps"), "clusters/a/kustomization.yaml": "resources: [../../base, sub/ks.yaml]", "clusters/b/ks.yaml": ks("apps", "apps"),
		}, []string{"clusters/a", "clusters/b"}},
		"clusters that have only a base": {files{
			"base/ks.yaml": ks("apps", "apps"), "base/kustomization.yaml": "resources: [ks.yaml]",
			"envs/a/kustomization.yaml": "resources: [../../base]", "envs/b/kustomization.yaml": "resources: [../../base]",
		}, []string{"envs/a", "envs/b"}},
		".krmignore hides a candidate": {files{"flux/ks.yaml": ks("apps", "apps"), "examples/ks.yaml": ks("x", "apps"), ".krmignore": "examples/"}, []string{"flux"}},
	} {
		built, err := tryLoad(t, app.with(test.source))
		if len(test.want) > 1 {
			assert.Equal(t, &repo.RootsError{Candidates: test.want}, err, reason)
		} else if assert.NoError(t, err, reason) {
			assert.Equal(t, test.want[0], built.Root, reason)
		}
	}
	for _, folder := range []string{"", "absent"} {
		_, err := tryLoad(t, files{"README.md": "text", "values.yaml": "a: b"}, root(folder))
		assert.ErrorIs(t, err, repo.ErrNoRoot)
	}
}

func TestABareRootTakesWhatStandsAlone(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"ks.yaml":                    ks("app", "app", "postBuild: {substitute: {A: set}}"),
		"app/a.yaml":                 configMap(`"a-${A}"`, "x"),
		"loose.yaml":                 object("HelmRelease", "loose", ""),
		"overlay/kustomization.yaml": "resources: [../base]\nnamePrefix: my-",
		"base/kustomization.yaml":    "resources: [b.yaml]",
		"base/b.yaml":                configMap("b", "x"),
		"part/kustomization.yaml":    "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnamePrefix: x",
		"Taskfile.yaml":              "version: 3\ntasks: {}",
		"playbook.yml":               "- hosts: {{ all }}",
		"kind.yaml":                  "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster",
		"chart/Chart.yaml":           "apiVersion: v2\nname: chart",
		"chart/templates/a.yaml":     "apiVersion: v1\nkind: {{ .Values.kind }}",
		".github/workflows/a.yaml":   configMap("excluded", "x"),
	})
	assert.Equal(t, []string{"Kustomization app", "HelmRelease loose", "ConfigMap my-b", "ConfigMap a-set"}, names(built))
	assert.Equal(t, []string{"part/kustomization.yaml:1 warning files: no Kustomization reaches this file; add it to one, delete it, or list it in .krmignore"}, findings(t, built))
}

func TestTheRootYieldsToAKustomizationThatHasItsObjects(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"k/config/kustomization.yaml": "resources: [ks.yaml]",
		"k/config/ks.yaml":            ks("cluster", "k", "postBuild: {substitute: {A: set}}") + ks("app", "app", `postBuild: {substitute: {B: "${A}"}}`),
		"app/a.yaml":                  configMap("a", "${B}"),
	}, root("k/config"))
	assert.Empty(t, findings(t, built))
	assert.Equal(t, []string{"Kustomization cluster", "Kustomization app", "ConfigMap a"}, names(built))
	assert.Equal(t, "set", field(t, built, "ConfigMap a", "data.key"))
}

func TestVariablesAtTheTopTakeTheValueThatAllAgreeOn(t *testing.T) {
	t.Parallel()
	source := files{"app/.keep": "-", "c/ks.yaml": ks("0-east-config", "app", "postBuild: {substitute: {CLUSTER: east}}") +
		ks("b", "${FOLDER:=app}", `dependsOn: [{name: "0-${CLUSTER}-config"}]`) + ks("${UNKNOWN}", "app")}
	built := load(t, source)
	assert.Empty(t, findings(t, built))
	assert.Equal(t, map[string]repo.State{"flux-system": repo.Built, "0-east-config": repo.Built, "b": repo.Built, "${UNKNOWN}": repo.Skipped}, states(built))

	disputed := findings(t, load(t, source.with(files{"c/more.yaml": ks("c", "app", "postBuild: {substitute: {CLUSTER: west}}")})))
	require.Len(t, disputed, 1)
	assert.Contains(t, disputed[0], "0-${CLUSTER}-config is missing")
}

func TestVariablesArriveWhereverTheyAreMade(t *testing.T) {
	t.Parallel()
	const fakeStore = "spec: {provider: {fake: {data: [{key: k, value: found}]}}}"
	const reads = "secretStoreRef: {name: s}, data: [{secretKey: key, remoteRef: {key: k}}]"
	user := files{"c/ks.yaml": ks("app", "app", from("ConfigMap", "vars")), "app/a.yaml": configMap("a", "${key}")}
	for reason, source := range map[string]files{
		"by the Kustomization itself": {"app/vars.yaml": configMap("vars", "found")},
		"by its own child":            {"app/ks.yaml": ks("child", "child"), "child/vars.yaml": configMap("vars", "found")},
		"deep below a sibling, and optional": {
			"c/ks.yaml":   ks("app", "app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}") + ks("one", "one", "postBuild: {substituteFrom: [{kind: Secret, name: none, optional: true}]}"),
			"one/ks.yaml": ks("two", "two"), "two/vars.yaml": configMap("vars", "found"),
		},
		"by an ExternalSecret of its own": {
			"app/es.yaml": object("SecretStore", "s", fakeStore) + object("ExternalSecret", "vars", "spec: {"+reads+", target: {manifest: {apiVersion: v1, kind: ConfigMap}}}"),
		},
		"by a ClusterExternalSecret": {"c/es.yaml": object("SecretStore", "s", fakeStore) + object("ClusterExternalSecret", "all",
			"spec: {namespaces: [flux-system], externalSecretSpec: {"+reads+", target: {name: vars, manifest: {apiVersion: v1, kind: ConfigMap}}}}")},
		"as a ResourceSet's copy": {"c/set.yaml": configMap("original", "found") + object("ResourceSet", "copies", `spec: {resources: [{apiVersion: v1, kind: ConfigMap,
  metadata: {name: vars, namespace: flux-system, annotations: {fluxcd.controlplane.io/copyFrom: flux-system/original}}}]}`)},
		"as a replica": {"c/vars.yaml": "{apiVersion: v1, kind: ConfigMap, data: {key: found}, metadata: {name: vars, namespace: other, annotations: {replizieren.dev/replicate: 'a, flux-system'}}}"},
	} {
		built := load(t, user.with(source), showSecrets)
		assert.Empty(t, findings(t, built), reason)
		assert.Equal(t, "found", field(t, built, "ConfigMap a", "data.key"), reason)
	}
	assert.Equal(t, "${key}", field(t, load(t, user), "ConfigMap a", "data.key"), "with its source missing, it stays as it is written")
}

func TestSourcesAreMapped(t *testing.T) {
	t.Parallel()
	of := func(name, ref string) string {
		return strings.Replace(ks(name, "app"), "GitRepository, name: flux-system", ref, 1)
	}
	source := files{"app/a.yaml": configMap("own", "x"), "app/skip.yaml": configMap("skipped", "x")}
	remotes := func(options *repo.Options) {
		options.Root, options.Remotes = "c", func() []string { return []string{"git@Example.com:team/fleet.git"} }
	}
	for url, want := range map[string]repo.State{
		"https://example.com/team/fleet": repo.Built, "ssh://git@example.com:2222/team/fleet.git": repo.Built, "https://user:token@example.com/team/fleet.git/": repo.Built,
		"https://example.com/team/fleet-two": repo.Skipped, "https://example.org/team/fleet": repo.Skipped,
	} {
		built := load(t, source.with(files{"c/ks.yaml": of("app", "GitRepository, name: r") + object("GitRepository", "r", fmt.Sprintf("spec: {url: %q, ignore: skip.yaml}", url))}), remotes)
		assert.Equal(t, want, states(built)["app"], url)
		assert.NotContains(t, names(built), "ConfigMap skipped", "spec.ignore excludes it")
	}

	otherBranch := strings.Replace(of("app", "GitRepository, name: r"), `path: "app"`, "path: elsewhere", 1) +
		object("GitRepository", "r", `spec: {url: "https://example.com/team/fleet", ref: {branch: tenant}}`)
	assert.Equal(t, repo.Skipped, states(load(t, source.with(files{"c/ks.yaml": otherBranch}), remotes))["app"])
	for _, syncsRoot := range []string{
		object("FluxInstance", "flux", "spec: {sync: {name: r, path: c}}"),
		strings.Replace(ks("self", "c"), "name: flux-system}", "name: r}", 1),
	} {
		assert.Equal(t, repo.Built, states(load(t, source.with(files{"c/ks.yaml": of("app", "GitRepository, name: r") + syncsRoot})))["app"], syncsRoot)
	}

	mapped := load(t, source.with(files{"c/ks.yaml": of("app", "Bucket, name: b")}), remotes, func(options *repo.Options) {
		options.Sources = map[v1.ObjectReference]*tree.Tree{{Kind: "Bucket", Namespace: "flux-system", Name: "b"}: files{"app/b.yaml": configMap("foreign", "x")}.tree()}
	})
	assert.Equal(t, []string{"Kustomization app", "ConfigMap foreign"}, names(mapped))
}

func TestARemoteBaseIsFetchedOnlyIfAsked(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(writer, configMap("remote", "x"))
	}))
	defer server.Close()
	source := files{
		"c/ks.yaml": ks("app", "app"), "app/kustomization.yaml": "resources: [base]", "app/base/a.yaml": configMap("local", "x"),
		"app/base/kustomization.yaml": "resources: [a.yaml, " + strings.Replace(server.URL, "//", "//user:hush@", 1) + "/a.yaml]",
	}
	built := load(t, source)
	assert.Empty(t, findings(t, built))
	assert.Equal(t, repo.Partial, states(built)["app"])
	assert.Equal(t, []string{"Kustomization app", "ConfigMap local"}, names(built))
	assertHidden(t, printed(t, built))
	assert.Zero(t, requests.Load())

	assert.Contains(t, names(load(t, source, func(options *repo.Options) { options.RemoteBases = true })), "ConfigMap remote")
}

func TestPatchesOfARemoteBaseHideNothingLocal(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"c/ks.yaml": ks("app", "app"), "app/base/kustomization.yaml": "resources: [https://example.com/a.yaml, a.yaml]\npatchesStrategicMerge: [p.yaml]",
		"app/base/a.yaml": configMap("local", "x"), "app/base/p.yaml": configMap("far", "x"),
		"app/kustomization.yaml": "resources: [base]\npatches: [{path: p.yaml}, {path: own.yaml}, {path: q.yaml}]\nconfigMapGenerator: [{name: far, behavior: merge}]",
		"app/p.yaml":             configMap("far", "z"), "app/q.yaml": configMap("further", "z"), "app/own.yaml": configMap("local", "patched"),
	})
	assert.Empty(t, findings(t, built))
	assert.Equal(t, repo.Partial, states(built)["app"])
	assert.Equal(t, "patched", field(t, built, "ConfigMap local", "data.key"))
}

func TestAResourceSetCanFeedItself(t *testing.T) {
	t.Parallel()
	built := load(t, files{"c/set.yaml": object("ResourceSet", "set", `spec:
  inputs: [{name: first}]
  inputsFrom: [{selector: {matchLabels: {for: set}}}]
  resources:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: "<< inputs.name >>", namespace: a}}
    - {apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: p, namespace: flux-system, labels: {for: set}}, spec: {type: Static, defaultValues: {name: second}}}`)})
	assert.Empty(t, findings(t, built))
	assert.Equal(t, []string{"ResourceSet set", "ConfigMap first", "ConfigMap second", "ResourceSetInputProvider p"}, names(built))
}

func TestWhatNeverEndsIsStopped(t *testing.T) {
	t.Parallel()
	restless := load(t, files{"c/ks.yaml": ks("app", "app", from("ConfigMap", "vars")), "app/vars.yaml": configMap("vars", "x${key}")})
	assert.Contains(t, strings.Join(findings(t, restless), "\n"), "it never settles")

	_, err := tryLoad(t, files{
		"c/ks.yaml":   ks("app", "app", `postBuild: {substitute: {"N": x}}`),
		"app/ks.yaml": ks("app-${N}", "app", `postBuild: {substitute: {"N": "${N}x"}}`),
	}, root("c"))
	assert.ErrorContains(t, err, "does one apply itself under a new name?")
}
