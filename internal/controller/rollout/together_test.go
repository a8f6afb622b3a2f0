package rollout_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/controller/replication"
	"inlay.dev/inlay/internal/controller/rollout"
	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/testenv/controllertest"
)

func TestTheRestartSurvivesTheNextApply(t *testing.T) {
	w := newWorld(t)
	shell, err := cluster.NewShell(t.TempDir())
	require.NoError(t, err)
	kubectl := func(flags ...string) func(*unstructured.Unstructured) {
		return func(manifest *unstructured.Unstructured) {
			text, err := manifest.MarshalJSON()
			require.NoError(t, err)
			_, err = shell.Run(t.Context(), string(text), "kubectl", append([]string{"apply", "--validate=false", "--field-manager=argocd-controller", "--filename=-"}, flags...)...)
			require.NoError(t, err)
		}
	}
	flux, err := apply.NewPolicy(&kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "apps"}}, apply.Options{Concurrent: 1})
	require.NoError(t, err)
	// Argo CD applies by kubectl's code, and Flux by the library under internal/flux/apply.
	tools := map[string]func(*unstructured.Unstructured){
		"argo-client-side": kubectl(),
		"argo-server-side": kubectl("--server-side", "--force-conflicts"),
		"flux": func(manifest *unstructured.Unstructured) {
			_, err := flux.On(cluster.Client).Apply(t.Context(), []*unstructured.Unstructured{manifest}, func(_, _ []*unstructured.Unstructured) error { return nil })
			require.NoError(t, err)
		},
	}
	used := w.watched("Secret", "app")
	applyAll := func(labels string) {
		for name, tool := range tools {
			tool(w.Parse(w.named("Deployment", name), "metadata: {labels: {"+labels+"}}, "+spec(container(envFrom(used)))))
		}
	}
	templates := func() map[string]map[string]any {
		all := map[string]map[string]any{}
		for name := range tools {
			all[name], _, _ = unstructured.NestedMap(w.Get(w.named("Deployment", name)).Object, "spec", "template")
			assert.Contains(t, w.stamps(w.named("Deployment", name)), secretStamp, name)
		}
		return all
	}

	applyAll("revision: a")
	w.change(used, "second")
	w.settle()
	restarted := templates()
	applyAll("revision: b")
	w.settle()
	assert.Equal(t, restarted, templates())
}

// startWithReplication runs both controllers over every namespace, so its test must not run in parallel.
func (w *world) startWithReplication() {
	w.Start(w, cluster.Config, "", func(ctx context.Context, connected *kube.Cluster, registry prometheus.Registerer) error {
		w.options.Metrics = registry
		return errors.Join(rollout.Add(ctx, connected, w.options), replication.Add(ctx, connected, replication.Options{Concurrent: 8, Metrics: registry}))
	})
}

func TestCopiesOfChangesThatLandTogetherShareARestart(t *testing.T) {
	w, far := stoppedWorld(t), stoppedWorld(t)
	w.options.Quiet = time.Second
	far.options = w.options
	secret, configMap := w.named("Secret", "app"), w.named("ConfigMap", "app")
	for _, source := range []object{secret, configMap} {
		w.Create(source, source.Data("first")+`, metadata: {annotations: {inlay.dev/rollout: "true", replizieren.dev/replicate: `+far.namespace+"}}")
	}
	app := far.user("app", secret, configMap)
	w.startWithReplication()
	w.Eventually(func(t *assert.CollectT) { assert.Regexp(t, "ConfigMap app.*Secret app", far.stateText()) })

	// As in a long queue of namespaces, one copy comes more than a quiet period after the other.
	w.Intercept("^PUT .*/"+far.namespace+"/configmaps/", func(send controllertest.Send) (*http.Response, error) {
		time.Sleep(w.options.Quiet * 3 / 2)
		return send()
	})
	w.change(configMap, "second")
	w.change(secret, "second")
	w.Eventually(func(t *assert.CollectT) { assert.Len(t, w.stamps(app), 2) })
	assert.Equal(t, 1, w.restarts(app))
}

func TestACopysUsersRestartOnlyOnceItHoldsTheChange(t *testing.T) {
	w := stoppedWorld(t)
	w.startWithReplication()
	source := w.watched("Secret", "app")
	prompt, late, foreign := stoppedWorld(t), stoppedWorld(t), stoppedWorld(t)
	w.Create(foreign.named("Secret", "app"), source.Data("theirs"))
	users := map[*world]object{}
	for _, place := range []*world{w, prompt, late, foreign} {
		place.options = w.options
		users[place] = place.user("app", source)
	}
	w.Patch(source, `metadata: {annotations: {replizieren.dev/replicate: "`+prompt.namespace+","+late.namespace+","+foreign.namespace+`"}}`)
	w.Eventually(func(t *assert.CollectT) { assert.NotContains(t, []string{prompt.stateText(), late.stateText()}, "") })
	late.expect(0, users[late])

	mend := w.Intercept("^PUT .*/"+late.namespace+"/secrets/", loseRequest)
	w.change(source, "second")
	w.awaitRestarts(1, users[w], users[prompt])
	late.expect(0, users[late])

	mend()
	w.awaitRestarts(1, users[late])
	foreign.expect(0, users[foreign])
	prompt.expect(1, users[prompt], users[w])

	// Only the stored state itself can lead the controller back to a namespace where nothing is marked.
	w.Stop(t)
	for _, kind := range kube.KeyValueKinds {
		w.Patch(foreign.named(kind, "marker-1"), "metadata: {annotations: null}")
	}
	w.startWithReplication()
	w.Eventually(func(t *assert.CollectT) { assert.Empty(t, foreign.stateText()) })
}
