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
	// room is how many bytes of garbage may gather between two collections, within these percentages of the live heap.
	room, minPercent, maxPercent uint64
}

var (
	// kustomize makes much garbage and keeps little.
	repositoryPace = collectorPace{room: 44 << 20, minPercent: 60, maxPercent: 400}
	// Most of a controller's large heap is its cache, which makes no garbage.
	controllerPace = collectorPace{room: 10 << 20, minPercent: 35, maxPercent: 200}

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
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*p.room/(live[0].Value.Uint64()+1), p.minPercent), p.maxPercent))) //nolint:gosec // it is at most maxPercent
	runtime.AddCleanup(new(*byte), collectorPace.adjust, p)
}
