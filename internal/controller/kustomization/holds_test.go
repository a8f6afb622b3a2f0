package kustomization_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/controller/kustomization"
)

const fromVars = "targetNamespace: null, postBuild: {substitute: {other: a}, substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}"

func claim(name string) string {
	return manifest("PersistentVolumeClaim", "'"+name+"', namespace: NS", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

// isIntact is false for a terminating object too: no controller takes the finalizers off claims and Namespaces here.
func (w *world) isIntact(kind, name string) bool {
	w.Helper()
	object := w.get(kind, name)
	return object != nil && object.GetDeletionTimestamp() == nil
}

func (w *world) claimStays(name string) bool { return w.isIntact("PersistentVolumeClaim", name) }

// setVariable returns once the Kustomization app has dealt with the value of key.
func (w *world) setVariable(value string) {
	w.Helper()
	w.apply(configMap("vars", value))
	w.reconcile("app")
}

func (w *world) confirm(value string) {
	w.Helper()
	w.patch("Kustomization", "app", "metadata: {annotations: {inlay.dev/confirm: "+value+"}}")
	w.reconcile("app")
}

func (w *world) series(name string) int {
	w.Helper()
	count, err := testutil.GatherAndCount(w.metrics, name)
	require.NoError(w, err)
	return count
}

func TestAVariableNeverPrunesWhatHoldsData(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "prod"))
	const name = "NS-${key:=dev}"
	manifests := []string{
		claim(name), configMap("'"+name+"', namespace: NS", "a"), manifest("Namespace", "'"+name+"'", ""),
		manifest("PersistentVolume", "'"+name+"'", "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}"),
		manifest("CustomResourceDefinition", "'things."+name+".example.com'", "spec: {group: '"+name+".example.com', scope: Cluster, names: {kind: Thing, plural: things},\n"+
			"  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"),
	}
	prod := map[string]string{"PersistentVolumeClaim": "NS-prod", "Namespace": "NS-prod", "PersistentVolume": "NS-prod", "CustomResourceDefinition": "things.NS-prod.example.com"}
	assertProd := func(intact bool, when string) {
		for kind, name := range prod {
			assert.Equal(t, intact, w.isIntact(kind, name), "%s, %s", kind, when)
		}
	}
	w.deploy(fromVars, manifests...)
	w.confirm("earlier")

	w.delete("ConfigMap", "vars")
	w.awaitPresence("ConfigMap", "NS-prod", false)
	assert.Contains(t, inventoryOf(w.reconcile("app")), "NS_NS-prod__PersistentVolumeClaim v1")
	assertProd(true, "when the variable has gone")
	w.awaitEvent("Warning Held these objects are not pruned")
	assert.Equal(t, 1, w.series("inlay_kustomization_held_objects"))

	w.restart(func(*kustomization.Options) {})
	w.update()
	w.deploy("targetNamespace: null")
	assertProd(true, "after a restart, a revision without them and a new spec")
	assert.False(t, w.claimStays("NS-dev"), "a revision prunes what it takes out itself")

	w.confirm("now")
	assertProd(false, "once it is confirmed")
	assert.Zero(t, w.series("inlay_kustomization_held_objects"))
}

func TestAHoldEnds(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "a"))
	w.deploy(fromVars, claim("data-${key}"))
	w.setVariable("b")
	w.setVariable("c")
	w.delete("PersistentVolumeClaim", "data-b")
	w.patch("PersistentVolumeClaim", "data-b", released)
	w.setVariable("a")
	assert.Equal(t, []string{"NS_data-a__PersistentVolumeClaim v1", "NS_data-c__PersistentVolumeClaim v1"}, inventoryOf(w.kustomization("app")), "a person has deleted one")

	w.onRequest(func(request *http.Request) error {
		if request.Method == http.MethodDelete {
			return errors.New("the network is down")
		}
		return nil
	})
	w.confirm("once")
	w.await("app", "PruneFailed", "data-c")
	w.onRequest(nil)
	w.setVariable("d")
	assert.False(t, w.claimStays("data-c"), "a confirmation lasts until it is carried out")
	assert.True(t, w.claimStays("data-a"), "and approves no later hold")
	w.confirm("twice")
	w.awaitPresence("PersistentVolumeClaim", "data-d", true)
	w.eventually(func(c *assert.CollectT) { assert.False(c, w.claimStays("data-a")) })
	w.patch("PersistentVolumeClaim", "data-a", released)
	w.awaitPresence("PersistentVolumeClaim", "data-a", false)
	w.setVariable("a")
	w.setVariable("d")
	w.confirm("once")
	w.reconcile("app")
	assert.True(t, w.claimStays("data-a"), "nor does a value that comes back with an older manifest")

	w.setVariable("a")
	w.update()
	assert.False(t, w.claimStays("data-a"), "once it is built again, a revision prunes it")

	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	assert.True(t, w.claimStays("data-d"), "deleting the Kustomization is no confirmation")
}

func TestAVariableThatChangesTogetherWithTheRevision(t *testing.T) {
	for reason, restarts := range map[string]bool{"while it is suspended": false, "while the controller is down": true} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			w.apply(configMap("vars", "prod"))
			w.deploy(fromVars, claim("data-${key}"), claim("scratch"))
			if restarts {
				w.stop()
			} else {
				w.patch("Kustomization", "app", "spec: {suspend: true}")
				w.settle()
			}
			w.apply(configMap("vars", "dev"))
			revision := w.publish(claim("data-${key}"))
			if restarts {
				w.start()
			} else {
				w.patch("Kustomization", "app", "spec: {suspend: false}")
			}
			w.awaitRevision("app", revision)
			assert.True(t, w.claimStays("data-prod"))
			assert.False(t, w.claimStays("scratch"))
		})
	}
}

func TestACommitOrANewSpecPrunesWhatHoldsData(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "a"))
	w.deploy(fromVars, claim("${key}"), claim("plain"), claim("data-${unset:=old}"))
	w.update(claim("${key}"), claim("data-${unset:=new}"))
	assert.False(t, w.claimStays("plain"))
	assert.False(t, w.claimStays("data-old"))

	w.kustomize("app", "targetNamespace: null, postBuild: {substitute: {key: b}}")
	w.awaitRevision("app", "")
	assert.False(t, w.claimStays("a"))
}

func TestANamespaceStaysWithItsHeldClaim(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "a"))
	inside := manifest("PersistentVolumeClaim", "'${key}', namespace: NS-own", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	w.deploy(fromVars, manifest("Namespace", "NS-own", ""), inside)
	w.setVariable("b")
	w.update()
	assert.True(t, w.isIntact("Namespace", "NS-own"))
	w.confirm("go")
	assert.False(t, w.isIntact("Namespace", "NS-own"))
}

func TestAVariableNeverPrunesWhatWouldTakeDataAlong(t *testing.T) {
	w := newWorld(t, quickRetries)
	w.apply(configMap("vars", "prod"))
	named := func(name, fields string) string {
		return child("'"+name+"-${key}', namespace: NS", "path: "+name+", nameSuffix: '-${key}'"+fields)
	}
	release := func(name string) string {
		return manifest("HelmRelease", "'"+name+"', namespace: NS", "spec: {interval: 1h, chartRef: {kind: OCIRepository, name: chart}}")
	}
	source := tree{
		"root/a.yaml":   named("stateful", "") + named("nested", "") + named("stateless", "") + named("orphans", ", deletionPolicy: Orphan") + release("db-${key}"),
		"root/b.yaml":   release("retired"),
		"nested/a.yaml": release("inner"), "stateful/a.yaml": claim("data"), "stateless/a.yaml": configMap("plain", "a"), "orphans/a.yaml": claim("kept"),
	}
	w.publishFiles(source.expanded(w))
	w.kustomize("app", "path: root, "+fromVars)
	for _, name := range []string{"stateful-prod", "nested-prod", "stateless-prod", "orphans-prod"} {
		w.awaitPresence("Kustomization", name, true)
		w.awaitRevision(name, "")
	}
	held := map[string]string{
		"stateful-prod": "Kustomization", "nested-prod": "Kustomization", "db-prod": "HelmRelease", "data-prod": "PersistentVolumeClaim", "inner-prod": "HelmRelease",
	}

	w.setVariable("dev")
	w.awaitPresence("ConfigMap", "plain-prod", false)
	w.awaitPresence("Kustomization", "orphans-prod", false)
	w.awaitEvent("Kustomization/NS/stateful-prod")
	delete(source, "root/b.yaml")
	w.awaitRevision("app", w.publishFiles(source.expanded(w)))
	assert.False(t, w.isIntact("HelmRelease", "retired"), "a revision prunes what it takes out itself")
	for name, kind := range held {
		assert.True(t, w.isIntact(kind, name), name)
	}

	w.confirm("now")
	for name, kind := range held {
		w.eventually(func(c *assert.CollectT) { assert.False(c, w.isIntact(kind, name), name) })
	}
	assert.True(t, w.claimStays("kept-prod"))
}

func TestAVariableNeverReinstallsARelease(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("vars", "prod"))
	release := func(name, fields string) string {
		return manifest("HelmRelease", name+", namespace: NS", "spec: {interval: 1h, chartRef: {kind: OCIRepository, name: chart}, "+fields+"}")
	}
	field := func(name string, path ...string) string {
		value, _, _ := unstructured.NestedString(w.get("HelmRelease", name).Object, append([]string{"spec"}, path...)...)
		return value
	}
	source := tree{
		"a.yaml": release("named", "releaseName: 'db-${key}'") + release("placed", "targetNamespace: '${key}'") + release("tuned", "values: {tier: '${key}'}"),
		"b.yaml": release("edited", "releaseName: 'old-${other}'"),
	}
	w.publishFiles(source.expanded(w))
	w.kustomize("app", fromVars)
	w.awaitRevision("app", "")

	w.setVariable("dev")
	w.awaitEvent("these objects are not updated")
	assert.Equal(t, "dev", field("tuned", "values", "tier"))
	source["b.yaml"] = release("edited", "releaseName: 'new-${other}'")
	w.awaitRevision("app", w.publishFiles(source.expanded(w)))
	assert.Equal(t, "new-a", field("edited", "releaseName"), "a revision moves what it asks to move")
	assert.Equal(t, "db-prod", field("named", "releaseName"))
	assert.Equal(t, "prod", field("placed", "targetNamespace"))
	assert.Equal(t, 1, w.series("inlay_kustomization_held_objects"))

	w.setVariable("prod")
	assert.Zero(t, w.series("inlay_kustomization_held_objects"))
	w.confirm("early")
	w.setVariable("test")
	assert.Equal(t, "db-prod", field("named", "releaseName"), "a value from before the hold approves nothing")
	w.confirm("now")
	assert.Equal(t, "db-test", field("named", "releaseName"))
	assert.Equal(t, "test", field("placed", "targetNamespace"))
	assert.Zero(t, w.series("inlay_kustomization_held_objects"))
}
