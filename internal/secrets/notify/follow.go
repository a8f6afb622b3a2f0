package notify

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	reconnectDelay = time.Second
	// An API server that is starting denies everything for a moment.
	deniedDelay, unexpectedDelay = 5 * time.Second, time.Minute
	watchLifetime                = 10 * time.Minute
	// progressInterval is the time between two writes of how far a reader has come.
	progressInterval = time.Second
)

// Follower reads a Journal for one shard.
type Follower struct {
	Journal *Journal
	// Name is the same for the replicas that take over from each other, and for no others.
	Name string
	// Expected means that notifications are known to be in use. Otherwise a journal is neither made nor missed.
	Expected bool

	mutex sync.Mutex
	uid   types.UID
	// seen is the last number that was delivered, and served the last whose work is done.
	seen, served int64
	// isSaved means that the journal has served.
	isSaved bool
	open    []delivery
}

type delivery struct {
	last    int64
	receipt *Receipt
}

// Run delivers what the last leader left undone, and then each new change, until ctx ends. deliver must not block.
func (f *Follower) Run(ctx context.Context, deliver func([]Change, *Receipt)) {
	var saving sync.WaitGroup
	defer saving.Wait()
	saving.Go(func() { wait.UntilWithContext(ctx, f.saveProgress, progressInterval) })
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := f.watch(ctx, deliver); apierrors.IsForbidden(err) {
			f.pause(ctx, err, "notifications cannot be followed")
		}
	}, reconnectDelay, 0.5, true)
}

// pause follows a denial.
func (f *Follower) pause(ctx context.Context, denial error, message string) {
	delay := unexpectedDelay
	if f.Expected {
		log.FromContext(ctx).Error(denial, message)
		delay = deniedDelay
	}
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}

// watch starts with the present object, which holds whatever came since the last watch.
func (f *Follower) watch(ctx context.Context, deliver func([]Change, *Receipt)) error {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	// With no version, a server whose etcd sends no progress refuses the watch until some ConfigMap changes. A stale start only repeats work.
	events, err := f.Journal.configMaps.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + JournalName, ResourceVersion: "0"})
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if object, is := event.Object.(*corev1.ConfigMap); is && event.Type != watch.Deleted {
			f.take(object, deliver)
		}
	}
	return nil
}

func (f *Follower) take(object *corev1.ConfigMap, deliver func([]Change, *Receipt)) {
	stored := parseRecord(object.Data[journalKey])
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if object.UID != f.uid || stored.Last < f.seen {
		f.served, f.isSaved = stored.Served[f.Name]
		f.uid, f.seen, f.open = object.UID, f.served, nil
	}
	if stored.Last > f.seen {
		receipt := &Receipt{}
		deliver(stored.after(f.seen), receipt)
		f.seen, f.open = stored.Last, append(f.open, delivery{stored.Last, receipt})
	}
}

// saveProgress also lists a new reader, so that entries are kept for it.
func (f *Follower) saveProgress(ctx context.Context) {
	f.mutex.Lock()
	for len(f.open) > 0 && f.open[0].receipt.open.Load() == 0 {
		f.served, f.isSaved, f.open = f.open[0].last, false, f.open[1:]
	}
	uid, served, isDue := f.uid, f.served, !f.isSaved && (f.uid != "" || f.Expected)
	f.mutex.Unlock()
	if !isDue {
		return
	}
	err := f.Journal.update(ctx, func(current types.UID, stored *record) {
		if current == uid {
			stored.serve(f.Name, served)
		}
	})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		f.pause(ctx, err, "served notifications cannot be recorded, so a restart will repeat them")
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err == nil && f.uid == uid {
		f.isSaved = true
	}
}
