package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// collectorPace trades memory for time while the heap is small, and less as it grows.
type collectorPace struct {
	// heap is how many bytes it may grow to between two collections, if the garbage stays within these percentages of what is live.
	heap, minPercent, maxPercent int64
}

var (
	// kustomize makes much garbage and keeps little.
	repositoryPace = collectorPace{heap: 66 << 20, minPercent: 60, maxPercent: 400}
	// Most of a controller's large heap is its cache, which makes no garbage.
	controllerPace = collectorPace{heap: 28 << 20, minPercent: 35, maxPercent: 200}

	pacing sync.Once
)

// start sets the pace for the life of the process, unless GOGC does.
func (p collectorPace) start() {
	if os.Getenv("GOGC") == "" {
		pacing.Do(p.adjust)
	}
}

// adjust runs again after each collection.
func (p collectorPace) adjust() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64()) + 1
	debug.SetGCPercent(int(min(max(100*(p.heap-live)/live, p.minPercent), p.maxPercent)))
	runtime.AddCleanup(new(*byte), collectorPace.adjust, p)
}
