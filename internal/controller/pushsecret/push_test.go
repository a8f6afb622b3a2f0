package pushsecret_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/testenv/controllertest"
	"inlay.dev/inlay/pkg/providers/providertest"
)

var login = fields{"user": "admin", "password": planted}

func TestAChangedSourceIsPushedAsOneVersion(t *testing.T) {
	w := newWorld(t)
	w.declare("app", data(entry("user", "app", "u"), entry("password", "app", "p")))
	w.await("app", pushv1.ReasonErrored, "could not get source secret", "source does not exist")
	w.secret("source", login)
	ps := w.await("app", pushv1.ReasonSynced, "PushSecret synced successfully")
	assert.Equal(t, fields{"u": "admin", "p": planted}, w.stored("app"))
	assert.Equal(t, "password", ps.Status.SyncedPushSecrets["SecretStore/vault"][w.folder+"app/p"].Match.SecretKey)
	assert.Empty(t, ps.Finalizers)

	w.secret("source", fields{"user": "root", "password": planted + "2"})
	w.awaitStored("app", fields{"u": "root", "p": planted + "2"})
	assert.Equal(t, 2, w.version("app"))
	w.touch("app")
	assert.InDelta(t, 1, w.Metric(w, "pushsecret_status_condition", "app", "Ready", "True"), 0)
	assert.InDelta(t, 3, w.Metric(w, "externalsecret_provider_api_calls_count", "WriteSecret", "success")-1, 0, "two versions, and the mark's read and write")

	writes, requests := w.writes(), len(w.faults.Requests())
	w.restart()
	w.Eventually(func(t *assert.CollectT) { assert.NotZero(t, w.Metric(t, "pushsecret_reconcile_duration", "app")) })
	assert.Len(t, w.faults.Requests(), requests, "a restart asks no store")
	w.touch("app")
	assert.Equal(t, writes, w.writes())

	w.remove("PushSecret", "app")
	w.Eventually(func(t *assert.CollectT) { assert.Zero(t, w.Metric(t, "pushsecret_status_condition", "app")) })
	assert.NotNil(t, w.stored("app"))
}

func TestARefreshRepairsTheStoreAndZeroNeverRefreshes(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("often", "refreshInterval: 1s")
	w.declare("once", `refreshInterval: "0"`, data(entry("", "once", "")))
	w.awaitSynced("often")
	w.awaitSynced("once")
	w.secret("source", fields{"user": "root"})
	w.awaitStored("app", fields{"user": "root"})
	w.put("app", fields{"user": "by hand"}, false)
	w.awaitStored("app", fields{"user": "root"})
	assert.Equal(t, login, w.stored("once"))
	w.annotate("PushSecret", "once", "force-sync", "")
	w.awaitStored("once", fields{"user": "root"})
}

func TestAnUnchangedRefreshWritesItsTimeOnceInTenMinutes(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("app", "refreshInterval: 1s")
	first := w.awaitSynced("app")
	reads := len(w.faults.Requests())
	w.awaitRefresh("app")
	w.awaitRefresh("app")
	assert.Equal(t, first.ResourceVersion, w.awaitSynced("app").ResourceVersion)
	assert.LessOrEqual(t, len(w.faults.Requests())-reads, 1+int(time.Since(first.Status.RefreshTime.Time).Seconds()), "the interval still holds")

	w.annotate("PushSecret", "app", v1.AnnotationSync, "")
	asked := w.awaitSynced("app")
	assert.True(t, first.Status.RefreshTime.Before(asked.Status.RefreshTime), "a request is answered at once")

	w.Stop(t)
	old := new(metav1.NewTime(time.Now().Add(-v1.RefreshTimeInterval)))
	asked.Status.RefreshTime, asked.Status.LastPush.Time = old, old
	require.NoError(t, cluster.Client.Status().Update(t.Context(), asked))
	w.start()
	w.Eventually(func(t *assert.CollectT) {
		status := w.awaitSynced("app").Status
		assert.WithinDuration(t, time.Now(), status.RefreshTime.Time, time.Minute)
		assert.Equal(t, status.RefreshTime, status.LastPush.Time)
	})
}

func TestTemplatesAndDataTo(t *testing.T) {
	w := newWorld(t)
	w.secret("source", fields{"user": "admin", "password": "a #b", "db_U002f_one": `{"n": "1"}`, "db_U002f_two": `{"n": "2"}`})
	w.apply("ConfigMap", "template", `data: {values.yaml: "password: {{ .password }}"}`)
	w.declare("app", data(entry("values.yaml", "{{ .name }}", "values"), entry("hash", "{{ .name }}", "hash"), entry("db_U002f_two", "named", "")),
		`template: {data: {hash: "{{ bcrypt .password }}"}, templateFrom: [{configMap: {name: template, items: [{key: values.yaml}]}}]}`,
		`dataTo: [{storeRef: {name: vault}, match: {regexp: ^db/}, conversionStrategy: ReverseUnicode, rewrite: [{regexp: {source: ^db/, target: ""}}, {transform: {template: "~/{{ .name }}-{{ .value }}"}}]},
			{storeRef: {labelSelector: {matchLabels: {store: vault}}}, match: {regexp: "^(user|password)$"}, remoteKey: "~/{{ .namespace }}"}]`)
	w.awaitSynced("app")
	assert.Equal(t, `password: "a #b"`, w.stored("source")["values"])
	assert.Equal(t, fields{"n": "1"}, w.stored("source-one"))
	assert.Nil(t, w.stored("source-two"), "data takes the place of dataTo")
	assert.Equal(t, fields{"n": "2"}, w.stored("named"))
	assert.Equal(t, fields{"user": "admin", "password": "a #b"}, w.stored(w.namespace))
	w.touch("app")
	assert.Equal(t, 1, w.version("source"), "a new salt is no change")

	w.apply("ConfigMap", "template", `data: {values.yaml: "user: {{ .user }}"}`)
	w.Eventually(func(t *assert.CollectT) { assert.Equal(t, "user: admin", w.stored("source")["values"]) })
}

func TestBadInputWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.secret("source", fields{"user": "admin", "password": planted, "binary": "\xff\x00\xfe" + planted})
	w.secret("empty", nil)
	w.secret("one", login, "labels: {push: all}")
	w.secret("two", login, "labels: {push: all}")
	w.put("theirs", fields{"user": "other"}, false)
	w.apply("SecretStore", "files", "spec: {provider: {sops: {source: {configMap: {name: files}}}}}")
	good := entry("user", "good", "user")
	for want, spec := range map[string][]string{
		`spec.data[1]: ~/theirs (property user) in SecretStore vault: the secret is not managed by external-secrets; to take it over, set the annotation inlay.dev/adopt`: {
			data(good, entry("user", "theirs", "user")),
		},
		`spec.data[1]: ~/a (property b) in SecretStore vault: the key "binary" holds bytes that are not UTF-8`: {data(good, entry("binary", "a", "b"))},
		`the key "password" is not a JSON object`:                                                              {data(good, entry("password", "a", ""))},
		`spec.data[1].match.secretKey: source has no key "pasword"`:                                            {data(good, entry("pasword", "a", "b"))},
		`spec.template.data["x"]: line 1`:                                                                      {data(good), `template: {data: {x: "{{ .password | mustFromJson }}"}}`},
		`spec.data[1].match.remoteRef.remoteKey: line 1`:                                                       {data(good, entry("user", "{{ .password }}", "b"))},
		"spec.selector.secret.selector: has no requirement":                                                    {"selector: {secret: {selector: {}}}"},
		"spec: either data or dataTo must have an entry":                                                       {"data: []"},
		"spec.selector: the source has no keys":                                                                {"selector: {secret: {name: empty}}"},
		"spec.data[1] (~/good/user) writes there too":                                                          {data(good, entry("password", "good", "user"))},
		"the Secrets one and two would both be pushed there":                                                   {"selector: {secret: {selector: {matchLabels: {push: all}}}}"},
		"spec.secretStoreRefs[1]: SecretStore " + w.namespace + "/typo does not exist":                         {data(good), "secretStoreRefs: [{name: vault}, {name: typo}]"},
		"spec.secretStoreRefs: no store matches":                                                               {"secretStoreRefs: [{labelSelector: {matchLabels: {store: typo}}}]"},
		"spec.dataTo[0].storeRef: matches none":                                                                {"dataTo: [{storeRef: {name: other}}]"},
		"files: its provider cannot be pushed to":                                                              {data(good), "secretStoreRefs: [{name: vault}, {name: files}]"},
	} {
		w.declare("app", spec...)
		w.await("app", pushv1.ReasonErrored, w.object("Secret", "", fmt.Sprintf("text: %q", want)).Object["text"].(string))
	}
	assert.Zero(t, w.writes())
	assert.Empty(t, w.await("app", pushv1.ReasonErrored).Status.SyncedPushSecrets)

	w.declare("app", data(good, entry("user", "theirs", "user")))
	w.annotate("PushSecret", "app", v1.AnnotationAdopt, "true")
	w.awaitStored("theirs", fields{"user": "admin"})
}

func TestAStoreThatIsDownHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	mount := vaultServer.Mount(t, "kv-v2")
	w.vaultStore("second", providertest.NewFaults(t), mount)
	w.secret("source", login)
	w.faults.Set(providertest.Broken)
	w.declare("app", "secretStoreRefs: [{name: vault}, {name: second}]")
	w.await("app", pushv1.ReasonErrored, "set secret failed", "in SecretStore vault", "502")
	stored, _ := w.storedIn(mount, "app")
	assert.Equal(t, login, stored)
	w.faults.Set(providertest.Healthy)
	w.awaitSynced("app")
	assert.Equal(t, login, w.stored("app"))
}

func TestAWriteWhoseAnswerOrStatusIsLostStaysInlays(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.faults.LoseAnswer(isWrite)
	statuses := 0
	// Only the status before the write is stored, as if the process had been killed.
	release := w.Intercept(`^PATCH \S+/app/status`, func(send controllertest.Send) (*http.Response, error) {
		if statuses++; statuses > 1 {
			return nil, controllertest.ErrNetwork
		}
		return send()
	})
	w.declare("app", ifAbsent, deletes)
	w.awaitStored("app", login)
	w.Stop(t)
	release()
	w.start()
	require.Equal(t, pushv1.StateWritten, w.awaitSynced("app").Status.Entries[0].State)
	assert.Equal(t, 1, w.version("app"))
	w.remove("PushSecret", "app")
	w.awaitStored("app", nil)
}

func TestTwoSourcesCannotShareARemoteKey(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.secret("other", fields{"user": "other"})
	w.declare("first", deletes)
	w.awaitSynced("first")
	w.declare("second", "selector: {secret: {name: other}}", data(entry("user", "app", "user")))
	w.await("second", pushv1.ReasonErrored, "PushSecret "+w.namespace+"/first pushes another source there")
	w.restart()
	w.touch("first")
	assert.Equal(t, 1, w.version("app"))

	w.remove("PushSecret", "first")
	w.awaitSynced("second")
	assert.Equal(t, "other", w.stored("app")["user"])
	assert.Equal(t, 2, w.version("app"), "the secret is handed over with its versions")
}

func TestPushSecretsThatShareASecretLoseNoProperty(t *testing.T) {
	w, mount := newWorld(t), vaultServer.Mount(t, "kv")
	w.Stop(t)
	w.apply("SecretStore", "vault", fmt.Sprintf(`spec: {provider: {vault: {server: %q, path: %s, version: v1, auth: {tokenSecretRef: {name: token, key: token}}}}}`, vaultServer.Address, mount))
	w.secret("source", login)
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		w.declare(name, data(entry("user", "app", name)))
	}
	w.start()
	for _, name := range names {
		w.awaitSynced(name)
	}
	secret, err := vaultServer.Client.KVv1(mount).Get(t.Context(), w.folder+"app")
	require.NoError(t, err)
	assert.Len(t, secret.Data, len(names)+1, "each property, and the mark")
}
