package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type repoFiles = map[string]string

const (
	webRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: web}
spec:
  interval: 1m
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
`
	webChart      = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	webDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, chart: "web-{{ .Chart.Version }}"}}
    spec: {containers: [{name: web, image: web}]}
`
)

// webRepository has one release of a chart of its own, with the edits over it.
func webRepository(t *testing.T, edits ...repoFiles) string {
	all := repoFiles{
		"cluster/ks.yaml": fluxKustomization("apps", "./apps", ", decryption: {provider: sops}"),
		"apps/web.yaml":   webRelease, "chart/Chart.yaml": webChart, "chart/templates/web.yaml": webDeployment,
	}
	for _, edit := range edits {
		maps.Copy(all, edit)
	}
	return folderOf(t, all)
}

// expectRun runs a command on a webRepository, and gives all that it prints.
func expectRun(t *testing.T, folder, line string, wantCode int, want string) string {
	t.Helper()
	args := append(strings.Fields(line), "--path", folder, "--root", "cluster")
	if strings.Contains(line, "--charts") {
		args = append(args, "--chart-cache", t.TempDir())
	}
	stdout, stderr, code := runOffline(t, "", args...)
	assert.Equal(t, wantCode, code, "%s: %s%s", line, stdout, stderr)
	assert.Contains(t, stdout+stderr, want, line)
	return stdout + stderr
}

func TestEachSideOfADiffHasItsOwnSettings(t *testing.T) {
	shared := repoFiles{
		"chart/templates/new.yaml": "{{ if semverCompare `>=1.32-0` .Capabilities.KubeVersion.Version }}\n" + plainConfigMap + "\n{{ end }}",
		"cluster/other.yaml":       strings.Replace(fluxKustomization("other", "./", ""), "GitRepository", "Bucket", 1),
		"one/a.yaml":               strings.Replace(plainConfigMap, "plain", "one", 1), "two/a.yaml": strings.Replace(plainConfigMap, "plain", "two", 1),
	}
	base := webRepository(t, shared, repoFiles{".inlay.yaml": "kubernetesVersion: 1.30\nsources: {Bucket/flux-system/flux-system: one}"})
	head := webRepository(t, shared, repoFiles{".inlay.yaml": "kubernetesVersion: 1.33\nsources: {Bucket/flux-system/flux-system: two}"})
	output := expectRun(t, head, "diff --charts --exit-code --base "+base, exitFailed, "ConfigMap a/plain: added")
	assert.Contains(t, output, "ConfigMap a/one: removed")
}

func TestADiffSaysWhatItLeavesOut(t *testing.T) {
	base, head := webRepository(t), webRepository(t, repoFiles{"chart/Chart.yaml": strings.Replace(webChart, "1.0.0", "1.0.1", 1)})
	for _, format := range []string{"text", "markdown", "json"} {
		line := "diff --exit-code -o " + format + " --base " + base
		assert.NotContains(t, expectRun(t, head, line+" --charts", exitFailed, "spec.template.metadata.labels.chart"), "No changes")
		assert.NotContains(t, expectRun(t, head, line, exitFailed, "chart/Chart.yaml"), "No changes.")
	}
	expectRun(t, webRepository(t), "diff --exit-code --base "+base, 0, "No changes.")
	expectRun(t, webRepository(t, repoFiles{".inlay.yaml": "kubernetesVersion: 1.33"}), "diff --exit-code --base "+base, exitFailed, "kubernetesVersion")

	uses := repoFiles{"chart/Chart.yaml": webChart + "dependencies: [{name: lib, repository: 'file://../lib'}]"}
	expectRun(t, webRepository(t, uses, repoFiles{"lib/values.yaml": "a: b"}), "diff --exit-code --base "+webRepository(t, uses), exitFailed, "lib/values.yaml")
}

func TestAComparisonThatCouldShowNothingIsWrongUsage(t *testing.T) {
	base, head := webRepository(t), webRepository(t)
	for _, command := range []string{"diff", "test"} {
		expectRun(t, head, command+" --base "+head+"/apps/..", exitUsage, "the work tree itself")
	}
	for filter, want := range map[string]string{
		"--kind Deployment,deploy": `"--kind deploy"`, "-n wbe": `"--namespace wbe"`, "-l a=b": `"--selector a=b"`,
		"-n flux-system --kind Deployment": "--namespace flux-system with --kind Deployment",
	} {
		expectRun(t, head, "diff --charts --base "+base+" "+filter, exitUsage, want)
	}
	expectRun(t, head, "diff --charts --kind Deployment --base "+base, 0, "No changes.")
}

const valuesFromSecret = webRelease + "  valuesFrom: [{kind: Secret, name: s%s}]\n---\n" +
	"{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: web}, stringData: {values.yaml: PLACEHOLDER_values_1}}"

func TestAChangeToWhatIsNotBuiltFailsTheTest(t *testing.T) {
	sealed := repoFiles{"apps/web.yaml": fmt.Sprintf(valuesFromSecret, "")}
	broken, other := repoFiles{"chart/templates/x.yaml": "{{ .Values.a.b }}"}, repoFiles{"chart/values.yaml": "c: d"}
	for want, test := range map[string]struct{ shared, change []repoFiles }{
		"has changed (apps/web.yaml)":                            {[]repoFiles{{"apps/bad.yaml": "Kind: x"}}, []repoFiles{{"apps/web.yaml": webRelease + "  intervl: 1m"}}},
		"was built in the base":                                  {[]repoFiles{sealed}, []repoFiles{broken}},
		"(its chart), and cannot be tested, since it fails":      {[]repoFiles{broken}, []repoFiles{other}},
		"(its chart), and cannot be tested, since it is skipped": {[]repoFiles{sealed, broken}, []repoFiles{other}},
	} {
		line, changed := "test --charts --base "+webRepository(t, test.shared...), slices.Concat(test.shared, test.change)
		expectRun(t, webRepository(t, test.shared...), line, 0, "0 errors")
		expectRun(t, webRepository(t, changed...), line, exitFailed, want)
		expectRun(t, webRepository(t, append(changed, repoFiles{".inlay.yaml": "checks: [{untested: warning}]"})...), line, 0, want)
	}
}

func TestWhatAChartMakesOfAPlaceholderIsNoFault(t *testing.T) {
	service := func(ports string) string {
		return webRepository(t, repoFiles{
			"apps/web.yaml":          fmt.Sprintf(valuesFromSecret, ", targetPath: port"),
			"chart/templates/s.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - name: a\n    port: {{ .Values.port | int }}\n" + ports,
		})
	}
	expectRun(t, service(""), "test --charts", 0, "0 errors")
	assert.NotContains(t, expectRun(t, service("  - {name: b, port: 70000}"), "test --charts", exitFailed, "spec.ports[1].port"), "ports[0]")
}

func TestAPlainValueInAnEncryptedSecretIsAnError(t *testing.T) {
	folder, run := copyFleet(t)
	content, err := os.ReadFile(folder + "/infra/secrets.sops.yaml")
	require.NoError(t, err)
	edited := strings.Replace(string(content), "stringData:\n", "stringData:\n    EMPTY: ''\n    TYPED: hunter2\n", 1)
	for rule, isFault := range map[string]bool{
		"encrypted_regex: ^(data|stringData)$": true, "unencrypted_suffix: _plain": true, "encrypted_suffix: Data": true,
		"encrypted_regex: ^DOMAIN$": false, "unencrypted_regex: ^TYPED$": false,
	} {
		putFile(t, folder, "infra/secrets.sops.yaml", strings.Replace(edited, "encrypted_regex: ^(data|stringData)$", rule, 1))
		stdout, _, _ := run("test")
		assert.Equal(t, isFault, strings.Contains(stdout, `infra/secrets.sops.yaml:8: error: Secret flux-system/cluster-secrets: stringData["TYPED"]: is plain text`), rule+stdout)
		assert.NotRegexp(t, "hunter2|EMPTY", stdout)
	}
}

func TestMistypedSecretsAndGroups(t *testing.T) {
	for _, rest := range []string{"stringdata: {p: hunter2}", "spec: {data: {p: hunter2}}", "p: hunter2", "  stringData: {p: hunter2}"} {
		folder := webRepository(t, repoFiles{"apps/s.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n  namespace: web\n" + rest})
		assert.NotContains(t, expectRun(t, folder, "build", 0, "<masked>"), "hunter2", rest)
	}
	for _, group := range []string{"toolkit.flux.io", "toolkit.fluxcd", "toolkitfluxcd.io"} {
		folder := webRepository(t, repoFiles{"apps/web.yaml": strings.Replace(webRelease, "toolkit.fluxcd.io", group, 1)})
		expectRun(t, folder, "test", exitFailed, "the group of HelmRelease is helm.toolkit.fluxcd.io")
	}
}
