package externalsecret_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
)

// targetKind hides where and how a kind holds its keys, so that one test serves all kinds.
type targetKind struct {
	apiVersion, kind, plural string
	dataPath                 []string
}

var (
	secret    = targetKind{"v1", "Secret", "secrets", []string{"data"}}
	configMap = targetKind{"v1", "ConfigMap", "configmaps", []string{"data"}}
	widget    = targetKind{"example.com/v1", "Widget", "widgets", []string{"spec", "data"}}

	externalSecrets = targetKind{apiVersion: "external-secrets.io/v1", kind: "ExternalSecret"}
)

type keys = map[string]string

// forEachKind runs a test for a Secret, a ConfigMap and a custom resource, each in a world of its own.
func forEachKind(t *testing.T, test func(*world, targetKind)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []targetKind{secret, configMap, widget} {
		t.Run(kind.kind, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t), kind)
		})
	}
}

func (k targetKind) reason(suffix string) string {
	if k.kind == secret.kind {
		return "Secret" + suffix
	}
	return "Resource" + suffix
}

func (k targetKind) keysOf(target *unstructured.Unstructured) keys {
	if target == nil {
		return nil
	}
	held := keys{}
	entries, _, _ := unstructured.NestedStringMap(target.Object, k.dataPath...)
	for key, value := range entries {
		if k.kind == secret.kind {
			decoded, _ := base64.StdEncoding.DecodeString(value)
			value = string(decoded)
		}
		held[key] = value
	}
	return held
}

func object(apiVersion, kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}

func (w *world) parse(manifest string) *unstructured.Unstructured {
	w.Helper()
	parsed := &unstructured.Unstructured{}
	require.NoError(w, yaml.Unmarshal([]byte(manifest), parsed))
	parsed.SetNamespace(w.namespace)
	return parsed
}

func (w *world) tryApply(applied *unstructured.Unstructured) error {
	return cluster.Client.Apply(w.Context(), client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner("user"), client.ForceOwnership)
}

func (w *world) apply(manifest string) {
	w.Helper()
	require.NoError(w, w.tryApply(w.parse(manifest)))
}

// declare applies an ExternalSecret for a target called app that takes the keys of the store's secret of the ExternalSecret's name.
// target and spec are further fields, as the inside of a YAML flow map.
func (w *world) declare(name string, kind targetKind, target string, spec ...string) {
	w.Helper()
	fields := fmt.Sprintf("{name: app, manifest: {apiVersion: %s, kind: %s}}", kind.apiVersion, kind.kind)
	es := w.parse(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: %s},
		spec: {secretStoreRef: {name: store}, dataFrom: [{extract: {key: %[1]s}}], target: %s}}`, name, fields))
	override := func(onto map[string]any, fields string) {
		var more map[string]any
		require.NoError(w, yaml.Unmarshal([]byte("{"+fields+"}"), &more))
		maps.Copy(onto, more)
	}
	specFields := es.Object["spec"].(map[string]any)
	override(specFields["target"].(map[string]any), target)
	override(specFields, strings.Join(spec, ", "))
	require.NoError(w, w.tryApply(es))
}

// patch changes an object as someone else would, by a merge patch in YAML.
func (w *world) patch(apiVersion, kind, name, change string) {
	w.Helper()
	body, err := yaml.YAMLToJSON([]byte(change))
	require.NoError(w, err)
	changed := object(apiVersion, kind, name)
	changed.SetNamespace(w.namespace)
	require.NoError(w, cluster.Client.Patch(w.Context(), changed, client.RawPatch(types.MergePatchType, body), client.FieldOwner("someone")))
}

// put sets keys in the target called name as someone else would, creating it if need be.
func (w *world) put(kind targetKind, name string, entries keys) {
	w.Helper()
	target, encoded := object(kind.apiVersion, kind.kind, name), keys{}
	for key, value := range entries {
		if encoded[key] = value; kind.kind == secret.kind {
			encoded[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
	require.NoError(w, unstructured.SetNestedStringMap(target.Object, encoded, kind.dataPath...))
	target.SetNamespace(w.namespace)
	if err := cluster.Client.Create(w.Context(), target.DeepCopy(), client.FieldOwner("someone")); apierrors.IsAlreadyExists(err) {
		change, err := target.MarshalJSON()
		require.NoError(w, err)
		w.patch(kind.apiVersion, kind.kind, name, string(change))
	} else {
		require.NoError(w, err)
	}
}

func (w *world) delete(apiVersion, kind, name string, options ...client.DeleteOption) {
	w.Helper()
	deleted := object(apiVersion, kind, name)
	deleted.SetNamespace(w.namespace)
	require.NoError(w, cluster.Client.Delete(w.Context(), deleted, options...))
}

// get gives nil for an object that does not exist.
func (w *world) get(kind targetKind, name string) *unstructured.Unstructured {
	w.Helper()
	found := object(kind.apiVersion, kind.kind, name)
	err := cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, found)
	if apierrors.IsNotFound(err) {
		return nil
	}
	assert.NoError(w, err)
	return found
}

func (w *world) keys(kind targetKind) keys { return kind.keysOf(w.get(kind, "app")) }

func (w *world) eventually(check func(*assert.CollectT)) {
	w.Helper()
	require.EventuallyWithT(w, check, testenv.Patience, testenv.Poll)
}

func (w *world) awaitKeys(kind targetKind, want keys) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.keys(kind)) })
}

// await waits until the status is that of the present generation, and passes check.
func (w *world) await(name string, check func(*assert.CollectT, *v1.ExternalSecret)) *v1.ExternalSecret {
	w.Helper()
	var es *v1.ExternalSecret
	w.eventually(func(t *assert.CollectT) {
		es = &v1.ExternalSecret{}
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, es))
		require.Equal(t, es.Generation, es.Status.ObservedGeneration)
		check(t, es)
	})
	return es
}

func (w *world) awaitReady(name string) *v1.ExternalSecret {
	w.Helper()
	return w.await(name, func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, metav1.ConditionTrue, es.Status.Conditions.Ready().Status, es.Status.Conditions.Ready().Message)
	})
}

// awaitSync waits until the ExternalSecret has synced as it is now.
func (w *world) awaitSync(name string) *v1.ExternalSecret {
	w.Helper()
	return w.await(name, func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, es.SyncVersion(), es.Status.SyncedResourceVersion, es.Status.Conditions.Ready().Message)
	})
}

func (w *world) awaitFailure(name string, causes ...string) *v1.ExternalSecret {
	w.Helper()
	return w.await(name, func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, metav1.ConditionFalse, es.Status.Conditions.Ready().Status)
		for _, cause := range causes {
			assert.Contains(t, es.Status.Conditions.Ready().Message, cause)
		}
	})
}

func (w *world) forceSync(name string) {
	w.Helper()
	w.annotate(name, "force-sync")
}

// annotate gives an annotation of an ExternalSecret a new value.
func (w *world) annotate(name, key string) {
	w.Helper()
	w.patch(secretsAPI, "ExternalSecret", name, fmt.Sprintf("{metadata: {annotations: {%s: x%s}}}", key, rand.Text()))
}

// adopt waits until the ExternalSecret is refused its target, and then allows it.
func (w *world) adopt(name string) {
	w.Helper()
	w.awaitFailure(name, v1.AnnotationAdopt)
	w.patch(secretsAPI, "ExternalSecret", name, `{metadata: {annotations: {inlay.dev/adopt: "true"}}}`)
}

func (w *world) awaitHold(name string, causes ...string) *v1.ExternalSecret {
	w.Helper()
	return w.await(name, func(t *assert.CollectT, es *v1.ExternalSecret) {
		ready := es.Status.Conditions.Ready()
		assert.Equal(t, []string{"False", v1.ReasonHeld}, []string{string(ready.Status), ready.Reason}, ready.Message)
		for _, cause := range causes {
			assert.Contains(t, ready.Message, cause)
		}
	})
}

// remove deletes an ExternalSecret, and waits until the controller has let it go.
func (w *world) remove(name string) {
	w.Helper()
	w.delete("external-secrets.io/v1", "ExternalSecret", name)
	w.eventually(func(t *assert.CollectT) {
		assert.Nil(t, w.get(externalSecrets, name))
	})
}

// settle returns once the controller has dealt with all that has happened to ExternalSecrets and to objects of a kind.
// It shows that something did not happen: a canary's events come after them, on the same watches and to the same worker.
func (w *world) settle(kind targetKind) {
	w.Helper()
	name := "canary-" + strings.ToLower(rand.Text())
	w.store.set(name, `{"state": "right"}`)
	w.declare(name, kind, "name: "+name)
	w.awaitSync(name)
	w.put(kind, name, keys{"state": "wrong"})
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, keys{"state": "right"}, kind.keysOf(w.get(kind, name))) })
}

// events gives the messages of an ExternalSecret's Events with this reason, a repeated one as often as it happened.
func (w *world) events(name, reason string) []string {
	w.Helper()
	var list corev1.EventList
	assert.NoError(w, cluster.Client.List(w.Context(), &list, client.InNamespace(w.namespace)))
	var messages []string
	for _, event := range list.Items {
		if event.InvolvedObject.Name == name && event.Reason == reason {
			messages = append(messages, slices.Repeat([]string{event.Message}, int(event.Count))...)
		}
	}
	return messages
}

func (w *world) awaitEvent(name, reason string) string {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, w.events(name, reason)) })
	return w.events(name, reason)[0]
}
