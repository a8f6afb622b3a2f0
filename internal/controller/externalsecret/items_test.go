package externalsecret_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func (w *world) awaitSpec(want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		require.NotNil(t, w.get(widget, "app"))
		assert.YAMLEq(t, "{tier: standard, "+want+"}", w.spec(widget))
	})
}

// In the lists, TOKEN stands where the token goes.
func TestMergeFollowsASelectedItem(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ target, first, moved string }{
		"an atomic list":   {"spec.hosts[name=team].token", "hosts: [{name: team, port: 1, TOKEN}]", "hosts: [{name: other, port: 2, token: theirs}, {name: team, port: 1, TOKEN}]"},
		"a list with keys": {"spec.listeners[port=80].token", "listeners: [{port: 80, TOKEN}]", "listeners: [{port: 1}, {port: 80, TOKEN}]"},
		"nested lists with no schema": {
			`spec.values.a["x.y/z"="b, c",tls=true].to[id=2].token`, `values: {a: [{x.y/z: "b, c", tls: true, to: [{id: 2, TOKEN}]}]}`,
			`values: {a: [{x.y/z: "b, c", tls: false, to: [{id: 2}]}, {x.y/z: "b, c", tls: true, to: [{id: 1}, {id: 2, TOKEN}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			with := func(spec, token string) string { return strings.ReplaceAll(spec, "TOKEN", "token: "+token) }
			without := func(spec string) string { return strings.ReplaceAll(spec, ", TOKEN", "") }
			w := newWorld(t)
			w.applyAs(flux, appliedWidget(without(test.first)))
			w.store.set("app", `{"token": "one"}`)
			w.declare("app", widget, "creationPolicy: Merge, deletionPolicy: Merge, "+literal(test.target, "{{ .token }}"))
			w.awaitSync("app")
			w.awaitSpec(with(test.first, "one"))

			w.applyAs(flux, appliedWidget(without(test.moved)))
			w.awaitSpec(with(test.moved, "one"))
			w.store.set("app", `{"token": "two"}`)
			w.forceSync("app")
			w.awaitSync("app")
			w.awaitSpec(with(test.moved, "two"))

			w.stop()
			w.patch(widget.apiVersion, widget.kind, "app", "{spec: {"+with(test.first, "two")+"}}")
			w.store.remove("app")
			w.start()
			w.forceSync("app")
			w.awaitSpec(without(test.first))
			assert.Contains(t, w.awaitEvent("app", v1.EventKeysRemoved), ".token")
		})
	}
}

// It is not parallel, since a check covers the whole cluster.
func TestAMissingOrAmbiguousItemFailsUntilTheListIsFixed(t *testing.T) {
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("hosts: [{name: other}]"))
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[name=team].token", "{{ .token }}"))
	const missing = "spec.hosts[name=team] matches no item"
	w.awaitFailure("app", "templateFrom[0]", missing)
	assert.Zero(t, w.writes(widget))
	assert.Contains(t, w.check(false)["app"], missing)
	assert.Contains(t, w.check(true)["app"], missing)

	w.applyAs(flux, appliedWidget("hosts: [{name: team}]"))
	w.awaitSync("app")
	assert.NotContains(t, w.check(true)["app"], "blocker")
	w.patch(widget.apiVersion, widget.kind, "app", "{spec: {hosts: [{name: team, token: one}, {name: team}]}}")
	w.awaitFailure("app", "spec.hosts[name=team] is ambiguous")
	assert.Equal(t, 1, w.writes(widget))
}

func TestOwnerAndOrphanCreateASelectedItem(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Owner", "Orphan"} {
		w := newWorld(t)
		w.store.set("app", `{"token": "007"}`)
		w.declare("app", widget, "creationPolicy: "+policy+`, template: {templateFrom: [
			{target: "spec.hosts[name=1].token", literal: "{{ .token }}"}, {target: "spec.listeners[port=80]", literal: "token: {{ .token }}"}]}`)
		w.awaitSpec(`hosts: [{name: "1", port: 443, token: "007"}], listeners: [{port: 80, token: "007"}]`)
		w.declare("app", widget, "creationPolicy: "+policy+", "+literal("spec.listeners[port=81].token", "{{ .token }}"))
		w.awaitSpec(`listeners: [{port: 81, token: "007"}]`)
	}
}

func TestAGeneratedValueStaysWithItsItem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("values: {users: [{id: 1}, {id: 2, password: theirs}]}"))
	w.store.set("app", `{"host": "a"}`)
	w.declareGenerated("app", widget, false, "creationPolicy: Merge, "+literal("spec.values.users[id=1]", "{password: {{ .password | sha256sum | quote }}, host: {{ .host }}}"), once)
	w.awaitSync("app")
	_, password, _ := strings.Cut(w.spec(widget), "password: ")
	password, _, _ = strings.Cut(password, "\n")
	require.GreaterOrEqual(t, len(password), 64)

	w.patch(widget.apiVersion, widget.kind, "app", "{spec: {values: {users: [{id: 2, password: theirs}, {id: 1, password: "+password+"}]}}}")
	w.awaitSpec("values: {users: [{id: 2, password: theirs}, {id: 1, host: a, password: " + password + "}]}")
}

func TestTwoThatMergeShareASelectedItemButNoField(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("hosts: [{name: team, port: 1}]"))
	w.store.set("app", `{"token": "one"}`)
	w.store.set("other", `{"token": "two"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[name=team].token", "{{ .token }}"))
	w.awaitSync("app")
	w.declare("other", widget, "creationPolicy: Merge, "+literal("spec.hosts[port=1].token", "{{ .token }}"))
	w.awaitFailure("other", "ExternalSecret app writes another value")
	w.awaitSpec("hosts: [{name: team, port: 1, token: one}]")
}

func TestASelectorThatMovesOntoAnotherItemsValueIsHeld(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("hosts: [{name: team, port: 1}, {name: ops, port: 2, token: theirs}]"))
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[name=team].token", "{{ .token }}"))
	w.awaitSync("app")
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[name=ops].token", "{{ .token }}"))
	w.awaitHold("app", "would overwrite spec.hosts[name=ops].token")
	w.awaitSpec("hosts: [{name: team, port: 1, token: one}, {name: ops, port: 2, token: theirs}]")

	w.annotate("app", v1.AnnotationConfirm)
	w.awaitSpec("hosts: [{name: team, port: 1}, {name: ops, port: 2, token: one}]")
	assert.Contains(t, w.awaitEvent("app", v1.EventKeysRemoved), "spec.hosts[name=team].token")
}
