package settings

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/offline/render"
)

const sourceVersion = "source.toolkit.fluxcd.io/v1"

// apiVersions has the kinds that can be named without one.
var apiVersions = map[string]string{
	v1.SecretKind: "v1", v1.ConfigMapKind: "v1", "Namespace": "v1",
	v1.SecretStoreKind: v1.GroupVersion.String(), v1.ClusterSecretStoreKind: v1.GroupVersion.String(),
	"GitRepository": sourceVersion, "OCIRepository": sourceVersion, "HelmRepository": sourceVersion,
	"HelmChart": sourceVersion, "Bucket": sourceVersion, "ExternalArtifact": sourceVersion,
	"HelmRelease": "helm.toolkit.fluxcd.io/v2", "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
}

func (r *reader) existing(node *yaml.Node) (objects []manifests.Object) {
	for _, item := range r.items(node, "existing") {
		if item.Kind == yaml.MappingNode {
			objects = append(objects, r.named(item))
		} else if name, ok := r.path(item, "existing"); ok {
			objects = append(objects, r.objectsIn(item, name)...)
		}
	}
	return objects
}

// named makes an object of which only the name is known.
func (r *reader) named(node *yaml.Node) manifests.Object {
	fields := map[string]string{}
	for key, value := range r.entries(node, "an item of existing", "apiVersion", "kind", "namespace", "name") {
		fields[key.Value], _ = r.text(value, key.Value)
	}
	object, kind := &unstructured.Unstructured{}, fields["kind"]
	object.SetAPIVersion(cmp.Or(fields["apiVersion"], apiVersions[kind]))
	object.SetKind(kind)
	object.SetNamespace(fields["namespace"])
	object.SetName(fields["name"])
	switch {
	case kind == "" || object.GetName() == "":
		r.fail(node, "existing: an object needs kind and name")
	case object.GetAPIVersion() == "":
		r.fail(node, "existing: the kind %s needs its apiVersion", kind)
	case kind == v1.SecretKind:
		object.Object["stringData"] = unknownKeys()
	case kind == v1.ConfigMapKind:
		object.Object["data"] = unknownKeys()
	}
	return manifests.Object{Unstructured: object, Position: positionOf(node)}
}

func unknownKeys() map[string]any {
	return map[string]any{render.UnknownKeys: placeholder.For("value")}
}

// objectsIn reads a file, or the manifests in a folder.
func (r *reader) objectsIn(node *yaml.Node, name string) (objects []manifests.Object) {
	names := []string{name}
	if r.files.IsFolder(name) {
		names = slices.DeleteFunc(r.files.AllNames(), func(file string) bool {
			rest, inside := strings.CutPrefix("./"+file, "./"+name+"/")
			return !inside || strings.Contains("/"+rest, "/.") || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file)))
		})
	} else if r.files.File(name) == nil {
		r.fail(node, "existing: %s is no file or folder of the repository; name an object as {kind: KIND, namespace: NAMESPACE, name: NAME}", name)
		return nil
	}
	before := len(r.faults)
	for _, file := range names {
		content, err := r.files.File(file).Read()
		if err != nil {
			r.faults = append(r.faults, fmt.Errorf("%s: %w", file, err))
		}
		found, faults := manifests.Parse(file, content)
		objects, r.faults = append(objects, found...), append(r.faults, faults...)
	}
	if len(objects) == 0 && len(r.faults) == before {
		r.fail(node, "existing: %s holds no object", name)
	}
	return objects
}
