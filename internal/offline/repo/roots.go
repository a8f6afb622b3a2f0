package repo

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
)

var (
	// bootstrapFile matches what flux bootstrap writes, and gives the folder that it was pointed at.
	bootstrapFile = regexp.MustCompile(`^(?:(.*)/)?[^/]+/gotk-sync\.yaml$`)
	clusterFolder = regexp.MustCompile(`^((?:.*/)?clusters/[^/]+)/`)
)

// roots lists the folders that a cluster could sync: those that the repository says one does,
// or else those with Kustomizations that nothing applies, or else the top.
func (s *scanner) roots() []string {
	names := s.files.Names()
	claims, files := s.claims(names)
	// appliers has, for each file, the folders whose Kustomizations read it.
	appliers, entered := map[string][]string{}, map[string]bool{}
	for _, claim := range claims {
		for name := range s.reach(claim.entries()...) {
			appliers[name] = append(appliers[name], claim.folder)
		}
		entered[claim.folder] = true
	}

	roots := map[string]bool{}
	for _, instance := range s.instances(names) {
		roots[instance.folder] = true
	}
	for _, name := range names {
		if match := bootstrapFile.FindStringSubmatch(name); match != nil && len(appliers[name]) == 0 {
			roots[path.Clean(match[1])] = true
		}
	}
	for _, claim := range claims {
		others := slices.ContainsFunc(appliers[claim.file], func(folder string) bool { return folder != claim.folder })
		if slices.Contains(appliers[claim.file], claim.folder) && (!others || bootstrapFile.MatchString(claim.file)) {
			roots[claim.folder] = true
		}
	}
	if len(roots) > 0 {
		return slices.Sorted(maps.Keys(roots))
	}
	return s.likelyRoots(names, files, appliers, entered)
}

// likelyRoots goes up from the files of the Kustomizations and ResourceSets that nothing applies.
func (s *scanner) likelyRoots(names, files []string, appliers map[string][]string, entered map[string]bool) []string {
	roots, includers := map[string]bool{}, s.includers(names, appliers)
	for _, object := range s.find(names, resourceset.Group) {
		if object.GetKind() == resourceset.Kind {
			files = append(files, object.Position.File)
		}
	}
	for _, name := range files {
		// A file that is switched off in a kustomization file is still below a folder that a Kustomization applies.
		if len(appliers[name]) > 0 || anyAbove(path.Dir(name), entered) {
			continue
		}
		for _, top := range append([]string{name}, includers[name]...) {
			if len(includers[top]) == 0 {
				roots[rootOf(top)] = true
			}
		}
	}
	return s.outermost(roots)
}

// anyAbove reports whether one of folders is above this one.
func anyAbove(folder string, folders map[string]bool) bool {
	return folder != "." && (folders[path.Dir(folder)] || anyAbove(path.Dir(folder), folders))
}

// includers gives, for each file, the kustomization files that lead to it, apart from those that Kustomizations read.
func (s *scanner) includers(names []string, appliers map[string][]string) map[string][]string {
	includers := map[string][]string{}
	for _, name := range names {
		if file, _ := build.KustomizationIn(s.files, path.Dir(name)); file == name && len(appliers[name]) == 0 {
			for included := range s.reach(path.Dir(name)) {
				if included != name {
					includers[included] = append(includers[included], name)
				}
			}
		}
	}
	return includers
}

// rootOf gives the cluster's folder that holds a file, or else the file's own.
func rootOf(name string) string {
	if match := clusterFolder.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return path.Dir(name)
}

// outermost leaves out the folders that another one leads into, such as a base that clusters share.
func (s *scanner) outermost(folders map[string]bool) (roots []string) {
	entered := map[string]bool{}
	for folder := range folders {
		for name := range s.reach(folder) {
			if inner := path.Dir(name); inner != folder && !isBelow(folder, inner) {
				entered[inner] = true
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		if !entered[folder] && !anyAbove(folder, folders) {
			roots = append(roots, folder)
		}
	}
	if len(roots) == 0 {
		return []string{"."}
	}
	return roots
}

// instance is the settings of a FluxInstance that syncs a folder of the tree.
type instance struct {
	folder   string
	source   ID
	settings map[string]any
}

// instances finds FluxInstances, and the HelmReleases of their chart.
func (s *scanner) instances(names []string) (instances []instance) {
	for _, object := range s.find(names, instanceKind, "flux-instance") {
		place := map[string][]string{instanceKind: {"spec"}, "HelmRelease": {"spec", "values", "instance"}}[object.GetKind()]
		settings, _, _ := unstructured.NestedMap(object.Object, place...)
		if synced, found, _ := unstructured.NestedString(settings, "sync", "path"); found && s.files.IsFolder(build.Folder(synced)) {
			kind, _, _ := unstructured.NestedString(settings, "sync", "kind")
			name, _, _ := unstructured.NestedString(settings, "sync", "name")
			namespace := cmp.Or(object.GetNamespace(), homeNamespace)
			instances = append(instances, instance{build.Folder(synced), ID{"", sourceGroup, cmp.Or(kind, gitKind), namespace, cmp.Or(name, namespace)}, settings})
		}
	}
	return instances
}
