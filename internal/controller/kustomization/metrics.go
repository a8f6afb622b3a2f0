package kustomization

import (
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxmetrics "github.com/fluxcd/pkg/runtime/metrics"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

type metrics struct {
	flux *fluxmetrics.Recorder
	held *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) metrics {
	m := metrics{
		flux: fluxmetrics.NewRecorder(),
		held: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "inlay_kustomization_held_objects", Help: "The objects that a Kustomization does not prune until a person confirms.",
		}, []string{"namespace", "name"}),
	}
	registry.MustRegister(append(m.flux.Collectors(), m.held)...)
	return m
}

func subject(key types.NamespacedName) corev1.ObjectReference {
	return corev1.ObjectReference{Kind: kustomizev1.KustomizationKind, Namespace: key.Namespace, Name: key.Name}
}

func (m metrics) setHeld(key types.NamespacedName, count int) {
	if count == 0 {
		m.held.DeleteLabelValues(key.Namespace, key.Name)
		return
	}
	m.held.WithLabelValues(key.Namespace, key.Name).Set(float64(count))
}

func (m metrics) forget(key types.NamespacedName) {
	m.flux.DeleteDuration(subject(key))
	m.setHeld(key, 0)
}
