// Package missing counts the deletions that a store has lately seen because something had gone: targets whose secrets were missing,
// or pushed entries whose sources were. Many in a short time are more likely one mistake.
package missing

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// More than Limit deletions within Window wait for a person.
const (
	Limit  = 10
	Window = 10 * time.Minute
)

// Deletion is that of one object's data, for one store.
type Deletion struct {
	Store  v1.ObjectReference
	Object types.NamespacedName
}

// Counter is safe for concurrent use. The zero value is ready for use.
type Counter struct {
	mutex sync.Mutex
	times map[Deletion]time.Time
}

// UnlessMany tells deletes whether these deletions would pass the limit, and counts them if it reports true.
// Nothing else is counted meanwhile, so workers cannot pass the limit together.
func (c *Counter) UnlessMany(deletions []Deletion, now time.Time, deletes func(many bool) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.times, func(_ Deletion, at time.Time) bool { return now.Sub(at) >= Window })
	after := map[Deletion]time.Time{}
	maps.Copy(after, c.times)
	for _, deletion := range deletions {
		after[deletion] = now
	}
	counts, many := map[v1.ObjectReference]int{}, false
	for deletion := range after {
		counts[deletion.Store]++
	}
	for _, deletion := range deletions {
		many = many || counts[deletion.Store] > Limit
	}
	if deletes(many) {
		c.times = after
	}
}

// Restore counts what a status says of the time before a restart.
func (c *Counter) Restore(at time.Time, deletions ...Deletion) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.times == nil {
		c.times = map[Deletion]time.Time{}
	}
	for i := 0; i < len(deletions) && time.Since(at) < Window; i++ {
		c.times[deletions[i]] = at
	}
}
