package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const flux = "kustomize-controller"

func appliedWidget(spec string) string {
	return `{apiVersion: example.com/v1, kind: Widget, metadata: {name: app}, spec: {tier: standard, ` + spec + `}}`
}

// Each case merges a token, rotates it, and then drops it from the template.
func TestMergeKeepsWhatOthersWroteWhateverTheSchemaSays(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ theirs, target, template, merged string }{
		"an atomic map":            {"ref: {name: db, key: url}", "spec.ref.token", "{{ .token }}", "ref: {name: db, key: url, token: two}"},
		"an atomic map, as a map":  {"ref: {name: db}", "spec", "ref: {token: {{ .token }}}", "ref: {name: db, token: two}"},
		"an atomic list":           {"hosts: [{name: a, port: 1}]", "spec", "hosts: [{token: {{ .token }}}]", "hosts: [{name: a, port: 1}, {token: two, port: 443}]"},
		"a named item of it":       {"hosts: [{name: a, port: 1}, {name: b, port: 2}]", "spec", "hosts: [{name: b, token: {{ .token }}}]", "hosts: [{name: a, port: 1}, {name: b, port: 2, token: two}]"},
		"a new named item":         {"hosts: [{name: a, port: 1}]", "spec", "hosts: [{name: b, token: {{ .token }}}]", "hosts: [{name: a, port: 1}, {name: b, port: 443, token: two}]"},
		"a list with keys":         {"listeners: [{port: 1, note: x}, {port: 2}]", "spec", "listeners: [{port: 1, token: {{ .token }}}]", "listeners: [{port: 1, note: x, token: two}, {port: 2}]"},
		"a map with no schema":     {"values: {db: {host: h, id: 1234567890123456789}}", "spec.values", "db: {token: {{ .token }}}", "values: {db: {host: h, id: 1234567890123456789, token: two}}"},
		"a list with no schema":    {"values: {tokens: [theirs]}", "spec.values", "tokens: [{{ .token }}]", "values: {tokens: [theirs, two]}"},
		"a flag that is repeated":  {"values: {args: [--set, a=1, -v]}", "spec.values", `args: [--set, "b={{ .token }}"]`, "values: {args: [--set, a=1, -v, --set, b=two]}"},
		"an equal argument":        {"values: {args: [--user, two]}", "spec.values", `args: [--token, "{{ .token }}"]`, "values: {args: [--user, two, --token, two]}"},
		"a map that was not there": {"replicas: 1", "spec.ref.token", "{{ .token }}", "replicas: 1, ref: {token: two}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.applyAs(flux, appliedWidget(test.theirs))
			before := w.get(widget, "app").Object["spec"]
			w.store.set("app", `{"token": "one"}`)
			w.declare("app", widget, "creationPolicy: Merge, "+literal(test.target, test.template))
			w.awaitSync("app")

			w.restart()
			w.store.set("app", `{"token": "two"}`)
			w.forceSync("app")
			w.awaitSync("app")
			assert.YAMLEq(t, "{tier: standard, "+test.merged+"}", w.spec(widget))
			assert.Equal(t, 2, w.writes(widget))

			w.declare("app", widget, "creationPolicy: Merge, "+literal("metadata.labels", "ours: x"))
			w.awaitSync("app")
			assert.Equal(t, before, w.get(widget, "app").Object["spec"])
			assert.NotEmpty(t, w.awaitEvent("app", v1.EventKeysRemoved))
		})
	}
}

func TestWithoutItsStatusMergeRemovesNothingFromAnAtomicValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("ref: {name: db}, hosts: [{name: a, port: 1}]"))
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec", "ref: {token: {{ .token }}}\nhosts: [{name: b}]\npassword: x"))
	w.awaitSync("app")
	w.remove("app")

	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec", "code: '1'"))
	w.awaitSync("app")
	assert.YAMLEq(t, `{tier: standard, code: "1", ref: {name: db, token: one}, hosts: [{name: a, port: 1}, {name: b, port: 443}]}`, w.spec(widget))
}

func TestMergeRefusesToPutAValueInThePlaceOfOthersFields(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("values: {db: {host: h}}"))
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.values.db", "{{ .token }}"))
	w.awaitFailure("app", "spec.values.db", "holds what others wrote")
	assert.Zero(t, w.writes(widget))
}

func TestOwnerKeepsItsAtomicListExactAndOthersFieldsBesideIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, literal("spec", "ref: {token: {{ .token }}}\nhosts: [{token: a}, {name: b}]"), "refreshPolicy: CreatedOnce")
	w.awaitSync("app")
	const want = `{tier: standard, ref: {token: one, theirs: x}, hosts: [{token: a, port: 443}, {name: b, port: 443}]}`
	for _, hosts := range []string{"[{token: a}, {name: b}, {name: c}]", "[{name: b}, {token: a}]", "[{token: z}, {name: b, token: z}]"} {
		w.patch(widget.apiVersion, widget.kind, "app", "{spec: {ref: {theirs: x}, hosts: "+hosts+"}}")
		w.eventually(func(t *assert.CollectT) { assert.YAMLEq(t, want, w.spec(widget)) })
	}
}

func TestOrphanKeepsWhatAnotherExternalSecretMergesIntoItsList(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"first", "second"} {
		w.store.set(name, `{"token": "one"}`)
	}
	w.declare("first", widget, "creationPolicy: Orphan, "+literal("spec", "hosts: [{name: a, token: {{ .token }}}, {name: b}]"))
	w.awaitSync("first")
	w.declare("second", widget, "creationPolicy: Merge, "+literal("spec", "hosts: [{name: b, token: {{ .token }}}, {name: c, token: {{ .token }}}]"))
	w.awaitSync("second")

	w.store.set("first", `{"token": "two"}`)
	w.forceSync("first")
	w.awaitSync("first")
	w.settle(widget)
	assert.YAMLEq(t, `{tier: standard, hosts: [{name: a, port: 443, token: two}, {name: b, port: 443, token: one}, {name: c, port: 443, token: one}]}`, w.spec(widget))
	assert.Equal(t, 1, w.store.readsOf("second"), "nothing was removed and put back")
}

func TestAPlaceByIndexIsHeldWhenAnotherItemMovesThere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("hosts: [{name: ours}]"))
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[0].token", "{{ .token }}"))
	w.awaitSync("app")

	w.applyAs(flux, appliedWidget("hosts: [{name: other, token: theirs}, {name: ours}]"))
	w.awaitHold("app", "spec.hosts[0]", "another name")
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[1].token", "{{ .token }}"))
	w.awaitSync("app")
	assert.YAMLEq(t, `{tier: standard, hosts: [{name: other, port: 443, token: theirs}, {name: ours, port: 443, token: one}]}`, w.spec(widget))
}

func TestAnItemWithNoNameIsKnownByItsOtherFields(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("values: {hosts: [{host: ours, note: a}]}"))
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.values.hosts[0].token", "{{ .token }}"))
	w.awaitSync("app")

	w.patch(widget.apiVersion, widget.kind, "app", "{spec: {values: {hosts: [{host: ours, note: b, token: one}]}}}")
	w.store.set("app", `{"token": "two"}`)
	w.forceSync("app")
	w.awaitSync("app")
	assert.YAMLEq(t, "{tier: standard, values: {hosts: [{host: ours, note: b, token: two}]}}", w.spec(widget), "an item that is edited in place is the same")

	w.applyAs(flux, appliedWidget("values: {hosts: [{host: other, note: b}, {host: ours, note: b}]}"))
	w.awaitHold("app", "spec.values.hosts[0]", "another item")
	assert.NotContains(t, w.spec(widget), "token")
}

func TestAKeyThatCameFromAValueIsNotNamed(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"user": "hunter2"}`)
		w.declare("app", kind, literal("Data", "{{ .user }}: x\nplain: x\nstays: x\nalso: x\nmore: x"))
		w.awaitSync("app")
		w.declare("app", kind, "")
		w.awaitSync("app")
		removed := w.awaitEvent("app", v1.EventKeysRemoved)
		assert.Contains(w, removed, "data.plain")
		assert.Contains(w, removed, "<masked>")
		assert.NotContains(w, removed+w.log.String(), "hunter2")
	})
}
