package externalsecret

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"inlay.dev/inlay/internal/secrets/notify"
)

// A store gets gateBurst rounds of notified refreshes with shortestGap between them, and earns another with each spacing.
const (
	gateBurst      = 10
	shortestGap    = time.Second
	defaultSpacing = 5 * time.Second
)

// gate merges the notified refreshes of one store into rounds. It holds readers and not keys, so many keys of one search cost no more than one.
type gate struct {
	spacing time.Duration
	// opened is the time of the last round, and recovered when the whole burst will have been earned again.
	opened, recovered time.Time
	waiting           map[types.NamespacedName]*notify.Receipt
}

// join keeps open the first receipt that a reader waits with.
func (g *gate) join(key types.NamespacedName, receipt *notify.Receipt) {
	if g.waiting == nil {
		g.waiting = map[types.NamespacedName]*notify.Receipt{}
	}
	if g.waiting[key] == nil {
		receipt.Add(1)
		g.waiting[key] = receipt
	}
}

// open gives the readers that wait, or else the time from which it will.
func (g *gate) open(now time.Time) (readers map[types.NamespacedName]*notify.Receipt, again time.Time) {
	if len(g.waiting) == 0 {
		return nil, time.Time{}
	}
	if turn := later(g.opened.Add(shortestGap), g.recovered.Add(-(gateBurst-1)*g.spacing)); now.Before(turn) {
		return nil, turn
	}
	readers, g.waiting = g.waiting, nil
	g.opened, g.recovered = now, later(g.recovered, now).Add(g.spacing)
	return readers, time.Time{}
}

func (g *gate) isAsNew(now time.Time) bool { return len(g.waiting) == 0 && now.After(g.recovered) }
