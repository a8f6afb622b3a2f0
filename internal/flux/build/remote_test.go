package build_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRemoteFilesAreFetchedOnlyIfAllowed(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = writer.Write([]byte(configMap("a", "k: remote")))
	}))
	defer server.Close()
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: '" + server.URL + "/a.yaml'}"
	for _, file := range []string{
		"resources: [URL]",
		"resources: [a.yaml]\npatches: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [k=URL]}]",
		"resources: [a.yaml]\ntransformers: [plugin.yaml]",
		"resources: [a.yaml]\ntransformers: [escaped.yaml]",
		"resources: [a.yaml]\ntransformers: [plugin/kustomization.yaml]",
		"resources: [a.yaml]\ntransformers: [\"" + plugin + "\"]",
	} {
		requests.Store(0)
		given := input(t, "", files{
			"base/kustomization.yaml": strings.ReplaceAll(file, "URL", server.URL+"/a.yaml"), "base/a.yaml": configMap("a", "k: v"), "base/plugin.yaml": plugin,
			"base/escaped.yaml": strings.Replace(plugin, "builtin", `"buil\x74in"`, 1), "base/plugin/kustomization.yaml": plugin,
		})
		assert.Contains(t, failure(t, given), "remote bases are not allowed", file)
		assert.Zero(t, requests.Load(), file)

		given.AllowRemoteBases = true
		assert.Contains(t, mustBuild(t, given).Objects[0].Object["data"].(map[string]any)["k"], "remote", file)
	}
}

func TestARemoteBaseIsClonedAndRemoved(t *testing.T) {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	root, clones := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", clones)
	repository := filepath.Join(root, "base.git")
	require.NoError(t, os.CopyFS(repository, input(t, "", files{"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": configMap("a", "k: v")}).Files))
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m base"} {
		output, err := exec.Command(git, append([]string{"-C", repository}, strings.Fields(command)...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()

	given := input(t, "", files{"kustomization.yaml": "resources: ['" + server.URL + "/base.git//app']"})
	given.AllowRemoteBases = true
	assert.Equal(t, []string{"a"}, names(mustBuild(t, given)))
	left, err := os.ReadDir(clones)
	require.NoError(t, err)
	assert.Empty(t, left)

	given.Files = input(t, "", files{"kustomization.yaml": "resources: ['file://" + repository + "//app']"}).Files
	assert.Contains(t, failure(t, given), "leads out of the source", "a repository on the controller's disk")
}
