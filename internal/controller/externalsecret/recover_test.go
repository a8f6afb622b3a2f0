package externalsecret_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
)

const (
	once     = "refreshPolicy: CreatedOnce"
	onChange = "refreshPolicy: OnChange"

	// These templates hold the password as it is, escaped inside a longer text, and only as a hash beside a random value.
	plainTemplate   = `template: {data: {password: "{{ .password }}", host: "{{ .host }}"}}`
	escapedTemplate = `template: {data: {url: "db://app:{{ .password | urlquery }}@server", host: "{{ .host }}"}}`
	hashedTemplate  = `template: {data: {hash: "{{ .password | sha256sum }}", salt: "{{ randAlphaNum 20 }}", host: "{{ .host }}"}}`
)

// declareGenerated applies an ExternalSecret whose values are a generated password and the host in the store's secret called app.
func (w *world) declareGenerated(name string, kind targetKind, keep bool, target string, spec ...string) {
	w.Helper()
	w.generator("Password", "db", "{}")
	w.declare(name, kind, target, append(spec, fmt.Sprintf("dataFrom: [{extract: {key: app}}, %s]", from("Password", "db", keep)))...)
}

// syncGenerated gives the target's first keys.
func (w *world) syncGenerated(kind targetKind, keep bool, target string, spec ...string) keys {
	w.Helper()
	w.store.set("app", `{"host": "a"}`)
	w.declareGenerated("app", kind, keep, target, spec...)
	w.awaitSync("app")
	return w.keys(kind)
}

// restore deletes an object and creates it again, as from a backup that has no owners or field managers.
func (w *world) restore(kind targetKind, withStatus bool) {
	w.Helper()
	saved := w.get(kind, "app")
	w.delete(kind.apiVersion, kind.kind, "app")
	status := saved.Object["status"]
	saved.SetResourceVersion("")
	saved.SetUID("")
	saved.SetManagedFields(nil)
	saved.SetOwnerReferences(nil)
	require.NoError(w, cluster.Client.Create(w.Context(), saved, client.FieldOwner("backup")))
	if withStatus {
		saved.Object["status"] = status
		require.NoError(w, cluster.Client.Status().Update(w.Context(), saved))
	}
}

func (w *world) deleteKept() {
	w.Helper()
	require.NoError(w, cluster.Client.DeleteAllOf(w.Context(), &corev1.Secret{}, client.InNamespace(w.namespace), client.MatchingFields{"type": "inlay.dev/generator-output"}))
}

// awaitOwned waits until the ExternalSecret is Ready, and controls its target.
func (w *world) awaitOwned(name string, kind targetKind) {
	w.Helper()
	w.await(name, func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, metav1.ConditionTrue, es.Status.Conditions.Ready().Status, es.Status.Conditions.Ready().Message)
		target := w.get(kind, "app")
		require.NotNil(t, target)
		assert.True(t, metav1.IsControlledBy(target, es))
		assert.Equal(t, target.GetUID(), es.Status.LastSync.TargetUID)
	})
}

func TestARepairReadsNoStoreAndKeepsThePassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, strings.Replace(hashedTemplate, "{data", "{metadata: {labels: {team: blue}}, data", 1), once)
		for _, edit := range []string{
			"{metadata: {labels: {team: red}}}", "{metadata: {ownerReferences: null}}", "{metadata: {managedFields: [{}]}}", "{metadata: {labels: null, annotations: null}}",
		} {
			w.patch(kind.apiVersion, kind.kind, "app", edit)
			w.eventually(func(t *assert.CollectT) { assert.Equal(t, "blue", w.get(kind, "app").GetLabels()["team"]) })
			w.awaitOwned("app", kind)
		}
		w.put(kind, "app", foreign)
		if kind.kind == widget.kind {
			want = with(want, foreign)
		}
		w.settle(kind)
		w.awaitKeys(kind, want)
		assert.Equal(w, 1, w.store.readsOf("app"))
	})
}

func TestARestoreKeepsThePassword(t *testing.T) {
	t.Parallel()
	for name, template := range map[string]string{"no template": "", "hashed": hashedTemplate} {
		t.Run(name, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.syncGenerated(kind, false, template, once)
				// The generation, which a restore takes back to 1, must not look like an edit.
				w.declareGenerated("app", kind, false, template, onChange)
				w.awaitSync("app")
				want := w.keys(kind)
				for name, disaster := range map[string]func(){
					"with the status": func() { w.restore(externalSecrets, true); w.restore(kind, false) },
					"without it":      func() { w.restore(externalSecrets, false); w.restore(kind, false) },
					"without the fingerprint key": func() {
						w.delete("v1", "Secret", fingerprint.SecretName)
						w.restore(externalSecrets, true)
						w.restore(kind, false)
					},
					"made again by hand": func() { w.delete(kind.apiVersion, kind.kind, "app"); w.put(kind, "app", want) },
				} {
					w.stop()
					disaster()
					w.start()
					w.awaitOwned("app", kind)
					require.Equal(w, want, w.keys(kind), name)
				}
			})
		})
	}
}

func TestARestoredStatusWaitsForItsTarget(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, "", once)
		w.stop()
		w.restore(externalSecrets, true)
		w.delete(kind.apiVersion, kind.kind, "app")
		w.start()
		w.awaitHold("app", "spec.dataFrom[1]")
		w.put(kind, "app", want)
		w.awaitOwned("app", kind)
		assert.Equal(w, want, w.keys(kind))
	})
}

func TestAKillBeforeTheStatusKeepsThePassword(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Owner", "Merge"} {
		t.Run(policy, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				if policy == "Merge" {
					w.put(kind, "app", keys{"password": "placeholder"})
				}
				// No status of this process arrives.
				w.mutex.Lock()
				w.intercept = func(request *http.Request) {
					if strings.HasSuffix(request.URL.Path, "/app/status") {
						request.URL.Path += "-lost"
					}
				}
				w.mutex.Unlock()
				w.store.set("app", `{"host": "a"}`)
				w.declareGenerated("app", kind, false, "creationPolicy: "+policy, once)
				w.eventually(func(t *assert.CollectT) { assert.Len(t, w.keys(kind)["password"], 24) })
				w.stop()
				want := w.keys(kind)
				require.Nil(w, w.get(externalSecrets, "app").Object["status"])

				w.intercept = nil
				w.start()
				w.awaitSync("app")
				assert.Equal(w, want, w.keys(kind))
			})
		})
	}
}

func TestADamagedKeyIsRepairedAroundThePassword(t *testing.T) {
	t.Parallel()
	for name, template := range map[string]string{"plain": plainTemplate, "escaped": escapedTemplate, "hashed": hashedTemplate} {
		t.Run(name, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				want := w.syncGenerated(kind, false, template, once)
				w.put(kind, "app", keys{"host": "edited"})
				w.awaitKeys(kind, want)
			})
		})
	}
}

func TestAnOverwrittenPasswordComesBackFromAnotherKeyOrIsHeld(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, `template: {data: {password: "{{ .password }}", url: "{{ .host }}?p={{ .password | urlquery }}"}}`, once)
		require.Equal(w, "a?p="+url.QueryEscape(want["password"]), want["url"])
		w.put(kind, "app", keys{"password": "edited"})
		w.awaitKeys(kind, want)

		w.put(kind, "app", keys{"password": "edited", "url": "edited"})
		w.awaitHold("app", "spec.dataFrom[1]", "cannot be recovered")
		w.put(kind, "app", want)
		w.awaitReady("app")

		w.put(kind, "app", keys{"password": "edited", "url": "edited"})
		w.awaitHold("app")
		w.annotate("app", v1.AnnotationConfirm)
		w.awaitReady("app")
		assert.Len(w, w.keys(kind)["password"], 24)
		assert.NotEqual(w, want["password"], w.keys(kind)["password"])
	})
}

func TestAnOverwrittenPasswordIsHeldUntilItsRefreshIsDue(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, plainTemplate, "refreshInterval: 720h")
		w.put(kind, "app", keys{"password": "edited"})
		w.awaitHold("app", "spec.dataFrom[1]", "cannot be recovered")
		w.put(kind, "app", want)
		w.awaitReady("app")
		require.Equal(w, want, w.keys(kind))

		w.put(kind, "app", keys{"password": "edited"})
		w.awaitHold("app")
		w.declareGenerated("app", kind, false, plainTemplate, "refreshInterval: 1s")
		w.awaitReady("app")
		assert.Len(w, w.keys(kind)["password"], 24)
		assert.NotEqual(w, want["password"], w.keys(kind)["password"])
	})
}

func TestOnlyARequestOrAnEditOfTheContentMakesNewValues(t *testing.T) {
	t.Parallel()
	for _, refresh := range []string{onChange, "refreshPolicy: Periodic"} {
		t.Run(refresh, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				want := w.syncGenerated(kind, false, hashedTemplate, refresh)
				w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {labels: {helm.sh/chart: app-2}}}")
				w.awaitSync("app")
				for _, key := range []string{v1.AnnotationConfirm, v1.AnnotationAdopt, corev1.LastAppliedConfigAnnotation, "argocd.argoproj.io/sync-wave"} {
					w.annotate("app", key)
					w.awaitSync("app")
				}
				labelled := strings.Replace(hashedTemplate, "{data", "{metadata: {labels: {chart: app-2}}, data", 1)
				w.declareGenerated("app", kind, false, "deletionPolicy: Delete, "+labelled, refresh)
				w.awaitSync("app")
				require.Equal(w, want, w.keys(kind))
				assert.Equal(w, "app-2", w.get(kind, "app").GetLabels()["chart"])

				for _, key := range []string{"force-sync", v1.AnnotationRegenerate} {
					w.annotate("app", key)
					w.awaitSync("app")
					assert.NotEqual(w, want["hash"], w.keys(kind)["hash"], key)
					assert.NotEqual(w, want["salt"], w.keys(kind)["salt"], key)
					want = w.keys(kind)
					w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {annotations: {"+key+": null}}}")
					w.awaitSync("app")
					assert.Equal(w, want, w.keys(kind), "removing "+key)
				}
			})
		})
	}
}

func TestRegenerateWorksUnderEveryPolicyAndOnce(t *testing.T) {
	t.Parallel()
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint("keep ", keep), func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				first := w.syncGenerated(kind, keep, "", once)
				w.annotate("app", v1.AnnotationRegenerate)
				w.awaitSync("app")
				second := w.keys(kind)
				assert.NotEqual(w, first["password"], second["password"])

				w.stop()
				w.restore(externalSecrets, false)
				w.start()
				w.awaitOwned("app", kind)
				assert.Equal(w, second, w.keys(kind), "a restored annotation asks for nothing")
			})
		})
	}
}

func TestKeepFindsThePasswordThatIsInUse(t *testing.T) {
	t.Parallel()
	for name, template := range map[string]string{"plain": plainTemplate, "escaped": escapedTemplate} {
		t.Run(name, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				target := "creationPolicy: Orphan, " + template
				want := w.syncGenerated(kind, false, target)
				refresh := func(name, why string) {
					w.awaitSync(name)
					want["host"] = rand.Text()
					w.store.set("app", fmt.Sprintf(`{"host": %q}`, want["host"]))
					w.forceSync(name)
					w.awaitSync(name)
					require.Equal(w, want, w.keys(kind), why)
				}
				w.declareGenerated("app", kind, true, target)
				refresh("app", "keep is turned on")

				w.declareGenerated("app", kind, false, target)
				w.forceSync("app")
				w.awaitSync("app")
				want = w.keys(kind)
				w.declareGenerated("app", kind, true, target)
				refresh("app", "keep is turned on again, and what it kept is out of date")

				for _, name := range []string{"app", "renamed"} {
					w.remove("app")
					w.deleteKept()
					w.declareGenerated(name, kind, true, target)
					refresh(name, "it is pruned, and applied as "+name)
				}
			})
		})
	}
}

func TestAKeptSecretThatIsDeletedIsMadeAgain(t *testing.T) {
	t.Parallel()
	kept := from("Password", "db", true)
	for name, spec := range map[string][]string{
		"periodic": {"dataFrom: [{extract: {key: app}}, " + kept + "]"}, "with no store": {once, "dataFrom: [" + kept + "]"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.store.set("app", `{"host": "a"}`)
			w.generator("Password", "db", "{}")
			w.declare("app", secret, "", spec...)
			w.awaitSync("app")
			want := w.keys(secret)
			w.deleteKept()
			w.eventually(func(t *assert.CollectT) {
				var all corev1.SecretList
				require.NoError(t, cluster.Client.List(w.Context(), &all, client.InNamespace(w.namespace), client.MatchingFields{"type": "inlay.dev/generator-output"}))
				assert.Len(t, all.Items, 1)
			})
			w.delete("v1", "Secret", "app")
			w.awaitKeys(secret, want)
		})
	}

	w := newWorld(t)
	want := w.syncGenerated(secret, true, "", once)
	w.store.set("app", `{"host": "b"}`)
	w.deleteKept()
	assert.Contains(t, w.awaitEvent("app", v1.EventKeptSecretMissing), "only the target has")
	assert.Equal(t, want, w.keys(secret), "the policy allows no read")
}

func TestAKeptPasswordThatCannotBeRecoveredIsHeld(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, true, hashedTemplate)
		w.deleteKept()
		w.forceSync("app")
		w.awaitHold("app", "spec.dataFrom[1]", "cannot be recovered")
		w.remove("app")
		w.declareGenerated("app", kind, true, hashedTemplate)
		w.awaitHold("app")
		assert.Equal(w, want, w.keys(kind))

		w.annotate("app", v1.AnnotationRegenerate)
		w.awaitSync("app")
		assert.NotEqual(w, want["hash"], w.keys(kind)["hash"])
	})
}

func TestARenamedTargetKeepsThePassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, hashedTemplate, onChange)
		w.declareGenerated("app", kind, false, "name: renamed, "+hashedTemplate, onChange)
		w.awaitSync("app")
		assert.Equal(w, want, kind.keysOf(w.get(kind, "renamed")))
		assert.Contains(w, w.awaitEvent("app", v1.EventDeleted), "the target is now")
	})
}

func TestAnExternalSecretThatReplacesAnotherTakesItsTargetAndValues(t *testing.T) {
	t.Parallel()
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint("keep ", keep), func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				target := "deletionPolicy: Delete, " + hashedTemplate
				want := w.syncGenerated(kind, keep, target)
				uid := w.get(kind, "app").GetUID()
				w.declareGenerated("renamed", kind, keep, target)
				w.awaitFailure("renamed", "controlled by ExternalSecret app")
				w.patch(secretsAPI, "ExternalSecret", "renamed", "{metadata: {annotations: {inlay.dev/replaces: app}}}")
				assert.Equal(w, "app", w.awaitSync("renamed").Status.Replaced)
				w.remove("app")
				w.awaitOwned("renamed", kind)
				assert.Equal(w, uid, w.get(kind, "app").GetUID())
				assert.Equal(w, want, w.keys(kind))
			})
		})
	}
}

func TestANewKeyUnderIfNotExistsGetsThePasswordThatIsInUse(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		first := w.syncGenerated(kind, false, "updatePolicy: IfNotExists, "+plainTemplate)
		w.declareGenerated("app", kind, false, `updatePolicy: IfNotExists, template: {data: {password: "{{ .password }}", copy: "{{ .password }}"}}`)
		w.awaitSync("app")
		assert.Equal(w, with(first, keys{"copy": first["password"]}), w.keys(kind))

		w.annotate("app", v1.AnnotationRegenerate)
		assert.Contains(w, w.awaitEvent("app", v1.EventNotRegenerated), "delete it")
	})
}

func TestANewKeyUnderIfNotExistsGetsNoOtherPassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, "updatePolicy: IfNotExists, "+plainTemplate)
		w.declareGenerated("app", kind, false, "updatePolicy: IfNotExists, "+escapedTemplate)
		w.awaitHold("app", "cannot be recovered")
		assert.Equal(w, want, w.keys(kind))

		w.declareGenerated("app", kind, true, "name: next, updatePolicy: IfNotExists, "+escapedTemplate)
		w.awaitHold("app", "cannot be recovered")
	})
}

func TestAPasswordInAListItemStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.applyAs(flux, appliedWidget("hosts: [{name: a}]"))
	w.syncGenerated(widget, false, "creationPolicy: Merge, "+literal("spec", "password: {{ .host }}\nhosts: [{token: {{ .password }}}]"), once)
	want := w.spec(widget)
	w.patch(widget.apiVersion, widget.kind, "app", "{spec: {password: edited}}")
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.spec(widget)) })
	hosts, _, _ := unstructured.NestedSlice(w.get(widget, "app").Object, "spec", "hosts")
	assert.Len(t, hosts, 2)
}

func TestARenewalLeavesThePasswordBesideTheLease(t *testing.T) {
	w, _ := newLeaseWorld(t, 1500*time.Millisecond)
	w.generator("Password", "db", "{}")
	w.declare("app", secret, "", once, fmt.Sprintf("dataFrom: [%s, %s]", from("VaultDynamicSecret", "db", false), from("Password", "db", false)))
	w.awaitSync("app")
	first := w.keys(secret)
	w.eventually(func(t *assert.CollectT) { assert.NotEqual(t, first["lease"], w.keys(secret)["lease"]) })
	assert.Equal(t, first["password"], w.keys(secret)["password"])
}

func TestALeaseThatCannotBeReplacedEndsInNotReady(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"immutable: true", "updatePolicy: IfNotExists"} {
		t.Run(policy, func(t *testing.T) {
			w, issued := newLeaseWorld(t, 1500*time.Millisecond)
			dynamic := "dataFrom: [" + from("VaultDynamicSecret", "db", false) + "]"
			w.declare("app", secret, policy, dynamic)
			w.awaitFailure("app", "the dynamic secret in Secret app ended")
			assert.Equal(t, []bool{false}, issued.state())

			w.remove("app")
			w.declare("app", secret, policy, dynamic)
			w.awaitFailure("app", "the dynamic secret in Secret app ended")
			w.delete("v1", "Secret", "app")
			w.awaitKeys(secret, keys{"lease": "2"})
		})
	}
}

func TestTurningKeepOffKeepsWhatIsHashedOrRandom(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, true, hashedTemplate, onChange)
		w.declareGenerated("app", kind, false, hashedTemplate, onChange)
		w.awaitSync("app")
		assert.Equal(w, want, w.keys(kind))
	})
}

func TestAMergeTargetThatIsRestoredLastKeepsThePassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", foreign)
		want := w.syncGenerated(kind, false, "creationPolicy: Merge", once)
		saved := w.get(kind, "app")
		w.remove("app")
		w.delete(kind.apiVersion, kind.kind, "app")

		w.syncGenerated(kind, false, "creationPolicy: Merge", once)
		saved.SetResourceVersion("")
		saved.SetManagedFields(nil)
		require.NoError(w, cluster.Client.Create(w.Context(), saved, client.FieldOwner("backup")))
		w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
			assert.Equal(t, kind.reason("Synced"), es.Status.Conditions.Ready().Reason)
		})
		assert.Equal(w, want, w.keys(kind))
	})
}

func TestAReplacedOrphanWritesNoMore(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		want := w.syncGenerated(kind, false, "creationPolicy: Orphan")
		w.stop()
		w.declareGenerated("renamed", kind, false, "creationPolicy: Orphan")
		w.patch(secretsAPI, "ExternalSecret", "renamed", "{metadata: {annotations: {inlay.dev/replaces: app}}}")
		w.start()
		w.awaitSync("renamed")
		w.forceSync("app")
		w.awaitFailure("app", "renamed has taken this one's place")
		assert.Equal(w, want, w.keys(kind))
	})
}

func TestAGeneratorWhoseKeysAreAllDroppedGivesNoData(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.generator("Password", "db", "{}")
	w.put(secret, "app", foreign)
	w.declare("app", secret, "", `dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: db}}, rewrite: [{regexp: {source: password, target: ""}}]}]`)
	assert.Contains(t, w.awaitSync("app").Status.Conditions.Ready().Message, "no data")
	assert.Equal(t, foreign, w.keys(secret))
}
