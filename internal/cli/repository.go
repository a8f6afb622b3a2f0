package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/remote/sops"
)

// repositoryFlags are the flags of every command that works on a Flux repository.
type repositoryFlags struct {
	path, root                 string
	sources, existing, ageKeys []string
	remoteBases                bool
	render                     *renderFlags
	charts                     *chartFlags
}

func addRepositoryFlags(command *cobra.Command) *repositoryFlags {
	flags := command.Flags()
	f := &repositoryFlags{render: addRenderFlags(flags), charts: addChartFlags(flags)}
	flags.StringVar(&f.path, "path", ".", "the `REPO`, or a folder in it")
	flags.StringVar(&f.root, "root", "", "the `DIR` that the cluster syncs, relative to --path; found if only one could be")
	flags.StringArrayVar(&f.sources, "source", nil, "a folder that stands for a Flux source, as `KIND/NAMESPACE/NAME=DIR`")
	flags.StringArrayVar(&f.existing, "existing", nil, "a `FILE` or folder of objects that the cluster has from elsewhere, such as a substituteFrom Secret")
	flags.StringArrayVar(&f.ageKeys, "age-key-file", nil, "a `FILE` of age keys for SOPS, beside those of SOPS_AGE_KEY_FILE and SOPS_AGE_KEY")
	flags.BoolVar(&f.remoteBases, "remote-bases", false, "let kustomize download files and clone repositories")
	return f
}

// workspace is the folders that a command has opened.
type workspace struct {
	options repo.Options
	// inner has the sources whose folders are in the work tree, with their paths there.
	inner   map[v1.ObjectReference]string
	closers []io.Closer
	// bySettings has the sources that only .inlay.yaml maps, with their folders.
	bySettings map[v1.ObjectReference]string
	// moved says that the top is not the folder that was given.
	moved bool
}

func (w *workspace) close() {
	for _, closer := range w.closers {
		// Nothing was written.
		_ = closer.Close()
	}
}

func (w *workspace) openFolder(ctx context.Context, folder, shownAs string) (*tree.Tree, error) {
	files, closer, err := tree.FromWorkTree(ctx, folder, shownAs)
	if err == nil {
		w.closers = append(w.closers, closer)
	}
	return files, err
}

// silenceKustomize drops the advice on deprecated fields that kustomize prints for each build, with no file's name and in no order.
// The command keeps the standard error that it was given.
func (w *workspace) silenceKustomize(command *cobra.Command) error {
	if command.ErrOrStderr() != os.Stderr {
		return nil
	}
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err == nil {
		os.Stderr, w.closers = nowhere, append(w.closers, nowhere)
		log.SetOutput(nowhere)
	}
	return err
}

// run loads the repository and gives it to work.
func (f *repositoryFlags) run(command *cobra.Command, work func(*repo.Repository) error) error {
	space := &workspace{}
	defer space.close()
	if err := f.open(command, space); err != nil {
		return err
	}
	repository, err := loadRepository(command, space.options)
	if err != nil {
		return err
	}
	return work(repository)
}

func (f *repositoryFlags) open(command *cobra.Command, space *workspace) (err error) {
	options := &space.options
	if err := space.silenceKustomize(command); err != nil {
		return err
	}
	if err := f.findTop(command, space); err != nil {
		return err
	}
	if f.root != "" {
		root, inside := within(f.path, f.root)
		if !filepath.IsAbs(f.root) {
			root, inside = filepath.ToSlash(filepath.Clean(f.root)), filepath.IsLocal(f.root)
		}
		if options.Root = root; !inside {
			return usagef("--root: %s is not inside --path", f.root)
		}
	}
	if options.Render, err = f.render.load(command); err != nil {
		return err
	}
	if options.Render.AgeKeys, err = f.readAgeKeys(); err != nil {
		return err
	}
	if options.Charts, err = f.charts.load(command); err != nil {
		return err
	}
	options.RemoteBases = f.remoteBases
	options.Remotes = sync.OnceValue(func() []string { return tree.Remotes(command.Context(), f.path) })
	var faults []error
	if options.Existing, faults = manifests.Read(f.existing, command.InOrStdin()); len(faults) > 0 {
		return errors.Join(faults...)
	}
	for i, object := range options.Existing {
		if name, inside := within(f.path, object.Position.File); inside {
			options.Existing[i].Position.File = name
		}
	}
	if err := f.openSources(command.Context(), space); err != nil {
		return err
	}
	return space.openSettings(command.Context(), f.path)
}

func (f *repositoryFlags) openSources(ctx context.Context, space *workspace) (err error) {
	space.options.Sources, space.inner = map[v1.ObjectReference]*tree.Tree{}, map[v1.ObjectReference]string{}
	for _, mapping := range f.sources {
		source, folder, _ := strings.Cut(mapping, "=")
		parts := strings.Split(source, "/")
		if len(parts) != 3 || slices.Contains(parts, "") || folder == "" {
			return usagef("--source: %q is not KIND/NAMESPACE/NAME=DIR", mapping)
		}
		ref := v1.ObjectReference{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
		if !artifact.IsSource(ref.Kind) && ref.Kind != "HelmChart" {
			return usagef("--source: the kind must be GitRepository, OCIRepository, Bucket, ExternalArtifact or HelmChart, not %q", ref.Kind)
		}
		if name, inside := within(f.path, folder); inside && space.options.Files.IsFolder(name) {
			space.inner[ref], space.options.Sources[ref] = name, space.options.Files.Sub(name)
		} else if space.options.Sources[ref], err = space.openFolder(ctx, folder, filepath.ToSlash(folder)); err != nil {
			return fmt.Errorf("--source: %w", err)
		}
	}
	return nil
}

// within gives the path of name in folder, if it is there.
func within(folder, name string) (string, bool) {
	folder, folderErr := filepath.Abs(folder)
	name, nameErr := filepath.Abs(name)
	relative, err := filepath.Rel(folder, name)
	return filepath.ToSlash(relative), errors.Join(folderErr, nameErr, err) == nil && filepath.IsLocal(relative)
}

// readAgeKeys gives them as a keys Secret has them, or nil. Its errors show no path, since a key is sometimes given in a path's place.
func (f *repositoryFlags) readAgeKeys() (map[string][]byte, error) {
	keys, paths := map[string][]byte{}, map[string]string{"SOPS_AGE_KEY_FILE": os.Getenv("SOPS_AGE_KEY_FILE")}
	for i, path := range f.ageKeys {
		paths[fmt.Sprintf("--age-key-file number %d", i+1)] = path
	}
	if text := os.Getenv("SOPS_AGE_KEY"); text != "" {
		keys["SOPS_AGE_KEY.agekey"] = []byte(text)
	}
	for _, origin := range slices.Sorted(maps.Keys(paths)) {
		content, err := os.ReadFile(paths[origin])
		switch {
		case err == nil:
			keys[origin+".agekey"] = content
		case strings.HasPrefix(origin, "--") || paths[origin] != "" && !errors.Is(err, os.ErrNotExist):
			// A repository's own settings often name a key file that only its owner has.
			return nil, fmt.Errorf("%s: %w", origin, errors.Unwrap(err))
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	if _, err := sops.NewKeyring(keys, sops.Options{}); err != nil {
		return nil, errors.New(strings.Replace(err.Error(), ".agekey", "", 1))
	}
	return keys, nil
}

func loadRepository(command *cobra.Command, options repo.Options) (*repo.Repository, error) {
	repositoryPace.start()
	progress := newProgress(command.ErrOrStderr())
	defer progress.clear()
	options.Progress = progress.show
	repository, err := repo.Load(command.Context(), options)
	if _, ambiguous := errors.AsType[*repo.RootsError](err); ambiguous {
		return nil, usageError{err}
	}
	if progress.clear(); err == nil {
		err = checkForFlux(command, options, repository)
	}
	if err == nil && repository.MissesAllPaths() {
		command.PrintErrln("note: no Kustomization's spec.path is in --path, which must be the repository's top; give the cluster's folder with --root")
	}
	return repository, err
}
