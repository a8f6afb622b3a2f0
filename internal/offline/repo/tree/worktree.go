package tree

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

func isWorkTree(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// FromWorkTree is FromDisk, but gives the top of a Git work tree as a commit would have it:
// without what Git ignores, and without the CRLF that Git made. Where Git fails, the files count as they are.
func FromWorkTree(ctx context.Context, folder, shownAs string) (*Tree, io.Closer, error) {
	if !isWorkTree(folder) {
		return FromDisk(folder, shownAs)
	}
	ignored := map[string]bool{}
	for _, name := range listFiles(ctx, folder, "--others", "--ignored", "--directory", "--exclude-per-directory=.gitignore") {
		ignored[strings.TrimSuffix(name, "/")] = name != "./"
	}
	// Git reads every file to answer, so it is asked only once one has CRLF.
	converted := sync.OnceValue(func() map[string]bool { return convertedFiles(ctx, folder) })
	return fromDisk(folder, shownAs, ignored, func(name string, content []byte) []byte {
		if bytes.Contains(content, []byte("\r\n")) && converted()[name] {
			return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
		}
		return content
	})
}

func listFiles(ctx context.Context, folder string, options ...string) []string {
	// Git would start the monitor, which writes into the repository.
	output, _ := gitOutput(ctx, folder, append([]string{"-c", "core.fsmonitor=false", "ls-files", "-z"}, options...)...)
	return strings.Split(output, "\x00")
}

// convertedFiles gives those that Git stores with LF and would store so again, by an attribute or by core.autocrlf.
func convertedFiles(ctx context.Context, folder string) map[string]bool {
	setting, _ := gitOutput(ctx, folder, "config", "--type=bool-or-str", "core.autocrlf")
	automatic := setting == "true\n" || setting == "input\n"
	converted := map[string]bool{}
	for _, entry := range listFiles(ctx, folder, "--eol") {
		state, name, _ := strings.Cut(entry, "\t")
		converted[name] = strings.HasPrefix(state, "i/lf") && (strings.Contains(state, "attr/text") || automatic && !strings.Contains(state, "attr/-text"))
	}
	return converted
}
