package tree_test

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo/tree"
)

func write(t *testing.T, folder string, files map[string]string) {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(folder, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
}

func git(t *testing.T, folder string, arguments ...string) {
	command := exec.CommandContext(t.Context(), "git", append([]string{"-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"}, arguments...)...)
	command.Env = []string{"HOME=" + t.TempDir()}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func commit(t *testing.T, folder string) {
	git(t, folder, "init")
	git(t, folder, "add", ".")
	git(t, folder, "commit", "--message=a")
}

func fromDisk(t *testing.T, folder string) *tree.Tree {
	files, closer, err := tree.FromDisk(folder, "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, closer.Close()) })
	return files
}

func fromGit(t *testing.T, folder string) *tree.Tree {
	id, err := tree.Commit(t.Context(), folder, "HEAD")
	require.NoError(t, err)
	files, closer, err := tree.FromGit(context.Background(), folder, id)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, closer.Close()) })
	return files
}

func contents(files *tree.Tree) map[string]string {
	all := map[string]string{}
	for _, name := range files.Names() {
		content, err := files.File(name).Read()
		if all[name] = string(content); err != nil {
			all[name] = err.Error()
		}
	}
	return all
}

func TestLinksAreFollowedOnlyInside(t *testing.T) {
	outer := t.TempDir()
	folder := filepath.Join(outer, "repo")
	write(t, outer, map[string]string{"outside": "hush", "repo/base/a b\nc": "a", "repo/module/m": "m"})
	for name, target := range map[string]string{
		"file": "folder/a b\nc", "folder": "base", "base/up": "../..", "out": "../outside", "through": "base/up/outside", "absolute": filepath.Join(outer, "outside"), "loop": "loop", "top": ".",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(folder, name)))
	}
	commit(t, filepath.Join(folder, "module"))
	commit(t, folder)
	require.NoError(t, syscall.Mkfifo(filepath.Join(folder, "pipe.yaml"), 0o600))

	const out, nowhere = "is a symbolic link that leads out of the repository", "is a symbolic link that leads to no file"
	want := map[string]string{
		"base/a b\nc": "a", "file": "a", "folder/a b\nc": "a", "module/m": "m", "base/up": out, "out": out, "through": out, "absolute": out, "loop": nowhere, "top": nowhere,
	}
	assert.Equal(t, want, contents(fromDisk(t, folder)))
	assert.Equal(t, want, contents(fromGit(t, folder)))
	assert.Equal(t, map[string]string{"a b\nc": "a", "up": out}, contents(fromGit(t, filepath.Join(folder, "base"))))
}

func TestAFileIsReadOnceAndOnlyWithinTheLimit(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{"a/b": "first", "huge": ""})
	require.NoError(t, os.Truncate(filepath.Join(folder, "huge"), 65<<20))
	files := fromDisk(t, folder)
	assert.Equal(t, map[string]string{"a/b": "first", "huge": "is larger than the limit of 64 MiB"}, contents(files))
	write(t, folder, map[string]string{"a/b": "second"})
	assert.Equal(t, map[string]string{"b": "first"}, contents(files.AsArtifact("").Sub("a")))
}

func TestAnArtifactLacksWhatIsIgnored(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{
		".sourceignore": "/*\n!/k/apps\n*.md", "k/apps/.sourceignore": "!kept.md", "k/apps/.krmignore": "draft/", "docs/a.yaml": "", "k/apps/a.yaml": "",
		"k/apps/a.md": "", "k/apps/kept.md": "", "k/apps/draft/a.yaml": "x",
	})
	artifact := fromDisk(t, folder).AsArtifact("")
	assert.Equal(t, []string{"k/apps/.krmignore", "k/apps/.sourceignore", "k/apps/a.yaml", "k/apps/kept.md"}, artifact.Names())
	assert.False(t, artifact.IsFolder("docs"))
	listed, err := fs.Glob(artifact, "k/apps/d*")
	require.NoError(t, err)
	assert.Empty(t, listed)
	_, err = fs.ReadFile(artifact, "k/apps/draft/a.yaml")
	require.NoError(t, err, "a kustomization file can still name it")

	plain := tree.New(map[string]*tree.File{"a.png": nil, "b/.sops.yaml": nil, ".github/a.yaml": nil, ".gitignore": nil, "a.yaml": nil})
	assert.Equal(t, []string{"a.yaml"}, plain.AsArtifact("").Names())
	assert.Equal(t, []string{"a.png", "b/.sops.yaml"}, plain.AsArtifact("a.yaml").Names(), "spec.ignore replaces the defaults")
}

func TestARefStaysText(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{"sub/a": "a"})
	commit(t, folder)
	for _, ref := range []string{"", "--all", "--output=made", "$(touch made)", "HEAD; touch made", "^HEAD", "HEAD..HEAD", "HEAD:sub", "absent"} {
		_, err := tree.Commit(t.Context(), folder, ref)
		require.Error(t, err, ref)
	}
	assert.NoFileExists(t, filepath.Join(folder, "made"))

	git(t, folder, "remote", "add", "origin", "https://example.com/a")
	assert.Equal(t, []string{"https://example.com/a"}, tree.Remotes(t.Context(), folder))
	assert.Empty(t, tree.Remotes(t.Context(), filepath.Join(folder, "sub")), "a folder below the top is not the remote's tree")
}

func TestAWorkTreeLacksWhatGitIgnores(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{"a/tracked.key": ""})
	commit(t, folder)
	write(t, folder, map[string]string{".gitignore": "*.key\ncache/", "a/left.key": "", "cache/b": "", "new/b": "", "new/c.key": "", "new/deep/d.key": ""})
	files, closer, err := tree.FromWorkTree(t.Context(), folder, "")
	require.NoError(t, err)
	defer closer.Close()
	assert.Equal(t, []string{".gitignore", "a/tracked.key", "new/b"}, files.Names())
}

func TestOnlyTheLineEndsThatGitMadeAreTakenBack(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{".gitattributes": "marked text eol=crlf\nraw -text", "marked": "a\n", "raw": "a\n", "plain": "a\n", "stored": "a\r\n"})
	commit(t, folder)
	write(t, folder, map[string]string{"marked": "a\r\n", "raw": "a\r\n", "plain": "a\r\n"})
	for setting, plain := range map[string]string{"false": "a\r\n", "yes": "a\n"} {
		git(t, folder, "config", "core.autocrlf", setting)
		files, closer, err := tree.FromWorkTree(t.Context(), folder, "")
		require.NoError(t, err)
		assert.Subset(t, contents(files), map[string]string{"marked": "a\n", "raw": "a\r\n", "plain": plain, "stored": "a\r\n"}, setting)
		require.NoError(t, closer.Close())
	}
}
