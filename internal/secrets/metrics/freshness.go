package metrics

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/secrets/pipeline"
)

// leastOverdue keeps the refreshes that merely wait for a worker from making series.
const leastOverdue = time.Minute

// seconds is a Unix time in a third of the room of a time.Time. Zero means none.
type seconds int64

func secondsOf(at *metav1.Time) seconds {
	if at.IsZero() {
		return 0
	}
	return seconds(at.Unix())
}

// sooner gives the earlier of two times, of those that are set.
func (s seconds) sooner(other seconds) seconds {
	if s == 0 || other != 0 && other < s {
		return other
	}
	return s
}

// freshness is how old the values of an ExternalSecret or a PushSecret are, and how old they may get.
type freshness struct {
	// due is when the interval since refreshed is over.
	refreshed, due  seconds
	renewal, expiry seconds
	// windows is nil where there are no sync windows.
	windows *pipeline.Schedule
}

func freshnessOf(refreshed *metav1.Time, interval time.Duration) freshness {
	f := freshness{refreshed: secondsOf(refreshed)}
	if f.refreshed != 0 && interval > 0 {
		f.due = seconds(refreshed.Add(interval).Unix())
	}
	return f
}

// overdue is zero unless a refresh is late and may run. It is asked at each scrape, so it grows while no reconcile ends.
func (f freshness) overdue(now time.Time) time.Duration {
	late := now.Sub(time.Unix(int64(f.due), 0))
	if f.due == 0 || late < leastOverdue || f.windows != nil && !f.windows.NextRefresh(now).Equal(now) {
		return 0
	}
	return late.Truncate(time.Second)
}
