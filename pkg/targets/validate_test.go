package targets

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func validateSpec(t *testing.T, spec v1.ExternalSecretSpec, want []string) {
	t.Helper()
	err := Validate(&v1.ExternalSecret{Spec: spec})
	if len(want) == 0 {
		require.NoError(t, err)
		return
	}
	require.Error(t, err)
	assert.Equal(t, want, strings.Split(err.Error(), "\n"))
}

func TestValidateSources(t *testing.T) {
	const (
		store     = "secretStoreRef: {name: store}\n"
		generator = "generatorRef: {kind: UUID, name: a}"
		twice     = "data: [{secretKey: a, remoteRef: {key: a}}, {secretKey: a, remoteRef: {key: b}}]\n"
		oneSource = ": set exactly one of extract, find and sourceRef.generatorRef"
	)
	for reason, c := range map[string]struct {
		spec string
		want []string
	}{
		"there must be something to read": {store, []string{"spec: either data or dataFrom must have an entry"}},
		"each entry needs a store": {
			"{data: [{secretKey: a}], dataFrom: [{extract: {key: a}, sourceRef: {storeRef: {}}}]}",
			[]string{"spec.data[0]: " + noStore, "spec.dataFrom[0]: " + noStore},
		},
		"which may be its own, or a generator": {spec: "{data: [{secretKey: a, sourceRef: {storeRef: {name: a}}}], dataFrom: [{sourceRef: {" + generator + "}}]}"},
		"a value needs a key":                  {store + "data: [{remoteRef: {key: a}}]", []string{"spec.data[0].secretKey: must be set"}},
		"a repeated key is a slip under Retain": {
			store + twice, []string{`spec.data[1].secretKey: spec.data[0] has the key "a" too, which deletionPolicy Retain does not allow`},
		},
		"and a fallback under Merge": {spec: store + twice + "target: {deletionPolicy: Merge}"},
		"a set has one source": {
			store + "dataFrom: [{}, {extract: {key: a}, find: {}}, {find: {}, sourceRef: {" + generator + "}}, {sourceRef: {storeRef: {name: a}, " + generator + "}}]",
			[]string{
				"spec.dataFrom[0]" + oneSource, "spec.dataFrom[1]" + oneSource, "spec.dataFrom[2]" + oneSource,
				"spec.dataFrom[3].sourceRef: set only one of storeRef and generatorRef",
			},
		},
		"a rewrite does one thing": {
			store + "dataFrom: [{find: {}, rewrite: [{merge: {}}, {merge: {}, regexp: {}}]}]",
			[]string{"spec.dataFrom[0].rewrite[1]: set exactly one of regexp, transform and merge"},
		},
	} {
		t.Run(reason, func(t *testing.T) { validateSpec(t, decodeYAML[v1.ExternalSecretSpec](t, c.spec), c.want) })
	}
}

func TestValidateTarget(t *testing.T) {
	const (
		needsOwner = "spec.target.deletionPolicy: Delete needs creationPolicy Owner or Orphan"
		first      = "spec.target.template.templateFrom[0].target: "
		onlyNames  = first + "a Secret takes only the targets Data, Labels, Annotations and Manifest"
		token      = "template: {type: kubernetes.io/service-account-token, "
	)
	for target, want := range map[string]string{
		"deletionPolicy: Delete":                                   "",
		"{deletionPolicy: Delete, creationPolicy: Orphan}":         "",
		"{deletionPolicy: Delete, creationPolicy: Merge}":          needsOwner,
		"{deletionPolicy: Delete, creationPolicy: CreateOrMerge}":  needsOwner,
		"{deletionPolicy: Delete, creationPolicy: None}":           needsOwner,
		"{deletionPolicy: Merge, creationPolicy: Merge}":           "",
		"{deletionPolicy: Merge, creationPolicy: None}":            "spec.target.deletionPolicy: Merge cannot go with creationPolicy None",
		"updatePolicy: Recreate":                                   "",
		"{updatePolicy: Recreate, creationPolicy: Orphan}":         "spec.target.updatePolicy: Recreate needs creationPolicy Owner",
		"manifest: {APIVersion: v1, kind: ConfigMap}":              "",
		"manifest: {kind: ConfigMap}":                              "spec.target.manifest: set apiVersion, in one spelling",
		"manifest: {apiVersion: v1, kind: ConfigMap, Kind: Other}": "spec.target.manifest: set kind, in one spelling",

		toConfigMap + "rollout: true": "",
		toApp + "rollout: true":       "spec.target.rollout: needs a Secret or ConfigMap as the target",

		"template: {type: bootstrap.kubernetes.io/token}":                           "spec.target.template.type: a bootstrap token is a credential of the cluster and cannot be a target",
		token + "templateFrom: [{target: Labels}]}":                                 "",
		token + "metadata: {annotations: {kubernetes.io/service-account.name: a}}}": "spec.target.template.type: a service-account-token Secret may not name a ServiceAccount",
		token + "templateFrom: [{target: annotations}]}":                            first + "a service-account-token Secret may not template its annotations",
		token + "templateFrom: [{target: Manifest}]}":                               first + "a service-account-token Secret may not template its annotations",

		literals("Manifest", "", "Data", ""):                                           first + "an entry with the target Manifest must be the only one",
		"template: {templateFrom: [{target: Manifest, valuesDecodingStrategy: Auto}]}": "spec.target.template.templateFrom[0].valuesDecodingStrategy: cannot apply to a whole Manifest; use b64dec on single values",

		literals("type", ""): onlyNames,
		"manifest: {apiVersion: v1, kind: Secret}\n" + literals("spec", ""):             onlyNames,
		"manifest: {apiVersion: example.com/v1, kind: Secret}\n" + literals("spec", ""): "",
		toConfigMap + literals("Spec", ""):                                              first + "a ConfigMap has no field spec",
		toApp + literals("spec..a", ""):                                                 first + `invalid path "spec..a" at character 5: expected a key`,
		toApp + literals("spec.a[10001]", ""):                                           first + `invalid path "spec.a[10001]" at character 7: an index is at most 10000`,
		toApp + literals("kind", ""):                                                    first + "a template may not set kind",
		toApp + literals(".apiVersion", ""):                                             first + "a template may not set apiVersion",
		toApp + literals("status.ready", ""):                                            first + "a template may not set status.ready",
		toApp + literals(`["metadata"]['name']`, ""):                                    first + "a template may not set metadata.name",
		toApp + literals("metadata.ownerReferences[0].uid", ""):                         first + "a template may not set metadata.ownerReferences[0].uid",
		toApp + literals("spec.template.metadata.namespace", "", "spec.status", ""):     "",
	} {
		t.Run(target, func(t *testing.T) {
			spec := v1.ExternalSecretSpec{SecretStoreRef: v1.SecretStoreRef{Name: "store"}, Data: []v1.Data{{SecretKey: "a"}}, Target: decodeYAML[v1.Target](t, target)}
			validateSpec(t, spec, slices.Collect(strings.Lines(want)))
		})
	}
}
