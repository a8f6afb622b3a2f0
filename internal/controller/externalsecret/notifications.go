package externalsecret

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/notify"
)

const (
	// A scan of the cache is followed by a rest, of at least shortestRest, so that a flood takes a small share of a core.
	restFactor, shortestRest = 4, 20 * time.Millisecond
	// receiptInterval is how often those who were woken are looked after.
	receiptInterval = time.Second
	// maxUnscanned is how many changes can wait for a scan. Further ones count for their whole store.
	maxUnscanned = 4096
)

// notifications turns "this key has changed", from the endpoint or a store's watch, into refreshes of its readers.
type notifications struct {
	*reconciler
	// queues hands over the controller's queue, once it runs.
	queues    chan kube.Queue
	arrived   nudge
	refreshes prometheus.Counter

	mutex    sync.Mutex
	changes  map[notify.Change]bool
	receipts []*notify.Receipt

	// Only run uses these.
	gates map[v1.ObjectReference]*gate
	woken []wokenReader
}

// wokenReader holds a receipt open until the reader has refreshed, or its status says that it must.
type wokenReader struct {
	key     types.NamespacedName
	at      time.Time
	receipt *notify.Receipt
}

// nudge is a channel with room for one, which tells a loop that it has work.
type nudge chan struct{}

func (n nudge) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

func newNotifications(r *reconciler) *notifications {
	return &notifications{
		reconciler: r, queues: make(chan kube.Queue, 1), arrived: make(nudge, 1),
		changes: map[notify.Change]bool{}, gates: map[v1.ObjectReference]*gate{},
		refreshes: promauto.With(r.options.Metrics).NewCounter(prometheus.CounterOpts{
			Name: "inlay_notified_refreshes_total", Help: "How often a notification or a store's watch has woken an ExternalSecret.",
		}),
	}
}

// Start implements manager.Runnable. It runs only in the leader.
func (n *notifications) Start(ctx context.Context) error {
	var sources sync.WaitGroup
	defer sources.Wait()
	select {
	case queue := <-n.queues:
		sources.Go(func() { n.watchStores(ctx) })
		if follower := n.options.Notifications; follower != nil {
			sources.Go(func() { follower.Run(ctx, n.add) })
		}
		n.run(ctx, queue)
	case <-ctx.Done():
	}
	return nil
}

func (n *notifications) add(changes []notify.Change, receipt *notify.Receipt) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, change := range changes {
		if len(n.changes) >= maxUnscanned && !n.changes[change] {
			change.Key = ""
		}
		n.changes[change] = true
	}
	if receipt != nil {
		receipt.Add(1)
		n.receipts = append(n.receipts, receipt)
	}
	n.arrived.send()
}

func (n *notifications) run(ctx context.Context, queue kube.Queue) {
	var restUntil time.Time
	for {
		arrived, next := n.arrived, kube.Sooner(n.openGates(queue), n.closeReceipts())
		if time.Now().Before(restUntil) {
			arrived, next = nil, kube.Sooner(next, restUntil)
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-arrived:
			began := time.Now()
			n.scan(ctx)
			restUntil = time.Now().Add(max(restFactor*time.Since(began), shortestRest))
		}
	}
}

// scan puts the readers of what has arrived before their gates.
func (n *notifications) scan(ctx context.Context) {
	n.mutex.Lock()
	changes, receipts := n.changes, n.receipts
	n.changes, n.receipts = map[notify.Change]bool{}, nil
	n.mutex.Unlock()

	// Receipts are closed in order, so the oldest stands for all.
	var oldest *notify.Receipt
	if len(receipts) > 0 {
		oldest = receipts[0]
	}
	err := n.forReadersOf(ctx, changes, func(key types.NamespacedName, slowest *usedStore) {
		if n.gates[slowest.ref] == nil {
			n.gates[slowest.ref] = &gate{}
		}
		n.gates[slowest.ref].spacing = cmp.Or(slowest.spacing, defaultSpacing)
		n.gates[slowest.ref].join(key, oldest)
	})
	if err != nil {
		// A cache has yet to start.
		n.mutex.Lock()
		defer n.mutex.Unlock()
		for change := range changes {
			n.changes[change] = true
		}
		n.receipts = append(receipts, n.receipts...)
		n.arrived.send()
		return
	}
	for _, receipt := range receipts {
		receipt.Add(-1)
	}
}

// openGates wakes those whose turn has come, and gives the time of the next turn. They get one time, and so share their reads.
func (n *notifications) openGates(queue kube.Queue) (next time.Time) {
	now := time.Now()
	for store, gate := range n.gates {
		readers, again := gate.open(now)
		for key, receipt := range readers {
			n.memory.of(key).storeChanged(now)
			kube.Enqueue(queue, reconcile.Request{NamespacedName: key}, kube.PriorityWoken)
			n.refreshes.Inc()
			if receipt != nil {
				n.woken = append(n.woken, wokenReader{key, now, receipt})
			}
		}
		if next = kube.Sooner(next, again); gate.isAsNew(now) {
			delete(n.gates, store)
		}
	}
	return next
}

// closeReceipts gives the time at which to call it again, if any.
func (n *notifications) closeReceipts() time.Time {
	n.woken = slices.DeleteFunc(n.woken, func(reader wokenReader) bool {
		if n.memory.hasYetToHeed(reader.key, reader.at) {
			return false
		}
		reader.receipt.Add(-1)
		return true
	})
	if len(n.woken) == 0 {
		n.woken = nil
		return time.Time{}
	}
	return time.Now().Add(receiptInterval)
}
