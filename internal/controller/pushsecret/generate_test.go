package pushsecret_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	generates  = "selector: {generatorRef: {kind: Password, name: password}}"
	bothStores = "secretStoreRefs: [{name: vault}, {name: second}]"
)

var passwordEntry = data(entry("password", "app", "password"))

func TestAGeneratedValueIsReplacedOnlyWhenAskedFor(t *testing.T) {
	w := newWorld(t)
	w.apply("Password", "password", "spec: {}")
	w.declare("app", generates, data(entry("password", "app", "password"), entry("typo", "app", "other")))
	w.await("app", pushv1.ReasonErrored, `has no key "typo"`)
	w.declare("app", generates, passwordEntry)
	w.awaitSynced("app")
	require.Len(t, w.stored("app")["password"], 24)

	w.restart()
	w.touch("app")
	w.declare("app", generates, passwordEntry, deletes, "refreshInterval: 2h")
	w.awaitSynced("app")
	w.vaultStore("vault", w.faults, "secret")
	w.awaitEvent("app", "where the store pointed before")
	assert.Equal(t, 1, w.version("app"))

	for i, annotation := range []string{"force-sync", v1.AnnotationRegenerate} {
		w.annotate("PushSecret", "app", annotation, "")
		w.awaitSynced("app")
		assert.Equal(t, i+2, w.version("app"))
	}
	w.declare("app", generates, passwordEntry, "refreshInterval: 1s")
	w.Eventually(func(t *assert.CollectT) { assert.Greater(t, w.version("app"), 3) })
}

func TestARetryMakesNoSecondValue(t *testing.T) {
	for _, policy := range []string{ifAbsent, "updatePolicy: Replace"} {
		t.Run(policy, func(t *testing.T) {
			w, faults, mount := newWorld(t), providertest.NewFaults(t), vaultServer.Mount(t, "kv-v2")
			w.vaultStore("second", faults, mount)
			w.apply("Password", "password", "spec: {}")
			faults.LoseAnswer(isWrite)
			w.declare("app", generates, policy, bothStores, `template: {data: {hash: "{{ bcrypt .password }}"}}`)
			w.awaitEvent("app", "Warning Errored")
			w.awaitSynced("app")
			second, version := w.storedIn(mount, "app")
			assert.Len(t, second, 2)
			assert.Equal(t, w.stored("app"), second)
			assert.Equal(t, []int{1, 1}, []int{version, w.version("app")})
		})
	}
}

func TestUnderIfNotExistsTheStoreIsTheTruth(t *testing.T) {
	w, mount := newWorld(t), vaultServer.Mount(t, "kv-v2")
	w.vaultStore("second", providertest.NewFaults(t), mount)
	w.apply("Password", "password", "spec: {}")
	w.declare("app", generates, ifAbsent, passwordEntry)
	w.awaitSynced("app")
	w.put("app", fields{"password": planted}, false)
	w.annotate("PushSecret", "app", v1.AnnotationRegenerate, "")
	w.awaitSynced("app")

	w.declare("app", generates, ifAbsent, passwordEntry, bothStores)
	w.awaitSynced("app")
	second, _ := w.storedIn(mount, "app")
	assert.Equal(t, fields{"password": planted}, second, "a new store gets the value that the first has")

	w.declare("app", generates, ifAbsent, `template: {data: {hash: "{{ bcrypt .password }}"}}`, data(entry("password", "app", "password"), entry("hash", "app", "hash")))
	w.await("app", pushv1.ReasonErrored, "spec.data[1]", "would not belong with the one that")
	assert.Equal(t, fields{"password": planted}, w.stored("app"))
}

func TestARestoredPushSecretDoesNotReplaceTheOnlyValue(t *testing.T) {
	w := newWorld(t)
	w.apply("Password", "password", "spec: {}")
	w.put("app", fields{"password": planted}, true)
	w.declare("app", generates, passwordEntry, `refreshInterval: "0"`)
	w.await("app", v1.ReasonHeld, "a newly generated one would replace", "IfNotExists")
	assert.Zero(t, w.writes())
	w.annotate("PushSecret", "app", v1.AnnotationConfirm, "")
	w.awaitSynced("app")
	assert.Equal(t, 2, w.version("app"))
}

func TestACredentialIsReplacedBeforeItEndsAndNotIssuedInVain(t *testing.T) {
	w := newWorld(t)
	issuer := providertest.NewFaults(t)
	w.apply("VaultDynamicSecret", "token", `spec: {path: auth/token/create, method: POST, resultType: Auth, parameters: {ttl: 3s, policies: [default]},
		provider: {server: "`+issuer.Serve(providertest.Proxy(t, vaultServer.Address, nil))+`", auth: {tokenSecretRef: {name: token, key: token}}}}`)
	issues := "selector: {generatorRef: {kind: VaultDynamicSecret, name: token}}"
	issued := func() (count int) {
		for _, request := range issuer.Requests() {
			count += strings.Count(request.URL.Path, "token/create")
		}
		return count
	}
	w.declare("once", issues, ifAbsent, "refreshInterval: 1s", data(entry("client_token", "once", "token")))
	w.awaitSynced("once")
	w.awaitRefresh("once")
	assert.Equal(t, 1, issued())

	w.declare("app", issues, `refreshInterval: "0"`, data(entry("client_token", "app", "token")))
	status := w.awaitSynced("app").Status
	assert.NotNil(t, status.RenewalTime)
	require.NotNil(t, status.ExpiryTime)
	assert.GreaterOrEqual(t, w.Metric(w, "inlay_credential_expiry_timestamp_seconds", "app"), float64(status.ExpiryTime.Unix()))
	w.Eventually(func(t *assert.CollectT) { assert.Greater(t, w.version("app"), 1) })
}
