package build_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/kustomize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// position is a place for ${v} in a manifest.
type position struct {
	kind, fields string
	// path leads to the scalar that holds it, through any document in a string. For a key it leads to the map.
	path string
	// exact is that scalar, with % for the value.
	exact string
}

var positions = []position{
	{"Secret", `stringData: {a: x, k: "${v}", z: x}`, "stringData.k", "%"},
	{"ConfigMap", `data: {k: "a ${v} z"}`, "data.k", "a % z"},
	{"ConfigMap", `data: {k: "${v}: '"}`, "data.k", "%: '"},
	{"ConfigMap", `data: {k: "\t${v}\t"}`, "data.k", "\t%\t"},
	{"ConfigMap", `data: {k: "a\n${v}\nz\n", z: x}`, "data.k", "a\n%\nz\n"},
	{"ConfigMap", `data: {k: "${v}\nz"}`, "data.k", "%\nz"},
	{"ConfigMap", `data: {k: "` + strings.Repeat("long ", 17) + `${v}"}`, "data.k", strings.Repeat("long ", 17) + "%"},
	{"ConfigMap", `data: {k: "${quote}${v}${quote}"}`, "data.k", "%"},
	{"Pod", `spec: {containers: [{args: [a, "${v}", z]}]}`, "spec.containers[0].args[1]", "%"},
	{"Pod", `spec: {priority: "${v}", subdomain: x}`, "spec.priority", "%"},
	{"Pod", `spec: {hostPID: "${v}", subdomain: x}`, "spec.hostPID", "%"},
	{"Pod", `spec: {tolerations: "${v}", volumes: []}`, "spec.tolerations", "%"},
	{"Widget", `spec: {a: x, k: "${v}", z: x}`, "spec.k", "%"},
	{"Widget", `spec: {k: "${v}${v}0"}`, "spec.k", "%%0"},
	{"Widget", `spec: {k: "${unset:=${v}}"}`, "spec.k", "%"},
	{"Widget", `spec: {k: [a, "${v}", z]}`, "spec.k[1]", "%"},
	{"Widget", `spec: {k: {"${v}": x}, z: x}`, "spec.k", ""},
	{"ConfigMap", `data: {a.yaml: "a: &a x # note\nk: ${v}\nz: *a\n"}`, `data["a.yaml"].k`, "%"},
	{"ConfigMap", `data: {a.yaml: "k: \"${v}\"\nz: x\n"}`, `data["a.yaml"].k`, "%"},
	{"ConfigMap", `data: {a.yaml: "k: '${v}'\nz: x\n"}`, `data["a.yaml"].k`, "%"},
	{"ConfigMap", `data: {a.yaml: "k: [a, ${v}, z]\n"}`, `data["a.yaml"].k[1]`, "%"},
	{"ConfigMap", `data: {a.yaml: "{a: x, k: ${v}, z: x}"}`, `data["a.yaml"].k`, "%"},
	{"ConfigMap", `data: {a.yaml: "k: |\n  a ${v} z\nz: x\n"}`, `data["a.yaml"].k`, "a % z\n"},
	{"Secret", `stringData: {a.json: '{"k": "${v}", "z": 1}'}`, `stringData["a.json"].k`, "%"},
	{"Secret", `stringData: {a.json: '{"k": ${v}, "z": 1}'}`, `stringData["a.json"].k`, "%"},
}

var apiVersions = map[string]string{"Secret": "v1", "ConfigMap": "v1", "Pod": "v1", "Widget": "example.com/v1"}

func (p position) manifest(name int) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: o%d}, %s}\n", apiVersions[p.kind], p.kind, name, p.fields)
}

// cut gives the node at the position, and the rest of the object.
func (p position) cut(t *testing.T, object map[string]any) (node any, rest map[string]any) {
	rest = runtime.DeepCopyJSON(object)
	path, err := fieldpath.Parse(p.path)
	require.NoError(t, err)
	node, set := rest, func(any) {}
	for _, step := range path {
		if text, isDocument := node.(string); isDocument {
			if node = nil; json.Unmarshal([]byte(text), &node) != nil && yaml.Unmarshal([]byte(text), &node) != nil {
				return nil, nil
			}
			set(node)
		}
		switch parent := node.(type) {
		case map[string]any:
			node, set = parent[step.Key], func(value any) { parent[step.Key] = value }
		case []any:
			if step.Index >= len(parent) {
				return nil, nil
			}
			node, set = parent[step.Index], func(value any) { parent[step.Index] = value }
		default:
			return nil, nil
		}
	}
	set("cut")
	return node, rest
}

func randomValue(random *rand.Rand) string {
	pieces := []string{
		"a", "word", "é", "😀", "0", "7", "007", "1.10", "0.5", "1e3", "-", "true", "no", "null", "~", " ", " ", "\t", "\n", "\n", "\r\n", "\u2028", "\x01", "\u0085", "\x7f",
		":", ": ", "#", " #", "- ", "? ", ",", ", ", "[", "]", "{", "}", `"`, "'", `\`, `\n`, "!", "!!str ", "&a", "*a", "|", ">", "%", "@", "<<", "$", "${v}",
		"\n---\n", "\nz: 1", "[a, b]", `{"a": 1}`, `"a"`, "'a'",
	}
	var value strings.Builder
	for range random.IntN(3) + random.IntN(3) {
		value.WriteString(pieces[random.IntN(len(pieces))])
	}
	return value.String()
}

// fluxSubstitutes runs kustomize-controller's own function. It gives nil where that fails.
func fluxSubstitutes(t *testing.T, manifest string, variables map[string]string) (object map[string]any) {
	resource, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes([]byte(manifest))
	require.NoError(t, err)
	owner := unstructured.Unstructured{Object: map[string]any{}}
	require.NoError(t, unstructured.SetNestedStringMap(owner.Object, variables, "spec", "postBuild", "substitute"))
	if resource, err = kustomize.SubstituteVariables(t.Context(), nil, owner, resource, kustomize.SubstituteWithDryRun(true)); err != nil {
		return nil
	}
	if text, err := resource.MarshalJSON(); err != nil || json.Unmarshal(text, &object) != nil {
		return nil
	}
	return object
}

func TestEveryValueGivesFluxsResultOrArrivesExactly(t *testing.T) {
	t.Parallel()
	var manifests strings.Builder
	for i, p := range positions {
		manifests.WriteString(p.manifest(i))
	}
	variables := func(value string) map[string]string { return map[string]string{"v": value, "quote": `"`} }
	buildWith := func(value string) []*unstructured.Unstructured {
		result, err := build.Build(t.Context(), withVariables(t, "", manifests.String(), variables(value)))
		require.NoError(t, err, "%q", value)
		return result.Objects
	}
	harmless, random := buildWith("harmless"), rand.New(rand.NewPCG(1, 2))
	asFlux, mended := 0, 0
	for range 300 {
		value := randomValue(random)
		for i, object := range buildWith(value) {
			p := positions[i]
			about := fmt.Sprintf("%q in %s gives %#v", value, p.fields, object.Object)
			node, rest := p.cut(t, object.Object)
			_, structure := p.cut(t, harmless[i].Object)
			assert.Equal(t, structure, rest, about)

			var exact any = strings.ReplaceAll(p.exact, "%", value)
			if p.exact == "" {
				exact = map[string]any{value: "x"}
			}
			fromFlux, restFromFlux := p.cut(t, fluxSubstitutes(t, p.manifest(i), variables(value)))
			switch {
			case reflect.DeepEqual(node, fromFlux) && reflect.DeepEqual(rest, restFromFlux):
				asFlux++
				assert.True(t, reflect.DeepEqual(node, exact) || isOnPurpose(value, node), about)
			case reflect.DeepEqual(node, exact):
				mended++
			default:
				// Flux failed on the string around a document, and the document itself was pasted.
				assert.True(t, strings.Contains(p.path, `"`) && isOnPurpose(value, node), about)
			}
		}
	}
	require.Greater(t, asFlux, 1000)
	require.Greater(t, mended, 1000)
}

// isOnPurpose reports whether a value has one of the forms that may give something else than its own text.
func isOnPurpose(value string, node any) bool {
	line := strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r")
	bare := strings.TrimSpace(value)
	isWrapped := func(pairs ...string) bool {
		for _, pair := range pairs {
			if len(bare) > 1 && bare[0] == pair[0] && bare[len(bare)-1] == pair[1] {
				return true
			}
		}
		return false
	}
	switch node := node.(type) {
	case string:
		return line == "" || line != value && strings.Contains(node, line) || isWrapped(`""`, "''")
	case []any:
		return isWrapped("[]")
	case map[string]any:
		for key := range node {
			if len(node) == 1 && isOnPurpose(value, key) {
				return true
			}
		}
		return isWrapped("{}")
	default:
		return true
	}
}

func TestExpressionsMeanWhatTheyDoInFlux(t *testing.T) {
	t.Parallel()
	expressions := []string{
		"${v}", "${v:=d}", "${v:-${w}}", "${v=d}", "${v:+d}", "${v:?d}", "${#v}", "${v:1}", "${v:1:2}", "${v^}", "${v^^}", "${v,}", "${v,,}", "$${v} $v",
		"${v#a}", "${v##*a}", "${v%a}", "${v%%${w}*}", "${v/a/b}", "${v//a/${w}}", "${v//a/}", "${v/#a/b}", "${v/%a/b}",
	}
	for _, value := range []string{"", "a", "aBaBa", "a\nba\n", "17"} {
		variables := map[string]string{"v": value, "w": "B"}
		for _, expression := range expressions {
			manifest := position{kind: "Widget", fields: `spec: "x` + expression + `"`}.manifest(0)
			want := fluxSubstitutes(t, manifest, variables)
			for _, mode := range []string{"text", ""} {
				if mode == "text" || !strings.Contains(value, "\n") {
					var got map[string]any
					if result, err := build.Build(t.Context(), withVariables(t, mode, manifest, variables)); err == nil {
						got = result.Objects[0].Object
					}
					assert.Equal(t, want, got, "%q in %s, as %q", value, expression, mode)
				}
			}
		}
	}
}
