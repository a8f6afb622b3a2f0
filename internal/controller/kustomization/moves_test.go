package kustomization_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func (w *world) uid(name string) string { return w.field("ConfigMap", name, "metadata", "uid") }

func (w *world) awaitOwner(name, owner string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		assert.Equal(c, owner, w.field("ConfigMap", name, "metadata", "labels", "kustomize.toolkit.fluxcd.io/name"))
	})
}

func quickRetries(w *world) { w.options.MinRetryDelay = 50 * time.Millisecond }

func child(name, fields string) string {
	return manifest("Kustomization", name, "spec: {interval: 1h, prune: true, targetNamespace: NS, sourceRef: {kind: GitRepository, name: repo}, "+fields+"}")
}

func TestAMovedObjectKeepsItsUID(t *testing.T) {
	for reason, fields := range map[string]string{
		"to one that depends on it": "path: to, dependsOn: [{name: from}]",
		"to one that does not":      "path: to",
		"to one with variables":     "path: to, dependsOn: [{name: from}], postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}",
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, quickRetries)
			w.apply(configMap("vars", "moved"))
			revision := w.publishFiles(tree{"from/a.yaml": configMap("moved", "one") + configMap("dropped", "one") + gadget("a: one") + gadgets("v1", "a: {type: string}"), "to/a.yaml": ""}.expanded(w))
			w.kustomize("from", "path: from")
			w.kustomize("to", fields)
			w.awaitRevision("from", revision)
			w.awaitRevision("to", revision)
			uid, name := w.uid("moved"), "moved"
			if reason == "to one with variables" {
				name = "'${key}'"
			}

			revision = w.publishFiles(tree{"from/a.yaml": gadgets("v1", "a: {type: string}"), "to/a.yaml": configMap(name, "two") + gadget("a: one")}.expanded(w))
			w.awaitRevision("from", revision)
			assert.Nil(t, w.get("ConfigMap", "dropped"), "what no one wants goes at once")
			w.awaitRevision("to", revision)
			assert.Equal(t, uid, w.uid("moved"))
			assert.Equal(t, "two", w.value("moved"))
			assert.Zero(t, w.count(`^DELETE \S+/gadgets/`))
			w.eventually(func(c *assert.CollectT) { assert.Len(c, inventoryOf(w.kustomization("from")), 1) })
		})
	}
}

// tree is files that mention NS.
type tree map[string]string

func (t tree) expanded(w *world) files {
	expanded := files{}
	for name, text := range t {
		expanded[name] = w.expand(text)
	}
	return expanded
}

func TestAnObjectMovesToAKustomizationThatTheSameCommitCreatesOrRenames(t *testing.T) {
	w := newWorld(t, quickRetries)
	revision := w.publishFiles(files{"root/a.yaml": "", "from/a.yaml": configMap("moved", "one")})
	w.kustomize("from", "path: from")
	w.kustomize("root", "path: root, dependsOn: [{name: from}]")
	w.awaitRevision("root", revision)
	uid := w.uid("moved")

	w.publishFiles(tree{"root/a.yaml": child("new", "path: to"), "from/a.yaml": "", "to/a.yaml": configMap("moved", "one") + configMap("dropped", "one")}.expanded(w))
	w.awaitOwner("moved", "new")
	assert.Equal(t, uid, w.uid("moved"))

	// The old one does not get to the new revision, and the new one applies nothing until it is resumed.
	w.awaitOwner("dropped", "new")
	w.publishFiles(tree{"root/a.yaml": child("renamed", "path: other, suspend: true"), "from/a.yaml": "", "other/a.yaml": configMap("moved", "one")}.expanded(w))
	w.awaitPresence("Kustomization", "new", false)
	w.awaitEvent("ConfigMap/NS/moved is left for Kustomization NS/renamed")
	assert.Nil(t, w.get("ConfigMap", "dropped"))
	w.publishFiles(tree{"root/a.yaml": child("renamed", "path: other"), "from/a.yaml": "", "other/a.yaml": configMap("moved", "one")}.expanded(w))
	w.awaitOwner("moved", "renamed")
	assert.Equal(t, uid, w.uid("moved"))
}

func TestWhatDoesNotCountAsAMove(t *testing.T) {
	w := newWorld(t)
	w.publishFiles(files{"from/a.yaml": configMap("a", "one") + configMap("b", "one")})
	w.kustomize("from", "path: from")
	w.awaitRevision("from", "")
	for name, fields := range map[string]string{
		"broken":    "path: missing",
		"elsewhere": "path: a, targetNamespace: other",
		"remote":    "path: a, kubeConfig: {secretRef: {name: remote}}",
		"stranger":  "path: a, sourceRef: {kind: Bucket, name: repo}",
		"hesitant":  "path: b",
	} {
		w.kustomize(name, "suspend: true, "+fields)
	}
	w.settle()
	w.awaitRevision("from", w.publishFiles(files{"from/a.yaml": "", "a/a.yaml": configMap("a", "one"), "b/a.yaml": configMap("b", "one")}))
	assert.Nil(t, w.get("ConfigMap", "a"))
	assert.NotNil(t, w.get("ConfigMap", "b"))

	w.awaitRevision("from", w.publishFiles(files{"from/a.yaml": "", "b/a.yaml": ""}))
	assert.Nil(t, w.get("ConfigMap", "b"), "a move that never happens ends in a prune")
}
