package repo

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/plaintext"
)

var localDependency = regexp.MustCompile(`file://([^\s"',}]+)`)

// Unrendered is a HelmRelease whose objects are not known, with what they would be made from and differs.
type Unrendered struct {
	ID      ID
	Changed []string
}

// UnrenderedChanges lists, where charts are not rendered, the HelmReleases that may give other objects though their spec is the same.
func UnrenderedChanges(base, head []*Unit) (all []Unrendered) {
	if len(base) == 0 || len(head) == 0 || head[0].snapshot.options.Charts != nil {
		return nil
	}
	before, after := base[0].snapshot, head[0].snapshot
	was := map[ID]*Object{}
	for _, object := range releasesOf(base) {
		was[object.key] = object
	}
	for _, object := range releasesOf(head) {
		earlier := was[object.key]
		if earlier == nil {
			continue
		}
		changed := append(after.changedVersion(before), changedFiles(before.chartSourceOf(earlier).localFiles(), after.chartSourceOf(object).localFiles())...)
		if len(changed) > 0 {
			all = append(all, Unrendered{object.ID(), append([]string{"what its chart is rendered from; --charts shows the objects"}, changed...)})
		}
	}
	return all
}

// releasesOf gives each HelmRelease once, with those that ExternalSecrets make.
func releasesOf(units []*Unit) []*Object {
	seen := map[ID]bool{}
	return slices.DeleteFunc(Objects(units), func(object *Object) bool {
		if !object.is(chart.Group, chart.Kind) || isFragment(object) || seen[object.key] {
			return true
		}
		seen[object.key] = true
		return false
	})
}

// OwnCharts gives the Charts that render, with no download, only the HelmReleases whose charts are in the repository. It gives nil if there are none.
func (r *Repository) OwnCharts() *Charts {
	only := map[ID]bool{}
	for _, object := range releasesOf(r.Units) {
		if from := r.snapshot.chartSourceOf(object); from.files != nil || from.likely != nil {
			only[object.key] = true
		}
	}
	if len(only) == 0 {
		return nil
	}
	return &Charts{only: only}
}

func (w *snapshot) changedVersion(earlier *snapshot) []string {
	if reflect.DeepEqual(w.options.Settings.KubernetesVersion, earlier.options.Settings.KubernetesVersion) {
		return nil
	}
	return []string{"kubernetesVersion"}
}

// chartSourceOf leads to no files for a HelmRelease that is invalid, which the check of schemas reports.
func (w *snapshot) chartSourceOf(definition *Object) chartSource {
	release := &releasePlan{}
	release.actual, _ = parseRelease(definition.Real, definition.key.Namespace)
	_, _ = w.findChart(&Unit{Definition: definition, key: definition.key}, release)
	return release.from
}

// localFiles gives, by name, those of a chart that is not downloaded, with its values files and the charts that it takes from other folders.
func (s chartSource) localFiles() map[string]*tree.File {
	found := map[string]*tree.File{}
	if s.files = cmp.Or(s.files, s.likely); s.files == nil {
		return found
	}
	places := []string{build.Folder(s.template.Chart)}
	for _, name := range s.template.ValuesFiles {
		places = append(places, build.Folder(name))
	}
	for i := 0; i < len(places); i++ {
		// What is no chart has no dependencies.
		metadata, _ := s.files.ReadFile(path.Join(places[i], "Chart.yaml"))
		requirements, _ := s.files.ReadFile(path.Join(places[i], "requirements.yaml"))
		for _, match := range localDependency.FindAllSubmatch(slices.Concat(plaintext.Decode(metadata), []byte("\n"), plaintext.Decode(requirements)), -1) {
			if folder := path.Join(places[i], string(match[1])); !slices.Contains(places, folder) {
				places = append(places, folder)
			}
		}
	}
	for _, name := range s.files.AllNames() {
		if slices.ContainsFunc(places, func(place string) bool { return name == place || isBelow(name, place) }) {
			found[name] = s.files.File(name)
		}
	}
	return found
}

func changedFiles(before, after map[string]*tree.File) (origins []string) {
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !sameContent(before[name], after[name]) {
			origins = append(origins, both[name].Origin)
		}
	}
	return origins
}
