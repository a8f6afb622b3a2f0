package replication

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// state is how a place stands for a source that wants it.
type state string

const (
	current state = "current"
	blocked state = "blocked"
	failing state = "failed"
)

type action string

const (
	created   action = "create"
	updated   action = "update"
	recreated action = "recreate"
	deleted   action = "delete"
)

var copiesMetric = prometheus.NewDesc("inlay_replication_copies",
	"How many of the namespaces that a source selects have a copy that is current, blocked or failed.", []string{"kind", "namespace", "name", "state"}, nil)

func (r *reconciler) registerMetrics() {
	r.writes = promauto.With(r.options.Metrics).NewCounterVec(
		prometheus.CounterOpts{Name: "inlay_replication_writes_total", Help: "How often a copy has been written."}, []string{"kind", "action"})
	r.options.Metrics.MustRegister(&r.groups)
}

func (f *groups) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- copiesMetric }

func (f *groups) Collect(metrics chan<- prometheus.Metric) {
	for _, group := range f.all() {
		for source, counts := range group.countStates() {
			for _, counted := range []state{current, blocked, failing} {
				metrics <- prometheus.MustNewConstMetric(copiesMetric, prometheus.GaugeValue, counts[counted], group.name.Kind, source, group.name.Name, string(counted))
			}
		}
	}
}

// countStates counts by the namespace of each source.
func (f *group) countStates() map[string]map[state]float64 {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	counts := map[string]map[state]float64{}
	for _, place := range f.places {
		for source, standing := range place.states {
			if counts[source] == nil {
				counts[source] = map[state]float64{}
			}
			counts[source][standing]++
		}
	}
	return counts
}
