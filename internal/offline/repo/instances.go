package repo

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// instance is the settings of a FluxInstance that syncs the tree.
type instance struct {
	// folder is empty if these settings leave it open: it has a variable, or comes from other values.
	folder   string
	source   ID
	settings map[string]any
}

// instances finds FluxInstances, and the values of their chart: in a HelmRelease, a ConfigMap, a Secret or a file of their own.
func (s *scanner) instances(names []string) (instances []instance) {
	add := func(namespace string, fields map[string]any, place ...string) {
		node, _, _ := unstructured.NestedFieldNoCopy(fields, place...)
		settings, _ := node.(map[string]any)
		text := func(field string) string {
			value, _, _ := unstructured.NestedString(settings, "sync", field)
			return value
		}
		namespace = cmp.Or(namespace, homeNamespace)
		found := instance{source: ID{"", sourceGroup, cmp.Or(text("kind"), gitKind), namespace, cmp.Or(text("name"), namespace)}, settings: settings}
		synced, hasPath, _ := unstructured.NestedString(settings, "sync", "path")
		switch {
		case hasPath && s.files.IsFolder(build.Folder(synced)):
			found.folder = build.Folder(synced)
		case strings.Contains(synced, "${"), !hasPath && text("name")+text("url") != "":
		default:
			return
		}
		instances = append(instances, found)
	}
	addValues := func(namespace string, text []byte) {
		var values map[string]any
		if bytes.Contains(text, []byte("instance")) && bytes.Contains(text, []byte("sync")) && yaml.Unmarshal(text, &values) == nil {
			add(namespace, values, "instance")
		}
	}

	for _, name := range names {
		if sops.FormatOf(name) != sops.YAML {
			continue
		}
		file := s.loader.parse(s.files.File(name))
		text := plaintext.Decode(file.content)
		if !bytes.Contains(text, []byte("sync")) || !bytes.Contains(text, []byte("nstance")) || bytes.Contains(text, []byte("\nkind: CustomResourceDefinition")) && !bytes.Contains(text, []byte("\nkind: "+instanceKind)) {
			continue
		}
		if len(file.objects()) == 0 && !s.inChart(name, ".") {
			addValues("", text)
		}
		for _, object := range file.objects() {
			switch object.GetKind() {
			case instanceKind:
				add(object.GetNamespace(), object.Object, "spec")
			case "HelmRelease":
				target, _, _ := unstructured.NestedString(object.Object, "spec", "targetNamespace")
				add(cmp.Or(target, object.GetNamespace()), object.Object, "spec", "values", "instance")
			case "ConfigMap", "Secret":
				data := dataOf(object.Unstructured)
				for _, key := range slices.Sorted(maps.Keys(data)) {
					addValues(object.GetNamespace(), []byte(data[key]))
				}
			}
		}
	}
	return instances
}

// rootInstance notes the sources that the root is synced from, and gives the instance that syncs it, if one does.
func (l *loader) rootInstance() (own instance, found bool) {
	all := l.scan.instances(l.scan.files.Names())
	index := slices.IndexFunc(all, func(other instance) bool { return other.folder == l.folder })
	for _, other := range all {
		// Without an instance of its own, the root may be a folder that one leads to.
		if index < 0 || other.folder == "" || other.folder == l.folder {
			l.rootSources[other.source] = true
		}
	}
	if index < 0 {
		return own, false
	}
	return all[index], true
}
