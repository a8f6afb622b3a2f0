package pipeline_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// inputVariable names the one input that a child process is to run.
	inputVariable = "INLAY_OVERSIZED_INPUT"
	// memoryCap bounds a child's writable mappings, of which Go's runtime makes many that it never touches.
	memoryCap = 256 << 20
)

var childReport = regexp.MustCompile(`refused in (\S+)\n(?s:.*)VmHWM:\s+(\d+) kB(?s:.*)RssFile:\s+(\d+) kB`)

// BenchmarkOversized gives the time until each input is refused, and the peak resident memory of a process that does nothing else,
// without the pages of the program's file.
func BenchmarkOversized(b *testing.B) {
	if name := os.Getenv(inputVariable); name != "" {
		refuseUnderCap(b, oversized[name]())
		return
	}
	for _, name := range slices.Sorted(maps.Keys(oversized)) {
		b.Run(name, func(b *testing.B) {
			var longest time.Duration
			peak := 0
			for b.Loop() {
				child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkOversized$", "-test.benchtime=1x")
				child.Env = append(os.Environ(), inputVariable+"="+name, "GOGC=100", "GOMEMLIMIT=off")
				output, err := child.CombinedOutput()
				require.NoError(b, err, "%s", output)
				report := childReport.FindStringSubmatch(string(output))
				require.NotNil(b, report, "%s", output)
				// The pattern has checked the numbers, and the child printed a duration.
				took, _ := time.ParseDuration(report[1])
				resident, _ := strconv.Atoi(report[2])
				program, _ := strconv.Atoi(report[3])
				longest, peak = max(longest, took), max(peak, (resident-program)>>10)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(longest.Seconds(), "s")
			b.ReportMetric(float64(peak), "MiB")
			assert.Less(b, longest, time.Second)
			assert.Less(b, peak, 100)
		})
	}
}

func refuseUnderCap(b *testing.B, w *workload) {
	es := w.externalSecret(b)
	require.NoError(b, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}))
	start := time.Now()
	_, err := w.render(b.Context(), es, 1)
	took := time.Since(start)
	require.ErrorContains(b, err, "limit of its budget")
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	fmt.Printf("refused in %s\n%s", took, status)
}
