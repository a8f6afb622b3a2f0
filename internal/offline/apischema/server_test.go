package apischema_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/offline/apischema"
	"inlay.dev/inlay/internal/testenv/fluxtest"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

const pod = `{metadata: {labels: {app: a}}, spec: {restartPolicy: Always, volumes: [{name: data, emptyDir: {}}], containers: [{name: web, image: a, imagePullPolicy: Always,
  ports: [{name: http, containerPort: 80}], env: [{name: A, value: "1"}], volumeMounts: [{name: "data", mountPath: /d}], resources: {requests: {cpu: 0.5}, limits: {cpu: 1, memory: 1Gi}}}]}}`

// samples has valid objects, each with edits that may or may not keep it so.
var samples = map[string][]string{
	`apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1, selector: {matchLabels: {app: a}}, template: ` + pod + `}`: {
		"replicas: 1→replicas: '1'", "replicas: 1→replicas: null", "replicas: 1→replica: 1", "replicas: 1→replicas: 1.5", "apps/v1→apps/v1beta2", "apps/v1→v1", "apps/v1→app/v1",
		"matchLabels: {app: a}→matchLabels: {app: b}", "selector: {matchLabels: {app: a}},→", "image: a,→", "name: web→name: Web", "Policy: Always,\n→Policy: always,\n",
		"name: http→name: a-very-long-port-name", `value: "1"→value: 1`, `value: "1"→value: null`, `"data"→other`, "1Gi→1GB", "1Gi→1e9", "cpu: 0.5→cpu: 2", "name: sample→name: a.b", "name: sample→name: A_b",
		"name: sample→name: a, labels: {a: 'b c'}", "name: sample→name: a, labels: {a: true}", "name: sample→name: a, annotations: {a: 1}", ", namespace: default→",
	},
	`apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 * * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}`: {
		"0 * * * *→@daily", "0 * * * *→0 * * *", "0 * * * *→61 * * * *", "restartPolicy: Never,→", "batch/v1→batch/v1beta1",
	},
	`apiVersion: v1, kind: Service, spec: {type: ClusterIP, ports: [{name: a, port: 80, targetPort: http, protocol: TCP}, {name: b, port: 81}]}`: {
		"ClusterIP→Loadbalancer", "name: a,→", "port: 80→port: 80000", "port: 80→port: '80'", "http→8080", "TCP→tcp", "name: sample→name: a.b",
	},
	`apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}`: {"pathType: Prefix,→", "Prefix→prefix"},
	`apiVersion: v1, kind: Secret, data: {a: YQ==}`:        {"YQ==→not base64", "data:→stringData:"},
	`apiVersion: v1, kind: ConfigMap, data: {a: b}`:        {"a: b→a: 1", "a: b→a/b: c", "a: b→a: null"},
	`apiVersion: rbac.authorization.k8s.io/v1, kind: Role`: {"name: sample→name: 'system:A'"},
	`apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {interval: 1h, chartRef: {kind: OCIRepository, name: a}}`: {
		"interval: 1h,→", "1h→60", "1h→1d", "/v2→/v2beta2", "OCIRepository→GitRepository", ", chartRef: {kind: OCIRepository, name: a}→", "1h→1h, value: {}", "1h→1h, values: {a: [1]}", "1h→1h, values: null",
	},
	`apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, spec: {interval: 1h, url: "oci://a/b", ref: {tag: "1.10"}}`: {`"1.10"→1.10`, "oci:→https:", "/v1→/v1beta2"},
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	object := &unstructured.Unstructured{}
	require.NoError(t, object.UnmarshalJSON(encoded))
	return object
}

func TestVerdictsAreTheAPIServers(t *testing.T) {
	crds, err := fluxtest.CRDs(t.TempDir())
	require.NoError(t, err)
	cluster, err := kubetest.Start(crds)
	require.NoError(t, err)
	defer cluster.Stop()

	checker, accepted, total := &apischema.Checker{}, 0, 0
	for sample, edits := range samples {
		sample = "{metadata: {name: sample, namespace: default}, " + sample + "}"
		for _, edit := range slices.Concat([]string{"→"}, edits) {
			before, after, _ := strings.Cut(edit, "→")
			require.Contains(t, sample, before)
			object := parse(t, strings.Replace(sample, before, after, 1))
			faults, name := checker.Check(t.Context(), apischema.Input{Object: object}), object.GetKind()+": "+edit
			err := cluster.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.DryRunAll)
			assert.Equal(t, err != nil, len(faults) > 0, "%s\nserver: %v\nhere: %v", name, err, faults)
			if total++; err == nil {
				accepted++
			} else {
				assert.NotEmpty(t, before, "the sample is not valid: %v", err)
			}
		}
	}
	t.Logf("the server accepted %d of %d", accepted, total)
}

func TestWhatOnlyAClusterKnowsIsNoFault(t *testing.T) {
	for _, text := range []string{
		`{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: a, namespace: a}, spec: {providerRef: {name: a}, eventSources: [{kind: FluxInstance, name: a}]}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: a-PLACEHOLDER_X, namespace: a}, data: {a: PLACEHOLDER_a}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: a, namespace: a}, spec: {ports: [{port: PLACEHOLDER_PORT}]}}`,
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: a}, spec: {schedule: PLACEHOLDER_AT, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`,
		`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: a, namespace: a}, spec: {interval: "${EVERY}", url: PLACEHOLDER_URL, suspend: PLACEHOLDER_S}}`,
	} {
		assert.Empty(t, (&apischema.Checker{}).Check(t.Context(), apischema.Input{Object: parse(t, text), HasVariables: true}), text)
	}
}
