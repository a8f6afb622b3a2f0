package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/offline/repo/top"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// openTop opens the folder that the Kustomizations' paths start from, which is the given one, one above it or, if mayDescend, one below.
func (w *workspace) openTop(command *cobra.Command, given string, mayDescend bool) (folder string, files *tree.Tree, err error) {
	if files, err = w.openFolder(command.Context(), given, ""); err != nil {
		return "", nil, err
	}
	folder = top.Above(given, files)
	if filepath.Clean(folder) == filepath.Clean(given) {
		// Settings have paths that start from their own folder.
		if !mayDescend || files.File(".inlay.yaml") != nil {
			return given, files, nil
		}
		inner, found := top.Below(files)
		if !found {
			return given, files, nil
		}
		folder = filepath.Join(given, inner)
	}
	command.PrintErrf("note: the Kustomizations' paths start from %s, so that is the repository's top\n", report.Printable(folder))
	files, err = w.openFolder(command.Context(), folder, "")
	return folder, files, err
}

// findTop opens the work tree, and makes --path and --root say where it was found.
func (f *repositoryFlags) findTop(command *cobra.Command, space *workspace) error {
	given := f.path
	folder, files, err := space.openTop(command, given, len(f.sources) == 0)
	if err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	f.path, space.options.Files, space.moved = folder, files, folder != given
	if near, inside := within(folder, given); inside {
		space.options.Near = near
	}
	// The root may be given from either folder.
	if _, err := os.Stat(filepath.Join(given, f.root)); err == nil && f.root != "" && folder != given && !filepath.IsAbs(f.root) {
		f.root, _ = within(folder, filepath.Join(given, f.root))
	}
	return nil
}

// checkForFlux refuses to take a repository that Flux does not sync for a folder of plain manifests, unless it builds as one.
func checkForFlux(command *cobra.Command, options repo.Options, repository *repo.Repository) error {
	const message = "the repository has no Flux Kustomization"
	switch {
	case options.Root != "" || len(repository.Units) != 1 || top.HasFlux(options.Files):
	case top.HasArgo(options.Files):
		return fmt.Errorf("%s, and Argo CD's Applications are not built; to build one folder, name it with --root", message)
	case repository.Units[0].State == repo.Failed:
		return fmt.Errorf("%s; to build one folder, name it with --root", message)
	default:
		command.PrintErrf("note: %s, so its top is built as a folder of manifests\n", message)
	}
	return nil
}
