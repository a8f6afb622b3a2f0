package externalsecret

import (
	"hash/fnv"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/values"
)

// The first reader of a key refreshes early by at most a fifth of its interval, and ten minutes.
const (
	leastSlots    = 5
	longestPeriod = 10 * time.Minute
)

// slotAfter is the time of the refresh that follows a sync.
func (p *pass) slotAfter(synced time.Time) time.Time {
	// Windows are the user's own timetable, and taking over from another controller must not bring every refresh forward.
	isTakenOver := p.status.LastSync.Assumed && !p.options.FingerprintKey.Made(p.status.Fingerprints.Inputs)
	// New values must not come early for the sake of a shared read.
	generates := slices.ContainsFunc(generatedSources(p.es), func(source *generatedSource) bool { return !source.ref.Keep })
	if p.schedule.HasWindows() || isTakenOver || generates {
		return synced.Add(p.schedule.Interval)
	}
	return p.schedules.join(periodicReader{name: p.key, interval: p.schedule.Interval, keys: keysRead(p.es)}, synced, p.start)
}

// periodicReader is an ExternalSecret with an interval.
type periodicReader struct {
	name     types.NamespacedName
	interval time.Duration
	keys     []storeKey
}

type storeKey struct {
	store v1.ObjectReference
	key   string
}

// ownSlot depends only on the reader and the clock, so a restart does not move it. It spreads readers that were created together.
func (r periodicReader) ownSlot(synced time.Time) time.Time {
	period := r.interval / max(leastSlots, (r.interval+longestPeriod-1)/longestPeriod)
	name := r.name.String()
	if len(r.keys) > 0 {
		name = r.keys[0].store.Name + "/" + r.keys[0].key
	}
	// Refreshes that start together cost less than as many that each wake the process.
	return r.slotOn(synced, period, time.Time{}.Add(scatter(name, period).Truncate(time.Second)))
}

// slotOn is the last point, within an interval of synced, of the grid through anchor.
func (r periodicReader) slotOn(synced time.Time, period time.Duration, anchor time.Time) time.Time {
	shift := anchor.Sub(anchor.Truncate(period))
	// The status rounds the time of a sync down to a second.
	latest := synced.Add(r.interval + min(time.Second, period/2))
	return latest.Add(-shift).Truncate(period).Add(shift)
}

func scatter(text string, within time.Duration) time.Duration {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return time.Duration(hash.Sum64() % uint64(within)) //nolint:gosec // within is positive, and bounds the result
}

func keysRead(es *v1.ExternalSecret) (keys []storeKey) {
	add := func(store v1.SecretStoreRef, key string) {
		if next := (storeKey{store.Reference(es.Namespace), key}); len(keys) == 0 || keys[len(keys)-1] != next {
			keys = append(keys, next)
		}
	}
	for _, entry := range es.Spec.DataFrom {
		switch store, _ := values.DataFromStore(&es.Spec, entry); {
		case entry.Extract != nil:
			add(store, entry.Extract.Key)
		case entry.Find != nil:
			add(store, ptr.Deref(entry.Find.Path, "")+"/*")
		}
	}
	for _, entry := range es.Spec.Data {
		add(values.DataStore(&es.Spec, entry), entry.RemoteRef.Key)
	}
	return keys
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
