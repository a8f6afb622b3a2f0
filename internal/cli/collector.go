package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// garbageRoom is how much garbage may gather between two collections. kustomize makes much and keeps little.
	garbageRoom = 64 << 20
	// minPercent keeps the collector's share of the time bounded in a large repository.
	minPercent, maxPercent = 60, 400
)

// paceCollector trades memory for time while the heap is small, and less as it grows. GOGC wins over it.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		setPace()
	}
})

// setPace runs again after each collection.
func setPace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbageRoom/(live[0].Value.Uint64()+1), minPercent), maxPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { setPace() }, struct{}{})
}
