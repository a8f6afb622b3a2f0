package externalsecret

import (
	"hash/fnv"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// A refresh moves forward by at most a fifth of its interval, and ten minutes.
const (
	leastSlots     = 5
	longestPeriod  = 10 * time.Minute
	longestStagger = 30 * time.Second
)

// slot is the time of a refresh. ExternalSecrets that read the same key are due together, so that they share one read,
// and start one after another, so that they do not write at once.
type slot struct {
	due     time.Time
	stagger time.Duration
}

func (s slot) start() time.Time { return s.due.Add(s.stagger) }

// slotAfter is the slot that follows a sync. Slots depend only on the ExternalSecret and the clock, so a restart moves none.
func (p *pass) slotAfter(synced time.Time) slot {
	// Windows are the user's own timetable, and taking over from another controller must not bring every refresh forward.
	if p.schedule.HasWindows() || p.status.LastSync.Assumed && !p.options.FingerprintKey.Made(p.status.Fingerprints.Inputs) {
		return slot{due: synced.Add(p.schedule.Interval)}
	}
	return nextSlot(synced, p.schedule.Interval, p.es.Spec.SecretStoreRef.Name+"/"+firstKey(p.es), string(p.es.UID))
}

// nextSlot is the last point, within an interval of synced, of a grid that key shifts. From one point to the next refresh is a whole interval.
func nextSlot(synced time.Time, interval time.Duration, key, user string) slot {
	period := interval / max(leastSlots, (interval+longestPeriod-1)/longestPeriod)
	shift, stagger := scatter(key, period), scatter(user, min(period/2, longestStagger))
	// The status rounds the time of a sync down to a second.
	latest := synced.Add(interval + min(time.Second, period/2) - stagger)
	return slot{due: latest.Add(-shift).Truncate(period).Add(shift), stagger: stagger}
}

func scatter(text string, within time.Duration) time.Duration {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return time.Duration(hash.Sum64() % uint64(within)) //nolint:gosec // within is positive, and bounds the result
}

func firstKey(es *v1.ExternalSecret) string {
	for _, entry := range es.Spec.DataFrom {
		if entry.Extract != nil {
			return entry.Extract.Key
		}
	}
	if len(es.Spec.Data) > 0 {
		return es.Spec.Data[0].RemoteRef.Key
	}
	return es.Name
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
