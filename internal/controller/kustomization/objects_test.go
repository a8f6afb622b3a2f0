package kustomization_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/fluxtest"
)

type files = map[string]string

var apiVersions = map[string]string{
	"Kustomization": "kustomize.toolkit.fluxcd.io/v1", "Widget": "example.com/v1", "Deployment": "apps/v1", "Job": "batch/v1",
	"ConfigMap": "v1", "Secret": "v1", "Namespace": "v1", "ServiceAccount": "v1", "Service": "v1",
	"PersistentVolumeClaim": "v1", "PersistentVolume": "v1", "Lease": "coordination.k8s.io/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1", "Bucket": "source.toolkit.fluxcd.io/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2",
}

// manifest writes one YAML document. Further metadata can follow the name.
func manifest(kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersions[kind], kind, name, rest)
}

func configMap(name, value string) string { return manifest("ConfigMap", name, "data:\n  key: "+value) }

func annotated(name, key, value string) string {
	return fmt.Sprintf("%s, annotations: {kustomize.toolkit.fluxcd.io/%s: %s}", name, key, value)
}

// expand puts the test's namespace in the place of NS.
func (w *world) expand(text string) string { return strings.ReplaceAll(text, "NS", w.namespace) }

func (w *world) parse(text string) *unstructured.Unstructured {
	w.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(w, yaml.Unmarshal([]byte(w.expand(text)), object))
	if object.GetNamespace() == "" {
		object.SetNamespace(w.namespace)
	}
	return object
}

func (w *world) apply(text string) {
	w.Helper()
	require.NoError(w, w.cluster.Client.Apply(w.Context(), client.ApplyConfigurationFromUnstructured(w.parse(text)), client.FieldOwner("test"), client.ForceOwnership))
}

func (w *world) secret(name string, data files) {
	w.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: name}, StringData: data}
	if err := w.cluster.Client.Update(w.Context(), secret.DeepCopy()); err != nil {
		require.NoError(w, w.cluster.Client.Create(w.Context(), secret))
	}
}

func (w *world) stub(kind, name string) *unstructured.Unstructured {
	return w.parse(manifest(kind, name, ""))
}

func (w *world) mergePatch(text string) client.Patch {
	w.Helper()
	patch, err := yaml.YAMLToJSON([]byte(w.expand(text)))
	require.NoError(w, err)
	return client.RawPatch(types.MergePatchType, patch)
}

func (w *world) patchAs(manager, kind, name, text string) {
	w.Helper()
	require.NoError(w, w.cluster.Client.Patch(w.Context(), w.stub(kind, name), w.mergePatch(text), client.FieldOwner(manager)))
}

func (w *world) patch(kind, name, text string) {
	w.Helper()
	w.patchAs("test", kind, name, text)
}

func (w *world) patchStatus(kind, name, text string) {
	w.Helper()
	w.awaitPresence(kind, name, true)
	require.NoError(w, w.cluster.Client.Status().Patch(w.Context(), w.stub(kind, name), w.mergePatch("status: "+text)))
}

func (w *world) delete(kind, name string) {
	w.Helper()
	require.NoError(w, w.cluster.Client.Delete(w.Context(), w.stub(kind, name)))
}

// get gives nil for an object that does not exist.
func (w *world) get(kind, name string) *unstructured.Unstructured {
	w.Helper()
	object := w.stub(kind, name)
	if err := w.cluster.Client.Get(w.Context(), client.ObjectKeyFromObject(object), object); err != nil {
		require.NoError(w, client.IgnoreNotFound(err))
		return nil
	}
	return object
}

// field is empty if the object or the field is missing.
func (w *world) field(kind, name string, path ...string) string {
	w.Helper()
	if object := w.get(kind, name); object != nil {
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...); found {
			return fmt.Sprint(value)
		}
	}
	return ""
}

func (w *world) value(name string) string { return w.field("ConfigMap", name, "data", "key") }

func (w *world) eventually(check func(*assert.CollectT)) {
	w.Helper()
	require.EventuallyWithT(w, check, testenv.Patience, testenv.Poll)
}

func (w *world) awaitValue(name, want string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) { assert.Equal(c, want, w.value(name)) })
}

func (w *world) awaitPresence(kind, name string, want bool) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) { assert.Equal(c, want, w.get(kind, name) != nil, "%s %s", kind, name) })
}

// publish gives the GitRepository repo a new revision with these manifests, and returns that revision.
func (w *world) publish(manifests ...string) string {
	w.Helper()
	var all strings.Builder
	for _, text := range manifests {
		// Ciphertext can hold NS by chance.
		if !strings.Contains(text, "ENC[") {
			text = w.expand(text)
		}
		all.WriteString(text)
	}
	return w.publishFiles(files{"all.yaml": all.String()})
}

func (w *world) publishFiles(tree files) string {
	w.Helper()
	served, err := artifacts.Publish(w.Context(), w.cluster.Client, w.repo(), tree)
	require.NoError(w, err)
	return served.Revision
}

func (w *world) repo() fluxtest.Source {
	return fluxtest.Source{Kind: "GitRepository", Namespace: w.namespace, Name: "repo"}
}

// kustomize makes or replaces a Kustomization of repo. The fields are those of a YAML flow map, and replace the defaults.
func (w *world) kustomize(name, fields string) {
	w.Helper()
	spec := map[string]any{}
	for _, layer := range []string{"interval: 1h, prune: true, targetNamespace: NS, sourceRef: {kind: GitRepository, name: repo}", fields} {
		require.NoError(w, yaml.Unmarshal([]byte("{"+layer+"}"), &spec))
	}
	for key, value := range spec {
		if value == nil {
			delete(spec, key)
		}
	}
	text, err := yaml.Marshal(map[string]any{"spec": spec})
	require.NoError(w, err)
	w.apply(manifest("Kustomization", name, string(text)))
}

// deploy publishes manifests, and waits until the Kustomization app has applied them.
func (w *world) deploy(fields string, manifests ...string) *kustomizev1.Kustomization {
	w.Helper()
	revision := w.publish(manifests...)
	w.kustomize("app", fields)
	return w.awaitRevision("app", revision)
}

// update is deploy for an app that exists.
func (w *world) update(manifests ...string) *kustomizev1.Kustomization {
	w.Helper()
	return w.awaitRevision("app", w.publish(manifests...))
}

func (w *world) kustomization(name string) *kustomizev1.Kustomization {
	w.Helper()
	object := &kustomizev1.Kustomization{}
	require.NoError(w, w.cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, object))
	return object
}

func condition(object *kustomizev1.Kustomization, kind string) metav1.Condition {
	if found := meta.FindStatusCondition(object.Status.Conditions, kind); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// awaitCondition waits for a condition about the current generation, with this reason and a message that holds text.
func (w *world) awaitCondition(name, kind, reason, text string) (object *kustomizev1.Kustomization) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		object = w.kustomization(name)
		found := condition(object, kind)
		assert.Equal(c, object.Generation, found.ObservedGeneration)
		assert.Equal(c, reason, found.Reason, found.Message)
		assert.Contains(c, found.Message, w.expand(text))
	})
	return object
}

func (w *world) await(name, reason, text string) *kustomizev1.Kustomization {
	w.Helper()
	return w.awaitCondition(name, "Ready", reason, text)
}

func (w *world) awaitRevision(name, revision string) *kustomizev1.Kustomization {
	w.Helper()
	return w.await(name, "ReconciliationSucceeded", "Applied revision: "+revision)
}

// reconcile asks for a reconcile, and waits until it is over.
func (w *world) reconcile(name string) (object *kustomizev1.Kustomization) {
	w.Helper()
	request := time.Now().Format(time.RFC3339Nano)
	w.patch("Kustomization", name, fmt.Sprintf("metadata: {annotations: {reconcile.fluxcd.io/requestedAt: %q}}", request))
	w.eventually(func(c *assert.CollectT) {
		object = w.kustomization(name)
		assert.Equal(c, request, object.Status.LastHandledReconcileAt)
	})
	return object
}

// settle returns once the controller has dealt with what came before.
func (w *world) settle() {
	w.Helper()
	w.apply(manifest("Kustomization", "marker, labels: {shard: a}", "spec: {interval: 1h, prune: false, sourceRef: {kind: Bucket, name: none}}"))
	w.reconcile("marker")
	w.reconcile("marker")
}

// inventoryOf gives the entries as "id version", sorted, with NS for the namespace.
func inventoryOf(object *kustomizev1.Kustomization) []string {
	var entries []string
	if object.Status.Inventory != nil {
		for _, entry := range object.Status.Inventory.Entries {
			entries = append(entries, strings.ReplaceAll(entry.ID, object.Namespace, "NS")+" "+entry.Version)
		}
	}
	slices.Sort(entries)
	return entries
}

// events gives a line for each Event of the namespace: its type, reason and message.
func (w *world) events() string {
	w.Helper()
	var list corev1.EventList
	require.NoError(w, w.cluster.Client.List(w.Context(), &list, client.InNamespace(w.namespace)))
	var lines strings.Builder
	for _, event := range list.Items {
		fmt.Fprintln(&lines, event.Type, event.Reason, event.Message)
	}
	return lines.String()
}

func (w *world) awaitEvent(text string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) { assert.Contains(c, w.events(), w.expand(text)) })
}
