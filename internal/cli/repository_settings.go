package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/settings"
)

// openSettings adds what .inlay.yaml says to what the flags gave, which win.
func (w *workspace) openSettings(ctx context.Context, top string) (err error) {
	options := &w.options
	if options.Settings, err = settings.Read(options.Files, repo.CheckNames); err != nil {
		return err
	}
	options.Existing = append(options.Existing, options.Settings.Existing...)
	for _, source := range options.Settings.Sources {
		switch {
		case options.Sources[source.Ref] != nil:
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
