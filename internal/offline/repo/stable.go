package repo

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/client-go/util/workqueue"

	"inlay.dev/inlay/internal/offline/repo/resourceset"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/pkg/template"
)

const (
	// maxBuilds ends a Unit that depends on its own output, and maxDepth and maxUnits one that applies itself under ever new names.
	maxBuilds, maxDepth, maxUnits = 16, 32, 20_000
)

var errUnstable = errors.New("it never settles: each build changes its own definition or variables")

// loader is what lasts from one round of builds to the next.
type loader struct {
	options Options
	keyring *sops.Keyring
	// scan reads the work tree as source-controller would serve it.
	scan *scanner
	// root stands for whatever applies the root folder: Flux's bootstrap, its operator, or a person.
	root   *Unit
	folder string
	// rootFiles holds the kustomization file for a root folder that has none.
	rootFiles map[string][]byte
	// successor is the Kustomization in the root folder that applies that folder, if there is one.
	successor *Object
	// rootSources are the sources that the root is synced from, for which the work tree stands.
	rootSources map[ID]bool
	existing    []*Object
	known       map[ID]*Unit

	apis         servedAPIs
	madeReleases memo[*Object, *Object]

	trees     memo[treeKey, source]
	validated memo[*Object, error]
	crdTypes  memo[crdVersion, template.Schema]
	parsed    sync.Map
	done      int
}

func newLoader(options Options) *loader {
	l := &loader{options: options, known: map[ID]*Unit{}}
	l.rootSources = map[ID]bool{{"", sourceGroup, gitKind, homeNamespace, homeNamespace}: true}
	l.options.Render.Steady = true
	l.scan = &scanner{loader: l, files: l.artifact(options.Files, "").files}
	for _, given := range options.Existing {
		actual := given.DeepCopy()
		object := l.newObject(actual, withoutValues(actual), "", homeNamespace)
		object.origin = fixed(given.Position)
		l.existing = append(l.existing, object)
	}
	return l
}

// buildUntilStable builds in rounds. A Unit that lacks something waits as long as any other can be built, since that may bring it.
func (l *loader) buildUntilStable(ctx context.Context) (*snapshot, error) {
	for {
		units, err := l.discover()
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		w := l.newSnapshot(units)
		if l.options.Charts != nil {
			l.apis.add(w.objects)
		}
		due, plans := w.due(ctx)
		if len(due) == 0 {
			return w, nil
		}
		w.close()

		var progress sync.Mutex
		known := l.done + len(plans)
		inParallel(due, func(unit *Unit) {
			w.build(ctx, unit, plans[unit])
			progress.Lock()
			defer progress.Unlock()
			if l.done++; l.options.Progress != nil {
				l.options.Progress(l.done, known)
			}
		})
		if slices.Contains(due, l.root) {
			l.successor = l.newSnapshot(units[:1]).findSuccessor()
		}
	}
}

// due gives the Units to build next, and the plans of all whose last build is out of date.
func (w *snapshot) due(ctx context.Context) ([]*Unit, map[*Unit]*plan) {
	plans := map[*Unit]*plan{}
	for _, unit := range w.units {
		if next := w.plan(ctx, unit); unit.plan != nil && next.sameBuild(unit.plan) && unit.crds.holds(w.crds) && w.apisHold(unit) || unit.builds > maxBuilds {
			unit.plan = next
		} else {
			plans[unit] = next
		}
	}
	var ready, waiting []*Unit
	for _, unit := range w.units {
		blocked := plans[unit] == nil
		for above := unit.Parent; above != nil && !blocked; above = above.Parent {
			blocked = plans[above] != nil
		}
		switch {
		case blocked:
		case plans[unit].waits:
			waiting = append(waiting, unit)
		default:
			ready = append(ready, unit)
		}
	}
	if len(ready) == 0 {
		return waiting, plans
	}
	return ready, plans
}

func (w *snapshot) build(ctx context.Context, unit *Unit, plan *plan) {
	unit.plan, unit.crds = plan, nil
	switch unit.builds++; {
	case unit.builds > maxBuilds:
		unit.outcome = failure(nil, errUnstable)
	case plan.fault != nil:
		unit.outcome = &outcome{faults: []fault{*plan.fault}}
	case plan.skip != "":
		unit.outcome = &outcome{skipped: true, lacks: plan.skip}
	case unit.IsRelease():
		unit.outcome = w.install(ctx, unit)
	case unit.isKustomization():
		unit.crds = &crdUse{cluster: unit.parsed.cluster, known: w.crds, types: &w.crdTypes}
		unit.outcome = w.kustomize(ctx, unit)
	default:
		unit.outcome = w.expand(unit)
	}
}

// discover lists the Units that the last builds lead to. Where two define one, the first holds, but any other wins over the root.
func (l *loader) discover() ([]*Unit, error) {
	units, depths := []*Unit{l.root}, map[*Unit]int{}
	for i := 0; i < len(units); i++ {
		parent := units[i]
		for _, object := range l.definitions(parent) {
			unit := l.known[object.key]
			if unit == nil {
				unit = &Unit{key: object.key}
				l.known[object.key] = unit
			}
			switch {
			case depths[unit] == 0:
				unit.Definition, unit.Parent, depths[unit] = object, parent, depths[parent]+1
				units = append(units, unit)
			case unit.Definition.Owner == l.root:
				if unit.Definition = object; !parent.Within(unit) {
					unit.Parent = parent
				}
			}
		}
		if len(units) > maxUnits || depths[parent] > maxDepth {
			return nil, fmt.Errorf("%s: Kustomizations may be nested %d deep, and number %d; does one apply itself under a new name?",
				parent.Definition.Position(""), maxDepth, maxUnits)
		}
	}
	return units, nil
}

func (l *loader) definitions(parent *Unit) (found []*Object) {
	if parent == l.root && l.successor != nil {
		return []*Object{l.successor}
	}
	for _, object := range parent.built() {
		if object.is(kustomizev1.GroupVersion.Group, kustomizev1.KustomizationKind) || object.is(resourceset.Group, resourceset.Kind) {
			found = append(found, object)
		}
	}
	return append(found, l.releaseDefinitions(parent)...)
}

func inParallel[T any](items []T, work func(T)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(items), func(i int) { work(items[i]) })
}

// memo computes each key's value once. It is safe for concurrent use.
type memo[K comparable, V any] struct{ functions sync.Map }

func (m *memo[K, V]) get(key K, compute func() V) V {
	once, _ := m.functions.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() V)()
}

// treeKey says how a tree was derived, so that the same recipe gives the same tree in each round.
type treeKey struct {
	from   *tree.Tree
	recipe string
}
