package metrics

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/types"
)

// series describes the metrics of one kind. Those that the kind lacks are nil.
type series struct {
	kind *dto.LabelPair

	condition, duration, suspended      *prometheus.Desc
	refreshed, overdue, renewal, expiry *prometheus.Desc
	syncs, failures, held, missing      *prometheus.Desc
}

func describe(name, help string, constant prometheus.Labels, further ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"name", "namespace"}, further...), constant)
}

func seriesOf(kind string) series {
	prefix, ofKind := strings.ToLower(kind), prometheus.Labels{"kind": kind}
	return series{
		kind:      label("kind", kind),
		condition: describe(prefix+"_status_condition", "1 for the status that a condition of the "+kind+" has, 0 for the other.", nil, "condition", "status"),
		duration:  describe(prefix+"_reconcile_duration", "How long the last reconcile of the "+kind+" took, in nanoseconds.", nil),
		suspended: describe("inlay_suspended_timestamp_seconds", "When the object was suspended or rolled back, while it is.", ofKind, "reason"),
		refreshed: describe("inlay_last_refresh_timestamp_seconds", "When the object's stores were last read with success.", ofKind),
		overdue:   describe("inlay_refresh_overdue_seconds", "How late a periodic refresh that may run is, from a minute on.", ofKind),
		renewal:   describe("inlay_credential_renewal_timestamp_seconds", "When the first of the object's generated credentials should be replaced.", ofKind),
		expiry:    describe("inlay_credential_expiry_timestamp_seconds", "When the first of the object's generated credentials stops working.", ofKind),
	}
}

// Describe is part of prometheus.Collector.
func (s *series) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{s.condition, s.duration, s.suspended, s.refreshed, s.overdue, s.renewal, s.expiry, s.syncs, s.failures, s.held, s.missing} {
		if desc != nil {
			out <- desc
		}
	}
}

// Collect is part of prometheus.Collector. It takes the lock for one record at a time, so that a scrape holds up no reconcile.
func (k *Kind) Collect(out chan<- prometheus.Metric) {
	k.mutex.Lock()
	objects := slices.AppendSeq(make([]types.NamespacedName, 0, len(k.objects)), maps.Keys(k.objects))
	k.mutex.Unlock()
	now := time.Now()
	for _, object := range objects {
		if r, found := k.recordOf(object); found {
			k.collect(out, object, &r, now)
		}
	}
}

func (k *Kind) recordOf(object types.NamespacedName) (_ record, found bool) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if r := k.objects[object]; r != nil {
		return *r, true
	}
	return record{}, false
}

func (s *series) collect(out chan<- prometheus.Metric, object types.NamespacedName, r *record, now time.Time) {
	name, namespace := label("name", object.Name), label("namespace", object.Namespace)
	own, withKind := labels{name, namespace}, labels{s.kind, name, namespace}
	// Most objects wait for nothing and hold no credential that ends, and have no series for those.
	unlessZero := func(desc *prometheus.Desc, value float64, pairs labels) {
		if desc != nil && value != 0 {
			out <- &sample{desc: desc, value: value, labels: pairs}
		}
	}
	if r.syncs > 0 {
		// Both exist from the first sync on, or increase() would miss the first failure.
		out <- &sample{desc: s.syncs, value: float64(r.syncs), labels: own, isCounter: true}
		out <- &sample{desc: s.failures, value: float64(r.failures), labels: own, isCounter: true}
	}
	if !r.isReconciled {
		return
	}
	out <- &sample{desc: s.duration, value: float64(r.duration), labels: own}
	out <- &sample{desc: s.condition, value: oneIf(r.isReady), labels: labels{conditionReady, name, namespace, statusTrue}}
	out <- &sample{desc: s.condition, value: oneIf(r.isNotReady), labels: labels{conditionReady, name, namespace, statusFalse}}
	unlessZero(s.held, oneIf(r.isHeld), own)
	unlessZero(s.missing, oneIf(r.lacksTarget), own)
	unlessZero(s.refreshed, float64(r.refreshed), withKind)
	unlessZero(s.overdue, r.overdue(now).Seconds(), withKind)
	unlessZero(s.renewal, float64(r.renewal), withKind)
	unlessZero(s.expiry, float64(r.expiry), withKind)
	if r.suspension != "" {
		unlessZero(s.suspended, float64(r.suspendedSince), labels{s.kind, name, namespace, label("reason", r.suspension)})
	}
}

func oneIf(isSet bool) float64 {
	if isSet {
		return 1
	}
	return 0
}
