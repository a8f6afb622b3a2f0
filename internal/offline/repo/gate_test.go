package repo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
	"inlay.dev/inlay/internal/offline/repo/report"
)

// ksOf writes a Kustomization of another GitRepository.
func ksOf(source, name, path string, fields ...string) string {
	return strings.Replace(ks(name, path, fields...), "GitRepository, name: flux-system", "GitRepository, name: "+source, 1)
}

func findingsOf(t *testing.T, repository *repo.Repository, check string) (lines []string) {
	for _, line := range findings(t, repository) {
		if strings.Contains(line, " "+check+": ") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestTheOwnSourceIsFoundInAnInstancesValues(t *testing.T) {
	t.Parallel()
	const values = "instance: {sync: {name: home, path: c}}"
	for place, text := range map[string]string{
		"a file":                  values,
		"a file saved on Windows": "\uFEFF---\r\ninstance:\r\n  sync:\r\n    name: home\r\n    path: ./c\r\n",
		"a ConfigMap":             object("ConfigMap", "v", "data: {values.yaml: '"+values+"'}"),
		"a Secret":                object("Secret", "v", "stringData: {values.yaml: '"+values+"'}"),
		"a release of any name":   object("HelmRelease", "flux", "spec: {values: {"+values+"}}"),
		"values with no path":     "instance: {sync: {name: home}}",
		"a path with a variable":  object("FluxInstance", "flux", "spec: {sync: {name: home, path: '${CLUSTER}'}}"),
	} {
		source := files{"c/ks.yaml": ksOf("home", "app", "app"), "app/a.yaml": configMap("a", "x"), "flux/values.yaml": text}
		assert.Equal(t, repo.Built, states(load(t, source, root("c")))["app"], place)
	}
}

func TestASourceThatIsDefinedNowhereIsAnError(t *testing.T) {
	t.Parallel()
	source := files{"c/ks.yaml": ksOf("home", "app", "app") + ks("own", "own"), "app/a.yaml": configMap("a", "x"), "own/b.yaml": configMap("b", "x")}
	lines := findingsOf(t, load(t, source, root("c")), repo.SourcesCheck)
	require.Len(t, lines, 1)
	assert.Contains(t, lines[0], "c/ks.yaml:5 error sources: Kustomization flux-system/app: spec.sourceRef: GitRepository flux-system/home is defined nowhere")

	home := object("GitRepository", "home", "spec: {url: https://example.com/a}")
	assert.Empty(t, findingsOf(t, load(t, source.with(files{"own/home.yaml": home}), root("c")), repo.SourcesCheck))
	assert.Empty(t, findingsOf(t, load(t, source.with(files{"own/home.yaml": home, "own/kustomization.yaml": "resources: [home.yaml, absent.yaml]"}), root("c")), repo.SourcesCheck))
	assert.Len(t, findingsOf(t, load(t, source.with(files{"app/home.yaml": home}), root("c")), repo.SourcesCheck), 1, "it cannot bring its own source")
}

func TestAChangedInputOfWhatIsSkippedIsNeverClean(t *testing.T) {
	t.Parallel()
	home := func(tag string) string {
		return object("GitRepository", "home", "spec: {url: https://example.com/a, ref: {tag: "+tag+"}}")
	}
	base := files{
		"c/ks.yaml": ksOf("home", "app", "app", from("ConfigMap", "settings")), "c/home.yaml": home("v1"), "c/settings.yaml": configMap("settings", "x"),
		"app/kustomization.yaml": "resources: [../base]", "app/script.sh": "a", "base/a.yaml": ksOf("home", "child", "child"), "child/a.yaml": configMap("a", "x"),
	}
	gaps := func(head files) []diff.Gap {
		return diff.Gaps(load(t, base, root("c")).Units, load(t, base.with(head), root("c")).Units)
	}
	assert.Empty(t, gaps(files{"README.md": "a", "other/a.yaml": configMap("a", "x")}))
	for want, head := range map[string]files{
		"app/script.sh": {"app/script.sh": ""}, "app/new.yaml": {"app/new.yaml": "a"}, "child/a.yaml": {"child/a.yaml": configMap("a", "y")},
		"GitRepository flux-system/home": {"c/home.yaml": home("v2")}, "its variables": {"c/settings.yaml": configMap("settings", "y")},
	} {
		result := report.Diff{Gaps: gaps(head)}
		require.Equal(t, []diff.Gap{{Owner: "Kustomization flux-system/app", Changed: []string{want}}}, result.Gaps)
		for _, text := range []string{written(t, result.Text), written(t, result.Markdown), written(t, result.JSON)} {
			assert.Contains(t, text, want)
		}
	}

	base = files{"c/ks.yaml": ksOf("home", "app", "./"), "a.yaml": configMap("a", "x")}
	assert.Empty(t, gaps(files{"README.md": "a"}))
	assert.Len(t, gaps(files{"a.yaml": configMap("a", "y")}), 1)

	base = files{"c/ks.yaml": ks("app", "app"), "app/kustomization.yaml": "resources: [https://example.com/a.yaml]\npatches: [{path: p.yaml}]", "app/p.yaml": configMap("a", "x")}
	assert.Len(t, gaps(files{"app/p.yaml": configMap("a", "y")}), 1, "a patch for a remote base")
}

func TestCopiesArePairedByOwner(t *testing.T) {
	t.Parallel()
	base := files{"c/a.yaml": ks("a", "shared"), "c/b.yaml": ks("b", "shared"), "shared/s.yaml": configMap("s", "x")}
	assert.ElementsMatch(t, []string{"removed Kustomization a", "removed ConfigMap s Kustomization flux-system/b has it too"},
		summarise(compare(t, base, base.with(files{"c/a.yaml": ""}), root("c"))))
}

func TestAMoveSaysThatTheObjectMayBeDeleted(t *testing.T) {
	t.Parallel()
	for mark, want := range map[string]string{
		"": "moved from Kustomization flux-system/a, so Flux may delete it and create it again\n",
		", annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}": "moved from Kustomization flux-system/a\n",
	} {
		moving := configMap("m"+mark, "x")
		base := files{"c/ks.yaml": ks("a", "a") + ks("b", "b"), "a/.keep": "-", "b/.keep": "-", "a/m.yaml": moving}
		changes := compare(t, base, base.with(files{"a/m.yaml": "", "b/m.yaml": moving}), root("c"))
		require.Len(t, changes, 1)
		assert.Contains(t, written(t, report.Diff{Changes: changes}.Text), want)
	}
}

func TestAGeneratedObjectIsComparedAcrossItsHash(t *testing.T) {
	t.Parallel()
	state := func(value string) files {
		return files{"kustomization.yaml": "configMapGenerator: [{name: a, files: [a.txt]}]\nsecretGenerator: [{name: s, literals: [k=hush-" + value + "]}]", "a.txt": strings.Repeat("same\n", 200) + value + "\n"}
	}
	changes := compare(t, state("old"), state("new"))
	text := written(t, report.Diff{Changes: changes}.Text)
	assert.Regexp(t, `ConfigMap a-\w{10}: changed, and replaces a-\w{10}\n`, text)
	assert.Contains(t, text, "    -   old\n    +   new\n")
	assert.Contains(t, text, "0 added, 2 changed, 0 removed.")
	assert.Less(t, strings.Count(text, "\n"), 20)
	assert.NotContains(t, text, "hush")
}

func TestAnyIgnorePatternTurnsTheDefaultExclusionsOff(t *testing.T) {
	t.Parallel()
	source := files{"c/ks.yaml": ks("app", "app"), "app/kustomization.yaml": "configMapGenerator: [{name: a, files: [logo.png]}]", "app/logo.png": "png"}
	for ignore, want := range map[string]repo.State{"": repo.Failed, "# None.\n": repo.Failed, "*.md": repo.Built, "*.png": repo.Failed} {
		assert.Equal(t, want, states(load(t, source.with(files{"docs/.sourceignore": ignore, ".sourceignore": ignore}), root("c")))["app"], ignore)
	}
}

func TestTheFilesOfOtherClustersAreKnownWithoutBuildingThem(t *testing.T) {
	t.Parallel()
	source := files{
		"clusters/a/ks.yaml": ks("app", "apps/a"), "apps/a/a.yaml": configMap("a", "x"), "left/a.yaml": configMap("left", "x"),
		"clusters/b/ks.yaml": ks("app", "sites/${SITE}", "components: [../../parts/x]"), "sites/b/a.yaml": configMap("a", "x"),
		"parts/x/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component",
	}
	lines := findingsOf(t, load(t, source, root("clusters/a")), repo.FilesCheck)
	require.Len(t, lines, 1)
	assert.Contains(t, lines[0], "left/a.yaml")
}

func TestAnAliasWithNoAnchorHasItsLineAndName(t *testing.T) {
	t.Parallel()
	const rest = "data:\n  # Not *app.\n  a: '*app'\n  b: *app"
	assert.Contains(t, findings(t, load(t, files{"a.yaml": object("ConfigMap", "a", rest)}))[0], "a.yaml:8 error build: Kustomization flux-system/flux-system: invalid YAML: the alias *app has no anchor")
	line := findings(t, load(t, files{"a.yaml": object("Secret", "a", rest)}))[0]
	assert.Contains(t, line, "a.yaml:8 error")
	assert.NotContains(t, line, "app", "it may be a password")
}

func TestAQuotedVariableMayHoldAWildcardHost(t *testing.T) {
	t.Parallel()
	repository := load(t, files{"c/ks.yaml": ks("app", "app", "postBuild: {substitute: {H: '*.example.com'}}"), "app/a.yaml": configMap("a", `"${H}"`)}, root("c"))
	assert.Equal(t, "*.example.com", field(t, repository, "ConfigMap a", "data.key"))
	assert.NotRegexp(t, " error |quote", strings.Join(findings(t, repository), "\n"))
}
