package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/proxytest"
	"inlay.dev/inlay/internal/testenv/stack"
)

type usage struct{ watches, goroutines, heapMiB float64 }

// usageOf samples a controller over two garbage collections. It gives the fewest watches and goroutines, and the heap that was last alive.
func usageOf(t *testing.T, controller *stack.Controller, api *proxytest.Proxy) usage {
	var watches, goroutines, collections []float64
	var heap float64
	// Serving the metrics makes the garbage that starts a collection.
	eventually(t, func(c *assert.CollectT) {
		watches = append(watches, float64(api.Watches()))
		metrics, err := controller.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		goroutines = append(goroutines, sample(c, metrics, "go_goroutines"))
		collections = append(collections, sample(c, metrics, "go_gc_duration_seconds_count"))
		heap = sample(c, metrics, "go_gc_heap_live_bytes")
		assert.GreaterOrEqual(c, slices.Max(collections), collections[0]+2)
	})
	return usage{slices.Min(watches), slices.Min(goroutines), heap / (1 << 20)}
}

func sample(t require.TestingT, metrics, name string) float64 {
	series := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(metrics)
	require.NotNil(t, series, name)
	value, err := strconv.ParseFloat(series[1], 64)
	require.NoError(t, err)
	return value
}

// goroutineCensus ends a controller with a dump of its goroutines, and counts them by the function that started them.
func goroutineCensus(t *testing.T, controller *stack.Controller) string {
	require.NoError(t, syscall.Kill(controller.PID(), syscall.SIGQUIT))
	eventually(t, func(c *assert.CollectT) {
		_, ended := controller.ExitCode()
		assert.True(c, ended)
	})
	counts := map[string]int{}
	for _, creator := range regexp.MustCompile(`(?m)^created by (\S+)`).FindAllStringSubmatch(controller.Output.String(), -1) {
		counts[creator[1]]++
	}
	var census strings.Builder
	for _, creator := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&census, "%5d %s\n", counts[creator], creator)
	}
	return census.String()
}
