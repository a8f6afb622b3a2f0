package externalsecret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// rotate gives the store's secret a new version, and has it read.
func (w *world) rotate(value string) *v1.ExternalSecret {
	w.Helper()
	w.store.set("app", value)
	w.annotate("app", v1.AnnotationSync)
	return w.awaitSync("app")
}

func TestTheHistorySaysWhatChangedAndWhy(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		prefix := ""
		if kind.kind == widget.kind {
			prefix = strings.Join(kind.dataPath, ".") + "."
		}
		newest := func(number int, want string) {
			w.Helper()
			want = fmt.Sprintf("revision %d %s", number, strings.ReplaceAll(want, "@", prefix))
			w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
				require.NotEmpty(t, es.Status.History)
				assert.Equal(t, want, es.Status.History[0].String())
			})
			w.eventually(func(t *assert.CollectT) {
				assert.Contains(t, strings.Join(append(w.events("app", v1.EventCreated), w.events("app", v1.EventUpdated)...), "\n"), want)
			})
			assert.Contains(w, w.log.String(), want)
		}
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "")
		newest(1, "(spec); added @a, @b; read app at version 1")
		w.rotate(`{"a": "2", "c": "1"}`)
		newest(2, "(force); added @c; changed @a; removed @b; read app at version 2")
		w.put(kind, "app", keys{"a": "by hand"})
		newest(3, "(repair); changed @a; read app at version 2")

		history := w.rotate(`{"c": "1", "a": "2"}`).Status.History
		require.Len(w, history, 3, "a new version with the same values is no change")
		assert.Equal(w, "3", history[0].Versions[0].Version)

		w.declare("app", kind, "", "refreshInterval: 1s")
		w.awaitSync("app")
		for number := 4; number <= 6; number++ {
			w.store.set("app", fmt.Sprintf(`{"a": "%d", "c": "1"}`, number))
			newest(number, fmt.Sprintf("(refresh); changed @a; read app at version %d", number))
		}
		assert.Len(w, w.awaitSync("app").Status.History, 5)
	})
}

func TestTheHistoryIsBoundedAndHoldsNoValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i := range 200 {
		w.store.set(fmt.Sprintf("many/%03d", i), "planted")
	}
	w.declare("app", secret, "", "dataFrom: [{find: {path: many}}]")
	revision := w.awaitReady("app").Status.History[0]
	assert.Equal(t, []int{10, 190}, []int{len(revision.Added), revision.MoreKeys})
	assert.Contains(t, revision.NoRollback, "read 200 secrets")
	assert.NotEqual(t, revision.Versions[0].Fingerprint, revision.Versions[1].Fingerprint, "equal values must not show")
	text, err := json.Marshal(revision)
	require.NoError(t, err)
	assert.Less(t, len(text), 9<<10)

	w.store.set("named", `{"name": "planted"}`)
	w.declare("named", configMap, `template: {templateFrom: [{literal: "{{ .name }}: x"}]}`)
	assert.Equal(t, []string{"<masked>"}, w.awaitReady("named").Status.History[0].Added)
	assert.NotContains(t, string(text)+w.log.String(), "planted")
}

func TestAChangeWhoseStatusWasLostLeavesTheGoodRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "good"}`)
	w.declare("app", secret, "")
	before := w.awaitSync("app").Status
	w.rotate(`{"a": "bad"}`)
	w.stop()
	w.editStatus(func(status *v1.ExternalSecretStatus) { *status = before })
	w.start()
	history := w.awaitSync("app").Status.History
	require.Len(t, history, 2)
	assert.Equal(t, before.History[0], history[1])
}

func TestATargetThatIsTakenOverGetsARevisionToGoBackTo(t *testing.T) {
	t.Parallel()
	s := plant(t, leftByESO, `^secret-owner-.*-due$`)
	s.start()
	for _, planted := range s.planted {
		s.await(planted.Name, func(t *assert.CollectT, es *v1.ExternalSecret) {
			require.Len(t, es.Status.History, 1)
			assert.Equal(t, "revision 1 (takeover); read app at version 1", es.Status.History[0].String())
		})
	}
}
