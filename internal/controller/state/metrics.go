package state

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const (
	actionDelete, actionPatch, actionWebhook = "delete", "patch", "webhook"
	resultSuccess, resultError               = "success", "error"
)

type metrics struct {
	conditions, objects, held *prometheus.GaugeVec
	actions                   *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	return &metrics{
		conditions: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "statereconciler_status_condition", Help: "1 for the status that a condition of the StateReconciler has, 0 for the others.",
		}, []string{"name", "condition", "status"}),
		objects: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "statereconciler_objects", Help: "The objects that the StateReconciler observes, by verdict.",
		}, []string{"name", "verdict"}),
		held: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "statereconciler_held", Help: "1 while the StateReconciler waits for an edit or a confirmation, and otherwise 0.",
		}, []string{"name"}),
		actions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "statereconciler_actions_total", Help: "The deletes, patches and webhook calls of the StateReconciler.",
		}, []string{"name", "action", "result"}),
	}
}

func (m *metrics) show(rule string, status datapiov1.StateReconcilerStatus) {
	oneIf := map[bool]float64{true: 1}
	for verdict, count := range map[string]int{"complying": status.Complying, "offending": status.Offending, "undecided": status.Undecided} {
		m.objects.WithLabelValues(rule, verdict).Set(float64(count))
	}
	for _, condition := range status.Conditions {
		for _, possible := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
			m.conditions.WithLabelValues(rule, condition.Type, string(possible)).Set(oneIf[possible == condition.Status])
		}
	}
	m.held.WithLabelValues(rule).Set(oneIf[status.Hold != nil])
	// The series exist before the first action, or increase() would miss it.
	for _, action := range []string{actionDelete, actionPatch, actionWebhook} {
		m.actions.WithLabelValues(rule, action, resultSuccess)
		m.actions.WithLabelValues(rule, action, resultError)
	}
}

func (m *metrics) acted(rule, action, result string) {
	m.actions.WithLabelValues(rule, action, result).Inc()
}

func (m *metrics) forget(rule string) {
	labels := prometheus.Labels{"name": rule}
	m.conditions.DeletePartialMatch(labels)
	m.objects.DeletePartialMatch(labels)
	m.held.DeletePartialMatch(labels)
	m.actions.DeletePartialMatch(labels)
}
