package rollout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const auto = `R/auto: "true"`

func reloaderWorld(t *testing.T) *world {
	t.Parallel()
	w := stoppedWorld(t)
	w.options.ReloaderAnnotations = true
	w.start()
	return w
}

// annotated is metadata with these annotations, in which R stands for Reloader's domain.
func annotated(annotations string) string {
	return "metadata: {annotations: {" + strings.ReplaceAll(annotations, "R/", "reloader.stakater.com/") + "}}"
}

// plain makes an object with no mark, unless the annotations have one.
func (w *world) plain(kind, name, annotations string) object {
	w.Helper()
	o := w.named(kind, name)
	w.Create(o, o.Data("first")+", "+annotated(annotations))
	return o
}

// subscriber makes a workload with annotations of its own, annotations on its pods, and these fields of a pod.
func (w *world) subscriber(kind, name, own, pods, pod string) object {
	w.Helper()
	o := w.named(kind, name)
	template := strings.Replace(annotated(pods), "{", "{labels: {app: a}, ", 1)
	w.Create(o, annotated(own)+", spec: {selector: {matchLabels: {app: a}}, template: {"+template+", spec: {"+pod+"}}}")
	return o
}

func (w *world) awaitRecords(objects ...object) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) {
		state := w.stateText()
		for _, o := range objects {
			assert.Contains(t, state, fmt.Sprintf("%q:{", o.Kind+" "+o.Name))
		}
	})
}

// rule is a workload's annotations, and the names of the objects that restart it.
type rule struct{ own, pods, restartedBy string }

// checkRules gives each rule a Deployment that uses all the objects but "unused", and changes one object after the other.
func (w *world) checkRules(rules []rule, objects ...object) {
	var used, workloads []object
	for _, o := range objects {
		if o.Name != "unused" {
			used = append(used, o)
		}
	}
	for i, r := range rules {
		workloads = append(workloads, w.subscriber("Deployment", fmt.Sprint("rule-", i), r.own, r.pods, container(envFrom(used...))))
	}
	// Workloads of one kind are seen in order, so this one's record shows that all are known.
	last := w.plain("Secret", "last", "")
	w.subscriber("Deployment", "last", auto, "", container(envFrom(last)))
	w.awaitRecords(last)
	w.settle()
	expected := make([]int, len(rules))
	for _, o := range objects {
		w.change(o, "second")
		w.settle()
		for i, r := range rules {
			before := expected[i]
			if expected[i] = w.restarts(workloads[i]); strings.Contains(" "+r.restartedBy+" ", " "+o.Name+" ") {
				before++
			}
			assert.Equal(w, before, expected[i], "%+v, after a change to %s", r, o.Name)
		}
	}
}

func TestReloadersRules(t *testing.T) {
	w := reloaderWorld(t)
	w.checkRules([]rule{
		{},
		{own: auto, restartedBy: "db matched conf"},
		{own: `R/auto: "1"`, restartedBy: "db matched conf"},
		{own: `R/auto: "yes"`},
		{own: `secret.R/auto: "True"`, restartedBy: "db matched"},
		{own: `configmap.R/auto: "t"`, restartedBy: "conf"},
		{own: `R/auto: "false", secret.R/auto: "true"`, restartedBy: "db matched"},
		{own: auto + `, secret.R/auto: "false"`, restartedBy: "db matched conf"},

		{own: `secret.R/reload: " db , unused,conf"`, restartedBy: "db unused"},
		{own: `configmap.R/reload: "c.*,db"`, restartedBy: "conf"},
		{own: `secret.R/reload: "d,b,match"`},
		{own: `secret.R/reload: "d|used"`, restartedBy: "db unused"},
		{own: `secret.R/reload: "(,db"`, restartedBy: "db"},
		{own: `R/auto: "false", secret.R/reload: db`, restartedBy: "db"},

		{own: `R/search: "true"`, restartedBy: "matched"},
		{own: `R/search: "True"`},
		{own: `R/search: "true", R/auto: "false"`, restartedBy: "matched"},
		{own: `R/search: "true", ` + auto, restartedBy: "db matched conf"},

		{own: auto + `, secrets.exclude.R/reload: "x, db,conf,m.*"`, restartedBy: "matched conf"},
		{own: auto + `, configmaps.exclude.R/reload: conf`, restartedBy: "db matched"},
		{own: `secret.R/reload: "db,ignored", R/search: "true", secrets.exclude.R/reload: "db,matched"`},
		{own: `secrets.exclude.R/reload: db`, pods: auto, restartedBy: "matched conf"},
		{pods: auto + `, secrets.exclude.R/reload: db`, restartedBy: "db matched conf"},

		{pods: `secret.R/reload: unused, R/search: "true"`, restartedBy: "unused matched"},
		{own: `R/auto: "false"`, pods: auto},
		{own: `R/search: ""`, pods: auto},
		{own: `secret.R/reload: db`, pods: auto, restartedBy: "db conf"},
		{own: `configmap.R/auto: "false"`, pods: auto, restartedBy: "db matched"},

		{own: auto + `, inlay.dev/rollout: "false"`},
	},
		w.plain("Secret", "db", `R/match: "True", R/ignore: "True"`), w.plain("Secret", "matched", `R/match: "true"`), w.plain("ConfigMap", "conf", ""),
		w.plain("Secret", "unused", `R/match: "true"`), w.plain("Secret", "ignored", `R/match: "true", R/ignore: "true"`))
	w.AwaitEvent(w.named("Deployment", "rule-12"), "Warning InvalidAnnotation entry 1 of secret.reloader.stakater.com/reload is not a regular expression")
}

func TestReloadersRulesBesideAMark(t *testing.T) {
	w := reloaderWorld(t)
	const marked = `inlay.dev/rollout: "true"`
	w.checkRules([]rule{
		{restartedBy: "db"},
		{own: auto + ", secret.R/reload: db", restartedBy: "db"},
		{own: `R/auto: "false"`},
		{own: `R/auto: "false", secret.R/reload: db`, restartedBy: "db"},
		{own: `secrets.exclude.R/reload: db`},
	}, w.plain("Secret", "db", marked), w.plain("Secret", "ignored", marked+`, R/ignore: "true"`))
}

func TestWithoutTheFlagOnlyTheExemptionCounts(t *testing.T) {
	w := newWorld(t)
	db, matched := w.plain("Secret", "db", `inlay.dev/rollout: "true"`), w.plain("Secret", "matched", `inlay.dev/rollout: "true", R/match: "true"`)
	unmarked := w.plain("Secret", "unmarked", "")
	pod := container(envFrom(db, matched, unmarked))
	exempt, byPods := w.subscriber("Deployment", "exempt", `R/auto: "false"`, "", pod), w.subscriber("DaemonSet", "by-pods", "", `R/auto: "false"`, pod)
	naming := w.subscriber("Deployment", "naming", `R/auto: "false", secret.R/reload: "db,unmarked"`, "", pod)
	searching := w.subscriber("Deployment", "searching", `R/auto: "false", R/search: "true"`, "", pod)
	automatic := w.subscriber("Deployment", "automatic", auto+", deployment.R/pause-period: 1h", "", pod)
	w.settle()
	for _, o := range []object{db, matched, unmarked} {
		w.change(o, "second")
		w.settle()
	}
	w.expect(0, exempt, byPods)
	w.expect(1, naming, searching)
	w.expect(2, automatic)
	assert.False(t, w.isPaused(automatic))
	assert.Empty(t, w.Requests(`argoproj|/apis/apps/.*watch=`))
}

func TestWhatASubscriberUses(t *testing.T) {
	t.Parallel()
	for kind, field := range map[string]string{"Secret": "secret", "ConfigMap": "configMap"} {
		t.Run(kind, func(t *testing.T) {
			w := reloaderWorld(t)
			used := w.plain(kind, "app", "")
			const mount = "volumeMounts: [{name: a, mountPath: /a}]"
			volume := fmt.Sprintf(", volumes: [{name: a, %s: {%s: app}}]", field, map[string]string{"Secret": "secretName", "ConfigMap": "name"}[kind])
			projected := fmt.Sprintf(", volumes: [{name: a, projected: {sources: [{%s: {name: app}}]}}]", field)
			initially := func(fields string) string {
				return container("") + ", initContainers: [{name: b, image: a, " + fields + "}]"
			}
			var users, bystanders []object
			for i, pod := range []string{
				container(mount) + volume, container(mount) + projected, initially(mount) + volume, container(envFrom(used)), initially(envFrom(used)),
				container(fmt.Sprintf("env: [{name: A, valueFrom: {%sKeyRef: {name: app, key: another}}}]", field)),
			} {
				for _, workloadKind := range []string{"Deployment", "StatefulSet", "DaemonSet", "Rollout"} {
					users = append(users, w.subscriber(workloadKind, fmt.Sprint("user-", i), auto, "", pod))
				}
			}
			for i, pod := range []string{container("") + volume, container("") + projected, container("") + ", imagePullSecrets: [{name: app}]"} {
				bystanders = append(bystanders, w.subscriber("Deployment", fmt.Sprint("bystander-", i), auto, "", pod))
			}
			bystanders = append(bystanders, stoppedWorld(t).subscriber("Deployment", "elsewhere", auto, "", container(envFrom(used))))
			w.awaitRecords(used)
			w.change(used, "second")
			w.expect(1, users...)
			w.expect(0, bystanders...)
		})
	}
}
