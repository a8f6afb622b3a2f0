package externalsecret

import (
	"maps"
	"sync"
	"time"
)

// sweepInterval is how often the schedules that nobody follows any more are dropped.
const sweepInterval = time.Hour

// schedules has the readers of a key on one interval refresh together. The first sets the times. The zero value is ready for use.
type schedules struct {
	mutex sync.Mutex
	byKey map[scheduleKey]*schedule
	swept time.Time
}

type scheduleKey struct {
	storeKey
	interval time.Duration
}

type schedule struct {
	// anchor is one of its refreshes.
	anchor        time.Time
	created, used time.Time
}

// join gives the slot that follows a reader's sync. A reader of several keys brings them all onto the oldest of their schedules.
func (s *schedules) join(reader periodicReader, synced, now time.Time) slot {
	own := reader.ownSlot(synced)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sweep(now)
	var oldest *schedule
	for _, key := range reader.keys {
		if found := s.byKey[scheduleKey{key, reader.interval}]; found != nil && (oldest == nil || found.created.Before(oldest.created)) {
			oldest = found
		}
	}
	if oldest == nil {
		oldest = &schedule{anchor: own.due, created: now}
	}
	oldest.used = now
	for _, key := range reader.keys {
		s.byKey[scheduleKey{key, reader.interval}] = oldest
	}
	shared := reader.slotOn(synced, reader.interval, oldest.anchor, own.stagger)
	if shared.due.Before(oldest.created) {
		// Nobody has read at that time, as after a restart. The reader joins after its next refresh.
		return own
	}
	return shared
}

func (s *schedules) sweep(now time.Time) {
	if s.byKey == nil {
		s.byKey = map[scheduleKey]*schedule{}
	}
	if now.Sub(s.swept) > sweepInterval {
		s.swept = now
		maps.DeleteFunc(s.byKey, func(key scheduleKey, found *schedule) bool { return now.Sub(found.used)/2 > key.interval })
	}
}
