package bench

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

const (
	mebibyte    = 1 << 20
	metricsPoll = time.Second
	// idleShare is the part of a core below which a process has no backlog.
	idleShare = 0.1
)

// controller is bin/inlay, with default flags but for its addresses and the kinds of target.
type controller struct {
	*testenv.Process
	metrics string
}

func startController(b *testing.B, shell kubetest.Shell, flags ...string) controller {
	b.Helper()
	metrics, err := testenv.FreeAddress()
	require.NoError(b, err)
	command := shell.Command(context.Background(), filepath.Join(testenv.Root(), "bin", "inlay"),
		"controller", "--metrics-addr="+metrics, "--live-addr=0", "--unsafe-allow-non-secret-targets", "--disable-non-secret-target-warnings")
	command.Args = append(command.Args, flags...)
	// The shell tunes the garbage collector of its programs.
	command.Env = []string{"KUBECONFIG=" + shell.Kubeconfig()}
	process, err := testenv.StartProcess(command, func(context.Context) error { return nil })
	require.NoError(b, err)
	b.Cleanup(process.Kill)
	return controller{process, metrics}
}

// usage gives the CPU time so far in seconds, and the anonymous resident memory in MiB.
func (c controller) usage(b *testing.B) (cpu, memory float64) {
	b.Helper()
	process, err := procfs.NewProc(c.PID())
	require.NoError(b, err)
	stat, err := process.Stat()
	require.NoError(b, err)
	status, err := process.NewStatus()
	require.NoError(b, err)
	return stat.CPUTime(), float64(status.RssAnon) / mebibyte
}

// awaitReconciles waits until the controller has looked at so many ExternalSecrets, and gives its memory then.
// A scrape takes memory of its own, so none is made until the process is all but idle.
func (c controller) awaitReconciles(b *testing.B, count int) (memory float64) {
	b.Helper()
	ticker := time.NewTicker(metricsPoll)
	defer ticker.Stop()
	var cpu float64
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); {
		<-ticker.C
		before := cpu
		if cpu, memory = c.usage(b); cpu-before > idleShare*metricsPoll.Seconds() {
			continue
		}
		text, err := c.scrape(b.Context())
		if err == nil && sum(b, text, "controller_runtime_reconcile_total", func(labels map[string]string) bool { return labels["controller"] == "externalsecret" }) >= float64(count) {
			return memory
		}
	}
	require.FailNow(b, "the controller did not get through its ExternalSecrets")
	return 0
}

func (c controller) scrape(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.metrics+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
