// Package repo works out what a cluster gets from a Flux repository, with no cluster.
//
// Load builds the root, and then each Kustomization and ResourceSet that appears, with the controller's own code.
// One is built again when what it reads has changed, until nothing does.
//
// Whatever is built from a secret is built twice: as it is, and as a twin that gets placeholders in the secrets' place.
// All that is shown comes from the twin, so no function, patch or template can carry a value into the output.
package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/offline/repo/settings"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/remote/sops"
)

// Options says what to load.
type Options struct {
	// Files is the work tree.
	Files *tree.Tree
	// Root is the folder that the cluster syncs. If it is empty, Load finds it.
	Root string
	// Settings are those of .inlay.yaml. The caller has added its sources and objects to Sources and Existing.
	Settings settings.Settings
	// Near is the folder that the user is in, which may settle which of several roots is meant.
	Near string
	// Remotes gives the URLs that the work tree stands for. It may be nil.
	Remotes func() []string
	// Sources gives the files of Flux sources, and wins over all else.
	Sources map[v1.ObjectReference]*tree.Tree
	// Existing are objects that the cluster has from elsewhere. They can be referred to, and are not listed.
	Existing []manifests.Object
	// Render's keys, Fetch and ShowSecrets hold for Kustomizations too.
	Render render.Options
	// RemoteBases lets kustomize download files and clone repositories.
	RemoteBases bool
	// Charts, if set, has HelmReleases rendered.
	Charts *Charts
	// Progress, if set, is told of each finished build. It is called from one goroutine at a time.
	Progress func(done, known int)
}

// Repository is what one cluster gets.
type Repository struct {
	Root string
	// Units has parents before their children, and siblings in the order of their names.
	Units []*Unit

	snapshot *snapshot
}

// Load fails only if there is nothing to build. The faults of what it builds are the Units' findings.
func Load(ctx context.Context, options Options) (*Repository, error) {
	go build.Prepare()
	go render.Prepare()
	if options.Charts != nil {
		go chart.Prepare()
	}
	l := newLoader(options)
	closeKeyring, err := l.openKeyring()
	if err != nil {
		return nil, err
	}
	defer closeKeyring()
	if err := l.createRoot(ctx); err != nil {
		return nil, err
	}
	return l.settle(ctx)
}

func (l *loader) openKeyring() (closeKeyring func(), err error) {
	given := l.options.Render
	if len(given.AgeKeys) == 0 && !given.Fetch {
		return func() {}, nil
	}
	l.keyring, err = sops.NewKeyring(given.AgeKeys, sops.Options{Ambient: given.Fetch, SkipMAC: true})
	return func() { l.keyring.Close() }, err
}

func (l *loader) settle(ctx context.Context) (*Repository, error) {
	snapshot, err := l.buildUntilStable(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.close()
	repository := &Repository{Root: l.folder, Units: snapshot.listed(), snapshot: snapshot}
	inParallel(repository.Units, func(unit *Unit) { snapshot.finish(ctx, unit) })
	return repository, context.Cause(ctx)
}

// MissesAllPaths reports whether Kustomizations take folders from the work tree and none is there, as when that is not the repository's top.
func (r *Repository) MissesAllPaths() (misses bool) {
	for _, unit := range r.Units {
		if unit == r.snapshot.root || unit.plan.files == nil || unit.State == Skipped || !r.snapshot.source(sourceOf(unit.plan.actual, unit.key.Cluster), 0).isWorkTree {
			continue
		}
		if misses = !unit.plan.files.IsFolder(build.Folder(unit.plan.actual.Spec.Path)); !misses {
			break
		}
	}
	return misses
}

// Objects lists what the Units apply, and then the targets of their ExternalSecrets.
func Objects(units []*Unit) (objects []*Object) {
	for _, unit := range units {
		objects = append(objects, unit.Objects...)
	}
	for _, unit := range units {
		objects = append(objects, unit.Targets...)
	}
	return objects
}

func (u *Unit) isCalled(name string) bool {
	return name == u.ID.Name || name == u.ID.Path() || strings.EqualFold(name, u.ID.Kind+"/"+u.ID.Path())
}

// Find takes NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME. A Kustomization comes before anything else of that name.
func (r *Repository) Find(name string) (*Unit, error) {
	found := slices.DeleteFunc(slices.Clone(r.Units), func(unit *Unit) bool { return !unit.isCalled(name) })
	if slices.ContainsFunc(found, (*Unit).isKustomization) {
		found = slices.DeleteFunc(found, func(unit *Unit) bool { return !unit.isKustomization() })
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%s leads to no Kustomization %q; inlay get lists them", r.Root, name)
	case 1:
		return found[0], nil
	}
	names := make([]string, len(found))
	for i, unit := range found {
		names[i] = unit.ID.Path()
	}
	return nil, fmt.Errorf("%q could be any of %q", name, names)
}
