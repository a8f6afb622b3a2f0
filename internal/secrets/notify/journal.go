package notify

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

const (
	// JournalName is that of the ConfigMap, in the controller's own namespace.
	JournalName = "inlay-refresh"
	journalKey  = "journal.json"

	// storeTimeout is within the five seconds that EventBridge waits for an answer.
	storeTimeout                = 4 * time.Second
	writesPerSecond, writeBurst = 20, 50
)

// Journal keeps the latest changes in one ConfigMap, which any replica writes and each shard's leader follows.
type Journal struct {
	configMaps corev1client.ConfigMapInterface
	writes     *rate.Limiter
	// writing is held during a batch's write, while the next batch fills.
	writing sync.Mutex

	mutex sync.Mutex
	next  *batch
}

// batch is the changes that share one write.
type batch struct {
	changes map[Change]bool
	done    chan struct{}
	err     error
}

// NewJournal sends no request.
func NewJournal(configMaps corev1client.ConfigMapInterface) *Journal {
	return &Journal{configMaps: configMaps, writes: rate.NewLimiter(writesPerSecond, writeBurst)}
}

// Add returns nil once the changes are stored.
func (j *Journal) Add(ctx context.Context, changes []Change) error {
	j.mutex.Lock()
	if j.next == nil {
		j.next = &batch{changes: map[Change]bool{}, done: make(chan struct{})}
		go j.write(context.WithoutCancel(ctx), j.next)
	}
	joined := j.next
	for _, change := range changes {
		joined.changes[change] = true
	}
	j.mutex.Unlock()

	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	select {
	case <-joined.done:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *Journal) write(ctx context.Context, written *batch) {
	defer close(written.done)
	j.writing.Lock()
	defer j.writing.Unlock()
	time.Sleep(j.writes.Reserve().Delay())
	j.mutex.Lock()
	j.next = nil
	j.mutex.Unlock()
	written.err = j.update(ctx, func(_ types.UID, stored *record) { stored.add(written.changes) })
}

// update creates the ConfigMap if it is missing, in which case edit gets no UID.
func (j *Journal) update(ctx context.Context, edit func(types.UID, *record)) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(wait.Backoff{Steps: 50, Duration: 5 * time.Millisecond, Jitter: 10}, lostRace, func() error {
		object, err := j.configMaps.Get(ctx, JournalName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			object = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: JournalName}}
		} else if err != nil {
			return err
		}
		stored := parseRecord(object.Data[journalKey])
		edit(object.UID, &stored)
		text, err := json.Marshal(stored)
		if err != nil || string(text) == object.Data[journalKey] {
			return err
		}
		if object.Data = map[string]string{journalKey: string(text)}; object.UID == "" {
			_, err = j.configMaps.Create(ctx, object, metav1.CreateOptions{})
		} else {
			_, err = j.configMaps.Update(ctx, object, metav1.UpdateOptions{})
		}
		return err
	})
}
