package kustomization_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/controller/kustomization"
)

func deployment(name, more string) string {
	return manifest("Deployment", name, "spec: {"+more+"selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: podinfo}]}}}")
}

func TestPathAndGeneratedKustomization(t *testing.T) {
	w := newWorld(t)
	revision := w.publishFiles(files{"apps/a.yaml": configMap("a", "one"), "apps/deep/b.yml": configMap("b", "one"), "other.yaml": configMap("c", "one")})
	w.kustomize("app", "path: ./invalid")
	w.await("app", "ArtifactFailed", "kustomization path not found")
	w.kustomize("app", "path: ./apps")
	assert.Equal(t, []string{"NS_a__ConfigMap v1", "NS_b__ConfigMap v1"}, inventoryOf(w.awaitRevision("app", revision)))
}

func TestTargetNamespace(t *testing.T) {
	w := newWorld(t)
	w.publish(configMap("a", "one"))
	w.kustomize("app", "targetNamespace: null")
	w.await("app", "ReconciliationFailed", "ConfigMap/a has no namespace")
	w.kustomize("app", "targetNamespace: NS-new")
	w.await("app", "ReconciliationFailed", `namespaces "NS-new" not found`)
	assert.Equal(t, []string{"NS-new_a__ConfigMap v1", "_NS-new__Namespace v1"}, inventoryOf(w.update(configMap("a", "one"), manifest("Namespace", "any", ""))))
}

func TestOverlayFields(t *testing.T) {
	w := newWorld(t)
	revision := w.publishFiles(files{
		"base/kustomization.yaml": "resources: [web.yaml]",
		"base/web.yaml":           deployment("web, labels: {team: red}", ""),
		"tls/kustomization.yaml":  "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [a.yaml]}",
		"tls/a.yaml":              configMap("tls", "one"),
	})
	const fields = `path: base, namePrefix: pre-, nameSuffix: -post, components: [../tls, ../missing], buildMetadata: [originAnnotations],
		commonMetadata: {labels: {team: blue}, annotations: {note: common}}, images: [{name: podinfo, newName: mine, newTag: v1}],
		patches: [{patch: '- {op: add, path: /spec/replicas, value: 3}', target: {kind: Deployment}}]`
	w.kustomize("app", fields)
	w.await("app", "BuildFailed", "missing")
	w.kustomize("app", fields+", ignoreMissingComponents: true")
	w.awaitRevision("app", revision)

	web := w.get("Deployment", "pre-web-post")
	assert.Equal(t, map[string]string{"team": "blue", "kustomize.toolkit.fluxcd.io/name": "app", "kustomize.toolkit.fluxcd.io/namespace": w.namespace}, web.GetLabels())
	assert.Equal(t, "common", web.GetAnnotations()["note"])
	assert.Contains(t, web.GetAnnotations()["config.kubernetes.io/origin"], "web.yaml")
	assert.Equal(t, "3", w.field("Deployment", "pre-web-post", "spec", "replicas"))
	assert.Contains(t, w.field("Deployment", "pre-web-post", "spec", "template"), "image:mine:v1")
	assert.Equal(t, "one", w.value("pre-tls-post"))
}

func TestRemoteBases(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.NoRemoteBases = true })
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = writer.Write([]byte(configMap("remote", "one")))
	}))
	defer server.Close()
	revision := w.publishFiles(files{"kustomization.yaml": "resources: ['" + server.URL + "/a.yaml']"})
	w.kustomize("app", "")
	w.await("app", "BuildFailed", "remote")
	assert.Zero(t, downloads.Load())
	w.restart(func(o *kustomization.Options) { o.NoRemoteBases = false })
	w.awaitRevision("app", revision)
	assert.Equal(t, "one", w.value("remote"))
}

func TestSubstitution(t *testing.T) {
	w := newWorld(t)
	w.publish(
		configMap("a", "${first}-${second}-${inline}-${other:=default}-${first:1:2}-$${kept}"),
		configMap(annotated("exempt", "substitute", "disabled"), "${first}"),
		configMap("number", "${quote}${id}${quote}"),
		configMap("exact, annotations: {inlay.dev/substitution: exact}", "${lines}"))
	w.kustomize("app", `postBuild: {substitute: {inline: spec, quote: '"', id: "123", lines: "a: b\nc"},
		substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars, optional: true}]}`)
	w.await("app", "BuildFailed", "spec.postBuild.substituteFrom[0]")

	w.apply(manifest("ConfigMap", "vars", "data: {first: one, second: two, inline: loses}"))
	w.awaitValue("a", "one-two-spec-default-ne-${kept}")
	w.secret("vars", files{"second": "later\n"})
	w.awaitValue("a", "one-later-spec-default-ne-${kept}")
	w.secret("vars", files{"second": "rotated"})
	w.awaitValue("a", "one-rotated-spec-default-ne-${kept}")
	w.delete("Secret", "vars")
	w.awaitValue("a", "one-two-spec-default-ne-${kept}")
	assert.Equal(t, "${first}", w.value("exempt"))
	assert.Equal(t, "123", w.value("number"))
	assert.Equal(t, "a: b\nc", w.value("exact"))
	assert.NotContains(t, w.events(), "UnsetVariables")
}

func TestUnsetVariables(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Gates.StrictPostBuildSubstitutions = false })
	w.deploy("postBuild: {}", configMap("a", "x${typo}${another}${fine:=y}"))
	assert.Equal(t, "x${typo}${another}${fine:=y}", w.value("a"), "with no variable, nothing is substituted")
	w.kustomize("app", "postBuild: {substituteStrategy: Always}")
	w.awaitValue("a", "xy")
	w.awaitEvent("Warning UnsetVariables spec.postBuild: these variables are not set, and became empty: another, typo\n")
	w.restart(func(o *kustomization.Options) { o.Gates.StrictPostBuildSubstitutions = true })
	w.await("app", "BuildFailed", "typo")
}

func TestConfigGates(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Gates.CacheSecretsAndConfigMaps = true })
	w.secret("vars", files{"name": "one"})
	w.deploy("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}", configMap("a", "${name}"))
	w.secret("vars", files{"name": "two"})
	w.awaitValue("a", "two")
	assert.Zero(t, w.count(`GET \S+/secrets/vars`))

	watches := w.count(`/secrets\?`)
	w.restart(func(o *kustomization.Options) {
		o.Gates.CacheSecretsAndConfigMaps, o.Gates.DisableConfigWatchers = false, true
	})
	w.secret("vars", files{"name": "three"})
	w.reconcile("app")
	assert.Equal(t, "three", w.value("a"))
	assert.Equal(t, watches, w.count(`/secrets\?`))
}
