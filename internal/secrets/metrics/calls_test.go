package metrics_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/pkg/providers"
)

// statusClient shares its reads as a provider does. A key is the status to answer with.
type statusClient struct {
	providers.Client
	address string
	reads   providers.Reads[string, []byte]
}

func (c *statusClient) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	return c.reads.Do(ctx, ref.Key, func(ctx context.Context) ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address+"/"+ref.Key, nil)
		if err != nil {
			return nil, err
		}
		response, err := providers.HTTPClient(nil).Do(request)
		if err != nil {
			return nil, err
		}
		return nil, response.Body.Close()
	})
}

func TestRequestsAreCountedAndSharedReadsAreNot(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(status)
	}))
	defer server.Close()
	registry := prometheus.NewRegistry()
	provider := metrics.NewCalls(registry).Counted([]providers.Provider{{Open: func(context.Context, providers.Config) (providers.Client, error) {
		return &statusClient{address: server.URL}, nil
	}}})[0]
	client, err := provider.Open(t.Context(), providers.Config{Spec: &v1.SecretStoreSpec{Provider: v1.Provider{Vault: &v1.VaultProvider{}}}})
	require.NoError(t, err)

	ctx := providers.WithDue(t.Context(), time.Now().Add(-time.Second))
	for _, key := range []string{"200", "200", "200", "404", "401", "403", "503"} {
		_, err := client.Get(ctx, providers.Ref{Key: key})
		require.NoError(t, err)
	}

	families, err := registry.Gather()
	require.NoError(t, err)
	counts := map[string]float64{}
	for _, series := range families[0].GetMetric() {
		labels := series.GetLabel()
		counts[labels[1].GetValue()+" "+labels[0].GetValue()+" "+labels[2].GetValue()] = series.GetCounter().GetValue()
	}
	assert.Equal(t, map[string]float64{"HashiCorp/Vault ReadSecretData success": 3, "HashiCorp/Vault ReadSecretData error": 2}, counts)
}
