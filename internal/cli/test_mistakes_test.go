package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const soundRepository = "testdata/sound"

// editable is a copy of a repository that has no finding.
type editable struct {
	t      *testing.T
	folder string
}

func copySound(t *testing.T) editable {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(soundRepository)))
	return editable{t, folder}
}

// replace changes the first place of a text, and gives its line.
func (e editable) replace(file, before, after string) int {
	content, err := os.ReadFile(filepath.Join(e.folder, file))
	require.NoError(e.t, err)
	head, tail, found := strings.Cut(string(content), before)
	require.True(e.t, found, before)
	putFile(e.t, e.folder, file, head+after+tail)
	return strings.Count(head, "\n") + 1
}

func (e editable) test(args ...string) (string, int) {
	stdout, stderr, code := runOffline(e.t, "", append([]string{"test", "--path", e.folder}, args...)...)
	return stdout + stderr, code
}

func TestEverydayMistakesFailAtTheirLine(t *testing.T) {
	output, code := copySound(t).test("--strict")
	require.Zero(t, code, output)

	const ks, release, sources, web, secret = "cluster/apps.yaml", "apps/releases.yaml", "infra/sources.yaml", "apps/web.yaml", "apps/secret.yaml"
	for name, mistake := range map[string]struct {
		file, before, after, says string
		// shift is how far from the edit the finding is, where the field is gone.
		shift int
	}{
		"a wrong path":                 {ks, "path: ./apps", "path: ./aps", "[build]", 0},
		"a missing dependency":         {ks, "- name: infra", "- name: infr", "[dependencies]", 0},
		"a missing substituteFrom":     {ks, "name: settings}", "name: setings}", "[substitute-from]", 0},
		"a misspelt field of Flux's":   {ks, "wait: true", "wiat: true", "spec.wiat: is no field", 0},
		"no prune":                     {ks, "  prune: true\n", "", "spec.prune: is required", -1},
		"a file that is not there":     {"apps/kustomization.yaml", "- web.yaml", "- wep.yaml", "[build]", 0},
		"a tab":                        {web, "  replicas", "\treplicas", "[build]", 0},
		"a chart's source":             {release, "name: charts", "name: chrats", "there is HelmRepository flux-system/charts", 0},
		"its namespace":                {release, "name: charts, namespace: flux-system", "name: charts", "there is HelmRepository flux-system/charts", 0},
		"a chartRef":                   {release, "name: shop-chart", "name: shop-chrt", "there is OCIRepository flux-system/shop-chart", 0},
		"a valuesFrom":                 {release, "name: shop-values", "name: shop-value", "there is Secret shop/shop-values", 0},
		"its kind":                     {release, "kind: Secret", "kind: ConfigMap", "there is Secret shop/shop-values", 0},
		"its key":                      {release, "valuesKey: shop.yaml", "valuesKey: shop.yml", "has no key shop.yml", 0},
		"a release's dependency":       {release, "- name: database", "- name: databse", "there is HelmRelease shop/database", 0},
		"a cycle of releases":          {release, "- name: database", "- name: shop", "dependency cycle", 0},
		"a store that others use":      {secret, "name: vault", "name: valut", "there is ClusterSecretStore vault", 0},
		"a store's kind":               {secret, "kind: ClusterSecretStore", "kind: SecretStore", "there is ClusterSecretStore vault", 0},
		"a generator":                  {secret, "name: strong}}", "name: strng}}", "strng", 0},
		"a template's key":             {secret, "{{ .token }}", "{{ .tokn }}", "[template]", 0},
		"no interval":                  {release, "  interval: 1h\n", "", "spec.interval: is required", -1},
		"an interval with no unit":     {release, "interval: 1h", "interval: 1hour", "spec.interval: should match", 0},
		"an old version of Flux's":     {sources, "/v1\nkind: HelmRepository", "/v1beta2\nkind: HelmRepository", "only as v1", 0},
		"a misspelt kind":              {release, "kind: HelmRelease\nmetadata: {name: shop", "kind: HelmRelase\nmetadata: {name: shop", "has no kind HelmRelase", 0},
		"a tag as a number":            {sources, `tag: "1.10"`, "tag: 1.10", "quote it", 0},
		"such a tag in values":         {release, `tag: "1.10"`, "tag: 1.10", "loses its last zero", 0},
		"a misplaced field":            {release, "  values:\n", "      values:\n", "spec.chart.spec.values: is no field", 0},
		"a misspelt built-in field":    {web, "replicas:", "replica:", "there is replicas", 0},
		"a number in env":              {web, `value: "8080"`, "value: 8080", "quote it", 0},
		"a quantity":                   {web, "64Mi", "64MB", "is no valid Quantity", 0},
		"a selector":                   {web, "matchLabels: {app: web}", "matchLabels: {app: wep}", "does not match", 0},
		"a removed version":            {web, "apps/v1", "apps/v1beta2", "was removed in Kubernetes 1.16; use apps/v1", 0},
		"no namespace":                 {web, "name: web, namespace: shop", "name: web", "metadata.namespace: is missing", 0},
		"a number in a ConfigMap":      {ks, `SIZE: "2"`, "SIZE: 2", "quote it", 0},
		"a field of the repository's":  {web, "size: 3", "sise: 3", "spec.sise: is no field", 0},
		"a rule of the repository's":   {web, "size: 3", "size: 30", "less than or equal to 9", 0},
		"a version that its CRD lacks": {web, "example.com/v1", "example.com/v2", "only as v1", 0},
	} {
		t.Run(name, func(t *testing.T) {
			repository := copySound(t)
			line := repository.replace(mistake.file, mistake.before, mistake.after) + mistake.shift
			output, code := repository.test()
			assert.Equal(t, exitFailed, code)
			_, finding, _ := strings.Cut(output, fmt.Sprintf("%s:%d: error: ", mistake.file, line))
			finding, _, _ = strings.Cut(finding, "\n")
			assert.Contains(t, finding, mistake.says, output)
			assert.Contains(t, output, ": 1 error,")
		})
	}
}

func TestWhatAClusterMayWellRunIsOneWarning(t *testing.T) {
	for name, edit := range map[string]struct{ file, before, after, says string }{
		"a store from outside Git": {"infra/store.yaml", "name: vault", "name: other", "ClusterSecretStore vault is missing; if it is made outside the repository, list it under existing in .inlay.yaml (and 1 more like it)"},
		"a sibling of a store":     {"apps/secret.yaml", "name: vault", "name: vault2", "vault2 is missing"},
		"values from outside Git":  {"apps/releases.yaml", "name: shop-values", "name: licence", "Secret shop/licence is missing"},
		"a near name in use":       {"apps/releases.yaml", "name: shop-values", "name: web-logins", "Secret shop/web-logins is missing"},
		"a field that Flux drops":  {"apps/web.yaml", "  replicas:", "  colour: red\n  replicas:", "has no effect"},
		"equal copies":             {"apps/kustomization.yaml", "- web.yaml", "- web.yaml\n- ../infra/sources.yaml", "with equal content; if one drops it, Flux may delete it until the other applies it again (and 1 more like it)"},
	} {
		t.Run(name, func(t *testing.T) {
			repository := copySound(t)
			repository.replace(edit.file, edit.before, edit.after)
			output, code := repository.test()
			assert.Zero(t, code, output)
			assert.Contains(t, output, edit.says)
			assert.Contains(t, output, ": 0 errors, 1 warning\n")
		})
	}
}

func TestOnlyWhatIsNewSinceTheBaseFails(t *testing.T) {
	base, head := copySound(t), copySound(t)
	base.replace("apps/web.yaml", "64Mi", "64MB")
	head.replace("apps/web.yaml", "64Mi", "64MB")
	head.replace("apps/web.yaml", "      containers:\n", "      containers:\n        - {name: first, image: other}\n")
	output, code := head.test("--base", base.folder)
	assert.Zero(t, code, output)
	assert.Contains(t, output, "left out: 1 finding that the base has too")

	head.replace("apps/web.yaml", "image: other", "image: other, resources: {limits: {memory: 1GB}}")
	output, code = head.test("--base", base.folder)
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, output, ": 1 error,")
	assert.Contains(t, output, "containers[0]")
}

func TestSettingsOfARepository(t *testing.T) {
	repository := copySound(t)
	repository.replace("cluster/apps.yaml", "name: settings}", "name: settings}, {kind: Secret, name: bootstrap}")
	repository.replace("apps/web.yaml", "image: web", "image: ${IMAGE}")
	repository.replace("apps/web.yaml", "64Mi", "64MB")
	putFile(t, repository.folder, "edge/job.yaml", "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a, namespace: a}\n")
	const settings = "roots: [cluster, edge]\nexisting: [{kind: Secret, name: bootstrap}]\nchecks: [{paths: [apps], schema: off}]\n"
	putFile(t, repository.folder, ".inlay.yaml", settings+"kubernetesVersion: 1.20\n")
	output, code := repository.test("--strict")
	assert.Zero(t, code, output)
	assert.Contains(t, output, "left out: 1 finding that .inlay.yaml turns off")

	base := t.TempDir()
	require.NoError(t, os.CopyFS(base, os.DirFS(repository.folder)))
	putFile(t, repository.folder, ".inlay.yaml", settings+"kubernetesVersion: 1.30\n")
	output, code = repository.test("--base", base)
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, output, "was removed in Kubernetes 1.25; use policy/v1 (in edge)")

	for content, want := range map[string]string{
		"\ufeffroots:\r\n- nowhere\r\n":       ".inlay.yaml:2: roots: nowhere is no folder",
		"root: [cluster]":                     `.inlay.yaml:1: the file has no key "root"`,
		"roots: cluster":                      "roots must be a list",
		"existing: [../outside.yaml]":         "must be inside the repository",
		"sources: {GitRepository/a/b: /etc}":  "must be inside the repository",
		"sources: {GitRepository/a/b: link}":  "leads out of the repository",
		"checks: [{schemas: off}]":            `has no key "schemas"`,
		"checks: [{schema: no}]":              "must be error, warning or off",
		"checks: [{paths: [], schema: off}]":  "paths must be a list with a path",
		"kubernetesVersion: latest":           "must be like 1.34",
		"roots: [edge]\n---\nroots: [edge]\n": "a second document",
	} {
		repository := copySound(t)
		require.NoError(t, os.Symlink(base, filepath.Join(repository.folder, "link")))
		putFile(t, repository.folder, ".inlay.yaml", content)
		output, code := repository.test()
		assert.Equal(t, exitFailed, code, content)
		assert.Contains(t, output, want)
	}
}
