package kustomization_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"inlay.dev/inlay/internal/controller/kustomization"
)

const fluxLease = "kustomize-controller-leader-election"

func lease(name, holder string, renewed time.Time) string {
	return manifest("Lease", name, fmt.Sprintf("spec: {holderIdentity: '%s', leaseDurationSeconds: 3600, renewTime: '%s'}", holder, renewed.UTC().Format(metav1.RFC3339Micro)))
}

func TestInlayStandsByWhileKustomizeControllerHoldsItsLease(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.FluxNamespace = cluster.Namespace(t) })
	inFlux := fluxLease + ", namespace: " + w.options.FluxNamespace
	w.apply(lease(inFlux, "crashed", time.Now().Add(-2*time.Hour)))
	w.deploy("", configMap("a", "one"), configMap("b", "one"))
	w.kustomize("deleted", "namePrefix: x-")
	w.awaitRevision("deleted", "")

	w.apply(lease(inFlux, "kustomize-controller-5f7", time.Now()))
	writes := w.count(`^(PATCH|DELETE) \S+/(configmaps|kustomizations)`)
	revision := w.publish(configMap("a", "two"))
	w.delete("Kustomization", "deleted")
	w.awaitEvent("Warning ServedByFlux Inlay does not serve this Kustomization while kustomize-controller does: kustomize-controller-5f7 holds the Lease")
	w.eventually(func(c *assert.CollectT) { assert.Regexp(c, `(?s)ServedByFlux.*ServedByFlux`, w.events()) })
	assert.Equal(t, writes, w.count(`^(PATCH|DELETE) \S+/(configmaps|kustomizations)`))

	w.apply(lease(inFlux, "", time.Now()))
	w.awaitRevision("app", revision)
	w.awaitPresence("Kustomization", "deleted", false)
}

func TestAReconcileThatBringsKustomizeControllerBackStops(t *testing.T) {
	w := newWorld(t)
	revision := w.publish(deployment("web", ""))
	w.kustomize("app", "wait: true")
	w.awaitHealthChecks(revision)
	w.apply(lease(fluxLease, "kustomize-controller-5f7", time.Now()))
	w.awaitPolls(7)
	w.patchStatus("Deployment", "web", rolledOut)
	w.awaitEvent("Warning ServedByFlux")
	assert.Empty(t, w.kustomization("app").Status.LastAppliedRevision)
}

// The suffixes are those of kustomize-controller 1.9.4's Leases.
func TestShardsOfFluxAndInlayRunSideBySide(t *testing.T) {
	const unsharded, shard1 = fluxLease + "-42da7484", fluxLease + "-73fdc1be"
	w := newWorld(t, func(w *world) {
		w.options.Selector = labels.SelectorFromSet(labels.Set{"sharding.fluxcd.io/key": "shard1"})
	})
	w.apply(lease(unsharded, "flux", time.Now()))
	revision := w.publish(configMap("a", "one"))
	w.kustomize("app", "")
	w.patch("Kustomization", "app", "metadata: {labels: {sharding.fluxcd.io/key: shard1}}")
	w.awaitRevision("app", revision)

	w.apply(lease(shard1, "flux", time.Now()))
	revision = w.publish(configMap("a", "two"))
	w.awaitEvent("holds the Lease NS/" + shard1)
	assert.Equal(t, "one", w.value("a"))

	w.restart(func(o *kustomization.Options) { o.Lease = shard1 })
	w.awaitRevision("app", revision)
	w.restart(func(o *kustomization.Options) { o.Selector = labels.Everything() })
	w.awaitEvent("holds the Lease NS/" + unsharded)
}
