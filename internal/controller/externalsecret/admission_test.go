package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAdmission(t *testing.T) {
	t.Parallel()
	const data = "data: [{secretKey: a, remoteRef: {key: a}}], "
	const token = "type: kubernetes.io/service-account-token"
	w := &world{TB: t, namespace: cluster.Namespace(t)}
	for spec, refusal := range map[string]string{
		data:                           "",
		"secretStoreRef: {name: only}": "either data or dataFrom",
		"data: []":                     "either data or dataFrom",
		data + "refreshInterval: 1d":   "spec.refreshInterval",

		data + "target: {deletionPolicy: Delete, creationPolicy: Orphan}":        "",
		data + "target: {deletionPolicy: Delete, creationPolicy: Merge}":         "deletionPolicy Delete",
		data + "target: {deletionPolicy: Delete, creationPolicy: CreateOrMerge}": "deletionPolicy Delete",
		data + "target: {deletionPolicy: Delete, creationPolicy: None}":          "deletionPolicy Delete",
		data + "target: {deletionPolicy: Merge, creationPolicy: None}":           "deletionPolicy Merge",
		data + "target: {updatePolicy: Recreate, creationPolicy: Orphan}":        "updatePolicy Recreate",

		data + "target: {rollout: true}":                                               "",
		data + "target: {rollout: true, manifest: {APIVersion: v1, Kind: ConfigMap}}":  "",
		data + "target: {rollout: true, manifest: {apiVersion: a.b/v1, kind: Secret}}": "rollout needs a Secret or ConfigMap",

		"dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: a}}}]":           "",
		"dataFrom: [{extract: {key: a}, find: {}}]":                                    "exactly one",
		"dataFrom: [{find: {}, sourceRef: {generatorRef: {kind: Password, name: a}}}]": "exactly one",
		"dataFrom: [{sourceRef: {storeRef: {name: a}}}]":                               "exactly one",

		data + "target: {template: {type: bootstrap.kubernetes.io/token}}":                                             "bootstrap token",
		data + "target: {template: {" + token + "}}":                                                                   "",
		data + "target: {template: {" + token + ", metadata: {annotations: {kubernetes.io/service-account.name: a}}}}": "may not name",
		data + "target: {template: {" + token + ", templateFrom: [{target: annotations, literal: a}]}}":                "may not template",

		data + "target: {template: {templateFrom: [{target: LABELS, literal: a}, {literal: a}]}}":                                    "",
		data + "target: {template: {templateFrom: [{target: spec.a, literal: a}]}}":                                                  "a Secret takes only",
		data + "target: {manifest: {APIVersion: v1, Kind: Secret}, template: {templateFrom: [{target: type, literal: a}]}}":          "a Secret takes only",
		data + "target: {manifest: {APIVersion: a.b/v1, Kind: Secret}, template: {templateFrom: [{target: spec.a, literal: a}]}}":    "",
		data + "target: {manifest: {apiVersion: v1, kind: ConfigMap}, template: {templateFrom: [{target: Manifest}, {literal: a}]}}": "the only one",
		data + "target: {manifest: {kind: ConfigMap}}":                                                                               "set apiVersion",
	} {
		for _, version := range []string{"v1", "v1beta1"} {
			applied := w.parse(fmt.Sprintf("{apiVersion: external-secrets.io/%s, kind: ExternalSecret, metadata: {name: app}, spec: {%s}}", version, spec))
			stored := applied.DeepCopy()
			err := cluster.Client.Create(t.Context(), stored, client.DryRunAll, client.FieldValidation("Strict"))
			if refusal != "" {
				require.ErrorContains(t, err, refusal, spec)
				continue
			}
			require.NoError(t, err, spec)
			assert.Equal(t, applied.Object["spec"], stored.Object["spec"], "no default is filled in")
		}
	}
}
