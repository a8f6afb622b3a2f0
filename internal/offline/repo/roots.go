package repo

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
)

var (
	// bootstrapFile matches what flux bootstrap writes, and gives the folder that it was pointed at.
	bootstrapFile = regexp.MustCompile(`^(?:(.*)/)?[^/]+/gotk-sync\.yaml$`)
	clusterFolder = regexp.MustCompile(`^((?:.*/)?clusters/[^/]+)/`)
)

// roots gives those of the settings, or else those that the files suggest.
func (l *loader) roots() []string {
	if len(l.options.Settings.Roots) > 0 {
		return l.options.Settings.Roots
	}
	return l.scan.roots()
}

// roots lists the folders that a cluster could sync: those that the repository says one does,
// or else those with Kustomizations that nothing applies, or else the top.
func (s *scanner) roots() []string {
	names := s.files.Names()
	claims, files := s.claims(names)
	// appliers has, for each file, the folders whose Kustomizations read it.
	appliers, entered := map[string][]string{}, map[string]bool{}
	for _, claim := range claims {
		for name := range s.reach(claim.entries...) {
			appliers[name] = append(appliers[name], claim.folder)
		}
		entered[claim.folder] = true
	}

	roots := map[string]bool{}
	for _, instance := range s.instances(names) {
		if instance.folder != "" {
			roots[instance.folder] = true
		}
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

// nearest narrows several roots to those that a folder is in, or that are in it, if there are any.
func nearest(roots []string, folder string) []string {
	near := slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return !isBelow(root+"/", folder) && !isBelow(folder, root) })
	if len(near) == 0 {
		return roots
	}
	return near
}
