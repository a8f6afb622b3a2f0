package helm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/testenv"
)

func ago(age time.Duration) *metav1.Time { return new(metav1.NewTime(time.Now().Add(-age))) }

func suspended(reason string, age time.Duration) v1.Conditions {
	return v1.Conditions{{Type: v1.ConditionSuspended, Status: metav1.ConditionTrue, Reason: reason, LastTransitionTime: *ago(age)}}
}

// The collectors, a real Prometheus and the chart's rules, from a status to an alert's text.
func TestAlertsInPrometheus(t *testing.T) {
	t.Parallel()
	registry := prometheus.NewRegistry()
	key := func(name string) types.NamespacedName { return types.NamespacedName{Namespace: "shop", Name: name} }
	credential := func(renewal, expiry time.Duration) *v1.LastSync {
		return &v1.LastSync{Generators: []v1.GeneratedValues{{RenewalTime: ago(renewal), ExpiryTime: ago(expiry)}}}
	}
	externalSecrets := metrics.NewExternalSecrets(registry)
	for name, status := range map[string]v1.ExternalSecretStatus{
		"fresh":       {RefreshTime: ago(time.Minute), LastSync: credential(-time.Hour, -2*time.Hour)},
		"stale":       {RefreshTime: ago(2 * time.Hour)},
		"paused":      {RefreshTime: ago(23 * time.Hour), Conditions: suspended(v1.ReasonSuspended, 23*time.Hour)},
		"rolled-back": {RefreshTime: ago(25 * time.Hour), Conditions: suspended(v1.ReasonRolledBack, 25*time.Hour)},
		"by-store":    {RefreshTime: ago(25 * time.Hour), Conditions: suspended(v1.ReasonStoreSuspended, 25*time.Hour)},
		"ending":      {LastSync: credential(time.Minute, -time.Hour)},
	} {
		externalSecrets.Reconciled(key(name), &status, pipeline.Schedule{Interval: time.Hour}, time.Time{}, time.Now())
	}
	metrics.NewPushSecrets(registry).Reconciled(key("ended"), &pushv1.PushSecretStatus{ExpiryTime: ago(time.Minute)}, 0, time.Now())
	metrics.NewKind(registry, v1.ClusterSecretStoreKind).Reconciled(types.NamespacedName{Name: "vault"}, suspended(v1.ReasonSuspended, 25*time.Hour), time.Now())
	controller := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer controller.Close()

	address := startPrometheus(t, controller.Listener.Addr().String())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		alerts, err := activeAlerts(t.Context(), address)
		require.NoError(c, err)
		assert.ElementsMatch(c, []string{
			"InlayRefreshOverdue: ExternalSecret shop/stale is stale",
			"InlaySuspendedForADay: ExternalSecret shop/rolled-back is still suspended",
			"InlaySuspendedForADay: ClusterSecretStore vault is still suspended",
			"InlayCredentialNotRenewed: The credential of ExternalSecret shop/ending is near its end",
			"InlayCredentialExpired: The credential of PushSecret shop/ended has expired",
		}, alerts)
	}, testenv.Patience, testenv.Poll)
}

// startPrometheus gives the target a namespace label, as a ServiceMonitor does.
func startPrometheus(t *testing.T, target string) (address string) {
	folder := t.TempDir()
	rules, err := json.Marshal(render(t, "prometheusRule: {enabled: true}").first(t, "PrometheusRule").Object["spec"])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "rules.yml"), rules, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "prometheus.yml"), fmt.Appendf(nil, `{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [rules.yml],
  scrape_configs: [{job_name: inlay, static_configs: [{targets: [%q], labels: {namespace: inlay}}]}]}`, target), 0o600))
	address, err = testenv.FreeAddress()
	require.NoError(t, err)
	command := exec.Command(testenv.Program(t, "prometheus"), "--web.listen-address="+address)
	command.Dir = folder
	process, err := testenv.StartProcess(command, func(ctx context.Context) error {
		_, err := activeAlerts(ctx, address)
		return err
	})
	require.NoError(t, err)
	t.Cleanup(process.Stop)
	return address
}

// activeAlerts are those that are pending or firing.
func activeAlerts(ctx context.Context, address string) (alerts []string, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/api/v1/alerts", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Alerts []struct{ Labels, Annotations map[string]string }
		}
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	for _, alert := range answer.Data.Alerts {
		alerts = append(alerts, alert.Labels["alertname"]+": "+alert.Annotations["summary"])
	}
	return alerts, err
}
