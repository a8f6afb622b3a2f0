package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestANonSecretTargetNeedsTheFlagAndWarnsOnceAGeneration(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(w *world) { w.options.Guard.AllowNonSecret = false })
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", configMap, "")
	w.awaitFailure("app", "--unsafe-allow-non-secret-targets")
	assert.Nil(t, w.keys(configMap))
	assert.Zero(t, w.store.readsOf("app"))

	w.options.Guard.AllowNonSecret = true
	w.restart()
	assert.Contains(t, w.awaitEvent("app", v1.EventNonSecretTarget), "ConfigMap app is not a Secret")
	w.awaitSync("app")
	w.restart()
	w.forceSync("app")
	w.awaitSync("app")

	w.declare("app", configMap, "name: renamed")
	w.awaitEvent("app", v1.EventDeleted)
	assert.Len(t, w.events("app", v1.EventNonSecretTarget), 2)
}

func TestNoWarning(t *testing.T) {
	t.Parallel()
	for disabled, kind := range map[bool]targetKind{true: configMap, false: secret} {
		w := newWorld(t, func(w *world) { w.options.Guard.DisableWarnings = disabled })
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "")
		w.awaitEvent("app", v1.EventCreated)
		assert.Empty(t, w.events("app", v1.EventNonSecretTarget))
	}
}

func TestAllowedKinds(t *testing.T) {
	t.Parallel()
	const notAllowed = "is not among the controller's --allowed-target-kinds"
	for _, test := range []struct {
		allowed []string
		// refusals gives for each kind the cause, or nothing where it is written.
		refusals map[string]string
	}{
		{[]string{"ConfigMap", "CustomResources"}, map[string]string{
			"v1, kind: ConfigMap":                      "",
			"example.com/v1, kind: Widget":             "",
			"v1, kind: Pod":                            notAllowed,
			"v1, kind: ServiceAccount":                 notAllowed,
			"apps/v1, kind: Deployment":                notAllowed,
			"rbac.authorization.k8s.io/v1, kind: Role": notAllowed,
			"example.com/v1, kind: Global":             "cluster-scoped",
			"/v1, kind: Secret":                        "is not an API version",
		}},
		{[]string{"ServiceAccount", "Namespace", "Widget.example.com"}, map[string]string{
			"v1, kind: ServiceAccount":     "",
			"v1, kind: Secret":             "",
			"example.com/v1, kind: Widget": "",
			"v1, kind: ConfigMap":          notAllowed,
			"v1, kind: Namespace":          "cluster-scoped",
		}},
		{[]string{"*.example.com"}, map[string]string{"example.com/v1, kind: Widget": "", "other.example.com/v1, kind: Widget": notAllowed}},
	} {
		w := newWorld(t, func(w *world) { w.options.Guard.Kinds = test.allowed })
		w.store.set("app", `{"a": "1"}`)
		for kind, refusal := range test.refusals {
			w.declare("app", secret, fmt.Sprintf(`manifest: {apiVersion: %s}, template: {templateFrom: [{target: Labels, literal: "a: {{ .a }}"}]}`, kind))
			if refusal == "" {
				w.awaitSync("app")
			} else {
				w.awaitFailure("app", "spec.target.manifest", refusal)
			}
		}
	}
}

func TestATargetIsWrittenAsItsServiceAccount(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "creationPolicy: Orphan, serviceAccountName: writer")
		w.awaitFailure("app", "spec.target", "system:serviceaccount:"+w.namespace+":writer", "cannot get")

		w.options.DefaultServiceAccount = "fallback"
		w.restart()
		w.declare("app", kind, "creationPolicy: Orphan")
		w.awaitFailure("app", "system:serviceaccount:"+w.namespace+":fallback")

		const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: writer}, rules: [{apiGroups: ["*"], resources: [%s], verbs: [%s]}]}`
		w.apply(fmt.Sprintf(role, kind.plural, "get"))
		w.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: writer},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: writer}, subjects: [{kind: ServiceAccount, name: writer}]}`)
		w.declare("app", kind, "creationPolicy: Orphan, serviceAccountName: writer")
		w.awaitFailure("app", "spec.target: writing", "cannot", kind.plural)
		assert.Nil(w, w.keys(kind))

		w.apply(fmt.Sprintf(role, kind.plural, "get, create, patch"))
		w.forceSync("app")
		w.awaitKeys(kind, synced)
	})
}

func TestACredentialOfTheClusterIsNeverWrittenTo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.apply(`{apiVersion: v1, kind: Secret, metadata: {name: app}, type: bootstrap.kubernetes.io/token}`)
	w.declare("app", secret, "creationPolicy: Merge")
	w.awaitFailure("app", "bootstrap token")

	w.apply(`{apiVersion: v1, kind: Secret, metadata: {name: token, annotations: {kubernetes.io/service-account.name: admin}}, type: kubernetes.io/service-account-token}`)
	w.declare("app", secret, "name: token")
	w.awaitFailure("app", "service-account-token")

	const namesAccount = "template: {metadata: {annotations: {kubernetes.io/service-account.name: dex}}}"
	w.declare("merging", secret, "name: token, creationPolicy: Merge, "+namesAccount, "dataFrom: [{extract: {key: app}}]")
	w.awaitFailure("merging", "service-account-token")
	assert.Zero(t, w.count(`^PUT \S+/secrets/`))

	w.declare("login", secret, "name: login, "+namesAccount, "dataFrom: [{extract: {key: app}}]")
	w.awaitSync("login")
	assert.Equal(t, "Opaque", w.get(secret, "login").Object["type"], "any other Secret may name a ServiceAccount")
	assert.Equal(t, "dex", w.get(secret, "login").GetAnnotations()["kubernetes.io/service-account.name"])
}
