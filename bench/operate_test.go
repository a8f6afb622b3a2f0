package bench

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
)

// BenchmarkOperate times status and uses against kubectl, on synced ExternalSecrets of which one in a hundred reads the key.
func BenchmarkOperate(b *testing.B) {
	const count = 10_000
	cluster := startCluster(b)
	defer cluster.Stop()
	shell, err := cluster.NewShell(b.TempDir())
	require.NoError(b, err)
	store := &v1.SecretStore{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "vault"}}
	store.Spec.Provider.Vault = &v1.VaultProvider{Server: "https://vault.invalid", Path: "secret"}
	require.NoError(b, cluster.Client.Create(b.Context(), store))
	syncPlainly(b, cluster.Client, targetKinds[0], declare(b, cluster.Client, targetKinds[0], count, nil))

	measure := func(mark string, times int, program string, args ...string) float64 {
		var seconds []float64
		for range 3 {
			began := time.Now()
			output, err := shell.Command(context.Background(), program, args...).Output()
			seconds = append(seconds, time.Since(began).Seconds())
			require.NoError(b, err)
			require.Equal(b, times, bytes.Count(output, []byte(mark)), fmt.Sprint(args))
		}
		return slices.Min(seconds)
	}
	inlay := filepath.Join(testenv.Root(), "bin", "inlay")
	b.ReportMetric(measure(`"secretStoreRef"`, count, "kubectl", "get", "externalsecrets", "-A", "-o", "json"), "kubectl-s")
	b.ReportMetric(measure("Secret/app-", count, inlay, "status", "-A"), "status-s")
	b.ReportMetric(measure("writes Secret", count/paths, inlay, "uses", secretPath(0), "-A"), "uses-s")
}
