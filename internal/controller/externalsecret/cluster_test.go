package externalsecret_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// gadgetCRD has a group of its own.
func gadgetCRD(group string) (targetKind, string) {
	return targetKind{apiVersion: group + "/v1", kind: "Gadget", plural: "gadgets"},
		fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.%s}, spec: {
		group: %[1]s, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: string}}}}}}}]}}`, group)
}

// withoutRetries shows that what follows is woken by a watch: no retry would come within a test's patience.
func withoutRetries(w *world) { w.options.FirstRetry = time.Hour }

func TestACRDThatComesLater(t *testing.T) {
	w := newWorld(t, clusterWide, withoutRetries)
	gadget, crd := gadgetCRD(w.namespace + ".example.com")
	w.store.set("app", `{"size": "7"}`)
	w.declare("app", gadget, literal("spec", "size: {{ .size }}"))
	w.awaitFailure("app", "spec.target.manifest", "is its CRD installed?")

	w.apply(crd)
	w.awaitSync("app")
	assert.YAMLEq(t, `size: "7"`, w.spec(gadget))
}

func TestACRDThatChangesIsReadAgain(t *testing.T) {
	w := newWorld(t, clusterWide)
	gadget, crd := gadgetCRD(w.namespace + ".example.com")
	w.apply(crd)
	w.store.set("app", `{"size": "7"}`)
	w.declare("app", gadget, literal("spec", "size: {{ .size }}"))
	w.awaitSync("app")

	w.apply(strings.Replace(crd, "size: {type: string}", "size: {type: string}, count: {type: string}", 1))
	w.declare("app", gadget, literal("spec", "count: {{ .size }}"))
	w.awaitSync("app")
	assert.YAMLEq(t, `count: "7"`, w.spec(gadget), "by the old schema it would be a number")
}

// BenchmarkLateCRD measures the time from applying a CRD until the ExternalSecret that waited for it has synced.
func BenchmarkLateCRD(b *testing.B) {
	w := newWorld(b, clusterWide)
	w.store.set("app", `{"size": "7"}`)
	for round := 0; b.Loop(); round++ {
		b.StopTimer()
		gadget, crd := gadgetCRD(fmt.Sprintf("%s-%d.example.com", w.namespace, round))
		w.declare("app", gadget, literal("spec", "size: {{ .size }}"))
		w.awaitFailure("app", "is its CRD installed?")
		b.StartTimer()
		w.apply(crd)
		w.awaitSync("app")
	}
}

func TestAClusterSecretStoresConditions(t *testing.T) {
	w := newWorld(t, clusterWide, withoutRetries)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "", "secretStoreRef: {kind: ClusterSecretStore, name: "+w.namespace+"}")
	w.awaitFailure("app", "ClusterSecretStore "+w.namespace+" does not exist")

	w.apply(`{apiVersion: external-secrets.io/v1beta1, kind: ClusterSecretStore, metadata: {name: ` + w.namespace + `},
		spec: {provider: {fake: {data: []}}, conditions: [{namespaceSelector: {matchLabels: {trusted: "yes"}}}]}}`)
	w.awaitFailure("app", "spec.conditions")
	assert.Zero(t, w.store.readsOf("app"))

	w.patch("v1", "Namespace", w.namespace, `{metadata: {labels: {trusted: "yes"}}}`)
	w.awaitKeys(secret, synced)
}

func TestAStoreThatRecoversWakesItsUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withoutRetries, func(w *world) { w.store.fail(errors.New("sealed")) })
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "")
	w.awaitFailure("app", "sealed")
	w.awaitStore("store", metav1.ConditionFalse, v1.ReasonInvalidProviderConfig, "sealed")
	assert.Equal(t, "sealed", w.awaitEvent("store", v1.ReasonInvalidProviderConfig))

	w.store.fail(nil)
	w.awaitStore("store", metav1.ConditionTrue, v1.ReasonStoreValid, "")
	w.awaitKeys(secret, synced)
}

func TestAStoreOfAnUnknownProviderKeepsItsSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: other}, spec: {provider: {akeyless: {akeylessGWApiURL: shop}}}}`)
	w.awaitStore("other", metav1.ConditionFalse, v1.ReasonInvalidProviderConfig, "spec.provider.akeyless: Inlay does not have this provider")
	stored := w.get(targetKind{apiVersion: "external-secrets.io/v1beta1", kind: "SecretStore"}, "other")
	assert.Equal(t, map[string]any{"provider": map[string]any{"akeyless": map[string]any{"akeylessGWApiURL": "shop"}}}, stored.Object["spec"])

	w.put(secret, "app", foreign)
	w.declare("app", secret, "deletionPolicy: Delete", "secretStoreRef: {name: other}")
	w.awaitFailure("app", "spec.provider.akeyless")
	assert.Equal(t, foreign, w.keys(secret))
}

func TestAnotherControllerClassIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stop()
	w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: other}, spec: {controller: other, provider: {fake: {data: []}}}}`)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "deletionPolicy: Delete", "secretStoreRef: {name: other}")
	w.start()
	w.awaitStore("store", metav1.ConditionTrue, v1.ReasonStoreValid, "")
	w.settle(secret)
	assert.Zero(t, w.count(`^(PUT|PATCH) \S+/(externalsecrets/app|secretstores/other)`))

	w.options.Class.Name = "other"
	w.restart()
	w.awaitKeys(secret, synced)
	w.awaitStore("other", metav1.ConditionTrue, v1.ReasonStoreValid, "")
}

func (w *world) awaitStore(name string, status metav1.ConditionStatus, reason, cause string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		var store v1.SecretStore
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, &store))
		ready := store.Status.Conditions.Ready()
		assert.Equal(t, status, ready.Status)
		assert.Equal(t, reason, ready.Reason)
		assert.Contains(t, ready.Message, cause)
		assert.Equal(t, "ReadOnly", store.Status.Capabilities)
	})
}
