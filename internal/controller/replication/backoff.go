package replication

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	promptRepairs = 3
	firstBackOff  = time.Second
	longestPause  = 5 * time.Minute
	// resetAfter is the time without a repair after which the count starts over.
	resetAfter = 2 * longestPause
)

// repairs spaces out the writes to a copy that something keeps undoing.
type repairs struct {
	done  int
	pause time.Duration
	last  time.Time
}

func (r *repairs) wait(now time.Time) time.Duration { return max(0, r.pause-now.Sub(r.last)) }

func (r *repairs) count(now time.Time) {
	if now.Sub(r.last) > resetAfter {
		*r = repairs{}
	}
	if r.done, r.last = r.done+1, now; r.done >= promptRepairs {
		r.pause = retryablehttp.DefaultBackoff(firstBackOff, longestPause, r.done-promptRepairs, nil)
	}
}

// workerLimit limits the workers that are in one namespace, so that a webhook which hangs there leaves some for the others.
type workerLimit struct {
	limit int

	mutex   sync.Mutex
	busy    map[string]int
	waiting map[string][]request
}

// take reports whether the place may be visited now. If not, a later release wakes it.
func (t *workerLimit) take(place request) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.busy[place.Namespace] >= t.limit {
		// The queue would merge two wakes of one place, and the next in line would get none.
		if !slices.Contains(t.waiting[place.Namespace], place) {
			t.waiting[place.Namespace] = append(t.waiting[place.Namespace], place)
		}
		return false
	}
	t.busy[place.Namespace]++
	return true
}

func (t *workerLimit) release(namespace string, wake func(request)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.busy[namespace]--; t.busy[namespace] == 0 {
		delete(t.busy, namespace)
	}
	if waiting := t.waiting[namespace]; len(waiting) > 0 {
		wake(waiting[0])
		if t.waiting[namespace] = waiting[1:]; len(waiting) == 1 {
			delete(t.waiting, namespace)
		}
	}
}
