package build_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/flux/build"
)

func TestFaultsNameTheirCause(t *testing.T) {
	one := files{"app/a.yaml": configMap("a", "k: v")}
	for reason, test := range map[string]struct {
		spec   string
		source files
		want   string
	}{
		"a missing folder must not prune all": {"path: ./ap", one, `spec.path: kustomization path not found: the source has no folder "./ap"`},
		"a file is no folder":                 {"path: app/a.yaml", one, "kustomization path not found"},
		"a missing component":                 {"path: app, components: [../tls]", one, `spec.components[0]: the source has no folder "tls"`},
		"a remote component":                  {"components: ['https://127.0.0.1/a/b']", one, "must be local and relative"},
		"YAML that is no manifest":            {"", files{"app/values.yaml": "replicas: 1"}, "app/values.yaml"},
		"broken YAML deep down":               {"", files{"a/kustomization.yaml": "resources: [b.yaml]", "a/b.yaml": "a: [\n"}, "b.yaml"},
		"a missing resource":                  {"", files{"kustomization.yaml": "resources: [b.yaml]"}, "b.yaml"},
		"a file above the source":             {"", files{"kustomization.yaml": "resources: [../a.yaml]", "a.yaml": configMap("a", "k: v")}, "leads out of the source"},
		"a file on the disk":                  {"", files{"kustomization.yaml": "configMapGenerator: [{name: a, files: [" + t.TempDir() + "]}]"}, "leads out of the source"},
		"a label that would drop all others":  {"postBuild: {substitute: {v: '1'}}", files{"a.yaml": configMap("a\n  annotations: {inlay.dev/substitution: text}\n  labels:\n    version: ${v}", "k: v")}, "metadata.labels[version] is not a string"},
		"a name that became empty":            {"postBuild: {substitute: {v: '1'}}", files{"a.yaml": configMap("${name}", "k: v")}, "metadata.name is empty"},
		"two names that became one":           {"postBuild: {substitute: {v: a}}", files{"a.yaml": configMap("a", "k: v"), "b.yaml": configMap("${v}", "k: v")}, "the name of another object"},
	} {
		message := failure(t, input(t, test.spec, test.source))
		assert.Contains(t, message, test.want, reason)
		assert.NotContains(t, message, "inlay-source", reason)
	}
}

func TestAFolderWithNoManifestBuildsNothing(t *testing.T) {
	assert.Empty(t, mustBuild(t, input(t, "", files{"README.md": "soon"})).Objects)
}

func TestBuildMetadataAndTheFilesRead(t *testing.T) {
	source := files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("a", "k: v"), "unused.yaml": ""}
	result := mustBuild(t, input(t, "buildMetadata: [originAnnotations]", source))
	assert.Equal(t, map[string]string{"config.kubernetes.io/origin": "path: a.yaml\n"}, result.Objects[0].GetAnnotations())
	assert.Equal(t, []string{"a.yaml", "kustomization.yaml"}, result.Read)
}

func TestAnImageKeepsWhatTheSpecLeavesOut(t *testing.T) {
	source := files{"kustomization.yaml": "resources: [a.yaml]\nimages: [{name: web, newName: registry/web, digest: 'sha256:00'}]", "a.yaml": deployment}
	assert.Contains(t, fmt.Sprint(mustBuild(t, input(t, "images: [{name: web, newTag: '2'}]", source)).Objects[0].Object), "image:registry/web:2 ")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for form, save := range map[string]func(string) string{
		"CRLF":   func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":    func(text string) string { return "\uFEFF" + text },
		"UTF-16": func(text string) string { saved, _ := utf16.String(text); return saved },
	} {
		source := files{
			"kustomization.yaml":      save("resources:\n- base\n"),
			"base/kustomization.yaml": save("resources:\n- a.yaml\nconfigMapGenerator:\n- {name: c, envs: [c.env], options: {disableNameSuffixHash: true}}\n"),
			"base/a.yaml":             save("---\n" + configMap("a", "k: v") + "---\n" + configMap("b", "k: v")),
			"base/c.env":              save("k=v\n"),
		}
		result := mustBuild(t, input(t, "", source))
		assert.Equal(t, []string{"a", "b", "c"}, names(result), form)
		for _, object := range result.Objects {
			assert.Equal(t, map[string]any{"k": "v"}, object.Object["data"], form)
		}
	}
}

func TestABuildsOwnSchemaReachesNoOtherBuild(t *testing.T) {
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nparts: [{name: %s}]\n"
	parts := func(settings string) int {
		result, err := build.Build(t.Context(), input(t, "", files{
			"base/kustomization.yaml": "resources: [a.yaml]\npatches: [{path: patch.yaml}]\n" + settings,
			"base/a.yaml":             fmt.Sprintf(widget, "one"),
			"base/patch.yaml":         fmt.Sprintf(widget, "two"),
			"base/schema.json": `{"definitions": {"Widget": {"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
				"properties": {"parts": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
		}))
		if !assert.NoError(t, err) { //nolint:testifylint // it runs in other goroutines, where require may not
			return 0
		}
		list, _, _ := unstructured.NestedSlice(result.Objects[0].Object, "parts")
		return len(list)
	}
	var builds sync.WaitGroup
	for range 2 {
		builds.Go(func() { assert.Equal(t, 2, parts("openapi: {path: schema.json}"), "merged by name") })
		builds.Go(func() {
			for range 20 {
				assert.Equal(t, 1, parts(""), "replaced")
			}
		})
	}
	builds.Wait()
	assert.Equal(t, 1, parts(""))
}

func TestABuildEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := build.Build(ctx, input(t, "", files{"a.yaml": configMap("a", "k: v")}))
	require.ErrorIs(t, err, context.Canceled)
}
