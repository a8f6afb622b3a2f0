package e2e

import (
	"context"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/fluxtest"
)

func TestTheControllersApplyWhatBuildPrints(t *testing.T) {
	fixtures := filepath.Join(testenv.Root(), "internal", "offline", "repo", "testdata")
	fleet, key := filepath.Join(fixtures, "fleet"), filepath.Join(fixtures, "fleet-key.txt")
	output, err := servers.Command(t.Context(), filepath.Join(testenv.Root(), "bin", "inlay"),
		"build", "--path", fleet, "--root", "clusters/production", "--age-key-file", key, "--show-secrets", "--output", "json").Output()
	require.NoError(t, err)
	var printed unstructured.UnstructuredList
	require.NoError(t, printed.UnmarshalJSON(output))
	require.Len(t, printed.Items, 18)

	install(t, "kustomization: {enabled: true}")
	start(t)
	watchOver(t, servers.StartKustomizationController)
	kubectl := func(input string, args ...string) string {
		output, err := servers.Run(context.Background(), input, "kubectl", args...)
		require.NoError(t, err)
		return output
	}
	kubectl("{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}", "apply", "--server-side", "--filename=-")
	kubectl("", "create", "secret", "generic", "sops-age", "--namespace=flux-system", "--from-file=a.agekey="+key)
	kubectl("", "apply", "--server-side", "--filename="+filepath.Join(fleet, "clusters", "production", "flux-system", "gotk-sync.yaml"))
	defer kubectl("", "delete", "kustomization", "--all", "--namespace=flux-system")
	source := fluxtest.Source{Kind: "GitRepository", Namespace: "flux-system", Name: "flux-system"}
	require.NoError(t, source.SetArtifact(t.Context(), servers.Cluster.Client, servers.Artifacts.Serve(fluxtest.Archive(artifactOf(t, fleet)))))

	eventually(t, func(c *assert.CollectT) {
		inventoried := 0
		for _, want := range printed.Items {
			live := want.DeepCopy()
			require.NoError(c, servers.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(&want), live))
			assert.Equal(c, asStored(want.Object), limitedTo(live.Object, asStored(want.Object)))
			entries, _, _ := unstructured.NestedSlice(live.Object, "status", "inventory", "entries")
			inventoried += len(entries)
		}
		const targets = 2
		assert.Equal(c, len(printed.Items)-targets, inventoried, "nothing else is applied")
	})
}

// artifactOf does source-controller's part, for the two files of the fixture that it would exclude.
func artifactOf(t *testing.T, folder string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != ".sops.yaml" && entry.Name() != "chart-values.yaml" {
			files[name] = readFile(t, filepath.Join(folder, name))
		}
		return err
	}))
	return files
}

// asStored moves a Secret's stringData to its data, as the API server does.
func asStored(object map[string]any) map[string]any {
	stored := (&unstructured.Unstructured{Object: object}).DeepCopy().Object
	if texts, found, _ := unstructured.NestedStringMap(stored, "stringData"); found {
		data := map[string]any{}
		for key, text := range texts {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
		stored["data"] = data
		delete(stored, "stringData")
	}
	return stored
}

// limitedTo takes out of live the fields that want lacks, such as defaults and the status.
func limitedTo(live, want any) any {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		limited := map[string]any{}
		for key, value := range want {
			limited[key] = limitedTo(fields[key], value)
		}
		return limited
	case []any:
		items, _ := live.([]any)
		for i := range min(len(items), len(want)) {
			items[i] = limitedTo(items[i], want[i])
		}
		return items
	}
	return live
}
