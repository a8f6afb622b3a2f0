// Package metrics exports Inlay's metrics, under the names that External Secrets Operator's dashboards and alerts use.
package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

var readyStatuses = []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse}

// Kind reports on the objects of one kind.
type Kind struct {
	condition, duration *prometheus.GaugeVec
}

// NewKind registers the metrics whose names start with the kind's in lower case.
func NewKind(registry prometheus.Registerer, kind string) *Kind {
	factory := promauto.With(registry)
	return &Kind{
		condition: factory.NewGaugeVec(prometheus.GaugeOpts{
			Subsystem: strings.ToLower(kind), Name: "status_condition", Help: "1 for the status that a condition of the " + kind + " has, 0 for the other.",
		}, []string{"name", "namespace", "condition", "status"}),
		duration: factory.NewGaugeVec(prometheus.GaugeOpts{
			Subsystem: strings.ToLower(kind), Name: "reconcile_duration", Help: "How long the last reconcile of the " + kind + " took, in nanoseconds.",
		}, []string{"name", "namespace"}),
	}
}

// Reconciled records the outcome of a reconcile that began at start.
func (k *Kind) Reconciled(object types.NamespacedName, ready metav1.ConditionStatus, start time.Time) {
	k.duration.WithLabelValues(object.Name, object.Namespace).Set(float64(time.Since(start)))
	for _, status := range readyStatuses {
		value := 0.0
		if status == ready {
			value = 1
		}
		k.condition.WithLabelValues(object.Name, object.Namespace, v1.ConditionReady, string(status)).Set(value)
	}
}

// Forget drops the series of an object that is gone.
func (k *Kind) Forget(object types.NamespacedName) {
	k.duration.DeleteLabelValues(object.Name, object.Namespace)
	for _, status := range readyStatuses {
		k.condition.DeleteLabelValues(object.Name, object.Namespace, v1.ConditionReady, string(status))
	}
}

// ExternalSecrets reports on ExternalSecrets and their syncs.
type ExternalSecrets struct {
	*Kind
	syncs, failures *prometheus.CounterVec
	held, missing   *prometheus.GaugeVec
}

// NewExternalSecrets registers the metrics of ExternalSecrets.
func NewExternalSecrets(registry prometheus.Registerer) *ExternalSecrets {
	counter := func(name, help string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Subsystem: "externalsecret", Name: name, Help: help}, []string{"name", "namespace"})
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Namespace: "inlay", Subsystem: "externalsecret", Name: name, Help: help}, []string{"name", "namespace"})
	}
	return &ExternalSecrets{
		held:     gauge("held", "1 while a change to the ExternalSecret's target waits for a person."),
		missing:  gauge("target_missing", "1 while the ExternalSecret waits for a target to merge into."),
		Kind:     NewKind(registry, v1.ExternalSecretKind),
		syncs:    counter("sync_calls_total", "How often the ExternalSecret has tried to sync."),
		failures: counter("sync_calls_error", "How often a sync of the ExternalSecret has failed."),
	}
}

// Synced counts one attempt to sync.
func (e *ExternalSecrets) Synced(object types.NamespacedName, failed bool) {
	e.syncs.WithLabelValues(object.Name, object.Namespace).Inc()
	// The series exists from the first sync on, or increase() would miss the first failure.
	if failures := e.failures.WithLabelValues(object.Name, object.Namespace); failed {
		failures.Inc()
	}
}

// Waiting records what an ExternalSecret waits for, by the reason of its Ready condition. Most wait for nothing, and have no series.
func (e *ExternalSecrets) Waiting(object types.NamespacedName, reason string) {
	setOrDrop(e.held, object, reason == v1.ReasonHeld)
	setOrDrop(e.missing, object, reason == v1.ReasonSecretMissing || reason == v1.ReasonResourceMissing)
}

func setOrDrop(gauge *prometheus.GaugeVec, object types.NamespacedName, isSet bool) {
	if isSet {
		gauge.WithLabelValues(object.Name, object.Namespace).Set(1)
	} else {
		gauge.DeleteLabelValues(object.Name, object.Namespace)
	}
}

// Forget drops the series of an ExternalSecret that is gone.
func (e *ExternalSecrets) Forget(object types.NamespacedName) {
	e.Waiting(object, "")
	e.Kind.Forget(object)
	e.syncs.DeleteLabelValues(object.Name, object.Namespace)
	e.failures.DeleteLabelValues(object.Name, object.Namespace)
}
