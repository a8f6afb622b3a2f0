package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

var conditionReady, statusTrue, statusFalse = label("condition", v1.ConditionReady), label("status", "True"), label("status", "False")

// labels are in the order of their names.
type labels = []*dto.LabelPair

func label(name, value string) *dto.LabelPair { return &dto.LabelPair{Name: &name, Value: &value} }

// sample is one series in one scrape. Unlike Prometheus' constant metrics, an object's samples share their labels,
// which matters because a scrape holds all of them at once.
type sample struct {
	desc      *prometheus.Desc
	labels    labels
	value     float64
	isCounter bool
}

func (s *sample) Desc() *prometheus.Desc { return s.desc }

func (s *sample) Write(out *dto.Metric) error {
	if out.Label = s.labels; s.isCounter {
		out.Counter = &dto.Counter{Value: &s.value}
	} else {
		out.Gauge = &dto.Gauge{Value: &s.value}
	}
	return nil
}
