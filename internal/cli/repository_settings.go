package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/settings"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// openSettings adds what .inlay.yaml says to what the flags gave, which win.
func (w *workspace) openSettings(ctx context.Context, top string) (err error) {
	options := &w.options
	if options.Settings, err = settings.Read(options.Files, repo.CheckNames); err != nil {
		return err
	}
	options.Existing = append(options.Existing, options.Settings.Existing...)
	w.bySettings = map[v1.ObjectReference]string{}
	for _, source := range options.Settings.Sources {
		if options.Sources[source.Ref] != nil {
			continue
		}
		switch w.bySettings[source.Ref] = source.Folder; {
		case options.Files.IsFolder(source.Folder):
			w.inner[source.Ref], options.Sources[source.Ref] = source.Folder, options.Files.Sub(source.Folder)
		default:
			// It may be a clone that Git ignores.
			folder, err := realFolderIn(top, source.Folder)
			if err == nil {
				options.Sources[source.Ref], err = w.openFolder(ctx, folder, source.Folder)
			}
			if err != nil {
				return fmt.Errorf("%s: sources: %s: %w", source.Position, source.Folder, err)
			}
		}
	}
	return nil
}

// baseOptions gives a base its own sources, existing objects and Kubernetes version, so that a change of those shows.
// It keeps the work tree's if its own do not parse or, with lend, if it has none.
func (w *workspace) baseOptions(files *tree.Tree, root string, lend bool) repo.Options {
	options := w.options
	options.Files, options.Root, options.Sources = files, root, maps.Clone(options.Sources)
	for source, folder := range w.inner {
		// One that the base lacks is likely a clone that Git does not track.
		if files.IsFolder(folder) {
			options.Sources[source] = files.Sub(folder)
		}
	}
	own, err := settings.Read(files, repo.CheckNames)
	if err != nil || lend && files.File(settings.FileName) == nil {
		return options
	}
	byFlags := options.Existing[:len(options.Existing)-len(options.Settings.Existing)]
	options.Existing, options.Settings.KubernetesVersion = slices.Concat(byFlags, own.Existing), own.KubernetesVersion
	for source, folder := range w.bySettings {
		if !slices.ContainsFunc(own.Sources, func(other settings.Source) bool { return other.Ref == source && other.Folder == folder }) {
			delete(options.Sources, source)
		}
	}
	for _, source := range own.Sources {
		if options.Sources[source.Ref] == nil && files.IsFolder(source.Folder) {
			options.Sources[source.Ref] = files.Sub(source.Folder)
		}
	}
	return options
}

func realFolderIn(top, name string) (string, error) {
	top, topErr := filepath.EvalSymlinks(top)
	folder, err := filepath.EvalSymlinks(filepath.Join(top, name))
	if errors.Join(topErr, err) != nil {
		return "", errors.New("is no folder of the repository")
	}
	if _, inside := within(top, folder); !inside {
		return "", errors.New("leads out of the repository; give such a folder with --source")
	}
	return folder, nil
}
