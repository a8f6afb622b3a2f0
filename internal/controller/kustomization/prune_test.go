package kustomization_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	held     = ", finalizers: [example.com/hold]"
	released = "metadata: {finalizers: null}"
)

func TestPrune(t *testing.T) {
	w := newWorld(t)
	w.deploy("", configMap("kept", "a"), configMap("stale", "a"), configMap("moved", "a"), configMap("paused", "a"), configMap(annotated("spared", "prune", "disabled"), "a"))
	w.patch("ConfigMap", "moved", "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: other}}")
	w.patch("ConfigMap", "paused", "metadata: {labels: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}")
	assert.Equal(t, []string{"NS_kept__ConfigMap v1"}, inventoryOf(w.update(configMap("kept", "a"))))
	for name, stays := range map[string]bool{"kept": true, "stale": false, "moved": true, "paused": true, "spared": true} {
		assert.Equal(t, stays, w.get("ConfigMap", name) != nil, name)
	}
	w.awaitEvent("Normal Progressing ConfigMap/NS/stale deleted\n")

	w.deploy("prune: false", configMap("kept", "a"))
	assert.Empty(t, inventoryOf(w.update()))
	assert.NotNil(t, w.get("ConfigMap", "kept"))
}

func TestAnObjectStaysInTheInventoryUntilItIsGone(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.MinRetryDelay = 50 * time.Millisecond })
	w.deploy("", configMap("slow"+held, "a"), configMap("stuck", "a"))
	w.onRequest(func(request *http.Request) error {
		if request.Method == http.MethodDelete && strings.HasSuffix(request.URL.Path, "/stuck") {
			return errors.New("the network is down")
		}
		return nil
	})
	w.publish()
	assert.Equal(t, []string{"NS_slow__ConfigMap v1", "NS_stuck__ConfigMap v1"}, inventoryOf(w.await("app", "PruneFailed", "ConfigMap/NS/stuck")))
	w.onRequest(nil)
	assert.Equal(t, []string{"NS_slow__ConfigMap v1"}, inventoryOf(w.reconcile("app")))
	w.patch("ConfigMap", "slow", released)
	w.eventually(func(c *assert.CollectT) { assert.Empty(c, inventoryOf(w.kustomization("app"))) })
}

func TestPruneSparesAnObjectThatChangesHands(t *testing.T) {
	w := newWorld(t)
	w.deploy("", configMap("a", "ours"))
	var once sync.Once
	w.onRequest(func(request *http.Request) error {
		if request.Method == http.MethodDelete {
			once.Do(func() { w.patch("ConfigMap", "a", "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: other}}") })
		}
		return nil
	})
	w.update()
	assert.Equal(t, "ours", w.value("a"))
}

func TestPruneOfVersionsAndKindsThatAreGone(t *testing.T) {
	w := newWorld(t)
	w.deploy("", configMap("a", "one"), manifest("Widget", "w", ""))
	w.patchStatus("Kustomization", "app", `{inventory: {entries: [{id: NS_a__ConfigMap, v: v1beta1}, {id: NS_w_example.com_Widget, v: v1alpha1},
		{id: NS_x_gone.example.com_Gone, v: v1}]}}`)
	assert.Equal(t, []string{"NS_a__ConfigMap v1"}, inventoryOf(w.update(configMap("a", "one"))))
	assert.NotNil(t, w.get("ConfigMap", "a"), "a new version is the same object")
	assert.Nil(t, w.get("Widget", "w"))
}

func TestACrashAfterApplyOrphansNothing(t *testing.T) {
	w := newWorld(t)
	w.deploy("", configMap("a", "one"))
	var crashed atomic.Bool
	w.onRequest(func(request *http.Request) error {
		if crashed.Load() {
			return errors.New("the controller has crashed")
		}
		crashed.Store(request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/configmaps/b") && !request.URL.Query().Has("dryRun"))
		return nil
	})
	w.publish(configMap("a", "one"), configMap("b", "one"))
	w.awaitValue("b", "one")
	w.stop()

	w.onRequest(nil)
	revision := w.publish(configMap("a", "one"))
	w.start()
	w.awaitRevision("app", revision)
	assert.Nil(t, w.get("ConfigMap", "b"))
}

func TestRevertingAFailedCommitPrunesOnlyWhatItCreated(t *testing.T) {
	w := newWorld(t)
	const crd = "gadgets.NS.example.com"
	w.apply(gadgets("v1", "a: {type: string}"))
	w.deploy("targetNamespace: null")
	w.publish(gadgets("v1", "a: {type: string}, b: {type: string}"), manifest("Namespace", "NS-new", ""), manifest("Widget", "w, namespace: NS", "spec: {size: big}"))
	assert.Equal(t, []string{"_NS-new__Namespace v1"}, inventoryOf(w.await("app", "ReconciliationFailed", crd+" configured")))
	w.reconcile("app")

	w.update()
	assert.NotNil(t, w.get("CustomResourceDefinition", crd))
	assert.Empty(t, w.field("CustomResourceDefinition", crd, "metadata", "deletionTimestamp"))
	assert.NotEmpty(t, w.field("Namespace", "NS-new", "metadata", "deletionTimestamp"))
}

func TestAnObjectThatAnotherCreatedAfterItWasRecordedIsNotPruned(t *testing.T) {
	w := newWorld(t)
	w.deploy("")
	failWrite := func(name string) {
		w.onRequest(func(request *http.Request) error {
			if request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/configmaps/"+name) && !request.URL.Query().Has("dryRun") {
				return errors.New("the network is down")
			}
			return nil
		})
	}
	failWrite("a")
	w.publish(configMap("a", "ours"), configMap("b", "ours"))
	w.await("app", "ReconciliationFailed", "ConfigMap/NS/a apply failed")
	w.apply(configMap("a", "theirs"))
	failWrite("b")
	assert.Equal(t, []string{"NS_b__ConfigMap v1"}, inventoryOf(w.reconcile("app")))
	w.update()
	assert.NotNil(t, w.get("ConfigMap", "a"))
}

func TestCommonLabelsCanDisownTheObjects(t *testing.T) {
	w := newWorld(t)
	w.deploy("commonMetadata: {labels: {kustomize.toolkit.fluxcd.io/name: other}}", configMap("a", "one"), configMap("b", "one"))
	w.update(configMap("a", "one"))
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	assert.Equal(t, "one", w.value("a"))
	assert.Equal(t, "one", w.value("b"))
}

func TestObjectsStayOnceTheServiceAccountIsGoneThoughItsBindingStays(t *testing.T) {
	w := newWorld(t)
	w.allow("tenant")
	w.deploy("serviceAccountName: tenant", configMap("a", "one"))
	w.delete("ServiceAccount", "tenant")
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	assert.Equal(t, "one", w.value("a"))
	w.awaitEvent("Warning PruneFailed ServiceAccount tenant no longer exists, so these objects stay:\nConfigMap/NS/a")
}

func TestDeletionPolicy(t *testing.T) {
	w := newWorld(t)
	for _, test := range []struct {
		reason, fields string
		stays          bool
	}{
		{"by default it mirrors prune", "prune: true", false},
		{"also when that is off", "prune: false, deletionPolicy: MirrorPrune", true},
		{"Delete needs no prune", "prune: false, deletionPolicy: Delete", false},
		{"nor does WaitForTermination", "prune: false, deletionPolicy: WaitForTermination", false},
		{"Orphan overrides it", "prune: true, deletionPolicy: Orphan", true},
		{"a suspended one deletes nothing", "prune: true, suspend: true", true},
		{"a mistake in the spec does not stand in the way", "healthCheckExprs: [{apiVersion: v1, kind: Pod, current: '('}]", false},
	} {
		w.deploy("", configMap("a", "one"), configMap(annotated("spared", "prune", "disabled"), "one"))
		w.kustomize("app", test.fields)
		w.delete("Kustomization", "app")
		w.awaitPresence("Kustomization", "app", false)
		assert.Equal(t, test.stays, w.get("ConfigMap", "a") != nil, test.reason)
		assert.NotNil(t, w.get("ConfigMap", "spared"), test.reason)
	}
}

func TestWaitForTermination(t *testing.T) {
	w := newWorld(t)
	w.deploy("deletionPolicy: WaitForTermination", configMap("a"+held, "one"))
	w.delete("Kustomization", "app")
	w.await("app", "Progressing", "Waiting for the termination of:\nConfigMap/NS/a")
	w.patch("ConfigMap", "a", released)
	w.awaitPresence("Kustomization", "app", false)

	w.deploy("deletionPolicy: WaitForTermination, timeout: 1s", configMap("b"+held, "one"))
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	w.awaitEvent("Warning PruneFailed these objects are still terminating after 1s:\nConfigMap/NS/b")
}
