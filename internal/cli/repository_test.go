package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	fleet    = "../offline/repo/testdata/fleet"
	fleetKey = "../offline/repo/testdata/fleet-key.txt"
)

// copyFleet gives a function that runs a command on a copy of the fixture's production cluster, with none of the developer's keys.
func copyFleet(t *testing.T) (folder string, run func(args ...string) (stdout, stderr string, code int)) {
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", "")
	folder = t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(fleet)))
	return folder, func(args ...string) (string, string, int) {
		return runOffline(t, "", append([]string{args[0], "--path", folder, "--root", "./clusters/production/"}, args[1:]...)...)
	}
}

func putFile(t *testing.T, folder, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
}

func TestRepositoryCommandsRefuseWrongUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"--root clusters/edge\ninlay:   --root clusters/production": {"get"},
		"is not inside --path":           {"build", "--root", "../.."},
		"is not KIND/NAMESPACE/NAME=DIR": {"build", "--source", "vendor=."},
		"the kind must be":               {"build", "--source", "git/a/b=."},
		"must be text, junit or github":  {"test", "-o", "yaml"},
		`"base" not set`:                 {"diff"},
	} {
		stdout, stderr, code := runOffline(t, "", append(args, "--path", fleet)...)
		assert.Equal(t, exitUsage, code, want)
		assert.Contains(t, stderr, want)
		assert.Empty(t, stdout, want)
	}
}

func TestGetAndBuild(t *testing.T) {
	_, run := copyFleet(t)
	stdout, _, code := run("get")
	assert.Zero(t, code)
	assert.Regexp(t, `fleet-blog/blog +built +1 +flux-system/apps +GitRepository/flux-system/flux-system +workloads/blog +flux-system/shop\n`, stdout)
	assert.Regexp(t, `flux-system/apps +DOMAIN +Secret cluster-secrets\n`, stdout)
	stdout, _, _ = run("get", "-o", "tree")
	assert.Contains(t, stdout, "│   ├── fleet-blog/blog (workloads/blog, built, 1 object)\n│   │       depends on flux-system/shop\n")
	stdout, _, _ = run("get", "-o", "json")
	assert.Equal(t, "flux-system/apps", gjson.Get(stdout, `#(name=="blog").parent`).String())

	stdout, _, code = run("build", "flux-system/shop", "-o", "json")
	assert.Zero(t, code)
	assert.JSONEq(t, `["Deployment", "ExternalSecret", "Secret", "Secret"]`, gjson.Get(stdout, "items.#.kind").Raw)
	_, stderr, code := run("build", "absent")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, `no Kustomization "absent"`)

	vendor := t.TempDir()
	putFile(t, vendor, "a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: bought}}")
	_, stderr, code = run("build", "--root", "clusters/edge")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "flux-system/vendor is skipped")
	stdout, _, _ = run("build", "--root", "clusters/edge", "--source", "OCIRepository/flux-system/vendor="+vendor)
	assert.Contains(t, stdout, "name: bought")
}

func TestAgeKeysComeFromAFlagOrTheEnvironment(t *testing.T) {
	_, run := copyFleet(t)
	const value = "shop.hush-domain.example"
	stdout, stderr, _ := run("build", "--age-key-file", fleetKey)
	assert.NotContains(t, stdout+stderr, "hush")
	assert.Contains(t, stdout, "shop.<masked>")

	key, err := os.ReadFile(fleetKey)
	require.NoError(t, err)
	for variable, text := range map[string]string{"SOPS_AGE_KEY": string(key), "SOPS_AGE_KEY_FILE": fleetKey} {
		t.Setenv(variable, text)
		stdout, _, _ = run("build", "--show-secrets")
		assert.Contains(t, stdout, value, variable)
		t.Setenv(variable, "")
	}

	_, stderr, code := run("build", "--age-key-file", "AGE-SECRET-KEY-HUSH")
	assert.Equal(t, exitFailed, code)
	assert.Equal(t, "inlay: --age-key-file number 1: no such file or directory\n", stderr)
}

func TestOnlyStrictFailsOnWarnings(t *testing.T) {
	folder, run := copyFleet(t)
	putFile(t, folder, "left.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: left}}")
	stdout, _, code := run("test")
	assert.Zero(t, code)
	assert.Regexp(t, `^left.yaml:1: warning: .*\n5 built, 0 failed, 0 skipped: 0 errors, 1 warning\n$`, stdout)
	stdout, _, code = run("test", "--strict", "-o", "github")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stdout, "::error file=left.yaml,line=1,")

	putFile(t, folder, "workloads/blog/bad.yaml", "a: b: c")
	stdout, _, code = run("test", "-o", "junit")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stdout, `file="workloads/blog/bad.yaml" line="1"`)
	stdout, stderr, code := run("build")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, "inlay: workloads/blog/bad.yaml:1: Kustomization fleet-blog/blog: invalid YAML")
	assert.Contains(t, stdout, "kind: Deployment", "the others are printed")
}

func TestAPathBelowTheTopLeadsToIt(t *testing.T) {
	folder, run := copyFleet(t)
	want, stderr, _ := run("get")
	assert.NotContains(t, stderr, "repository's top")
	stdout, stderr, code := run("get", "--path", filepath.Join(folder, "clusters/production"), "--root", ".")
	assert.Zero(t, code)
	assert.Equal(t, want, stdout)
	assert.Contains(t, stderr, "repository's top")
}

func modificationTimes(t *testing.T, folder string) map[string]time.Time {
	times := map[string]time.Time{}
	require.NoError(t, filepath.Walk(folder, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			times[name] = info.ModTime()
		}
		return err
	}))
	return times
}

func TestDiffAgainstARefOrAFolder(t *testing.T) {
	folder, run := copyFleet(t)
	for _, arguments := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit --message=a"} {
		git := exec.CommandContext(t.Context(), "git", strings.Fields(arguments)...)
		git.Dir, git.Env = folder, []string{"HOME=" + t.TempDir()}
		require.NoError(t, git.Run())
	}
	stdout, _, code := run("diff", "--base", "HEAD", "--exit-code")
	assert.Zero(t, code)
	assert.Equal(t, "No changes.\n", stdout)

	putFile(t, folder, "workloads/blog/pages/about.yml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {title: Us}}")
	before := modificationTimes(t, folder)
	for _, base := range []string{"HEAD", fleet} {
		stdout, _, code = run("diff", "--base", base, "-o", "json")
		assert.Zero(t, code)
		assert.JSONEq(t, `{"errors": [], "changes": [{"action": "changed", "kind": "ConfigMap", "namespace": "fleet-blog", "name": "about", "owner": "Kustomization fleet-blog/blog",
			"fields": [{"action": "changed", "path": "data.title", "before": "About", "after": "Us"}]}]}`, stdout)
	}
	assert.Equal(t, before, modificationTimes(t, folder), "nothing is written into the tree or its .git")

	stdout, _, code = run("diff", "--base", "HEAD", "--exit-code", "--color", "always")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stdout, "\x1b[31m-   About")
	stdout, stderr, code := run("diff", "--base", t.TempDir(), "-o", "markdown")
	assert.Zero(t, code)
	assert.Contains(t, stdout, "18 added, 0 changed, 0 removed.")
	assert.Contains(t, stderr, "so all is new")
	_, stderr, code = run("diff", "--base", "absent")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, "it is no folder, and git knows no such commit")
}

func TestProgressShowsOnlyOnATerminalAndLeavesNothing(t *testing.T) {
	var text strings.Builder
	for _, line := range []*progress{newProgress(&text), {out: &text}} {
		line.show(1, 2)
		line.clear()
	}
	assert.Equal(t, "\rBuilding: 1 of 2\x1b[K\r\x1b[K", text.String())
}
