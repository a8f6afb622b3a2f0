package repo

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/repo/generator"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// ChangedInputs names what a Unit that is partial or skipped would be built from, and differs from an earlier state of it.
func (u *Unit) ChangedInputs(earlier *Unit) []string {
	if u.Reason == "" || earlier.Reason == "" {
		return nil
	}
	return u.changedInputs(earlier)
}

func (u *Unit) changedInputs(earlier *Unit) (changed []string) {
	if !sameSpec(u.Definition, earlier.Definition) {
		changed = append(changed, "its spec")
	}
	if !maps.Equal(u.plan.variables.actual, earlier.plan.variables.actual) {
		changed = append(changed, "its variables")
	}
	if u.plan.release != nil {
		return append(changed, u.changedReleaseInputs(earlier)...)
	}
	was := earlier.unbuiltSources()
	for i, source := range u.unbuiltSources() {
		if i >= len(was) || !sameSpec(source, was[i]) {
			changed = append(changed, source.ID().String())
		}
	}

	before, after := earlier.unbuiltFiles(), u.unbuiltFiles()
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !sameContent(earlier.files().File(name), u.files().File(name)) {
			changed = append(changed, both[name].Origin)
		}
	}
	return changed
}

func sameSpec(a, b *Object) bool {
	return reflect.DeepEqual(a.Real.Object["spec"], b.Real.Object["spec"])
}

func sameContent(a, b *tree.File) bool {
	if a == nil || b == nil {
		return a == b
	}
	first, firstErr := a.Read()
	second, secondErr := b.Read()
	return (firstErr == nil) == (secondErr == nil) && bytes.Equal(first, second)
}

// files gives the Unit's source or, for want of one, the work tree, which may be that source under a name that nothing ties to it.
func (u *Unit) files() *tree.Tree {
	if u.plan.files != nil {
		return u.plan.files
	}
	return u.snapshot.scan.files
}

// unbuiltSources gives the objects that decide what a skipped Kustomization's source holds, or a ResourceSet's providers.
func (u *Unit) unbuiltSources() (objects []*Object) {
	if len(u.plan.inputs) > 0 {
		return u.plan.inputs[1:]
	}
	if u.plan.actual == nil || u.State != Skipped {
		return nil
	}
	w, ids := u.snapshot, []ID{sourceOf(u.plan.actual, u.key.Cluster)}
	for i := 0; i < len(ids); i++ {
		objects = append(objects, w.byKey[ids[i]], w.recipes[ids[i]].maker)
		if made, found := w.recipes[ids[i]]; found {
			for _, input := range made.sources {
				used := slices.ContainsFunc(made.Copy, func(operation generator.Copy) bool { return operation.Alias() == input.Alias })
				if id := inputOf(made.maker, input); used && !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
		}
	}
	return slices.DeleteFunc(objects, func(object *Object) bool { return object == nil })
}

// unbuiltFiles gives, by name, the files whose effect on the Unit's objects is not known in full.
func (u *Unit) unbuiltFiles() map[string]*tree.File {
	found := map[string]*tree.File{}
	if !u.isKustomization() {
		return found
	}
	spec := parseDefinition(u.Definition).actual.Spec
	if u.plan.actual != nil {
		spec = u.plan.actual.Spec
	}
	scan := u.snapshot.scan
	if u.files() != scan.files {
		scan = &scanner{loader: scan.loader, files: u.files()}
	}
	folder := build.Folder(spec.Path)
	entries := entriesOf(folder, spec.Components)

	var names map[string]bool
	switch {
	case u.State == Failed && u.plan.files != nil:
		names = scan.reach(entries...)
		for _, name := range u.outcome.read {
			names[name] = true
		}
	case u.State == Partial:
		// The manifests that it did read are compared as objects.
		names = scan.reach(entries...)
		maps.DeleteFunc(names, func(name string, _ bool) bool {
			return slices.Contains(u.outcome.read, name) && !isKustomizationFile(name)
		})
	case folder == ".":
		// Every source has a top folder, so only the manifests that nothing else accounts for count.
		names = u.snapshot.unread()
	default:
		folders := scan.foldersLike(folder)
		names = scan.mentioned(append(entries, folders...))
		for _, name := range scan.files.Names() {
			if slices.ContainsFunc(folders, func(folder string) bool { return isBelow(name, folder) }) {
				names[name] = true
			}
		}
	}
	for name := range names {
		if file := scan.files.File(name); file != nil {
			found[name] = file
		}
	}
	return found
}

// findUnread gives the work tree's manifests that no build of this cluster read, and that no other cluster leads to.
func (w *snapshot) findUnread() map[string]bool {
	unread, read := map[string]bool{}, w.ofOtherClusters()
	for _, unit := range w.units {
		for _, name := range unit.outcome.read {
			if file := unit.plan.files.File(name); file != nil {
				read[file.Origin] = true
			}
		}
	}
	for _, name := range w.scan.files.Names() {
		if !read[name] && w.scan.isForClusters(name) {
			unread[name] = true
		}
	}
	return unread
}
