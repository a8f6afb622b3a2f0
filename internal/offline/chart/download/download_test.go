package download_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/chart/download"
	"inlay.dev/inlay/internal/testenv/charttest"
)

const password = "hush-hush"

// logIn gives Helm a folder of settings with these files.
func logIn(t *testing.T, files map[string]string) {
	folder := charttest.Write(t, files)
	t.Setenv("HELM_CONFIG_HOME", folder)
	t.Setenv("DOCKER_CONFIG", folder)
	t.Setenv("HELM_REGISTRY_CONFIG", "")
	t.Setenv("HELM_REPOSITORY_CONFIG", "")
}

func repositoryLogin(address, password string) string {
	return fmt.Sprintf("repositories: [{name: a, url: %q, username: user, password: %s}]", address, password)
}

func TestDownloadsAreCheckedAndCached(t *testing.T) {
	packages, folder := t.TempDir(), charttest.Write(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}"})
	for _, version := range []string{"1.9.0", "1.10.0+x", "2.0.0"} {
		charttest.Helm(t, "package", folder, "-d", packages, "--version", version)
	}
	want, err := os.ReadFile(filepath.Join(packages, "a-1.10.0+x.tgz"))
	require.NoError(t, err)
	index, registry := charttest.Repository(t, packages), charttest.Registry(t, packages)
	logins := func(password string) map[string]string {
		return map[string]string{
			"repositories.yaml":    repositoryLogin(index.URL+"/", password),
			"registry/config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Host(), base64.StdEncoding.EncodeToString([]byte("user:"+password))),
		}
	}
	for server, address := range map[*charttest.Server]string{index: index.URL, registry: "oci://" + registry.Host() + "/charts"} {
		options, ref := download.Options{Cache: t.TempDir()}, download.InRepository(address, "a", "1.x")
		ref.PlainHTTP = true
		get := func() (archive download.Archive, requests int64, err error) {
			server.Requests.Store(0)
			archive, err = download.New(options).Get(t.Context(), ref)
			return archive, server.Requests.Load(), err
		}
		server.Password.Store(new(password))
		logIn(t, logins("hush-wrong"))
		_, _, err := get()
		require.ErrorContains(t, err, "401 Unauthorized; log in with helm")
		assert.NotContains(t, err.Error(), "hush")

		logIn(t, logins(password))
		for _, step := range []string{"cold", "warm", "damaged", "refresh"} {
			if options.Refresh = step == "refresh"; step == "damaged" {
				cached, _ := filepath.Glob(filepath.Join(options.Cache, "archives", "*"))
				require.NoError(t, os.WriteFile(cached[0], []byte("other"), 0o600))
			}
			var progress []string
			options.Progress = func(done, started int) { progress = append(progress, fmt.Sprint(done, "/", started)) }
			archive, requests, err := get()
			require.NoError(t, err, step)
			assert.Equal(t, step == "warm", len(progress) == 0, step)
			if step == "cold" {
				assert.Equal(t, []string{"0/1", "1/1"}, progress)
			}
			assert.Equal(t, want, archive.Content, step)
			assert.Equal(t, step == "warm", requests == 0, step)
		}
		require.NoError(t, filepath.WalkDir(options.Cache, func(name string, entry fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(name); !entry.IsDir() && string(content) != string(want) {
				assert.Regexp(t, `^\{"digest":"sha256:\w+"(,"manifest":"sha256:\w+","tag":"1.10.0_x")?\}$`, string(content))
			}
			return err
		}))
		if server == registry {
			archive, _, _ := get()
			ref.Version, ref.Digest = "", archive.Manifest.String()
			archive, _, err = get()
			require.NoError(t, err)
			assert.Equal(t, want, archive.Content)
		}
		ref.Version, ref.Digest = "3.0.0", ""
		_, _, err = get()
		require.ErrorContains(t, err, "no version matches 3.0.0")
	}
}

func TestAHelmRepositoryIsNotTrusted(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		if r.URL.Path == "/huge" {
			_, _ = w.Write(make([]byte, 33<<20))
		}
		_, _ = w.Write([]byte("content"))
	}))
	defer other.Close()
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/index.yaml" {
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusFound)
			return
		}
		fmt.Fprintf(w, `entries: {elsewhere: [{version: 1.0.0, urls: [%q]}], moved: [{version: 1.0.0, urls: [a]}], huge: [{version: 1.0.0, urls: [huge]}],
  swapped: [{version: 1.0.0, urls: [a], digest: %s}], escaping: [{version: 1.0.0, urls: [a], digest: ../../a}]}`, other.URL, strings.Repeat("a", 64))
	}))
	defer index.Close()
	logIn(t, map[string]string{"repositories.yaml": repositoryLogin(index.URL, password)})
	for name, want := range map[string]string{"elsewhere": "", "moved": "", "huge": "larger than the limit", "swapped": "should have sha256:aaaa", "escaping": "digest that it lists is not valid"} {
		cache := t.TempDir()
		_, err := download.New(download.Options{Cache: cache}).Get(t.Context(), download.InRepository(index.URL, name, ""))
		if want == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, want)
			assert.NoDirExists(t, filepath.Join(cache, "archives"), name)
		}
	}
}
