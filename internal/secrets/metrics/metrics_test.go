package metrics_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

var app = types.NamespacedName{Namespace: "shop", Name: "app"}

// scrape gives each series under its name and its label values.
func scrape(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := family.GetName()
			for _, label := range series.GetLabel() {
				name += " " + label.GetName() + "=" + label.GetValue()
			}
			values[name] = series.GetGauge().GetValue() + series.GetCounter().GetValue()
		}
	}
	return values
}

func TestSeriesFollowTheStatusAndGoWithTheObject(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	reporter := metrics.NewExternalSecrets(registry)
	at := func(seconds int64) *metav1.Time { return new(metav1.Unix(seconds, 0)) }
	status := &v1.ExternalSecretStatus{
		RefreshTime: at(100),
		LastSync:    &v1.LastSync{Generators: []v1.GeneratedValues{{RenewalTime: at(700), ExpiryTime: at(900)}, {RenewalTime: at(600), ExpiryTime: at(950)}, {}}},
		Conditions: v1.Conditions{
			{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: v1.ReasonHeld},
			{Type: v1.ConditionSuspended, Status: metav1.ConditionTrue, Reason: v1.ReasonRolledBack, LastTransitionTime: *at(200)},
		},
	}
	reporter.Synced(app, false)
	reporter.Synced(app, true)
	reporter.Reconciled(app, status, pipeline.Schedule{Interval: time.Hour}, time.Time{}, time.Now().Add(-time.Second))

	const own, shared = " name=app namespace=shop", " kind=ExternalSecret name=app namespace=shop"
	got := scrape(t, registry)
	assert.GreaterOrEqual(t, got["externalsecret_reconcile_duration"+own], 1e9)
	delete(got, "externalsecret_reconcile_duration"+own)
	assert.Equal(t, map[string]float64{
		"externalsecret_sync_calls_total" + own:                                   2,
		"externalsecret_sync_calls_error" + own:                                   1,
		"externalsecret_status_condition condition=Ready" + own + " status=True":  0,
		"externalsecret_status_condition condition=Ready" + own + " status=False": 1,
		"inlay_externalsecret_held" + own:                                         1,
		"inlay_last_refresh_timestamp_seconds" + shared:                           100,
		"inlay_credential_renewal_timestamp_seconds" + shared:                     600,
		"inlay_credential_expiry_timestamp_seconds" + shared:                      900,
		"inlay_suspended_timestamp_seconds" + shared + " reason=RolledBack":       200,
	}, got)

	status.Conditions[1].Status = metav1.ConditionFalse
	reporter.Reconciled(app, status, pipeline.Schedule{}, time.Unix(300, 0), time.Now())
	got = scrape(t, registry)
	assert.InDelta(t, 300, got["inlay_last_refresh_timestamp_seconds"+shared], 0, "memory wins over the status")
	assert.NotContains(t, got, "inlay_suspended_timestamp_seconds"+shared+" reason=RolledBack")

	reporter.Forget(app)
	assert.Empty(t, scrape(t, registry))
}

func TestOnlyARefreshThatMayRunIsOverdue(t *testing.T) {
	windows := func(kind v1.SyncWindowKind, schedule string) v1.ExternalSecretSpec {
		return v1.ExternalSecretSpec{SyncWindows: &v1.SyncWindows{Kind: kind, Windows: []v1.SyncWindow{{Schedule: schedule, Duration: "1h"}}}}
	}
	always, later := "* * * * *", fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+6)%24)
	for reason, test := range map[string]struct {
		spec v1.ExternalSecretSpec
		late time.Duration
	}{
		"the default interval":    {v1.ExternalSecretSpec{}, 2 * time.Hour},
		"a longer one":            {v1.ExternalSecretSpec{RefreshInterval: "4h"}, 0},
		"no interval":             {v1.ExternalSecretSpec{RefreshInterval: "0"}, 0},
		"OnChange":                {v1.ExternalSecretSpec{RefreshPolicy: v1.RefreshOnChange}, 0},
		"CreatedOnce":             {v1.ExternalSecretSpec{RefreshPolicy: v1.RefreshCreatedOnce}, 0},
		"inside an allow window":  {windows(v1.SyncWindowAllow, always), 2 * time.Hour},
		"outside an allow window": {windows(v1.SyncWindowAllow, later), 0},
		"inside a deny window":    {windows(v1.SyncWindowDeny, always), 0},
		"outside a deny window":   {windows(v1.SyncWindowDeny, later), 2 * time.Hour},
	} {
		schedule, err := pipeline.ParseSchedule(&test.spec)
		require.NoError(t, err)
		registry := prometheus.NewRegistry()
		metrics.NewExternalSecrets(registry).Reconciled(app, &v1.ExternalSecretStatus{}, schedule, time.Now().Add(-3*time.Hour), time.Now())
		assert.InDelta(t, test.late.Seconds(), scrape(t, registry)["inlay_refresh_overdue_seconds kind=ExternalSecret name=app namespace=shop"], 60, reason)
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkScrape also reports the heap that 10,000 ExternalSecrets keep between scrapes. Their names are the cache's.
func BenchmarkScrape(b *testing.B) {
	keys := make([]types.NamespacedName, 10_000)
	for i := range keys {
		keys[i] = types.NamespacedName{Namespace: fmt.Sprint("team-", i%100), Name: fmt.Sprint("application-", i)}
	}
	registry, before := prometheus.NewRegistry(), liveHeap()
	reporter := metrics.NewExternalSecrets(registry)
	for _, key := range keys {
		reporter.Synced(key, false)
		reporter.Reconciled(key, &v1.ExternalSecretStatus{}, pipeline.Schedule{Interval: time.Hour}, time.Now(), time.Now())
	}
	kept := liveHeap() - before
	b.ReportAllocs()
	for b.Loop() {
		_, err := registry.Gather()
		require.NoError(b, err)
	}
	b.ReportMetric(kept, "MiB-kept")
	runtime.KeepAlive(keys)
}
