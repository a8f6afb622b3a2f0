package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	vault "github.com/hashicorp/vault/api"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

func startCluster(b *testing.B) *kubetest.Cluster {
	b.Helper()
	cluster, err := kubetest.Start(kubetest.InlayCRDs(), filepath.Join(testenv.Root(), "internal", "controller", "externalsecret", "testdata"))
	require.NoError(b, err)
	return cluster
}

// auditedVault holds the workload's secrets, and logs every request.
type auditedVault struct {
	*vaulttest.Server
	log string
}

func startVault(b *testing.B) auditedVault {
	b.Helper()
	server, err := vaulttest.Start()
	require.NoError(b, err)
	b.Cleanup(server.Kill)
	for index := range paths {
		_, err := server.Client.Logical().Write("secret/data/"+secretPath(index), map[string]any{"data": secretAt(secretPath(index))})
		require.NoError(b, err)
	}
	log := filepath.Join(b.TempDir(), "audit.log")
	require.NoError(b, server.Client.Sys().EnableAuditWithOptions("file", &vault.EnableAuditOptions{Type: "file", Options: map[string]string{"file_path": log}}))
	return auditedVault{server, log}
}

func (v auditedVault) reads(b *testing.B) float64 { return v.count(b, "read", "list") }

func (v auditedVault) writes(b *testing.B) float64 {
	return v.count(b, "create", "update", "patch", "delete")
}

func (v auditedVault) count(b *testing.B, operations ...string) (count float64) {
	b.Helper()
	log, err := os.ReadFile(v.log)
	require.NoError(b, err)
	for line := range bytes.Lines(log) {
		var entry struct {
			Type    string
			Request struct{ Path, Operation string }
		}
		require.NoError(b, json.Unmarshal(line, &entry))
		if entry.Type == "request" && strings.HasPrefix(entry.Request.Path, "secret/") && slices.Contains(operations, entry.Request.Operation) {
			count++
		}
	}
	return count
}

// writes counts what the API server has been asked to change, apart from its own leases. The second figure is the part that is statuses.
func writes(b *testing.B, cluster *kubetest.Cluster) (all, statuses float64) {
	b.Helper()
	text, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	require.NoError(b, err)
	isWrite := func(labels map[string]string) bool {
		return slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) && labels["resource"] != "leases"
	}
	return sum(b, text, "apiserver_request_total", isWrite),
		sum(b, text, "apiserver_request_total", func(labels map[string]string) bool { return isWrite(labels) && labels["subresource"] == "status" })
}

// sum adds up the series of a counter that match.
func sum(b *testing.B, text []byte, name string, matches func(labels map[string]string) bool) (total float64) {
	b.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	require.NoError(b, err)
	for _, series := range families[name].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if matches(labels) {
			total += series.GetCounter().GetValue()
		}
	}
	return total
}
