package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// Most of a large heap is the cache, which makes no garbage, so Go's default would double the memory for little.
	leastGCPercent = 35
	// leastHeadroom keeps a small heap from being collected all the time.
	leastHeadroom = 16 << 20
	maxGCPercent  = 200
)

// paceCollector fits the garbage collector to the size of the heap until ctx ends, unless GOGC is set.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks := time.Tick(time.Second); os.Getenv("GOGC") == ""; {
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func gcPercent(live uint64) int {
	return int(min(max(leastGCPercent, 100*leastHeadroom/max(live, 1)), maxGCPercent)) //nolint:gosec // it is at most maxGCPercent
}
