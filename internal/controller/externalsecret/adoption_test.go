package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// applyAs applies an object as a GitOps controller does.
func (w *world) applyAs(manager, manifest string) {
	w.Helper()
	require.NoError(w, cluster.Client.Apply(w.Context(), client.ApplyConfigurationFromUnstructured(w.parse(manifest)), client.FieldOwner(manager), client.ForceOwnership))
}

func TestAForgottenCreationPolicyTakesNothingOver(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", with(foreign, keys{"a": "0"}))
		before := w.get(kind, "app")
		w.store.set("app", `{"a": "1"}`)
		for _, policy := range []string{"", "creationPolicy: Orphan", "updatePolicy: IfNotExists", "immutable: true", "deletionPolicy: Delete"} {
			w.declare("app", kind, policy)
			w.awaitFailure("app", "data.theirs", "use Merge", `inlay.dev/adopt: "true"`)
		}
		w.remove("app")
		assert.Equal(w, before, w.get(kind, "app"))
	})
}

func TestARefusalEndsWhenTheTargetIsMended(t *testing.T) {
	t.Parallel()
	for _, kind := range []targetKind{secret, configMap, widget} {
		t.Run(kind.kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, withoutRetries)
			w.put(kind, "app", foreign)
			w.store.set("app", `{"a": "1", "b": "1"}`)
			w.declare("app", kind, "creationPolicy: Orphan")
			w.awaitFailure("app", "does not take over")
			w.delete(kind.apiVersion, kind.kind, "app")
			w.awaitKeys(kind, synced)
		})
	}
}

func TestOwnerDoesNotTakeWhatADeploymentToolTracks(t *testing.T) {
	marks := map[string]string{
		"Flux":    "labels: {kustomize.toolkit.fluxcd.io/name: apps}",
		"Argo CD": "annotations: {argocd.argoproj.io/tracking-id: apps}",
		"Helm":    "annotations: {meta.helm.sh/release-name: apps}",
	}
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		for tool, mark := range marks {
			w.put(kind, "app", keys{"a": "0"})
			w.patch(kind.apiVersion, kind.kind, "app", "{metadata: {"+mark+"}}")
			w.declare("app", kind, "")
			// The same tool applies the ExternalSecret.
			w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {"+mark+"}}")
			w.awaitFailure("app", tool+" tracks it")
			w.settle(kind)
			assert.Equal(w, keys{"a": "0"}, w.keys(kind))

			w.declare("app", kind, "creationPolicy: Orphan")
			w.awaitKeys(kind, keys{"a": "1"})
			w.declare("app", kind, "")
			w.awaitFailure("app", tool+" tracks it")
			assert.Empty(w, w.get(kind, "app").GetOwnerReferences())
			w.remove("app")
			w.delete(kind.apiVersion, kind.kind, "app")
		}
	})
}

func TestAChangeFromMergeIsAnAdoption(t *testing.T) {
	t.Parallel()
	for _, refresh := range []string{"Periodic", "CreatedOnce"} {
		t.Run(refresh, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.put(kind, "app", foreign)
				w.store.set("app", `{"a": "1", "b": "1"}`)
				w.declare("app", kind, "creationPolicy: Merge", "refreshPolicy: "+refresh)
				w.awaitSync("app")

				w.declare("app", kind, "", "refreshPolicy: "+refresh)
				w.awaitFailure("app", "data.theirs")
				w.restart()
				w.settle(kind)
				assert.Equal(w, with(synced, foreign), w.keys(kind))
				assert.Empty(w, w.get(kind, "app").GetOwnerReferences())

				w.adopt("app")
				es := w.awaitReady("app")
				assert.True(w, metav1.IsControlledBy(w.get(kind, "app"), es))
				assert.NotContains(w, w.get(kind, "app").GetAnnotations(), v1.AnnotationAdopt)
			})
		})
	}
}

func TestWhatIsAllRenderedIsAdopted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// A create makes its sender the manager of the defaults too.
	require.NoError(t, cluster.Client.Create(t.Context(), w.parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: app}, spec: {password: old, hosts: [{name: a}]}}`)))
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", widget, literal("spec", "password: x{{ .a }}"))
	w.awaitFailure("app", "spec.hosts[0].name there")

	w.declare("app", widget, literal("spec", "password: x{{ .a }}\nhosts: [{name: a, token: x}]"))
	es := w.awaitSync("app")
	assert.True(t, metav1.IsControlledBy(w.get(widget, "app"), es))
	assert.YAMLEq(t, `{password: x1, tier: standard, hosts: [{name: a, port: 443, token: x}]}`, w.spec(widget))
}

func TestANamesakeOfAHeldTargetIsJudgedAnew(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Owner", "Orphan"} {
		t.Run(policy, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.store.set("app", `{"a": "1", "b": "1"}`)
				w.declare("app", kind, "creationPolicy: "+policy)
				w.awaitSync("app")
				w.put(kind, "app", foreign)
				w.forceSync("app")
				w.awaitSync("app")

				w.stop()
				w.delete(kind.apiVersion, kind.kind, "app")
				w.put(kind, "app", with(synced, foreign))
				w.forceSync("app")
				w.start()
				w.awaitFailure("app", "does not take over")
				assert.Equal(w, with(synced, foreign), w.keys(kind))
			})
		})
	}
}

func TestATargetWithNoOwnerGetsNoMarkThatWouldHaveItPruned(t *testing.T) {
	const marks = `{metadata: {labels: {team: blue, app.kubernetes.io/instance: apps, kustomize.toolkit.fluxcd.io/name: apps},
		annotations: {argocd.argoproj.io/tracking-id: apps, inlay.dev/confirm: "1"}}}`
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "")
		w.patch(secretsAPI, "ExternalSecret", "app", marks)
		w.awaitSync("app")
		assert.Equal(w, "apps", w.get(kind, "app").GetAnnotations()["argocd.argoproj.io/tracking-id"], "an owner protects it")

		w.declare("app", kind, "creationPolicy: Orphan")
		w.awaitSync("app")
		target := w.get(kind, "app")
		assert.Equal(w, keys{"team": "blue", v1.LabelManaged: "true"}, target.GetLabels())
		assert.Subset(w, []string{v1.AnnotationDataHash}, keysOfMap(target.GetAnnotations()))

		for _, key := range []string{"force-sync", v1.AnnotationForceSync, v1.AnnotationRegenerate} {
			w.annotate("app", key)
			w.awaitSync("app")
		}
		assert.Equal(w, target, w.get(kind, "app"))
	})
}

func keysOfMap(entries keys) []string {
	names := []string{}
	for key := range entries {
		names = append(names, key)
	}
	return names
}

func TestOnlyAnImmutableFieldHasATargetRecreated(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "updatePolicy: Recreate")
		w.awaitSync("app")
		uid := w.get(kind, "app").GetUID()

		const api = "admissionregistration.k8s.io/v1"
		w.apply(fmt.Sprintf(`{apiVersion: %s, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {validations: [{expression: "false", message: these are immutable}],
			matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}},
			resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [UPDATE], resources: [%s]}]}}}`, api, w.namespace, kind.plural))
		w.apply(fmt.Sprintf(`{apiVersion: %s, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %s}, spec: {policyName: %[2]s, validationActions: [Deny]}}`, api, w.namespace))
		defer w.delete(api, "ValidatingAdmissionPolicy", w.namespace)
		w.eventually(func(t *assert.CollectT) {
			assert.ErrorContains(t, cluster.Client.Update(w.Context(), w.get(kind, "app"), client.DryRunAll), "these are immutable")
		})

		w.store.set("app", `{"a": "2", "b": "2"}`)
		w.forceSync("app")
		w.awaitFailure("app", "spec.target: writing", "ValidatingAdmissionPolicy")
		assert.Equal(w, uid, w.get(kind, "app").GetUID())
		assert.Equal(w, synced, w.keys(kind))
	})
}

func TestRecreateKeepsWhatOthersWroteAndSparesWhatMayOnlyGrow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"zone": "east", "size": "5"}`)
	w.declare("app", widget, "updatePolicy: Recreate, "+literal("spec", "zone: {{ .zone }}\nsize: {{ .size }}"))
	w.awaitSync("app")
	w.patch(widget.apiVersion, widget.kind, "app", "{metadata: {labels: {theirs: x}}, spec: {replicas: 3}}")
	uid := w.get(widget, "app").GetUID()

	w.store.set("app", `{"zone": "east", "size": "4"}`)
	w.forceSync("app")
	w.awaitFailure("app", "may only grow")
	require.Equal(t, uid, w.get(widget, "app").GetUID())

	w.store.set("app", `{"zone": "west", "size": "5"}`)
	w.forceSync("app")
	w.awaitSync("app")
	after := w.get(widget, "app")
	assert.NotEqual(t, uid, after.GetUID())
	assert.YAMLEq(t, `{zone: west, size: 5, replicas: 3, tier: standard}`, w.spec(widget))
	assert.Equal(t, "x", after.GetLabels()["theirs"])
	assert.Contains(t, fmt.Sprint(after.GetManagedFields()), "someone", "and they still manage it")
	assert.Contains(t, w.awaitEvent("app", v1.EventRecreated), "Widget app")
}
