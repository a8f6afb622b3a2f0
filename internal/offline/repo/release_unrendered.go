package repo

import (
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
	for _, object := range Objects(head) {
		earlier := before.byKey[object.key]
		if !object.is(chart.Group, chart.Kind) || earlier == nil || after.byKey[object.key] != object {
			continue
		}
		changed := append(after.changedVersion(before), changedFiles(before.chartSourceOf(earlier).localFiles(), after.chartSourceOf(object).localFiles())...)
		if len(changed) > 0 {
			all = append(all, Unrendered{object.ID(), append([]string{"what its chart is rendered from; --charts shows the objects"}, changed...)})
		}
	}
	return all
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
	if s.files == nil {
		return found
	}
	places := []string{build.Folder(s.template.Chart)}
	for _, name := range s.template.ValuesFiles {
		places = append(places, build.Folder(name))
	}
	for i := 0; i < len(places); i++ {
		// What is no chart has no dependencies.
		metadata, _ := s.files.ReadFile(path.Join(places[i], "Chart.yaml"))
		for _, match := range localDependency.FindAllSubmatch(plaintext.Decode(metadata), -1) {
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
