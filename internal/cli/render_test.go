package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/offline/manifests"
)

func runOffline(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	var out, messages strings.Builder
	code = Run(t.Context(), args, strings.NewReader(stdin), &out, &messages)
	return out.String(), messages.String(), code
}

func templated(name, text string) string {
	return `---
apiVersion: external-secrets.io/v1beta1
kind: ExternalSecret
metadata: {name: ` + name + `}
spec:
  secretStoreRef: {name: store}
  data: [{secretKey: pw, remoteRef: {key: db}}]
  target: {manifest: {apiVersion: v1, kind: ConfigMap}, template: {data: {out: '` + text + `'}}}
`
}

func TestRenderGoesOnAfterFaults(t *testing.T) {
	input := templated("a", "[[ .pwd ]]") + "---\nb: c: d\n" + templated("b", "[[ .pw ]]")
	stdout, stderr, code := runOffline(t, input, "render", "-", "-o", "json", "-n", "apps", "--show-secrets", "--set", "db=a,b=c",
		"--template-left-delimiter", "[[", "--template-right-delimiter", "]]")
	assert.Equal(t, exitFailed, code)
	assert.Regexp(t, `^inlay: <stdin>:10: invalid YAML: .*\ninlay: <stdin>:2: ExternalSecret apps/a: spec.target.template.data\["out"\]: .*"pwd".*\n$`, stderr)

	var list corev1.ConfigMapList
	require.NoError(t, json.Unmarshal([]byte(stdout), &list))
	assert.Equal(t, "List", list.Kind)
	require.Len(t, list.Items, 1)
	assert.Equal(t, "apps", list.Items[0].Namespace)
	assert.Equal(t, map[string]string{"out": "a,b=c"}, list.Items[0].Data)
}

func TestRenderedYAMLKeepsEveryValue(t *testing.T) {
	for _, value := range []string{"0123", "yes", "1e3", "", "~", "a #b", " a\n\tb \n\n", "\x7f\u0085\u2028", "2026-01-01", strings.Repeat("long  ", 40)} {
		stdout, stderr, code := runOffline(t, templated("a", "{{ .pw }}"), "render", "-", "--show-secrets", "--set", "pw="+value)
		require.Zero(t, code, stderr)
		var target corev1.ConfigMap
		require.NoError(t, yaml.Unmarshal([]byte(stdout), &target))
		assert.Equal(t, value, target.Data["out"])
	}
}

func TestSetWinsOverValuesFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(path, []byte("pw: 0123\ntypo: 1\n"), 0o600))
	args := []string{"render", "-", "--show-secrets", "--values", path}
	stdout, stderr, _ := runOffline(t, templated("a", "{{ .pw }}"), args...)
	assert.Contains(t, stdout, `out: "0123"`)
	assert.Contains(t, stderr, `nothing uses the given keys ["typo"]`)
	stdout, _, _ = runOffline(t, templated("a", "{{ .pw }}"), append(args, "--set", "pw=x")...)
	assert.Contains(t, stdout, "out: x")
}

func TestOfflineExitCodes(t *testing.T) {
	for args, want := range map[string]int{
		"render": exitUsage, "render - -o table": exitUsage, "render - --set hunter2": exitUsage, "render - -n A_B": exitUsage,
		"render - --values -": exitUsage, "crds --controllers nosuch": exitUsage, "render -": exitFailed, "render absent.yaml": exitFailed,
	} {
		_, stderr, code := runOffline(t, "", strings.Fields(args)...)
		assert.Equal(t, want, code, args)
		assert.Regexp(t, "^inlay: .", stderr, args)
		assert.NotContains(t, stderr, "hunter2")
	}
}

func TestCRDsArePrinted(t *testing.T) {
	for _, format := range []string{"yaml", "json"} {
		stdout, stderr, code := runOffline(t, "", "crds", "-o", format)
		require.Zero(t, code, stderr)
		objects, faults := manifests.Parse(format, []byte(stdout))
		require.Empty(t, faults)
		var names []string
		for _, object := range objects {
			names = append(names, object.GetName())
		}
		assert.Subset(t, names, []string{"externalsecrets.external-secrets.io", "secretstores.external-secrets.io", "clustersecretstores.external-secrets.io"})
	}
}

func TestRenderExampleOfTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```.*?```console\n\\$ inlay (.*?)\n(.*?)```").FindStringSubmatch(string(page))
	require.NotNil(t, example)
	stdout, stderr, code := runOffline(t, example[1], strings.Fields(strings.Replace(example[2], "app.yaml", "-", 1))...)
	require.Zero(t, code, stderr)
	assert.Equal(t, example[3], strings.ReplaceAll(stderr, "<stdin>", "app.yaml")+stdout)
}
