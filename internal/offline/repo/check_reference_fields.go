package repo

import (
	"cmp"
	"fmt"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	generators "inlay.dev/inlay/api/generators/v1alpha1"
)

const releaseGroup = "helm.toolkit.fluxcd.io"

// reference is a field that names another object.
type reference struct {
	from  *Object
	field string
	to    ID
	// optional says that it may lead nowhere, or that another check reports that. It still counts as a use.
	optional bool
	// key is the one that a HelmRelease reads of a ConfigMap or Secret.
	key string
}

// referenceField says where a kind has references. A step that ends in [] is a list.
type referenceField struct {
	path string
	// kind counts where the reference names none.
	group, kind string
	optional    bool
}

func storeField(path string) referenceField {
	return referenceField{path: path, group: v1.GroupVersion.Group, kind: v1.SecretStoreKind}
}

func generatorField(path string) referenceField {
	return referenceField{path: path, group: generators.GroupVersion.Group}
}

func externalFields(spec string) []referenceField {
	return []referenceField{
		storeField(spec + ".secretStoreRef"), storeField(spec + ".data[].sourceRef.storeRef"),
		storeField(spec + ".dataFrom[].sourceRef.storeRef"), generatorField(spec + ".dataFrom[].sourceRef.generatorRef"),
	}
}

func pushFields(spec string) []referenceField {
	return []referenceField{storeField(spec + ".secretStoreRefs[]"), generatorField(spec + ".selector.generatorRef")}
}

// referenceFields has the fields by KIND.GROUP.
var referenceFields = map[string][]referenceField{
	"HelmRelease." + releaseGroup: {
		{path: "spec.chart.spec.sourceRef", group: sourceGroup}, {path: "spec.chartRef", group: sourceGroup},
		{path: "spec.valuesFrom[]"}, {path: "spec.dependsOn[]", group: releaseGroup, kind: "HelmRelease"},
	},
	"HelmChart." + sourceGroup: {{path: "spec.sourceRef", group: sourceGroup}},
	"Kustomization.kustomize.toolkit.fluxcd.io": {
		{path: "spec.sourceRef", group: sourceGroup, optional: true}, {path: "spec.postBuild.substituteFrom[]", optional: true},
	},
	"ImagePolicy.image.toolkit.fluxcd.io":           {{path: "spec.imageRepositoryRef", group: "image.toolkit.fluxcd.io", kind: "ImageRepository"}},
	"ImageUpdateAutomation.image.toolkit.fluxcd.io": {{path: "spec.sourceRef", group: sourceGroup, kind: gitKind}},
	"Alert.notification.toolkit.fluxcd.io":          {{path: "spec.providerRef", group: "notification.toolkit.fluxcd.io", kind: "Provider"}},
	"ExternalSecret.external-secrets.io":            externalFields("spec"),
	"ClusterExternalSecret.external-secrets.io":     externalFields("spec.externalSecretSpec"),
	"PushSecret.external-secrets.io":                pushFields("spec"),
	"ClusterPushSecret.external-secrets.io":         pushFields("spec.pushSecretSpec"),
}

// scoped drops the namespace that kustomize gives to the stores and generators of a whole cluster.
func scoped(id ID) ID {
	if strings.HasPrefix(id.Kind, "Cluster") {
		id.Namespace = ""
	}
	return id
}

func referencesOf(object *Object) (all []reference) {
	for _, field := range referenceFields[object.key.Kind+"."+object.key.Group] {
		eachMap(object.Real.Object, "", strings.Split(field.path, "."), func(path string, fields map[string]any) {
			text := func(name string) string { value, _ := fields[name].(string); return value }
			// A namespace that is left empty here is any of those that a ClusterExternalSecret selects.
			to := scoped(ID{object.key.Cluster, field.group, cmp.Or(text("kind"), field.kind), cmp.Or(text("namespace"), scoped(object.key).Namespace), text("name")})
			ref := reference{from: object, field: path, to: to, optional: field.optional || fields["optional"] == true}
			if field.group == "" {
				ref.key = cmp.Or(text("valuesKey"), "values.yaml")
			}
			if to.Kind != "" && to.Name != "" {
				all = append(all, ref)
			}
		})
	}
	return all
}

func eachMap(node any, path string, steps []string, visit func(path string, fields map[string]any)) {
	fields, isMap := node.(map[string]any)
	if !isMap {
		return
	}
	if len(steps) == 0 {
		visit(path[1:], fields)
		return
	}
	name, isList := strings.CutSuffix(steps[0], "[]")
	if !isList {
		eachMap(fields[name], path+"."+name, steps[1:], visit)
		return
	}
	items, _ := fields[name].([]any)
	for i, item := range items {
		eachMap(item, fmt.Sprintf("%s.%s[%d]", path, name, i), steps[1:], visit)
	}
}
