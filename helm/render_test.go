package helm_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

var chart = filepath.Join(testenv.Root(), "helm", "inlay")

type objects []*unstructured.Unstructured

func helmTemplate(t *testing.T, values string, args ...string) (string, error) {
	shell := kubetest.Shell{Home: t.TempDir()}
	return shell.Run(t.Context(), values, "helm", append([]string{"template", "inlay", chart, "--set=installCRDs=false", "--values=-"}, args...)...)
}

func render(t *testing.T, values string, args ...string) objects {
	t.Helper()
	text, err := helmTemplate(t, values, args...)
	require.NoError(t, err)
	return parse(t, text)
}

func parse(t *testing.T, text string) objects {
	t.Helper()
	var all objects
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		if object.Object != nil {
			all = append(all, object)
		}
	}
}

func (all objects) kinds() []string {
	var kinds []string
	for _, object := range all {
		kinds = append(kinds, object.GetKind())
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func (all objects) first(t *testing.T, kind string) *unstructured.Unstructured {
	t.Helper()
	index := slices.IndexFunc(all, func(object *unstructured.Unstructured) bool { return object.GetKind() == kind })
	require.NotEqual(t, -1, index, "no %s", kind)
	return all[index]
}

func (all objects) pod(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	deployments := typed[appsv1.Deployment](t, all, "Deployment")
	require.NotEmpty(t, deployments)
	return deployments[0].Spec.Template
}

func typed[T any](t *testing.T, all objects, kind string) []T {
	t.Helper()
	var found []T
	for _, object := range all {
		if object.GetKind() == kind {
			var converted T
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &converted, true))
			found = append(found, converted)
		}
	}
	return found
}

func TestValuesBecomeFlags(t *testing.T) {
	t.Parallel()
	defaults := render(t, "{}").pod(t).Spec.Containers[0].Args
	require.Equal(t, []string{
		"controller", "--concurrent=16", "--controllers=externalsecret,rollout", "--live-addr=:8082",
		"--loglevel=info", "--metrics-addr=:8080", "--store-requeue-interval=5m",
	}, defaults)

	for _, test := range []struct{ reason, values, flags string }{
		{"other targets come with the default kinds", "nonSecretTargets: {enabled: true}",
			"--allowed-target-kinds=ConfigMap,CustomResources --unsafe-allow-non-secret-targets"},
		{"kinds and warnings can be set", "nonSecretTargets: {enabled: true, warnings: false, allowedKinds: [Role.rbac.authorization.k8s.io, '*.example.com']}",
			"--allowed-target-kinds=Role.rbac.authorization.k8s.io,*.example.com --disable-non-secret-target-warnings --unsafe-allow-non-secret-targets"},
		{"two replicas must elect a leader", "replicaCount: 2", "--enable-leader-election --leader-election-id=inlay-controller"},
		{"one replica may", "leaderElection: {enabled: true, id: lock}", "--enable-leader-election --leader-election-id=lock"},
		{"a large number keeps its digits", "{concurrent: 1000000, client: {qps: 0.5, burst: 2000000}}", "--client-burst=2000000 --client-qps=0.5 --concurrent=1000000"},
		{"the scope can be narrowed", "{scopedNamespace: apps, controllerClass: blue}", "--controller-class=blue --namespace=apps"},
		{"it can run beside the other controller", "{controllerClass: inlay, requireControllerClass: true, crdsWithESODefaults: true}", "--controller-class=inlay --require-controller-class"},
		{"pushing can be turned off", "{processPushSecret: false, processClusterPushSecret: false}", "--enable-cluster-push-secret-reconciler=false --enable-push-secret-reconciler=false"},
		{"webhook hosts can be listed", "{webhookAllowedHosts: ['keys.example.com:443', '*.example.org']}",
			"--webhook-allowed-hosts=keys.example.com:443,*.example.org"},
		{"identities can be chosen", "{allowAmbientCredentials: true, impersonation: {enabled: true, defaultServiceAccount: writer}}",
			"--allow-ambient-credentials --default-service-account=writer"},
		{"the kubelet must not expand a delimiter", "templateDelimiters: {left: '$(', right: ')'}", "--template-left-delimiter=$$( --template-right-delimiter=)"},
		{"it may expand an extra argument", "extraArgs: ['--controller-class=$(ZONE)']", "--controller-class=$(ZONE)"},
		{"replication can take the place of rollouts", "{rollout: {enabled: false}, replication: {enabled: true, sourceNamespaces: [a, b], tokenSecrets: true}}",
			"--controllers=externalsecret,replication --replicate-token-secrets --replication-source-namespaces=a,b"},
		{"Reloader's annotations can be obeyed", "{rollout: {reloaderAnnotations: true}, replication: {enabled: true, sourceNamespaces: ['*']}}",
			"--controllers=externalsecret,rollout,replication --reloader-annotations"},
		{"metrics can be secured", "metrics: {listen: {secure: {enabled: true, keyFile: key.pem}, auth: {enabled: true}}}",
			"--metrics-auth --metrics-cert-dir=/etc/tls --metrics-cert-name=tls.crt --metrics-key-name=key.pem --metrics-secure"},
		{"a star allows every source", "replication: {enabled: true, sourceNamespaces: ['*']}", "--controllers=externalsecret,rollout,replication"},
		{"--reuse-values can leave newer values out", "{rollout: null, replication: null, shards: null, state: null, networkPolicy: null, extraObjects: null, metrics: {listen: null}}", "--controllers=externalsecret"},
		{"defaults can be replaced", "{logLevel: debug, storeRequeueInterval: 1h30m, metrics: {port: 9000}, health: {port: 9001}}",
			"--live-addr=:9001 --loglevel=debug --metrics-addr=:9000 --store-requeue-interval=1h30m"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			args := render(t, test.values).pod(t).Spec.Containers[0].Args
			added := slices.DeleteFunc(args, func(arg string) bool { return slices.Contains(defaults, arg) })
			assert.Equal(t, strings.Fields(test.flags), added)
		})
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ reason, values, message string }{
		{"a misspelt key would do nothing", "nonSecretTarget: {enabled: true}", "'nonSecretTarget' not allowed"},
		{"a quoted false would count as true", "nonSecretTargets: {enabled: 'false'}", "/nonSecretTargets/enabled"},
		{"a tag read as a number has lost digits", "image: {tag: 1.10}", "/image/tag"},
		{"a comma would add a kind", "nonSecretTargets: {allowedKinds: ['ConfigMap,Pod']}", "/nonSecretTargets/allowedKinds/0"},
		{"no kinds would mean the default ones", "nonSecretTargets: {allowedKinds: []}", "/nonSecretTargets/allowedKinds"},
		{"RBAC takes a resource, not a kind", "nonSecretTargets: {enabled: true, resources: [{apiGroup: a.io, resources: [Widget]}]}", "/nonSecretTargets/resources/0/resources/0"},
		{"rights would go unused", "nonSecretTargets: {resources: [{apiGroup: a.io, resources: [widgets]}]}", "needs nonSecretTargets.enabled"},
		{"nothing could be written", "impersonation: {defaultServiceAccount: writer}", "need impersonation.enabled"},
		{"delimiters come in pairs", "templateDelimiters: {left: '[['}", "both left and right"},
		{"the default ServiceAccount must not get the rights", "serviceAccount: {create: false}", "serviceAccount.name is needed"},
		{"a comma would change the shards' selector", "shards: ['a,b']", "/shards/0"},
		{"two shards would have one name", "shards: [a, a]", "/shards"},
		{"no tenant may write into every namespace by default", "replication: {enabled: true}", "needs replication.sourceNamespaces"},
		{"nor when the list is unset", "replication: {enabled: true, sourceNamespaces: null}", "needs replication.sourceNamespaces"},
		{"nor when its one name is", "replication: {enabled: true, sourceNamespaces: ['']}", "/replication/sourceNamespaces/0"},
		{"names beside a star would limit nothing", "replication: {enabled: true, sourceNamespaces: [a, '*']}", "not both"},
		{"a name is no pattern", "replication: {enabled: true, sourceNamespaces: ['team-*']}", "/replication/sourceNamespaces/0"},
		{"one namespace has no other to copy to", "{scopedNamespace: apps, replication: {enabled: true}}", "cannot be used with scopedNamespace"},
		{"one namespace has no StateReconcilers", "{scopedNamespace: apps, state: {enabled: true}}", "cannot be used with scopedNamespace"},
		{"broad rights are not shared", "{state: {enabled: true, serviceAccount: {name: inlay-kustomization}}, kustomization: {enabled: true}}", "must differ"},
		{"tokens must not travel in the clear", "metrics: {listen: {auth: {enabled: true}}}", "need metrics.listen.secure.enabled"},
		{"a certificate would go unused", "metrics: {listen: {secure: {secretName: tls}}}", "need metrics.listen.secure.enabled"},
		{"nothing would read the annotations", "rollout: {enabled: false, reloaderAnnotations: true}", "needs rollout.enabled"},
		{"a duration needs a unit", "storeRequeueInterval: '300'", "/storeRequeueInterval"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			_, err := helmTemplate(t, test.values)
			require.ErrorContains(t, err, test.message)
		})
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const text = "a: \"b\" # {{ .c }}\n---\n- 'd'\\"
	all := render(t, `
fullnameOverride: "007"
nameOverride: "true"
scopedNamespace: "1e3"
priorityClassName: "null"
commonLabels: {team: "010"}
controllerClass: &text "a: \"b\" # {{ .c }}\n---\n- 'd'\\"
podAnnotations: {note: *text}
image: {repository: *text, tag: "1.10"}
extraArgs: [*text]
extraEnv: [{name: NOTE, value: *text}]
`, "--namespace=123")

	pod := all.pod(t)
	container := pod.Spec.Containers[0]
	assert.Equal(t, text, pod.Annotations["note"])
	assert.Equal(t, text+":1.10", container.Image)
	assert.Subset(t, container.Args, []string{"--controller-class=" + text, text})
	assert.Equal(t, text, container.Env[1].Value)
	assert.Equal(t, "null", pod.Spec.PriorityClassName)
	assert.Equal(t, "007", pod.Spec.ServiceAccountName)
	for _, object := range all {
		assert.Contains(t, []string{"007", "007-own-namespace"}, object.GetName())
		assert.Contains(t, []string{"123", "1e3"}, object.GetNamespace())
		assert.Subset(t, object.GetLabels(), map[string]string{"team": "010", "app.kubernetes.io/name": "true"})
	}
}

func TestObjects(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ reason, values, kinds string }{
		{"the default serves the cluster", "{}", "ClusterRole ClusterRoleBinding Deployment Role RoleBinding ServiceAccount"},
		{"one namespace needs nothing cluster-wide", "scopedNamespace: apps", "Deployment Role RoleBinding ServiceAccount"},
		{"identity and rights can come from elsewhere", "{rbac: {create: false}, serviceAccount: {create: false, name: mine}}", "Deployment"},
		{"a ServiceMonitor brings its Service", "{rbac: {create: false}, serviceMonitor: {enabled: true}}", "Deployment Service ServiceAccount ServiceMonitor"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			assert.Equal(t, strings.Fields(test.kinds), render(t, test.values).kinds())
		})
	}
}

func TestSelectorsMatch(t *testing.T) {
	t.Parallel()
	all := render(t, "{serviceMonitor: {enabled: true, labels: {release: prometheus}}, podLabels: {app.kubernetes.io/name: other}}")
	service, monitor := all.first(t, "Service"), all.first(t, "ServiceMonitor")
	pods, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	services, _, _ := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	require.Len(t, pods, 3)
	require.Len(t, services, 3)
	assert.Subset(t, all.pod(t).Labels, pods)
	assert.Subset(t, service.GetLabels(), services)
	assert.Equal(t, "prometheus", monitor.GetLabels()["release"])
}

func TestDigestWinsOverTag(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("0a", 32)
	assert.Equal(t, "inlay@"+digest, render(t, "image: {tag: v1, digest: "+digest+"}").pod(t).Spec.Containers[0].Image)
}

func TestEveryValueIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "chart.md"))
	require.NoError(t, err)
	text, err := os.ReadFile(filepath.Join(chart, "values.yaml"))
	require.NoError(t, err)
	var values map[string]any
	require.NoError(t, yaml.Unmarshal(text, &values))

	var check func(prefix string, values map[string]any)
	check = func(prefix string, values map[string]any) {
		for key, value := range values {
			if strings.Contains(string(page), "`"+prefix+key+"`") {
				continue
			}
			children, _ := value.(map[string]any)
			assert.NotEmpty(t, children, "docs/chart.md lacks %s%s", prefix, key)
			check(prefix+key+".", children)
		}
	}
	check("", values)
}
