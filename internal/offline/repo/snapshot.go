package repo

import (
	"slices"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
)

// homeNamespace is where Flux is installed, and where an object at the top that names no namespace is looked for.
const homeNamespace = "flux-system"

// snapshot is the clusters as one round of builds left them.
type snapshot struct {
	*loader
	units []*Unit
	live  map[ID]*Unit
	// objects has each object once.
	objects []*Object
	byKey   map[ID]*Object
	// groups has the objects of a cluster, kind and namespace under an ID with no name, and those of one name under one with no namespace.
	groups, byName map[ID][]*Object
	// crds has each CRD under its crdID.
	crds map[ID]*Object
	// writers has the ExternalSecrets under the ID of their target, with no namespace.
	writers map[ID][]*Object
	// secretStores are the stores that have a secret in their settings, which an error may quote.
	secretStores []*Object
	// recipes has the generated artifacts. It lacks those of the generators that are unexpanded or have a fault in their pathPattern.
	recipes       map[ID]recipe
	unexpanded    []*Object
	patternFaults map[*Object]string

	renderers memo[rendererKey, *renderer]
	rendered  memo[*Object, rendering]
	// sealed holds the encrypted files of sources, for SOPS stores.
	sealed  memo[ID, map[string][]byte]
	closers []func()
	mutex   sync.Mutex
	lost    func() map[ID]bool
	unread  func() map[string]bool
}

func (l *loader) newSnapshot(units []*Unit) *snapshot {
	w := &snapshot{loader: l, units: units, byKey: map[ID]*Object{}, groups: map[ID][]*Object{}, byName: map[ID][]*Object{}, writers: map[ID][]*Object{}}
	w.live, w.crds = map[ID]*Unit{}, map[ID]*Object{}
	for _, unit := range units {
		w.live[unit.key] = unit
	}
	w.lost, w.unread = sync.OnceValue(w.findLost), sync.OnceValue(w.findUnread)
	// The root has the objects of its folder without what a Kustomization of that folder does to them.
	for _, unit := range slices.Concat(units[1:], units[:1]) {
		w.add(unit.built())
	}
	w.add(l.existing)
	w.findRecipes()
	return w
}

func (w *snapshot) add(objects []*Object) {
	for _, object := range objects {
		if w.byKey[object.key] != nil {
			continue
		}
		w.byKey[object.key], w.objects = object, append(w.objects, object)
		switch group, sameName := object.key.withName(""), object.key.withNamespace(""); object.key.Group {
		case "":
			w.byName[sameName] = append(w.byName[sameName], object)
		case resourceset.Group:
			w.groups[group] = append(w.groups[group], object)
		}
		if kind, isCRD := schemas.DefinedBy(object.Real); isCRD {
			w.crds[crdID(object.key.Cluster, kind)] = object
		}
		if isStore(object) && object.hasSecrets() {
			w.secretStores = append(w.secretStores, object)
		}
		if target, writes := targetOf(object); writes {
			w.writers[target] = append(w.writers[target], object)
		}
	}
}

func (id ID) withName(name string) ID           { id.Name = name; return id }
func (id ID) withNamespace(namespace string) ID { id.Namespace = namespace; return id }

func (w *snapshot) close() {
	for _, closeRenderer := range w.closers {
		closeRenderer()
	}
}

// findLost gives the kinds and names in the files of the Units that are not whole. Their absence is no further fault.
func (w *snapshot) findLost() map[ID]bool {
	lost := map[ID]bool{}
	for _, unit := range w.units {
		if unit.outcome == nil || len(unit.outcome.faults) == 0 && unit.outcome.lacks == "" {
			continue
		}
		for _, file := range w.wouldRead(unit) {
			for _, found := range w.parse(file).objects() {
				object := &Object{Real: found.Unstructured, key: idOf(found.Unstructured, "")}
				lost[ID{Kind: object.key.Kind, Name: object.key.Name}] = true
				if target, writes := targetOf(object); writes {
					lost[ID{Kind: target.Kind, Name: target.Name}] = true
				}
			}
		}
	}
	return lost
}

func (w *snapshot) isLost(id ID) bool { return w.lost()[ID{Kind: id.Kind, Name: id.Name}] }

// listed names the Units, and gives them in the order of a tree. The root is left out if others apply all that it has.
func (w *snapshot) listed() (listed []*Unit) {
	children := map[*Unit][]*Unit{}
	for _, unit := range w.units {
		unit.ID = unit.Definition.ID().withNamespace(unit.Definition.shownNamespace())
		children[unit.Parent] = append(children[unit.Parent], unit)
	}
	top := children[nil]
	if w.successor != nil || len(w.root.outcome.faults) == 0 && len(w.units) > 1 && len(w.own(w.root)) == 0 {
		top = children[w.root]
		for _, unit := range top {
			unit.Parent = nil
		}
	} else if slices.ContainsFunc(w.units[1:], func(unit *Unit) bool { return unit.key == w.root.key }) {
		w.root.ID.Name = "(root)"
	}

	var visit func([]*Unit)
	visit = func(siblings []*Unit) {
		slices.SortStableFunc(siblings, func(a, b *Unit) int { return a.ID.Compare(b.ID) })
		for _, unit := range siblings {
			listed = append(listed, unit)
			visit(children[unit])
		}
	}
	visit(top)
	return listed
}

// own gives a Unit's objects. The root yields those that another has too.
func (w *snapshot) own(unit *Unit) []*Object {
	if unit != w.root {
		return unit.built()
	}
	return slices.DeleteFunc(slices.Clone(unit.built()), func(object *Object) bool { return w.byKey[object.key] != object })
}

func kustomizationID(cluster, namespace, name string) ID {
	return ID{cluster, kustomizev1.GroupVersion.Group, kustomizev1.KustomizationKind, namespace, name}
}
