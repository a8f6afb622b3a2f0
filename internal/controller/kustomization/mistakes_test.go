package kustomization_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These tests make the slips of a user in a hurry. Flux loses the claim in each.

// startTree starts the Kustomization root, whose folder has the others.
func (w *world) startTree(fields string, commit tree, children ...string) {
	w.Helper()
	revision := w.publishFiles(commit.expanded(w))
	w.kustomize("root", "path: root, "+fields)
	w.awaitRevision("root", revision)
	for _, name := range children {
		w.awaitPresence("Kustomization", name, true)
		w.awaitRevision(name, revision)
	}
}

func TestAChildThatIsAheadOfItsParentPrunesNothingThatItsNextSpecKeeps(t *testing.T) {
	for reason, next := range map[string]tree{
		"a new path":         {"root/a.yaml": child("app", "path: d"), "c/a.yaml": "", "d/a.yaml": configMap("a", "one")},
		"pruning turned off": {"root/a.yaml": strings.Replace(child("app", "path: c"), "prune: true", "prune: false", 1), "c/a.yaml": ""},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			w.startTree("", tree{"root/a.yaml": child("app", "path: c"), "c/a.yaml": configMap("a", "one")}, "app")
			uid := w.uid("a")
			w.kustomize("root", "path: root, suspend: true")
			w.settle()
			w.awaitRevision("app", w.publishFiles(next.expanded(w)))
			assert.Equal(t, uid, w.uid("a"))
			w.kustomize("root", "path: root")
			w.awaitRevision("root", "")
			w.reconcile("app")
			assert.Equal(t, uid, w.uid("a"))
		})
	}
}

func TestAParentsVariableDeletesNoClaimOfItsChild(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "one"))
	commit := func(value string) tree {
		return tree{"root/a.yaml": child("app", "path: c, postBuild: {substitute: {name: '"+value+"'}}"), "c/a.yaml": claim("data-${name}")}
	}
	w.startTree("postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}", commit("${key}"), "app")
	w.apply(configMap("vars", "typo"))
	w.awaitEvent("Warning Held")
	assert.True(t, w.claimStays("data-one"))

	w.awaitRevision("root", "")
	w.publishFiles(commit("meant").expanded(w))
	w.eventually(func(c *assert.CollectT) {
		assert.False(c, w.claimStays("data-typo"), "a commit to the child's spec prunes")
	})
}

func TestAMistypedOptionalConfigMapDeletesNoClaim(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "one"))
	w.deploy(fromVars, claim("data-${key:=default}"))
	w.kustomize("app", strings.Replace(fromVars, "name: vars", "name: varz", 1))
	w.awaitEvent("Warning Held")
	assert.True(t, w.claimStays("data-one"))
}

func TestForceReplacesNoClaimForAVariable(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "fast"))
	w.deploy(fromVars+", force: true", strings.Replace(claim("data"), "spec: {", "spec: {storageClassName: '${key:=slow}', ", 1))
	w.delete("ConfigMap", "vars")
	w.await("app", "ReconciliationFailed", "immutable")
	assert.True(t, w.claimStays("data"))
}

func TestAMoveThatGoesWrongDeletesNoClaim(t *testing.T) {
	const withVars = ", postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	from, data := child("from", "path: from"+withVars), claim("data-${key}")
	for reason, next := range map[string]tree{
		"a mistyped path":          {"root/a.yaml": from + child("to", "path: ot"+withVars), "from/a.yaml": "", "to/a.yaml": data},
		"no variables there":       {"root/a.yaml": from + child("to", "path: to"), "from/a.yaml": "", "to/a.yaml": data},
		"a rename with a typo":     {"root/a.yaml": child("to", "path: from"+strings.Replace(withVars, "vars", "varz", 1)), "from/a.yaml": data},
		"a rename to a wrong path": {"root/a.yaml": child("to", "path: form"+withVars), "from/a.yaml": data},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			w.apply(configMap("vars", "one"))
			w.startTree("", tree{"root/a.yaml": from, "from/a.yaml": data}, "from")
			w.publishFiles(next.expanded(w))
			w.eventually(func(c *assert.CollectT) { assert.Regexp(c, "Warning Held|were held, and stay", w.events()) })
			assert.True(t, w.claimStays("data-one"))
		})
	}
}

func TestANamespaceStaysUnderAClaimThatMoves(t *testing.T) {
	w := newWorld(t)
	inside := strings.Replace(claim("data"), "namespace: NS", "namespace: NS-own", 1)
	children := strings.ReplaceAll(child("from", "path: from")+child("to", "path: to"), "targetNamespace: NS, ", "")
	w.startTree("", tree{"root/a.yaml": children, "from/a.yaml": manifest("Namespace", "NS-own", "") + inside, "to/a.yaml": ""}, "from", "to")
	w.publishFiles(tree{"root/a.yaml": children, "from/a.yaml": "", "to/a.yaml": inside}.expanded(w))
	w.awaitEvent("Warning Held")
	assert.True(t, w.isIntact("Namespace", "NS-own"))
}

func TestRemovingAnAppWholeHoldsNothing(t *testing.T) {
	w := newWorld(t)
	w.startTree("", tree{"root/a.yaml": child("app", "path: app") + claim("shared"), "app/a.yaml": claim("data")}, "app")
	w.publishFiles(files{"root/a.yaml": ""})
	w.eventually(func(c *assert.CollectT) { assert.False(c, w.claimStays("shared") || w.claimStays("data")) })
}
