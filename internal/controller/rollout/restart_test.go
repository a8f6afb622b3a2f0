package rollout_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryUseOfEveryKindIsRestarted(t *testing.T) {
	t.Parallel()
	for kind, field := range map[string]string{"Secret": "secret", "ConfigMap": "configMap"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			used := w.watched(kind, "app")
			nameField := map[string]string{"Secret": "secretName", "ConfigMap": "name"}[kind]
			valueFrom := fmt.Sprintf("env: [{name: PLAIN, value: a}, {name: A, valueFrom: {%sKeyRef: {name: app, key: key}}}]", field)
			var users []object
			for name, pod := range map[string]string{
				"volume":     container("") + fmt.Sprintf(", volumes: [{name: a, %s: {%s: app}}]", field, nameField),
				"projected":  container("") + fmt.Sprintf(", volumes: [{name: a, projected: {sources: [{%s: {name: app}}]}}]", field),
				"env-from":   container(envFrom(used)),
				"value-from": container(valueFrom),
				"init-from":  container("") + ", initContainers: [{name: b, image: a, " + envFrom(used) + "}]",
				"init-value": container("") + ", initContainers: [{name: b, image: a, " + valueFrom + "}]",
			} {
				for _, workloadKind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
					users = append(users, w.named(workloadKind, name))
					w.Create(users[len(users)-1], spec(pod))
				}
			}
			otherKind := map[string]string{"Secret": "ConfigMap", "ConfigMap": "Secret"}[kind]
			bystanders := []object{w.user("other-name", w.named(kind, "other")), w.user("other-kind", w.named(otherKind, "app")), w.named("Deployment", "pull")}
			w.Create(bystanders[2], spec(container("")+", imagePullSecrets: [{name: app}]"))

			w.change(used, "second")
			w.awaitRestarts(1, users...)
			w.expect(0, bystanders...)
			assert.InDelta(t, 6, w.Metric(t, "inlay_rollout_restarts_total", "DaemonSet", "success"), 0)
			for _, user := range users {
				w.AwaitEvent(user, "Normal Restarted .*"+kind+" app changed")
				stamps, key := w.stamps(user), strings.ToLower(kind)+".restartedAt"
				assert.Equal(t, []string{key}, slices.Collect(maps.Keys(stamps)))
				assert.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`, stamps[key])
			}
		})
	}
}

func TestOnlyAMarkedObjectRestartsAnything(t *testing.T) {
	w := newWorld(t)
	users := map[object]int{}
	for i, c := range []struct {
		annotations string
		restarts    int
	}{
		{`replizieren.dev/rollout-on-update: "true"`, 1},
		{`replizieren.dev/rollout-on-update: "True "`, 1},
		{`inlay.dev/rollout: "true"`, 1},
		{`replizieren.dev/rollout-on-update: "false"`, 0},
		{`replizieren.dev/replicate: other`, 0},
		{`replizieren.dev/rollout-on-update: "yes"`, 0},
	} {
		used := w.named("Secret", fmt.Sprint("case-", i))
		w.Create(used, used.Data("first")+", metadata: {annotations: {"+c.annotations+"}}")
		users[w.user(used.Name, used)] = c.restarts
		// The change does not wait for the controller to see the first content.
		w.change(used, "second")
	}
	w.settle()
	for user, restarts := range users {
		assert.Equal(t, restarts, w.restarts(user), user.Name)
	}
	w.AwaitEvent(w.named("Secret", "case-5"), `Warning InvalidAnnotation .*must be "true" or "false"`)
}

func TestWhatIsNoChangeOfContentRestartsNothing(t *testing.T) {
	w := newWorld(t)
	used, later, synced := w.named("Secret", "app"), w.named("Secret", "marked-later"), w.named("Secret", "first-sync")
	app := w.user("app", used, later, synced)
	w.Create(later, later.Data("first"))
	w.Create(synced, synced.Data("first"))
	w.watched("Secret", "app")
	w.Patch(later, mark)
	w.Patch(synced, synced.Data("merged")+`, metadata: {labels: {reconcile.external-secrets.io/managed: "true"}, annotations: {inlay.dev/rollout: "true"}}`)
	w.expect(0, app)

	w.Patch(used, "immutable: true, metadata: {labels: {a: b}, annotations: {a: b}}")
	w.expect(0, app)
	w.Delete(used)
	w.expect(0, app)
	w.watched("Secret", "app")
	w.expect(0, app)

	w.Patch(later, "metadata: {annotations: null}")
	w.settle()
	w.change(later, "while unmarked")
	w.Patch(later, mark)
	w.expect(0, app)
}

func TestAChangeThatComesWithTheMarkCounts(t *testing.T) {
	w := newWorld(t)
	used := w.named("ConfigMap", "app")
	w.Create(used, used.Data("first"))
	app := w.user("app", used)
	w.settle()
	w.Patch(used, used.Data("second")+", "+mark)
	w.expect(1, app)
}

func TestEachChangeRestartsOnce(t *testing.T) {
	w := newWorld(t)
	used := w.watched("ConfigMap", "app")
	app := w.user("app", used)
	var last time.Time
	for i, change := range []func(){
		func() { w.change(used, "second") },
		func() { w.change(used, "first") },
		func() { w.Patch(used, "binaryData: {binary: AP8=}") },
		func() { w.Patch(used, "binaryData: null") },
		func() {
			w.Delete(used)
			w.settle()
			w.Create(used, used.Data("made again")+", "+mark)
		},
	} {
		change()
		w.awaitRestarts(i+1, app)
		stamp, err := time.Parse(time.RFC3339, w.stamps(app)["configmap.restartedAt"])
		require.NoError(t, err)
		assert.True(t, stamp.After(last))
		last = stamp
	}
	w.expect(5, app)
}

func TestChangesThatLandTogetherShareARestart(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.Quiet = 0
	w.start()
	a, b, c := w.watched("Secret", "a"), w.watched("Secret", "b"), w.watched("ConfigMap", "c")
	app := w.user("app", a, b, c)
	w.change(a, "second")
	w.change(b, "second")
	w.change(c, "second")
	w.change(a, "third")

	w.AwaitEvent(app, "Normal Restarted restarted because ConfigMap c, Secret a, Secret b changed")
	assert.Len(t, w.stamps(app), 2)
	w.whileDown(func() { w.options.Quiet = time.Millisecond })
	w.expect(1, app)
}

func TestAnObjectThatNeverRestsDoesNotPutRestartsOff(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.Quiet = 200 * time.Millisecond
	w.start()
	used, restless := w.watched("Secret", "app"), w.watched("Secret", "restless")
	app := w.user("app", used)
	w.change(used, "second")
	w.Eventually(func(t *assert.CollectT) {
		w.change(restless, time.Now().String())
		assert.Equal(t, 1, w.restarts(app))
	})
}

func TestAWorkloadCanOptOut(t *testing.T) {
	w := newWorld(t)
	used := w.watched("Secret", "app")
	const optOut = `metadata: {annotations: {inlay.dev/rollout: "false"}}`
	itself, itsPods := w.user("itself", used), w.user("its-pods", used)
	w.Patch(itself, optOut)
	w.Patch(itsPods, "spec: {template: {"+optOut+"}}")
	labelled, misspelt, willing := w.user("labelled", used), w.user("misspelt", used), w.user("willing", used)
	w.Patch(labelled, `metadata: {labels: {inlay.dev/rollout: "False"}}`)
	w.Patch(misspelt, `metadata: {annotations: {inlay.dev/rollout: "no"}}`)
	w.Patch(willing, `metadata: {annotations: {inlay.dev/rollout: "true"}}`)
	w.change(used, "second")
	w.settle()
	for _, spared := range []object{itself, itsPods, labelled, misspelt} {
		assert.NotContains(t, w.stamps(spared), secretStamp, spared.Name)
	}
	assert.Contains(t, w.stamps(willing), secretStamp)
	w.AwaitEvent(misspelt, `Warning InvalidAnnotation not restarted: .*must be "true" or "false"`)
}

func TestItCostsNothingWhereNothingIsMarked(t *testing.T) {
	t.Parallel()
	w := stoppedWorld(t)
	unmarked := w.named("Secret", "unmarked")
	w.Create(unmarked, unmarked.Data("first"))
	w.user("app", unmarked)
	w.start()
	w.change(unmarked, "second")
	// Its Warning shows that the watch has come this far.
	misspelt := w.named("Secret", "misspelt")
	w.Create(misspelt, `metadata: {annotations: {inlay.dev/rollout: "on"}}`)
	w.AwaitEvent(misspelt, "InvalidAnnotation")
	w.Stop(t)

	assert.Empty(t, w.Requests(`/secrets/|/apis/apps/v1/`))
	assert.Equal(t, w.Requests(`^POST \S+/events`), w.Requests(`^(POST|PUT|PATCH|DELETE) `))
}
