package repo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/generator"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/testenv/fluxtest"
)

func TestResourceSetsAreExpanded(t *testing.T) {
	t.Parallel()
	providers := object("ResourceSetInputProvider", "my-zone", "spec: {type: Static, defaultValues: {zone: z}}") +
		object("ResourceSetInputProvider", "pulls", "spec: {type: GitHubPullRequest}")
	named := func(name string) string {
		return "resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: '" + name + "'}}]"
	}
	expand := func(spec string) *repo.Repository {
		return load(t, files{"a.yaml": object("ResourceSet", "set", "spec: {"+spec+"}") + providers})
	}
	for spec, want := range map[string]string{
		named("once"): "once",
		"inputs: [{a: p}], steps: [{" + named("first-<< inputs.a >>") + "}, {" + named("last") + "}]":                                                      "first-p last",
		"inputs: [{a: p}, {a: q}], " + named("shared"):                                                                                                     "shared",
		"inputs: [{zone: p}], inputsFrom: [{name: my-zone}, {name: pulls}], " + named("<< inputs.zone >>-<< inputs.provider.name >>"):                      "p-set z-my-zone",
		"inputStrategy: {name: Permute}, inputs: [{a: p}, {a: q}], inputsFrom: [{name: my-zone}], " + named("<< inputs.set.a >><< inputs.my_zone.zone >>"): "pz qz",
		"inputs: [{a: p}], " + named(`<< get inputs "b" | default inputs.a >>`):                                                                            "p",
		"inputsFrom: [{name: pulls}], " + named("none"):                                                                                                    "",
		`inputs: [{all: [p, q]}], resourcesTemplate: "<< range inputs.all >>\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: << . >>,
			annotations: {fluxcd.controlplane.io/reconcile: << if eq . \"p\" >>disabled<< else >>enabled<< end >>}}}\n<< end >>"`: "q",
	} {
		built := expand(strings.ReplaceAll(spec, "\t", " "))
		assert.Empty(t, findings(t, built), spec)
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(names(built)[3:], " "), "ConfigMap ", ""), spec)
		assert.Equal(t, strings.Contains(spec, "pulls"), states(built)["set"] != repo.Built, spec)
	}
	assert.Equal(t, "b", field(t, expand("commonMetadata: {labels: {a: b}}, "+named("c")), "ConfigMap c", "metadata.labels.a"))

	for spec, want := range map[string]string{
		"inputs: [{a: p}], " + named("<< inputs.b >>"):   `a.yaml:5 error build: ResourceSet flux-system/set: spec.resources[0]: `,
		"steps: [{}, {" + named("<< inputs.b >>") + "}]": `spec.steps[1].resources[0]: `,
		named(`<< env "HOME" >>`):                        `function "env" not defined`,
		"inputsFrom: [{name: absent}]":                   `spec.inputsFrom[0]: ResourceSetInputProvider "absent" not found`,
	} {
		assert.Contains(t, strings.Join(findings(t, expand(spec)), "\n"), want)
	}
}

func TestAGeneratorCopiesAsCpDoes(t *testing.T) {
	t.Parallel()
	sources := map[string]*tree.Tree{"s": files{
		"d/a.yaml": "m: {a: 1, l: [1]}", "d/e/b.yaml": "m: {b: 2, l: [2]}", "d/c.md": "-", "p.tgz": string(fluxtest.Archive(map[string]string{"chart/v.yaml": "-"})),
	}.tree()}
	generate := func(operations ...generator.Copy) (*tree.Tree, error) {
		return generator.Artifact{Copy: operations}.Generate(sources)
	}
	for want, operation := range map[string]generator.Copy{
		"x/new.yaml":                       {From: "@s/d/a.yaml", To: "@artifact/x/new.yaml"},
		"x/a.yaml":                         {From: "@s/d/a.yaml", To: "@artifact/x/"},
		"a.yaml":                           {From: "@s/d/*.yaml", To: "@artifact/"},
		"x/d/a.yaml x/d/c.md x/d/e/b.yaml": {From: "@s/d/", To: "@artifact/x/"},
		"x/a.yaml x/e/b.yaml":              {From: "@s/d/**", To: "@artifact/x/", Exclude: []string{"*.md"}},
		"p.tgz":                            {From: "@s/", To: "@artifact/", Exclude: []string{"**/d/**"}},
		"x/chart/v.yaml":                   {From: "@s/**", To: "@artifact/x/", Strategy: "Extract"},
	} {
		made, err := generate(operation)
		require.NoError(t, err, want)
		assert.Equal(t, want, strings.Join(made.Names(), " "))
	}
	merged, err := generate(generator.Copy{From: "@s/d/a.yaml", To: "@artifact/v.yaml"}, generator.Copy{From: "@s/d/e/b.yaml", To: "@artifact/v.yaml", Strategy: "Merge"})
	require.NoError(t, err)
	content, err := merged.ReadFile("v.yaml")
	require.NoError(t, err)
	assert.YAMLEq(t, "m: {a: 1, b: 2, l: [2]}", string(content))

	for _, operation := range []generator.Copy{{From: "@t/d", To: "@artifact/"}, {From: "@s/../d", To: "@artifact/"}, {From: "@s/d", To: "@artifact/../"}, {From: "@s/[", To: "@artifact/"}} {
		_, err := generate(operation)
		assert.ErrorContains(t, err, "copy[0]: ", operation)
	}
}

func TestAFaultInAGeneratedArtifactHasItsPlaceInTheRepository(t *testing.T) {
	t.Parallel()
	source := func(from, kind string) files {
		return files{"apps/a.yaml": configMap("a", "a: b"), "c/a.yaml": object("ArtifactGenerator", "g", "spec:\n  sources: [{alias: s, kind: "+kind+", name: flux-system}]\n"+
			"  artifacts:\n    - name: made\n      copy:\n        - {from: '@s/"+from+"', to: '@artifact/'}") +
			strings.Replace(ks("app", ""), "GitRepository, name: flux-system", "ExternalArtifact, name: made", 1)}
	}
	assert.Contains(t, findings(t, load(t, source("apps/**", "GitRepository")))[0], "apps/a.yaml:6 error build")
	assert.Contains(t, findings(t, load(t, source("gone/**", "GitRepository"))),
		"c/a.yaml:10 error build: ArtifactGenerator flux-system/g: spec.artifacts[0].copy[0]: no file matches @s/gone/**")
	assert.Contains(t, printed(t, load(t, source("apps/**", "Bucket"))), "no folder stands for Bucket/flux-system/flux-system")
}

func TestAPathPatternFeedsAResourceSet(t *testing.T) {
	t.Parallel()
	source := files{
		"c/generator.yaml": object("ArtifactGenerator", "g", `spec:
  sources: [{alias: s, kind: GitRepository, name: flux-system}]
  pathPattern: "@s/apps/{app}/envs/{env}"
  commonMetadata: {labels: {role: app}}
  artifacts:
    - name: "{app}-{env}"
      namespace: made
      copy:
        - {from: "@s/apps/{app}/envs/{env}/*.{yaml,yml}", to: "@artifact/{env}/"}
        - {from: "@s/apps/{app}/extra/**", to: "@artifact/{env}/", optional: true}`),
		"c/set.yaml": object("ResourceSetInputProvider", "p", "spec: {type: ExternalArtifact, defaultValues: {zone: z}, selectors: [{namespace: made, matchLabels: {role: app, env: live}}]}") +
			object("ResourceSet", "set", `spec:
  inputsFrom: [{name: p}]
  resources:
    - apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: << inputs.app >>-<< inputs.zone >>, namespace: flux-system}
      spec: {path: << inputs.env >>, sourceRef: {kind: ExternalArtifact, namespace: << inputs.namespace >>, name: << inputs.name >>}}`),
		"apps/Shop/envs/live/a.yaml": configMap("shop", "x"), "apps/Shop/extra/b.yaml": configMap("extra", "x"),
		"apps/blog/envs/live/a.yaml": configMap("blog", "x"), "apps/blog/envs/trial/a.txt": "-", "apps/blog/envs/no folder": "-",
	}
	built := load(t, source, root("c"))
	assert.Empty(t, findings(t, built))
	assert.Equal(t, []string{"Kustomization blog-z", "Kustomization shop-z", "ConfigMap blog", "ConfigMap shop", "ConfigMap extra"}, names(built)[3:])
	assert.Equal(t, repo.Built, states(built)["set"])

	assert.Contains(t, findings(t, load(t, source.with(files{"apps/.old/envs/live/a.txt": "-"}), root("c"))),
		`c/generator.yaml:7 error build: ArtifactGenerator flux-system/g: spec.pathPattern: it matches apps/.old/envs/live, and ".old" cannot be a label's value`)
	unmapped := source.with(files{"c/generator.yaml": strings.Replace(source["c/generator.yaml"], "GitRepository", "Bucket", 1)})
	assert.Equal(t, repo.Skipped, states(load(t, unmapped, root("c")))["set"])
}
