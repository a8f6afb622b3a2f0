package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestAnUnprotectedDocumentGetsOneWarningForEachGeneration(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const data = `data: {a.json: "pw={{ .pw }}"}`
	for _, value := range []string{"hush1", "hush2"} {
		w.store.set("app", `{"pw": "`+value+`"}`)
		w.declare("app", secret, "template: {"+data+"}")
		w.forceSync("app")
		w.awaitKeys(secret, keys{"a.json": "pw=" + value})
	}
	w.declare("app", secret, "template: {formats: {a.json: Text, other: YAML}, "+data+"}")
	w.eventually(func(t *assert.CollectT) {
		assert.ElementsMatch(t, []string{
			`spec.target.template.data["a.json"]: line 1: data["a.json"] is not protected: it cannot be read as a YAML or JSON document, so values are pasted into it as they are`,
			`spec.target.template.formats["other"]: no key of this name is rendered, so the entry has no effect`,
		}, w.events("app", v1.EventUnprotectedDocument))
	})
}
