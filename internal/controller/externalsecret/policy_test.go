package externalsecret_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const gone = "the store has no such secret"

// policyCase is a first sync of {a: 1, b: 1}, a change in the store, a second sync, and the ExternalSecret's deletion.
type policyCase struct {
	name, target string
	// existing is what someone else put in the target before.
	existing keys
	// adopt lets the ExternalSecret take that over.
	adopt bool
	// first and second are the target's keys after each sync, or nil if it does not exist.
	first keys
	// change is the store's secret at the second sync. By default a changes, b goes and c comes.
	change string
	second keys
	// reason ends that of the condition after the second sync, and cause is in its message.
	reason, cause string
	// dropsForeign means that the key "theirs" is removed, except on a custom resource.
	dropsForeign bool
	owned        bool
	// replaced means that the second sync made another object.
	replaced bool
	// deleted means that the controller deletes the target with the ExternalSecret.
	deleted bool
}

var (
	synced  = keys{"a": "1", "b": "1"}
	changed = keys{"a": "2", "c": "2"}
	foreign = keys{"theirs": "x"}
)

func with(sets ...keys) keys {
	all := keys{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

var policyCases = []policyCase{
	{name: "Owner creates", first: synced, second: changed, owned: true},
	{name: "Owner adopts", adopt: true, existing: with(foreign, keys{"a": "0"}), first: synced, second: changed, dropsForeign: true, owned: true},
	{name: "Orphan creates", target: "creationPolicy: Orphan", first: synced, second: changed},
	{name: "Orphan takes over", adopt: true, target: "creationPolicy: Orphan", existing: foreign, first: synced, second: changed, dropsForeign: true},
	{name: "Merge does not create", target: "creationPolicy: Merge", reason: "Missing"},
	{name: "Merge removes only its own keys", target: "creationPolicy: Merge", existing: foreign, first: with(synced, foreign), second: with(changed, foreign)},
	{name: "CreateOrMerge creates", target: "creationPolicy: CreateOrMerge", first: synced, second: changed},
	{name: "CreateOrMerge merges", target: "creationPolicy: CreateOrMerge", existing: foreign, first: with(synced, foreign), second: with(changed, foreign)},
	{name: "None does not create", target: "creationPolicy: None"},
	{name: "None does not touch", target: "creationPolicy: None", existing: foreign, first: foreign, second: foreign},

	{name: "IfNotExists only adds", target: "updatePolicy: IfNotExists", first: synced, second: with(synced, keys{"c": "2"}), owned: true},
	{
		name: "IfNotExists keeps what it finds", adopt: true, target: "updatePolicy: IfNotExists, creationPolicy: Orphan", existing: with(foreign, keys{"a": "0"}),
		first: with(foreign, keys{"a": "0", "b": "1"}), second: with(foreign, keys{"a": "0", "b": "1", "c": "2"}),
	},
	{name: "Recreate updates where it can", target: "updatePolicy: Recreate", first: synced, second: changed, owned: true},
	{name: "immutable is never rewritten", target: "immutable: true", first: synced, second: synced, owned: true},
	{name: "immutable adopts as it is", adopt: true, target: "immutable: true", existing: foreign, first: foreign, second: foreign, owned: true},
	{name: "Recreate replaces an immutable target", target: "immutable: true, updatePolicy: Recreate", first: synced, second: changed, owned: true, replaced: true},

	{name: "Retain fails on a missing secret", first: synced, change: gone, second: synced, reason: "SyncedError", cause: "spec.dataFrom[0]", owned: true},
	{name: "Retain keeps the target when there is no data", first: synced, change: "{}", second: synced, owned: true},
	{name: "Delete deletes when there is no data", target: "deletionPolicy: Delete", first: synced, change: gone, reason: "Deleted"},
	{name: "Delete deletes with the ExternalSecret", target: "deletionPolicy: Delete", first: synced, second: changed, owned: true, deleted: true},
	{
		name: "Delete never deletes an orphan", target: "deletionPolicy: Delete, creationPolicy: Orphan",
		first: synced, change: gone, second: synced, reason: "SyncedError", cause: "spec.target.deletionPolicy",
	},
	{name: "deletion Merge empties an owned target", target: "deletionPolicy: Merge", first: synced, change: gone, second: keys{}, owned: true},
	{
		name: "deletion Merge removes only its own keys", target: "deletionPolicy: Merge, creationPolicy: Merge",
		existing: foreign, first: with(synced, foreign), change: gone, second: foreign,
	},
	{
		name: "deletion Merge leaves what IfNotExists found", target: "deletionPolicy: Merge, updatePolicy: IfNotExists", adopt: true, owned: true,
		existing: with(foreign, keys{"a": "0"}), first: with(foreign, keys{"a": "0", "b": "1"}), change: gone, second: with(foreign, keys{"a": "0"}),
	},
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	for _, test := range policyCases {
		t.Run(test.name, func(t *testing.T) { forEachKind(t, test.run) })
	}
}

func (test policyCase) run(w *world, kind targetKind) {
	if test.dropsForeign && kind.kind == widget.kind {
		test.first, test.second = with(test.first, foreign), with(test.second, foreign)
	}
	if test.existing != nil {
		w.put(kind, "app", test.existing)
	}
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", kind, test.target)
	if test.adopt {
		w.adopt("app")
	}
	w.awaitSync("app")
	first := w.get(kind, "app")
	require.Equal(w, test.first, kind.keysOf(first), "after the first sync")

	if w.store.set("app", cmp.Or(test.change, `{"a": "2", "c": "2"}`)); test.change == gone {
		w.store.remove("app")
	}
	w.forceSync("app")
	var es *v1.ExternalSecret
	if test.cause != "" {
		es = w.awaitFailure("app", test.cause)
	} else {
		es = w.awaitSync("app")
		assert.Equal(w, metav1.ConditionTrue, es.Status.Conditions.Ready().Status)
	}
	assert.Equal(w, kind.reason(cmp.Or(test.reason, "Synced")), es.Status.Conditions.Ready().Reason)
	second := w.get(kind, "app")
	require.Equal(w, test.second, kind.keysOf(second), "after the second sync")
	if second != nil {
		assert.Equal(w, test.owned, metav1.IsControlledBy(second, es), "owner reference")
		assert.Equal(w, test.owned, second.GetLabels()[v1.LabelCreatedBy] == es.OwnerHash(), "created-by label")
		assert.Equal(w, test.replaced, second.GetUID() != first.GetUID(), "another object")
		assert.Equal(w, es.Spec.Target.Immutable && kind.kind != widget.kind, second.Object["immutable"] == true, "immutable flag")
	}

	w.remove("app")
	if test.deleted {
		test.second = nil
	}
	assert.Equal(w, test.second, w.keys(kind), "after the ExternalSecret is deleted")
}

func TestNoDataDoesNotEmptyATargetThatIsNotOurs(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", foreign)
		for _, policy := range []string{"Owner", "Orphan", "Merge"} {
			w.declare("app", kind, "deletionPolicy: Merge, creationPolicy: "+policy)
			w.awaitSync("app")
		}
		assert.Equal(w, foreign, w.keys(kind))
		assert.Zero(w, w.writes(kind))
	})
}

func TestOneMissingKey(t *testing.T) {
	const twoKeys = `dataFrom: [], data: [{secretKey: a, remoteRef: {key: a}}, {secretKey: b, remoteRef: {key: b, optional: %t}}]`
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("a", "1")
		for _, policy := range []string{"Delete", "Merge"} {
			w.store.set("b", "1")
			w.declare("app", kind, "deletionPolicy: "+policy, fmt.Sprintf(twoKeys, false))
			w.awaitKeys(kind, synced)
			w.store.remove("b")
			w.forceSync("app")
			w.awaitKeys(kind, keys{"a": "1"})
			assert.Contains(w, w.awaitEvent("app", v1.EventMissingProviderSecret), "spec.data[1]")
		}

		w.store.set("a", "2")
		w.declare("app", kind, "", fmt.Sprintf(twoKeys, false))
		w.awaitFailure("app", "spec.data[1]")
		assert.Equal(w, keys{"a": "1"}, w.keys(kind), "under Retain nothing is written")

		w.declare("app", kind, "", fmt.Sprintf(twoKeys, true))
		assert.Contains(w, w.awaitSync("app").Status.Conditions.Ready().Message, "spec.data[1]")
		assert.Equal(w, keys{"a": "2"}, w.keys(kind))
	})
}

func TestAStoreThatFailsDeletesNothing(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "deletionPolicy: Delete")
		w.awaitSync("app")

		w.store.fail(errors.New("permission denied"))
		w.forceSync("app")
		w.awaitFailure("app", "spec.dataFrom[0]", "permission denied")
		assert.Contains(w, w.awaitEvent("app", v1.EventUpdateFailed), "permission denied")

		// The store keeps failing: after a retry that succeeded, no sync would be due to miss it.
		w.delete("external-secrets.io/v1", "SecretStore", "store")
		w.awaitFailure("app", "SecretStore "+w.namespace+"/store does not exist")
		assert.Equal(w, synced, w.keys(kind))
	})
}

func TestIfNotExistsOutlivesItsExternalSecret(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		const target = `updatePolicy: IfNotExists, creationPolicy: CreateOrMerge, template: {data: {password: "{{ randAlphaNum 20 }}"}}`
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, target)
		w.awaitSync("app")
		first := w.keys(kind)
		require.Len(w, first["password"], 20)

		w.remove("app")
		w.declare("app", kind, target)
		w.awaitSync("app")
		assert.Equal(w, first, w.keys(kind))
	})
}
