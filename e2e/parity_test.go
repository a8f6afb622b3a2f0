package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/check"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/stack"
)

// inlay gives the command's two outputs, and whether it succeeded.
func inlay(t *testing.T, args ...string) (result, messages string, passed bool) {
	t.Helper()
	var stderr strings.Builder
	command := servers.Command(t.Context(), filepath.Join(testenv.Root(), "bin", "inlay"), args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	return string(stdout), stderr.String(), err == nil
}

// repositoryOf writes a Flux repository whose one Kustomization applies the manifests, and gives its top and their file.
func repositoryOf(t *testing.T, manifests string) (top, file string) {
	t.Helper()
	top = t.TempDir()
	file = filepath.Join(top, "apps", "all.yaml")
	require.NoError(t, os.Mkdir(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(manifests), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(top, "sync.yaml"), []byte(fluxKustomization("flux-system", "flux-system", "path: apps")), 0o600))
	return top, file
}

func fluxKustomization(namespace, name, fields string) string {
	return fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: %s},
  spec: {interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}, %s}}
`, name, namespace, fields)
}

// assertCommandsAgree takes a namespace whose ExternalSecrets are Ready. render must give what the controller wrote, and test and check must pass.
func (n *tenant) assertCommandsAgree() {
	n.t.Helper()
	export := func(kinds string) string {
		return n.run("", "kubectl", "get", kinds, "--namespace="+n.namespace, "--output=yaml")
	}
	top, file := repositoryOf(n.t, export("externalsecrets,secretstores")+"---\n"+readFile(n.t, stack.Example("custom-resource/crd.yaml")))
	args := []string{"render", file, sopstest.WriteFile(n.t, "credentials.yaml", export("configmaps,secrets"))}
	for path, data := range n.inVault {
		value, err := json.Marshal(data)
		require.NoError(n.t, err)
		args = append(args, "--set", path+"="+string(value))
	}
	for _, want := range rendered(n.t, args...) {
		live := n.mustGet(v1.TargetReference{APIVersion: want.GetAPIVersion(), Kind: want.GetKind(), Name: want.GetName()})
		// The hash covers the keys of others too.
		unstructured.RemoveNestedField(want.Object, "metadata", "annotations", v1.AnnotationDataHash)
		assert.True(n.t, equality.Semantic.DeepDerivative(want.Object, live.Object), "render gave\n%v\nand the controller\n%v", want, live)
	}

	result, messages, passed := inlay(n.t, "test", "--path", top)
	assert.True(n.t, passed, "%s%s", result, messages)

	result, messages, _ = inlay(n.t, "check", "--fetch", "--unsafe-allow-non-secret-targets", "--output", "json")
	var report check.Report
	require.NoError(n.t, json.Unmarshal([]byte(result), &report), messages)
	for _, finding := range report.Findings {
		// That the result differs from External Secrets Operator's is the point of the examples.
		if finding.Namespace == n.namespace && finding.Topic != check.TopicInterpolation {
			assert.Fail(n.t, "check disagrees", "%+v", finding)
		}
	}
}

// rendered gives the targets that render prints, with their values.
func rendered(t *testing.T, args ...string) []unstructured.Unstructured {
	t.Helper()
	printed, messages, passed := inlay(t, append(args, "--show-secrets", "--output", "json")...)
	require.True(t, passed, messages)
	var targets unstructured.UnstructuredList
	require.NoError(t, targets.UnmarshalJSON([]byte(printed)))
	require.NotEmpty(t, targets.Items)
	return targets.Items
}

func TestTheControllerAndTheCommandsAgree(t *testing.T) {
	install(t, "")
	start(t)
	const (
		surroundings = `
{apiVersion: v1, kind: Namespace, metadata: {name: NAMESPACE}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: fake, namespace: NAMESPACE},
  spec: {provider: {fake: {data: [{key: app, value: '{"user": "007", "cfg": "{\"db\": {\"host\": \"north\"}}"}'}]}}}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: two, namespace: NAMESPACE}, spec: {secretKeys: [admin, reader]}}
---
`
		extract   = "dataFrom: [{extract: {key: app}}]"
		generated = "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: two}}}]"
	)
	data := func(text string) string { return fmt.Sprintf(", target: {template: {data: {out: %q}}}", text) }
	for reason, test := range map[string]struct{ spec, refusal string }{
		"keys as they are":               {spec: extract},
		"a rewrite":                      {spec: "dataFrom: [{extract: {key: app}, rewrite: [{regexp: {source: user, target: name}}]}]"},
		"a ConfigMap":                    {spec: extract + ", target: {manifest: {apiVersion: v1, kind: ConfigMap}}"},
		"a generator's own keys":         {spec: generated + data("{{ if .admin }}set{{ end }}")},
		"braces inside an action":        {spec: extract + data("{{ (.cfg | default `{\"db\":{\"host\":\"x\"}}` | fromJson).db.host }}")},
		"a key that the generator lacks": {generated + data("{{ .password }}"), `no key "password"`},
		"a function that does not exist": {extract + data("{{ .user | nosuch }}"), `"nosuch" not defined`},
		"more than a sync's budget":      {extract + data("{{ .user | repeat 99999999 }}"), "the sync exceeds the memory limit of its budget"},
		"an hour that does not exist":    {extract + `, syncWindows: {kind: allow, windows: [{schedule: "0 25 * * *", duration: 1h}]}`, "spec.syncWindows.windows[0].schedule"},
		"a target that has no namespace": {extract + ", target: {manifest: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}}", "spec.target.manifest: ClusterRole"},
	} {
		t.Run(reason, func(t *testing.T) {
			n := newTenant(t)
			es := "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app, namespace: NAMESPACE}, spec: {secretStoreRef: {name: fake}, " + test.spec + "}}\n"
			manifests := strings.ReplaceAll(surroundings+es, "NAMESPACE", n.namespace)
			top, file := repositoryOf(t, manifests)
			withoutStore, _ := repositoryOf(t, strings.Replace(manifests, "metadata: {name: fake", "metadata: {name: other", 1))
			n.apply(manifests)

			for _, args := range [][]string{
				{"render", file}, {"render", filepath.Join(withoutStore, "apps")}, {"test", "--path", top}, {"test", "--path", withoutStore},
				{"check", file, "--unsafe-allow-non-secret-targets"}, {"check", file, "--unsafe-allow-non-secret-targets", "--fetch"},
			} {
				result, messages, passed := inlay(t, args...)
				assert.Equal(t, test.refusal == "", passed, "%s\n%s%s", args, result, messages)
				assert.Contains(t, result+messages, test.refusal, args)
			}
			if test.refusal != "" {
				n.awaitReady("app", "False", regexp.QuoteMeta(test.refusal))
				return
			}

			n.awaitReady("app", "True")
			want := rendered(t, "render", file)[0]
			live := n.mustGet(v1.TargetReference{APIVersion: want.GetAPIVersion(), Kind: want.GetKind(), Name: want.GetName()})
			assert.Equal(t, want.Object["data"], live.Object["data"])
			assert.Equal(t, want.GetAnnotations()[v1.AnnotationDataHash], live.GetAnnotations()[v1.AnnotationDataHash])
		})
	}
}

func TestAllRefuseAValueThatTheSchemaRefuses(t *testing.T) {
	install(t, "")
	start(t)
	n := newTenant(t)
	manifests := strings.ReplaceAll(`{apiVersion: v1, kind: Namespace, metadata: {name: NAMESPACE}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: fake, namespace: NAMESPACE},
  spec: {provider: {fake: {data: [{key: app, value: '{"hush key 42": "a"}'}]}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app, namespace: NAMESPACE},
  spec: {secretStoreRef: {name: fake}, data: [{secretKey: v, remoteRef: {key: app}}],
    target: {manifest: {apiVersion: example.com/v1, kind: OIDCClient}, template: {templateFrom: [{target: spec, literal: "{{ .v }}"}]}}}}
`, "NAMESPACE", n.namespace)
	top, file := repositoryOf(t, manifests+"---\n"+readFile(t, stack.Example("custom-resource/crd.yaml")))
	n.apply(manifests)
	n.awaitReady("app", "False", `spec\.<redacted>: field not declared`)

	const allow = "--unsafe-allow-non-secret-targets"
	for _, args := range [][]string{{"render", file}, {"test", "--path", top}, {"check", file, allow, "--fetch"}, {"check", allow, "--fetch"}} {
		result, messages, passed := inlay(t, args...)
		assert.False(t, passed, args)
		assert.Contains(t, result+messages, "spec.<redacted>: Forbidden: unknown field", args)
		assert.NotContains(t, result+messages, "hush", args)
	}
}

func TestVariablesFromACopyFollowTheRulesOfReplication(t *testing.T) {
	for reason, test := range map[string]struct {
		annotation, labels string
		copied             bool
	}{
		"a selector":               {"inlay.dev/replicate-selector: team=shop", "team: shop", true},
		"a selector of others":     {"inlay.dev/replicate-selector: team=bank", "team: shop", false},
		"all":                      {`replizieren.dev/replicate-all: "true"`, "team: shop", true},
		"a namespace that says no": {`replizieren.dev/replicate-all: "true"`, `inlay.dev/accept-replicas: "false"`, false},
	} {
		top, _ := repositoryOf(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {%s}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: flux-system, annotations: {%s}}, data: {a: b}}
---
`, test.labels, test.annotation)+fluxKustomization("shop", "shop", "path: shop, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"))
		require.NoError(t, os.Mkdir(filepath.Join(top, "shop"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(top, "shop", "a.yaml"), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {a: '${a}'}}\n"), 0o600))
		result, messages, passed := inlay(t, "test", "--path", top)
		assert.Equal(t, test.copied, passed, "%s\n%s%s", reason, result, messages)
	}
}
