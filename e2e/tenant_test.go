package e2e

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/stack"
)

// target is an ExternalSecret of examples/three-targets, the object that it writes, and the field that holds the values.
type target struct {
	externalSecret string
	v1.TargetReference
	field string
}

var (
	toSecret         = target{"to-secret", v1.TargetReference{APIVersion: "v1", Kind: "Secret", Name: "login"}, "data"}
	toConfigMap      = target{"to-configmap", v1.TargetReference{APIVersion: "v1", Kind: "ConfigMap", Name: "login"}, "data"}
	toCustomResource = target{"to-custom-resource", v1.TargetReference{APIVersion: "example.com/v1", Kind: "OIDCClient", Name: "login"}, "spec"}
	threeTargets     = []target{toSecret, toConfigMap, toCustomResource}
)

// tenant is one test's namespace, and the values that its stores hold now.
type tenant struct {
	t                *testing.T
	namespace        string
	clientID, issuer string
	ageKey           *sopstest.AgeKey
	// deletion is the policy of the three targets.
	deletion v1.DeletionPolicy
	// inVault has what putVault wrote last at each path.
	inVault map[string]map[string]any
}

// newTenant makes a namespace with the Vault store of the examples. When the test ends, no status or Event there may hold a value.
func newTenant(t *testing.T) *tenant {
	n := &tenant{t: t, namespace: servers.Cluster.Namespace(t), deletion: v1.DeletionRetain}
	require.NoError(t, servers.ApplyVaultStore(t.Context(), n.namespace, "vault.yaml"))
	t.Cleanup(func() {
		n.assertReportsHoldNoValues()
		// Later tests' controllers should not go on refreshing these, or logging in.
		for _, kind := range []client.Object{&v1.ExternalSecret{}, &v1.SecretStore{}} {
			require.NoError(t, servers.Cluster.Client.DeleteAllOf(context.Background(), kind, client.InNamespace(n.namespace)))
		}
	})
	return n
}

func (n *tenant) assertReportsHoldNoValues() {
	n.t.Helper()
	for _, list := range []client.ObjectList{&v1.ExternalSecretList{}, &v1.SecretStoreList{}, &corev1.EventList{}} {
		require.NoError(n.t, servers.Cluster.Client.List(context.Background(), list, client.InNamespace(n.namespace)))
		text, err := json.Marshal(list)
		require.NoError(n.t, err)
		assertNoValues(n.t, "statuses and Events", string(text))
	}
}

// newValue gives a value that nothing but a target may show.
func newValue() string {
	value := "value-" + rand.Text()
	handedOut = append(handedOut, value)
	return value
}

func (n *tenant) run(input, program string, args ...string) string {
	n.t.Helper()
	output, err := servers.Run(context.Background(), input, program, args...)
	require.NoError(n.t, err)
	return output
}

func (n *tenant) apply(documents string) {
	n.t.Helper()
	require.NoError(n.t, servers.Apply(n.t.Context(), n.namespace, documents))
}

func (n *tenant) putVault(path string, data map[string]any) {
	n.t.Helper()
	_, err := servers.Vault.Client.KVv2("secret").Put(n.t.Context(), path, data)
	require.NoError(n.t, err)
	if n.inVault == nil {
		n.inVault = map[string]map[string]any{}
	}
	n.inVault[path] = data
}

func (n *tenant) rotateVault() {
	n.clientID = newValue()
	n.putVault("shop/oidc", map[string]any{"clientID": n.clientID})
}

// rotateSOPS leaves what examples/sops/publish.sh does, with fewer programs.
func (n *tenant) rotateSOPS() {
	if n.ageKey == nil {
		n.ageKey = new(sopstest.NewAgeKey(n.t))
		handedOut = append(handedOut, privateKey(n.ageKey.File))
	}
	n.issuer = newValue()
	n.apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: sops-keys}, stringData: {sops.agekey: %q}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: encrypted}, data: {settings.sops.yaml: %q}}
`, n.ageKey.File, n.ageKey.Encrypt(n.t, "settings.yaml", "issuer: "+n.issuer+"\n")))
}

// privateKey is the last line of what age-keygen writes.
func privateKey(file string) string {
	words := strings.Fields(file)
	return words[len(words)-1]
}

// askForThreeTargets fills both stores and applies examples/three-targets, with another refresh interval.
func (n *tenant) askForThreeTargets(interval string) {
	n.rotateVault()
	n.rotateSOPS()
	documents := readFile(n.t, stack.Example("three-targets/externalsecrets.yaml"))
	edits := map[string]string{"refreshInterval: 1s": "refreshInterval: " + interval, "name: login": "name: login\n    deletionPolicy: " + string(n.deletion)}
	for before, after := range edits {
		require.Contains(n.t, documents, before)
		documents = strings.ReplaceAll(documents, before, after)
	}
	n.apply(readFile(n.t, stack.Example("sops/store.yaml")) + "---\n" + documents)
}

func (n *tenant) get(ref v1.TargetReference) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(ref.APIVersion)
	object.SetKind(ref.Kind)
	return object, servers.Cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.namespace, Name: ref.Name}, object)
}

func (n *tenant) mustGet(ref v1.TargetReference) *unstructured.Unstructured {
	n.t.Helper()
	object, err := n.get(ref)
	require.NoError(n.t, err)
	return object
}

// awaitValues waits until each target holds the stores' present values and nothing else, and its ExternalSecret is Ready.
func (n *tenant) awaitValues(targets ...target) {
	n.t.Helper()
	for _, target := range targets {
		want := map[string]any{"clientID": n.clientID, "issuer": n.issuer}
		if target.IsSecret() {
			for key, value := range want {
				want[key] = base64.StdEncoding.EncodeToString([]byte(value.(string)))
			}
		}
		eventually(n.t, func(c *assert.CollectT) {
			object, err := n.get(target.TargetReference)
			require.NoError(c, err)
			assert.Equal(c, want, object.Object[target.field], target.Kind)
		})
		n.awaitReady(target.externalSecret, metav1.ConditionTrue)
	}
}

// awaitReady waits until an ExternalSecret's Ready condition has this status, and a message that matches every pattern.
func (n *tenant) awaitReady(name string, status metav1.ConditionStatus, patterns ...string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		var es v1.ExternalSecret
		require.NoError(c, servers.Cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.namespace, Name: name}, &es))
		ready := es.Status.Conditions.Ready()
		assert.Equal(c, es.Generation, es.Status.ObservedGeneration)
		assert.Equal(c, status, ready.Status, "%s: %s", name, ready.Message)
		for _, pattern := range patterns {
			assert.Regexp(c, pattern, ready.Message)
		}
	})
}

// awaitWarning waits for a Warning Event on an ExternalSecret.
func (n *tenant) awaitWarning(name, reason string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		var events corev1.EventList
		fields := client.MatchingFields{"involvedObject.name": name, "reason": reason, "type": corev1.EventTypeWarning}
		require.NoError(c, servers.Cluster.Client.List(n.t.Context(), &events, client.InNamespace(n.namespace), fields))
		assert.NotEmpty(c, events.Items, "%s on %s", reason, name)
	})
}
