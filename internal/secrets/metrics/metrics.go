// Package metrics exports Inlay's metrics, under the names that External Secrets Operator's dashboards and alerts use.
package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Kind reports on the objects of one kind. It keeps one small record for each, and makes the series at each scrape:
// in Prometheus' vectors, they would take many times the memory.
type Kind struct {
	series

	mutex   sync.Mutex
	objects map[types.NamespacedName]*record
}

// record is all that the series of one object are made from.
type record struct {
	duration        time.Duration
	syncs, failures uint64
	// suspendedSince counts while there is a suspension, which is the condition's reason.
	suspendedSince seconds
	suspension     string
	freshness

	isReconciled, isReady, isNotReady, isHeld, lacksTarget bool
}

// NewKind registers the metrics whose names start with the kind's in lower case, and those that have it as a label.
func NewKind(registry prometheus.Registerer, kind string) *Kind {
	return register(registry, seriesOf(kind))
}

func register(registry prometheus.Registerer, described series) *Kind {
	k := &Kind{series: described, objects: map[types.NamespacedName]*record{}}
	registry.MustRegister(k)
	return k
}

// Reconciled records the outcome of a reconcile that began at start.
func (k *Kind) Reconciled(object types.NamespacedName, conditions v1.Conditions, start time.Time) {
	k.reconciled(object, conditions, start, freshness{})
}

func (k *Kind) reconciled(object types.NamespacedName, conditions v1.Conditions, start time.Time, times freshness) {
	ready, suspended := conditions.Ready(), conditions.Of(v1.ConditionSuspended)
	k.update(object, func(r *record) {
		*r = record{
			duration: time.Since(start), syncs: r.syncs, failures: r.failures, freshness: times,
			isReconciled: true, isReady: ready.Status == metav1.ConditionTrue, isNotReady: ready.Status == metav1.ConditionFalse,
			isHeld: ready.Reason == v1.ReasonHeld, lacksTarget: ready.Reason == v1.ReasonSecretMissing || ready.Reason == v1.ReasonResourceMissing,
		}
		if suspended.Status == metav1.ConditionTrue {
			r.suspension, r.suspendedSince = suspended.Reason, secondsOf(&suspended.LastTransitionTime)
			// No refresh is late while none is wanted.
			r.due = 0
		}
	})
}

func (k *Kind) update(object types.NamespacedName, change func(*record)) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.objects[object] == nil {
		k.objects[object] = &record{}
	}
	change(k.objects[object])
}

// Forget drops the series of an object that is gone.
func (k *Kind) Forget(object types.NamespacedName) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.objects, object)
}
