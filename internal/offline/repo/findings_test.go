package repo_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo"
)

func TestEveryFaultHasItsFileAndLine(t *testing.T) {
	t.Parallel()
	sound := files{"c/ks.yaml": ks("app", "app"), "app/a.yaml": configMap("a", "x")}
	const listed = "# A comment.\n---\nresources:\n  - a.yaml\n"
	writer := func(name, policy string) string {
		return object("ExternalSecret", name, "spec: {secretStoreRef: {name: s}, data: [{secretKey: a, remoteRef: {key: k}}], target: {name: t, creationPolicy: "+policy+"}}")
	}
	// In a wanted line, ... stands for any text.
	for reason, test := range map[string]struct {
		source files
		want   []string
	}{
		"all of a build's broken files": {files{
			"app/kustomization.yaml": listed + "  - gone.yaml\n  - b.yaml\n  - sub\n  - ../../out\n", "app/b.yaml": configMap("b", "x") + configMap("c", "a: b"),
			"app/sub/kustomization.yaml": "resources: [c.yaml]\npatches:\n  - path: absent.yaml", "app/sub/c.yaml": configMap("d", "x\n  key: y"),
		}, []string{
			"app/b.yaml:12 error build: Kustomization flux-system/app: invalid YAML: mapping values are not allowed...",
			"app/kustomization.yaml:5 error build: ...resources[1]: gone.yaml does not exist...",
			"app/kustomization.yaml:8 error build: ...resources[4]: ../../out leads out of the source",
			"app/sub/c.yaml:7 error build: ...repeats the key of line 6",
			"app/sub/kustomization.yaml:3 error build: ...absent.yaml does not exist...",
		}},
		"a patch that fits nothing": {files{"app/sub/kustomization.yaml": "namePrefix: a\npatches:\n  - path: p.yaml", "app/sub/p.yaml": configMap("none", "x")},
			[]string{"app/sub/kustomization.yaml:3 error build: ...patches[0]: ...no resource matches strategic merge patch..."}},
		"a kustomization file that does not parse": {files{"app/sub/kustomization.yaml": "resources:\n  - a\n b: c"}, []string{"app/sub/kustomization.yaml:... error build: ...invalid YAML..."}},
		"one whose resources are all switched off": {files{"app/sub/kustomization.yaml": "kind: Kustomization\nresources:\n  # - a.yaml"}, []string{"app/sub/kustomization.yaml:1 error build: ...sets nothing..."}},
		"folders that include one another": {files{"app/kustomization.yaml": listed + "  - sub", "app/sub/kustomization.yaml": "resources: [..]"},
			[]string{"app/sub/kustomization.yaml:1 error build: ...resources[0]: .. leads back to this file"}},
		"one object twice in a build":        {files{"app/b.yaml": configMap("a", "z")}, []string{"app/b.yaml:1 error build: ...already registered id..."}},
		"other YAML where Flux reads it all": {files{"app/values.yaml": "replicas: 2"}, []string{"app/values.yaml:1 error build: ...is not a Kubernetes manifest..."}},
		"a path that is not there":           {files{"c/more.yaml": ks("b", "nowhere")}, []string{`c/more.yaml:5 error build: Kustomization flux-system/b: spec.path: ...no folder "nowhere"`}},
		"a number for a variable": {files{"c/ks.yaml": ks("app", "app", "postBuild: {substitute: {A: 1}}")},
			[]string{"c/ks.yaml:6 error build: ...spec.postBuild.substitute...: has a number where a string belongs"}},
		"numbers in a ConfigMap, written or substituted": {files{
			"c/ks.yaml": ks("app", "app", from("ConfigMap", "vars")) + configMap("vars", "8080"), "app/a.yaml": configMap("a", `"${key}"`) + configMap("b", "p${key}"),
		}, []string{`app/a.yaml:6 warning substitution: ConfigMap flux-system/a: data.key: Flux's own...`, `c/ks.yaml:12 warning build: ConfigMap flux-system/vars: data["key"]: is not a string...`}},
		"a mistyped kind":  {files{"app/ks.yaml": strings.Replace(ks("b", "b"), "kind: Kustomization", "kind: Kustomisation", 1)}, []string{"app/ks.yaml:3 error build: ...kind: must be Kustomization..."}},
		"a no-break space": {files{"app/kustomization.yaml": "# A comment.\nresources:\u00A0[a.yaml]"}, []string{"app/a.yaml:1 warning files: ...", "app/kustomization.yaml:2 error build: ...no-break space..."}},
		"an invalid store, and not each of its users": {files{"app/es.yaml": object("SecretStore", "s", "spec:\n  provider:\n    fake: {data: [], extra: 1}") +
			object("ExternalSecret", "es", "spec: {secretStoreRef: {name: s}, data: [{secretKey: a, remoteRef: {key: k}}]}")}, []string{"app/es.yaml:7 warning template: SecretStore flux-system/s: spec.provider.fake.extra: ..."}},
		"a mistyped field": {files{"c/ks.yaml": ks("app", "app", "wait: true", "dependOn: []")}, []string{"c/ks.yaml:7 warning build: ...spec.dependOn: is not a field..."}},
		"each object that substitution breaks": {files{"c/ks.yaml": ks("app", "app", `postBuild: {substitute: {A: "a: b"}}`, "commonMetadata: {annotations: {inlay.dev/substitution: text}}"), "app/b.yaml": configMap("b", "${A}") + configMap("c", "${A}")},
			[]string{"app/b.yaml:2 error build: ...ConfigMap/flux-system/b...substitution of A...", "app/b.yaml:8 error build: ...ConfigMap/flux-system/c..."}},
		"unset variables, in a renamed object and in a patch": {files{
			"c/ks.yaml": ks("app", "app", "namePrefix: my-", "postBuild: {substitute: {A: a}}"), "app/kustomization.yaml": listed + "patches: [{path: p.yaml}]",
			"app/a.yaml": configMap("a", "${A} ${B:=b} $${C}") + configMap("b", "x\n  # ${C}\n  more: a${C}"), "app/p.yaml": configMap("a", "x\n  more: a${D/a/b}"),
		}, []string{
			"app/a.yaml:14 warning variables: Kustomization flux-system/app: the variable C is not set; it is left empty in ConfigMap flux-system/my-b, and by default fails the build in a cluster",
			"app/p.yaml:7 warning variables: ...the variable D is not set...",
		}},
		"a missing substituteFrom object, and not the variables that it would have": {files{"c/ks.yaml": ks("app", "app", from("Secret", "vars")), "app/a.yaml": configMap("a", "${A}")},
			[]string{"c/ks.yaml:6 error substitute-from: ...spec.postBuild.substituteFrom[0]: Secret flux-system/vars is missing..."}},
		"one that a skipped dependency may make": {files{"c/ks.yaml": ks("app", "app", from("Secret", "vars"), "dependsOn: [{name: far}]") + ksOf("far", "far", "") + object("GitRepository", "far", "spec: {interval: 1h, url: https://example.com/far}")},
			[]string{"c/ks.yaml:6 warning substitute-from: ..."}},
		"a missing dependency": {files{"c/ks.yaml": ks("app", "app", "dependsOn: [{name: flux-system},\n{name: app, namespace: other}]")},
			[]string{"c/ks.yaml:7 error dependencies: ...spec.dependsOn[1]: Kustomization other/app is missing; there is one in the namespace flux-system"}},
		"a cycle": {files{"e/.keep": "-", "c/more.yaml": ks("x", "e", "dependsOn: [{name: z}]") + ks("z", "e", "dependsOn: [{name: x}]")},
			[]string{"c/more.yaml:12 error dependencies: ...dependency cycle: flux-system/x -> flux-system/z -> flux-system/x"}},
		"a child that waits for the parent that waits for it": {files{"e/.keep": "-", "c/ks.yaml": ks("app", "app", "wait: true"), "app/ks.yaml": ks("x", "e", "dependsOn: [{name: app}]")},
			[]string{"app/ks.yaml:6 error dependencies: ...with spec.wait, waits for it"}},
		"a template's fault": {files{"app/es.yaml": object("ExternalSecret", "es", "spec:\n  secretStoreRef: {name: s}\n  data: [{secretKey: a, remoteRef: {key: k}}]\n  target:\n    template:\n      data:\n        ok: x\n        url: '{{ .b }}'")},
			[]string{`app/es.yaml:12 error template: ExternalSecret flux-system/es: spec.target.template.data["url"]: ...`}},
		"two owners": {files{"c/more.yaml": ks("b", "b"), "b/a.yaml": "\n" + configMap("a", "z")},
			[]string{"b/a.yaml:3 error ownership: ConfigMap flux-system/a: both Kustomization flux-system/app and Kustomization flux-system/b apply it; the former has it from app/a.yaml:2"}},
		"but not of two clusters, nor if one yields": {files{
			"c/more.yaml": ks("b", "app", "kubeConfig: {secretRef: {name: far}}") + ks("c", "app", "commonMetadata: {annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}}"),
		}, nil},
		"two ExternalSecrets that own one target, and not one that merges": {files{"app/es.yaml": writer("one", "Owner") + writer("two", "Owner") + writer("three", "Merge")},
			[]string{"app/es.yaml:10 error ownership: ExternalSecret flux-system/two: spec.target: Secret flux-system/t is also owned by ExternalSecret flux-system/one, of app/es.yaml:2"}},
		"a malformed expression, in a manifest and in a generator's file": {files{
			"c/ks.yaml": ks("app", "app", "postBuild: {substitute: {A: a}}"), "app/kustomization.yaml": listed + "configMapGenerator: [{name: g, files: [board.json]}]",
			"app/a.yaml": configMap("a", "${A}\n  script: echo ${list[0]}"), "app/board.json": "{\n\"a\": \"$${b.c}\",\n\"b\": \"${__field.name}\"}",
		}, []string{"app/a.yaml:7 error build: ...is malformed...", "app/board.json:3 error build: ...is malformed..."}},
		"files that nothing reaches": {files{"app/kustomization.yaml": listed, "app/left.yaml": configMap("b", "x"), "app/values.yaml": "a: b", "old/a.yaml": configMap("c", "x"), ".krmignore": "old"},
			[]string{"app/left.yaml:1 warning files: no Kustomization reaches this file..."}},
		"a broken parent hides nothing of its children, and what it lost is not missed": {files{
			"app/bad.yaml": configMap("vars", "x") + "---\na: b: c", "app/ks.yaml": ks("child", "child", from("ConfigMap", "vars"), "dependsOn: [{name: gone}]"), "child/b.yaml": "\tb",
		}, []string{"app/bad.yaml:8 error build: ...", "app/ks.yaml:7 error dependencies: ...gone is missing", "child/b.yaml:1 error build: Kustomization flux-system/child: ..."}},
		"nor does a clash in the parent": {files{
			"app/kustomization.yaml": listed + "  - ks.yaml\n  - again.yaml\n", "app/again.yaml": configMap("a", "z"), "app/ks.yaml": ks("child", "gone"),
		}, []string{"app/ks.yaml:5 error build: ...", "app/kustomization.yaml:6 error build: ...resources[2]: ...already registered id..."}},
		"nor its Kustomization's own patch": {files{
			"c/ks.yaml": ks("app", "app", "patches: [{target: {kind: Secret}, patch: '[]'},\n{target: {kind: ConfigMap}, patch: '[{\"op\": \"remove\", \"path\": \"/x\"}]'}]"), "app/ks.yaml": ks("child", "gone"),
		}, []string{"app/ks.yaml:5 error build: ...", "c/ks.yaml:7 error build: ...spec.patches[1]: ..."}},
	} {
		got := findings(t, load(t, sound.with(test.source), root("c")))
		if assert.Len(t, got, len(test.want), reason) {
			for i, want := range test.want {
				assert.Regexp(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*")+"$", got[i], reason)
			}
		}
	}
}

func TestAFaultAtTheTopOfASourceHasItsPlace(t *testing.T) {
	t.Parallel()
	found := findings(t, load(t, files{"kustomization.yaml": "resources:\n  - a.yaml\n  - b.yaml", "a.yaml": configMap("a", "x"), "b.yaml": configMap("a", "z")}))
	require.Len(t, found, 1)
	assert.Regexp(t, `^kustomization.yaml:3 error build: .*already registered id`, found[0])
}

func TestAFailedKustomizationAppliesNothing(t *testing.T) {
	t.Parallel()
	built := load(t, files{
		"c/ks.yaml": ks("bad", "bad") + ks("good", "good"), "good/a.yaml": configMap("a", "x"),
		"bad/b.yaml": configMap("b", "x") + ks("child", "child"), "bad/c.yaml": "a: b: c", "child/d.yaml": configMap("d", "x"),
	})
	assert.Equal(t, []string{"Kustomization bad", "Kustomization good", "ConfigMap d", "ConfigMap a"}, names(built))
	assert.Equal(t, repo.Failed, states(built)["bad"])
}

func TestWhatExistsElsewhereCanBeReferredTo(t *testing.T) {
	t.Parallel()
	existing, faults := manifests.Parse("existing.yaml", []byte(object("Secret", "vars", "stringData: {A: hush}")+ks("outside", "x")))
	require.Empty(t, faults)
	built := load(t, files{"c/ks.yaml": ks("app", "app", from("Secret", "vars"), "dependsOn: [{name: outside}]"), "app/a.yaml": configMap("a", "is ${A}")},
		func(options *repo.Options) { options.Existing = existing })
	assert.Empty(t, findings(t, built))
	assert.Equal(t, []string{"Kustomization app", "ConfigMap a"}, names(built))
	assert.Equal(t, "is <masked>", field(t, built, "ConfigMap a", "data.key"))
}

func TestAFurtherCheckGetsTheLineOfAField(t *testing.T) {
	t.Parallel()
	found := load(t, files{"a.yaml": configMap("a", "x") + configMap("b", "x")}).Test(t.Context(), func(_ context.Context, built *repo.Repository) []repo.Finding {
		return []repo.Finding{repo.Objects(built.Units)[1].Finding(repo.Error, "mine", "data.key: is wrong")}
	})
	require.Len(t, found, 1)
	assert.Equal(t, "a.yaml:12: ConfigMap flux-system/b: data.key: is wrong", found[0].String())
}
