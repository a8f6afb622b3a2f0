package build_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
)

type files map[string]string

func kustomization(spec string) string {
	return `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: flux-system}
spec: {interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: app}, ` + spec + "}\n"
}

// input takes the spec's further fields, in YAML's flow style.
func input(t *testing.T, spec string, source files) build.Input {
	t.Helper()
	object, tree := &kustomizev1.Kustomization{}, fstest.MapFS{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(kustomization(spec)), object))
	for name, content := range source {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	variables, err := build.MergeVariables(object.Spec.PostBuild, nil)
	require.NoError(t, err)
	return build.Input{Kustomization: object, Files: tree, Variables: variables.Values}
}

func mustBuild(t *testing.T, given build.Input) build.Result {
	t.Helper()
	result, err := build.Build(t.Context(), given)
	require.NoError(t, err)
	return result
}

func failure(t *testing.T, given build.Input) string {
	t.Helper()
	_, err := build.Build(t.Context(), given)
	require.Error(t, err)
	return err.Error()
}

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  %s\n", name, data)
}

func names(result build.Result) (all []string) {
	for _, object := range result.Objects {
		all = append(all, object.GetName())
	}
	return all
}
