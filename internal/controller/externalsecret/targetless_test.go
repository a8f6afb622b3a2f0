package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// These tests are about the time in which an ExternalSecret writes no target: Merge waits for it, or the policy is None.

func (w *world) awaitWritten(kind targetKind, name string) (written keys) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		written = kind.keysOf(w.get(kind, name))
		assert.Contains(t, written, "host")
	})
	return written
}

func TestARenamedTargetThatComesLaterGetsThePassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, hashedTemplate, once)
		for _, policy := range []string{"None", "Merge"} {
			w.declareGenerated("app", kind, false, "name: next, creationPolicy: "+policy+", "+hashedTemplate, onChange)
			assert.NotContains(w, w.awaitSync("app").Status.Conditions.Ready().Message, "not applied")
		}
		w.restart()
		w.put(kind, "next", foreign)
		assert.Equal(w, with(want, foreign), w.awaitWritten(kind, "next"))
	})
}

func TestARenameUnderNoneKeepsThePassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, "", onChange)
		for _, target := range []string{"creationPolicy: None", "name: next, creationPolicy: None", "name: next"} {
			w.declareGenerated("app", kind, false, target, onChange)
			w.awaitSync("app")
		}
		assert.Equal(w, want, kind.keysOf(w.get(kind, "next")))
	})
}

func TestNoneIsNoWayAroundAHold(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.syncGenerated(kind, false, "updatePolicy: IfNotExists, "+plainTemplate)
		w.declareGenerated("app", kind, true, "creationPolicy: None, updatePolicy: IfNotExists, "+escapedTemplate)
		w.awaitSync("app")
		w.declareGenerated("app", kind, true, "creationPolicy: Merge, updatePolicy: IfNotExists, "+escapedTemplate)
		w.awaitHold("app", "cannot be recovered")
	})
}

func TestARenameIsNoWayAroundAHold(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.syncGenerated(kind, false, hashedTemplate)
		w.declareGenerated("app", kind, true, hashedTemplate)
		w.awaitHold("app", "cannot be recovered")
		w.declareGenerated("app", kind, true, "name: next, creationPolicy: Merge, "+hashedTemplate)
		w.awaitSync("app")
		w.put(kind, "next", foreign)
		w.awaitHold("app", "cannot be recovered")
	})
}

func TestARequestForANewPasswordWaitsForTheTarget(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]bool{"kept": true, "not kept": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			old := w.syncGenerated(secret, keep, "", once)
			w.declareGenerated("app", secret, keep, "name: next, creationPolicy: Merge", once)
			w.awaitSync("app")
			w.annotate("app", v1.AnnotationRegenerate)
			w.awaitSync("app")
			w.put(secret, "next", foreign)
			assert.NotEqual(t, old["password"], w.awaitWritten(secret, "next")["password"])
		})
	}
}

func TestAKeptPasswordIsHandedOverWithoutATarget(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Merge", "None"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			want := w.syncGenerated(secret, true, "")
			w.declareGenerated("app", secret, true, "creationPolicy: "+policy)
			w.awaitSync("app")
			w.delete("v1", "Secret", "app")

			w.stop()
			w.declareGenerated("next", secret, true, "creationPolicy: "+policy)
			w.patch(secretsAPI, externalSecrets.kind, "next", "{metadata: {annotations: {inlay.dev/replaces: app}}}")
			w.start()
			w.awaitSync("next")
			w.remove("app")
			w.declareGenerated("next", secret, true, "")
			w.awaitKeys(secret, want)
		})
	}
}
