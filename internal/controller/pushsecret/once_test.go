package pushsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const never = `refreshInterval: "0"`

// generateOnce gives the password that the PushSecret "app" has put into ~/app.
func (w *world) generateOnce(spec ...string) string {
	w.Helper()
	w.apply("Password", "password", "spec: {}")
	w.declare("app", append(spec, generates, passwordEntry)...)
	w.awaitSynced("app")
	password := w.stored("app")["password"]
	require.NotEmpty(w, password)
	return password
}

func (w *world) confirm(name string) {
	w.Helper()
	w.annotate("PushSecret", name, v1.AnnotationConfirm, "")
}

func TestAValueThatIsGeneratedOnceFollowsItsEntry(t *testing.T) {
	for _, policy := range []string{ifAbsent, never} {
		t.Run(policy, func(t *testing.T) {
			w, faults, mount := newWorld(t), providertest.NewFaults(t), vaultServer.Mount(t, "kv-v2")
			w.vaultStore("second", faults, mount)
			w.apply("Password", "renamed", "spec: {}")
			password := w.generateOnce(policy, deletes)
			edit := func(spec ...string) {
				w.declare("app", append(spec, policy, deletes)...)
				w.awaitSynced("app")
			}
			edit(generates, data(entry("password", "app", "renamed")))
			assert.Equal(t, fields{"renamed": password}, w.stored("app"))
			edit("selector: {generatorRef: {kind: Password, name: renamed}}", data(entry("password", "app", "renamed"), entry("", "whole", "")))
			assert.Equal(t, []fields{{"renamed": password}, {"password": password}}, []fields{w.stored("app"), w.stored("whole")})
			edit(generates, data(entry("", "whole", "")))
			moved := data(entry("password", "moved", "p"))
			edit(generates, moved)
			assert.Equal(t, []fields{nil, nil, {"p": password}}, []fields{w.stored("app"), w.stored("whole"), w.stored("moved")})

			faults.Set(providertest.Broken)
			w.declare("app", generates, moved, policy, deletes, "secretStoreRefs: [{name: second}]")
			w.await("app", pushv1.ReasonErrored, "502")
			assert.NotNil(t, w.stored("moved"))
			faults.Set(providertest.Healthy)
			w.awaitSynced("app")
			stored, _ := w.storedIn(mount, "moved")
			assert.Equal(t, []fields{nil, {"p": password}}, []fields{w.stored("moved"), stored})

			w.vaultStore("second", faults, "secret")
			w.await("app", v1.ReasonHeld, "cannot be carried over", "points elsewhere")
			w.confirm("app")
			w.awaitSynced("app")
			assert.Len(t, w.stored("moved")["p"], len(password))
		})
	}
}

func TestAnEditThatWouldReplaceAValueGeneratedOnceIsHeld(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	password := w.generateOnce(ifAbsent, never)
	w.declare("app", generates, passwordEntry, never)
	w.awaitSynced("app")
	for _, spec := range [][]string{{generates}, {never}, {generates, never, `template: {data: {password: "x{{ .password }}"}}`}} {
		w.declare("app", append(spec, passwordEntry)...)
		w.await("app", v1.ReasonHeld, "replace")
		assert.Equal(t, fields{"password": password}, w.stored("app"))
	}
	w.confirm("app")
	w.awaitSynced("app")
	assert.Len(t, w.stored("app")["password"], len(password)+1)
	w.annotate("PushSecret", "app", "force-sync", "")
	w.awaitSynced("app")
	assert.Equal(t, 3, w.version("app"))
}

func TestTheLastCopyIsNotDeletedUnasked(t *testing.T) {
	w := newWorld(t)
	password := w.generateOnce(ifAbsent, deletes)
	w.put("taken", fields{"password": planted}, true)
	w.declare("app", generates, ifAbsent, deletes, data(entry("password", "taken", "password")))
	w.await("app", v1.ReasonHeld, "the only copy")
	assert.Equal(t, fields{"password": password}, w.stored("app"))
	w.confirm("app")
	w.awaitSynced("app")
	assert.Nil(t, w.stored("app"))
}

func TestHalvesOfTwoRunsAreNotMixed(t *testing.T) {
	w := newWorld(t)
	w.apply("SSHKey", "key", "spec: {keyType: ed25519}")
	const pair = "selector: {generatorRef: {kind: SSHKey, name: key}}"
	w.declare("app", pair, ifAbsent, data(entry("publicKey", "public", "k")))
	w.awaitSynced("app")
	w.declare("app", pair, ifAbsent, data(entry("privateKey", "private", "k")))
	w.await("app", v1.ReasonHeld, "would not belong")
	assert.Nil(t, w.stored("private"))
}

func TestWhatHappensToAGeneratedValueInTheStoreIsTold(t *testing.T) {
	w := newWorld(t)
	w.vaultStore("second", providertest.NewFaults(t), vaultServer.Mount(t, "kv-v2"))
	password := w.generateOnce(ifAbsent, deletes, bothStores, "refreshInterval: 1s")
	w.put("app", fields{"user": "bob"}, false)
	w.awaitEvent("app", "Warning ValueGone .* gets it back")
	w.awaitStored("app", fields{"user": "bob", "password": password})

	w.put("app", fields{"password": planted}, false)
	w.awaitEvent("app", "Warning .* have different values")
	w.remove("PushSecret", "app")
	w.awaitGone("PushSecret", "app")
	assert.Equal(t, fields{"password": planted}, w.stored("app"), "a person's value is theirs")
}

func TestNoOtherPushSecretOverwritesAValueGeneratedOnce(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	password := w.generateOnce(ifAbsent)
	w.restart()
	for _, entries := range []string{passwordEntry, data(entry("", "app", ""))} {
		w.declare("other", entries)
		w.await("other", pushv1.ReasonErrored, "/app pushes another source there")
	}
	assert.Equal(t, fields{"password": password}, w.stored("app"))
}

func TestARenameKeepsAValueThatWasGeneratedOnce(t *testing.T) {
	for name, stores := range map[string]string{"as it is": "[{name: vault}]", "with a mistyped store": "[{name: vualt}]"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			password := w.generateOnce(never, deletes)
			w.declare("new", never, deletes, generates, passwordEntry, "secretStoreRefs: "+stores)
			w.await("new", pushv1.ReasonErrored)
			w.remove("PushSecret", "app")
			w.awaitGone("PushSecret", "app")
			w.declare("new", never, deletes, generates, passwordEntry)
			w.awaitSynced("new")
			assert.Equal(t, fields{"password": password}, w.stored("app"))
			w.remove("PushSecret", "new")
			w.awaitStored("app", nil)
		})
	}
}
