package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// ExternalSecrets reports on ExternalSecrets and their syncs.
type ExternalSecrets struct{ *Kind }

// NewExternalSecrets registers the metrics of ExternalSecrets.
func NewExternalSecrets(registry prometheus.Registerer) *ExternalSecrets {
	s := seriesOf(v1.ExternalSecretKind)
	s.syncs = describe("externalsecret_sync_calls_total", "How often the ExternalSecret has tried to sync.", nil)
	s.failures = describe("externalsecret_sync_calls_error", "How often a sync of the ExternalSecret has failed.", nil)
	s.held = describe("inlay_externalsecret_held", "1 while a change to the ExternalSecret's target waits for a person.", nil)
	s.missing = describe("inlay_externalsecret_target_missing", "1 while the ExternalSecret waits for a target to merge into.", nil)
	return &ExternalSecrets{register(registry, s)}
}

// Synced counts one attempt to sync.
func (e *ExternalSecrets) Synced(object types.NamespacedName, failed bool) {
	e.update(object, func(r *record) {
		if r.syncs++; failed {
			r.failures++
		}
	})
}

// Reconciled records the outcome of a reconcile that began at start.
// refreshed is this process's last successful sync. Until there is one, the status tells.
func (e *ExternalSecrets) Reconciled(object types.NamespacedName, status *v1.ExternalSecretStatus, schedule pipeline.Schedule, refreshed, start time.Time) {
	last := status.RefreshTime
	if !refreshed.IsZero() {
		last = &metav1.Time{Time: refreshed}
	}
	times := freshnessOf(last, schedule.Interval)
	if schedule.HasWindows() {
		times.windows = new(schedule)
	}
	if status.LastSync != nil {
		for _, values := range status.LastSync.Generators {
			times.renewal, times.expiry = times.renewal.sooner(secondsOf(values.RenewalTime)), times.expiry.sooner(secondsOf(values.ExpiryTime))
		}
	}
	e.reconciled(object, status.Conditions, start, times)
}
