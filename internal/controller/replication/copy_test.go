package replication_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/controllertest"
)

const owner = "ownerReferences: [{apiVersion: v1, kind: Pod, name: owner, uid: d9607e19-f88f-11e6-a518-42010a800195, controller: true}]"

func TestEveryTypeOfContentIsCopied(t *testing.T) {
	w := parallelWorld(t, "Secret")
	for _, content := range []string{
		`type: Opaque, stringData: {key: "0123"}, data: {binary: AP8=}`,
		`type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}`,
		`type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}`,
		`type: kubernetes.io/dockercfg, stringData: {.dockercfg: "{}"}`,
		`type: kubernetes.io/basic-auth, stringData: {username: a}`,
		`type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: a}`,
		`type: example.com/empty, immutable: true`,
		`data: {text: "ä\n", empty: ""}, binaryData: {binary: AP8=}`,
	} {
		group := w.sibling()
		if !strings.HasPrefix(content, "type") {
			group.kind = "ConfigMap"
		}
		source := w.Create(group.in(w.home), content+", "+annotated(to(w.a)))
		delete(source.Object, "metadata")
		w.Eventually(func(t *assert.CollectT) {
			copied := w.Get(group.in(w.a))
			require.NotNil(t, copied)
			delete(copied.Object, "metadata")
			assert.Equal(t, source, copied)
		})
	}
}

func TestMetadataIsCopiedWithoutTheClaimsOfOthers(t *testing.T) {
	forEachKind(t, func(w *world) {
		w.Create(w.in(w.home), w.data("1")+`, metadata: {finalizers: [example.com/hold], `+owner+`,
			labels: {team: blue, argocd.argoproj.io/secret-type: repository, app.kubernetes.io/instance: a, app.kubernetes.io/managed-by: Helm,
				kustomize.toolkit.fluxcd.io/name: a, helm.toolkit.fluxcd.io/name: a, applyset.kubernetes.io/part-of: a,
				resourceset.fluxcd.controlplane.io/name: a,
				reconcile.external-secrets.io/managed: "true", reconcile.external-secrets.io/created-by: a},
			annotations: {note: hello, `+to(w.a)+`, argocd.argoproj.io/tracking-id: a, meta.helm.sh/release-name: a,
				argocd.argoproj.io/sync-options: Prune=false, argocd.argoproj.io/compare-options: IgnoreExtraneous,
				reconcile.external-secrets.io/data-hash: a, kubectl.kubernetes.io/last-applied-configuration: "{}"}}`)
		w.await("1", w.a)
		copied := w.Get(w.in(w.a))
		assert.Equal(w, map[string]string{"team": "blue", "argocd.argoproj.io/secret-type": "repository"}, copied.GetLabels())
		assert.Equal(w, map[string]string{
			"note": "hello", replicate: w.a, "inlay.dev/replica-of": w.home + "/" + w.name, "inlay.dev/replica-in": w.a,
			"inlay.dev/replica-labels": "argocd.argoproj.io/secret-type,team", "argocd.argoproj.io/sync-options": "Prune=false", "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
			"inlay.dev/replica-annotations": "argocd.argoproj.io/compare-options,argocd.argoproj.io/sync-options,note," + replicate,
		}, copied.GetAnnotations())
		assert.Empty(w, copied.GetOwnerReferences())
		assert.Empty(w, copied.GetFinalizers())

		w.Patch(w.in(w.a), "metadata: {labels: {theirs: x}, finalizers: [example.com/theirs]}")
		w.reconcileCopy()
		assert.Empty(w, w.changes(), "what others add is no drift")

		w.Patch(w.in(w.home), "metadata: {labels: {team: null, argocd.argoproj.io/secret-type: null, stage: live}, annotations: {note: null}}")
		w.Eventually(func(t *assert.CollectT) {
			copied := w.Get(w.in(w.a))
			assert.Equal(t, map[string]string{"stage": "live", "theirs": "x"}, copied.GetLabels())
			assert.NotContains(t, copied.GetAnnotations(), "note")
			assert.Equal(t, []string{"example.com/theirs"}, copied.GetFinalizers())
		})
	})
}

func TestACopyIsRepaired(t *testing.T) {
	forEachKind(t, func(w *world) {
		w.put(w.home, "1", to(w.a, w.b), "note: hello")
		w.await("1", w.a, w.b)

		w.Patch(w.in(w.a), "data: {key: AAAA, extra: AAAA}")
		w.Delete(w.in(w.b))
		w.await("1", w.a, w.b)

		w.Patch(w.in(w.a), "immutable: true, "+annotated("note: edited"))
		w.Patch(w.in(w.b), annotated("inlay.dev/replica-of: null"))
		w.Eventually(func(t *assert.CollectT) {
			for _, name := range []string{w.a, w.b} {
				copied := w.Get(w.in(name))
				require.NotNil(t, copied)
				assert.Subset(t, copied.GetAnnotations(), map[string]string{"note": "hello", "inlay.dev/replica-of": w.home + "/" + w.name})
				assert.NotContains(t, copied.Object, "immutable")
			}
		})
	})
}

func TestAChangeCostsOneRequestForEachCopyAndNoChangeNoWrite(t *testing.T) {
	w := soleWorld(t, "Secret")
	unrelated := w.sibling()
	w.start()
	w.put(w.home, "1", to(w.a, w.b))
	unrelated.put(w.home, "1")
	w.awaitCopies("current", 2)
	w.reconcileCopy()

	w.Patch(w.in(w.home), w.data("2"))
	unrelated.Patch(unrelated.in(w.home), w.data("2"))
	w.await("2", w.a, w.b)
	w.reconcileCopy()
	assert.Len(t, w.Requests(`^GET \S+/`+w.name), 2, "the source, once for each version")
	assert.Len(t, w.changes(), 2)
	assert.Empty(t, w.Requests(unrelated.name))
	assert.Positive(t, w.Metric(t, "inlay_replication_writes_total", "Secret", "update"))

	w.Stop(t)
	w.start()
	w.awaitCopies("current", 2)
	w.Patch(w.in(w.home), "metadata: {labels: {app.kubernetes.io/instance: a}}")
	w.reconcileCopy()
	assert.Len(t, w.changes(), 2)

	w.Stop(t)
	w.Patch(w.in(w.a), w.data("edited while down"))
	w.start()
	w.await("2", w.a)
}

func TestImmutableCopiesAndOtherTypesAreMadeAgain(t *testing.T) {
	w := parallelWorld(t, "Secret")
	replace := func(fields string) {
		w.Delete(w.in(w.home))
		w.Create(w.in(w.home), fields+", "+annotated(to(w.a, w.b)))
	}
	w.Create(w.in(w.home), "immutable: true, "+w.data("1")+", "+annotated(to(w.a, w.b)))
	w.await("1", w.a, w.b)
	w.Patch(w.in(w.b), "metadata: {finalizers: [example.com/hold]}")

	replace("immutable: true, " + w.data("2"))
	w.await("2", w.a)
	w.AwaitEvent(w.in(w.home), "Warning ReplicaConflict .*"+w.b+" is being deleted")
	w.Patch(w.in(w.b), "metadata: {finalizers: null}")
	w.await("2", w.b)

	replace(w.data("3"))
	w.await("3", w.a, w.b)
	replace("type: example.com/other, " + w.data("4"))
	w.await("4", w.a, w.b)
	assert.Equal(t, "example.com/other", w.Get(w.in(w.a)).Object["type"])
}

func TestACopyThatKeepsBeingDeletedIsBackedOff(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.put(w.home, "1", to(w.a, w.b))
	w.await("1", w.a, w.b)
	w.Eventually(func(t *assert.CollectT) {
		if w.Get(w.in(w.b)) != nil {
			w.Delete(w.in(w.b))
		}
		assert.Regexp(t, "Warning ReplicaBackOff .*"+w.b, w.Events(w.in(w.home)))
	})
	w.await("1", w.b)
	assert.Less(t, len(w.Requests("^POST .*/"+w.b+"/secrets")), 12)
}

func TestAMutatedCopyIsNotWrittenAgain(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.mutateSecretsIn(w.b, `[{"op": "add", "path": "/data/injected", "value": "AAAA"}]`)
	w.put(w.home, "1", to(w.b))
	w.awaitCopies("current", 1)
	w.reconcileCopy()
	assert.Contains(t, w.Get(w.in(w.b)).Object["data"], "injected")
	assert.Empty(t, w.changes())
}

func TestARefusalHoldsUpNoOtherNamespaceAndShowsNoValue(t *testing.T) {
	w := parallelWorld(t, "ConfigMap")
	const value = "refused-hunter2"
	lift := w.refuseConfigMapsIn(w.b)
	w.Create(w.in(w.home), "immutable: true, "+w.data("1")+", "+annotated(to(w.b, w.a)))
	w.await("1", w.a, w.b)

	w.Delete(w.in(w.home))
	w.put(w.home, value, to(w.b, w.a))
	w.await(value, w.a)
	w.AwaitEvent(w.in(w.home), "Warning ReplicationFailed .*"+w.b+".*not allowed here")
	w.awaitCopies("failed", 1)
	w.holds(t, "1", w.b)
	assert.NotContains(t, w.Events(w.in(w.home))+w.Logged.String(), "hunter2")

	lift()
	w.await(value, w.b)
	w.awaitCopies("failed", 0)
}

func TestANamespaceThatHangsHoldsUpNoOther(t *testing.T) {
	w := parallelWorld(t, "ConfigMap")
	hanging := make(chan struct{})
	answer := sync.OnceFunc(func() { close(hanging) })
	defer answer()
	defer w.Intercept("^POST .*/"+w.b+"/configmaps", func(send controllertest.Send) (*http.Response, error) {
		<-hanging
		return send()
	})()

	var groups []*world
	for range workers + 1 {
		group := w.sibling()
		group.put(w.home, "1", to(w.b, w.a))
		groups = append(groups, group)
	}
	for _, group := range groups {
		group.await("1", w.a)
	}
	w.Patch(groups[0].in(w.home), w.data("2"))
	groups[0].await("2", w.a)

	answer()
	groups[0].await("2", w.b)
	for _, group := range groups[1:] {
		group.await("1", w.b)
	}
}

func TestANetworkErrorIsRetried(t *testing.T) {
	w := parallelWorld(t, "Secret")
	restore := w.Intercept("^POST .*/"+w.a+"/secrets", func(controllertest.Send) (*http.Response, error) { return nil, controllertest.ErrNetwork })
	w.put(w.home, "1", to(w.a))
	w.AwaitEvent(w.in(w.home), fmt.Sprintf("Warning ReplicationFailed .*%s", controllertest.ErrNetwork))
	restore()
	w.await("1", w.a)
}

func TestNewDataNeverFollowsAnOldList(t *testing.T) {
	w := parallelWorld(t, "Secret")
	revoke := sync.OnceFunc(func() { w.Patch(w.in(w.home), w.data("not for b")+", "+annotated(to(w.a))) })
	defer w.Intercept("^GET .*/"+w.home+"/secrets/"+w.name, func(send controllertest.Send) (*http.Response, error) {
		revoke()
		return send()
	})()
	w.put(w.home, "1", to(w.b))
	w.await("not for b", w.a)
	w.reconcileCopy()
	w.holds(t, "", w.b)
}

func TestAListThatIsTakenBackStopsTheCopiesUnderWay(t *testing.T) {
	w := soleWorld(t, "Secret")
	w.options.Concurrent = 1
	taken := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(taken) })
	defer goOn()
	w.Intercept("^POST .*/secrets", func(send controllertest.Send) (*http.Response, error) {
		<-taken
		return send()
	})
	listed := w.put(w.home, "1", to(w.a, w.b))
	w.start()
	w.Eventually(func(t *assert.CollectT) { assert.NotEmpty(t, w.Requests("^POST .*/secrets")) })

	w.Patch(w.in(w.home), annotated(to("false")))
	w.Eventually(func(t *assert.CollectT) {
		assert.NotEqual(t, listed.GetResourceVersion(), w.connected.Version(w.Context(), v1.ObjectReference{Kind: w.kind, Namespace: w.home, Name: w.name}))
	})
	goOn()
	w.reconcileCopy()
	assert.False(t, w.Get(w.in(w.a)) != nil && w.Get(w.in(w.b)) != nil, "only a request that has been sent may still arrive")
}
