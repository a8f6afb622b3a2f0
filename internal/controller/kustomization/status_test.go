package kustomization_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestConditionsAndHistory(t *testing.T) {
	w := newWorld(t)
	app := w.deploy("", configMap("a", "one"))
	first := app.Status.LastAppliedRevision
	require.Len(t, app.Status.Conditions, 1)
	assert.EqualValues(t, "True", condition(app, "Ready").Status)
	assert.Equal(t, app.Generation, app.Status.ObservedGeneration)
	w.settle()
	before := w.kustomization("app").Status.History[0]
	history := w.reconcile("app").Status.History
	require.Len(t, history, 1)
	assert.Equal(t, before.TotalReconciliations+1, history[0].TotalReconciliations)
	assert.Regexp(t, "^sha256:[0-9a-f]{64}$", history[0].Digest)
	assert.Equal(t, map[string]string{"revision": first}, history[0].Metadata)

	w.kustomize("app", "targetNamespace: missing")
	app = w.await("app", "ReconciliationFailed", "not found")
	assert.EqualValues(t, "False", condition(app, "Ready").Status)
	assert.Equal(t, "ProgressingWithRetry", condition(app, "Reconciling").Reason)
	assert.Contains(t, condition(app, "Reconciling").Message, "for revision ", "it names the stage that failed")
	assert.Equal(t, app.Generation-1, app.Status.ObservedGeneration)
	require.Len(t, app.Status.History, 2)
	assert.Equal(t, "ReconciliationFailed", app.Status.History[0].LastReconciledStatus)

	w.kustomize("app", "")
	for i := range 5 {
		app = w.update(configMap("a", fmt.Sprint("value", i)))
	}
	assert.Len(t, app.Status.History, 5)
	assert.Equal(t, app.Status.LastAppliedRevision, app.Status.History[0].Metadata["revision"])
	assert.Len(t, app.Status.Conditions, 1)
}

func TestIntervals(t *testing.T) {
	w := newWorld(t)
	w.deploy("interval: 300ms", configMap("a", "source"))
	w.patch("ConfigMap", "a", "data: {key: drifted}")
	w.awaitValue("a", "source")

	w.kustomize("app", "targetNamespace: NS-late, retryInterval: 300ms")
	w.awaitEvent("Warning ReconciliationFailed")
	w.apply(manifest("Namespace", "NS-late", ""))
	w.awaitRevision("app", "")
}

func TestLabelSelector(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Selector = labels.SelectorFromSet(labels.Set{"shard": "a"}) })
	revision := w.publish(configMap("a", "one"))
	w.kustomize("app", "")
	w.settle()
	assert.Empty(t, w.kustomization("app").Finalizers)
	w.patch("Kustomization", "app", "metadata: {labels: {shard: a}}")
	w.awaitRevision("app", revision)
}

func TestAFieldOfANewerAPIIsRefused(t *testing.T) {
	w := newWorld(t)
	add := `[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/novelty", "value": {"type": "boolean"}}]`
	crd := w.stub("CustomResourceDefinition", "kustomizations.kustomize.toolkit.fluxcd.io")
	require.NoError(t, cluster.Client.Patch(t.Context(), crd, client.RawPatch(types.JSONPatchType, []byte(add))))
	w.kustomize("app", "")
	w.eventually(func(c *assert.CollectT) {
		w.patch("Kustomization", "app", "spec: {novelty: true}")
		assert.Equal(c, "true", w.field("Kustomization", "app", "spec", "novelty"))
	})
	w.awaitCondition("app", "Stalled", "ReconciliationFailed", `unknown field "spec.novelty"`)
}

func TestTheFluxCommand(t *testing.T) {
	w := newWorld(t)
	shell, err := cluster.NewShell(t.TempDir())
	require.NoError(t, err)
	flux := func(args ...string) string {
		output, err := shell.Command(t.Context(), "flux", append(args, "--namespace", w.namespace)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	revision := w.deploy("", configMap("a", "source")).Status.LastAppliedRevision
	assert.Regexp(t, `app\s+main@sha1:\w+\s+False\s+True\s+Applied revision`, flux("get", "kustomizations"))
	assert.Contains(t, flux("tree", "kustomization", "app"), w.expand("└── ConfigMap/NS/a"))

	w.patch("ConfigMap", "a", "data: {key: drifted}")
	assert.Contains(t, flux("reconcile", "kustomization", "app"), "applied revision "+revision)
	assert.Equal(t, "source", w.value("a"))

	flux("suspend", "kustomization", "app")
	revision = w.publish(configMap("a", "newer"))
	w.settle()
	assert.Equal(t, "source", w.value("a"))
	assert.Contains(t, flux("resume", "kustomization", "app"), "applied revision "+revision)
	assert.Equal(t, "newer", w.value("a"))
}
