package externalsecret

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/conflicts"
)

// What this process remembers of an ExternalSecret saves work. What must outlast a restart is in the status.

// signals is what the watches have told. Only their handlers change it.
type signals struct {
	// edited is when the ExternalSecret last changed.
	edited time.Time
	// storeChanged is when a notification or a store's watch last called for a refresh.
	storeChanged time.Time
	// dependencyChanged is when anything but the target last changed that could fix a failure.
	dependencyChanged time.Time
	// operator is the last sync by External Secrets Operator.
	operator sighting
}

// lastCause is the latest reason not to take a read from before it.
// A retry needs a read from after the failure: the same values would fail the same way.
func lastCause(told signals, found attempts) time.Time {
	return later(later(told.edited, told.storeChanged), later(found.contents.since, found.failure.ended))
}

// attempts is what earlier reconciles found. A reconcile takes it at its start, and puts it back at its end.
type attempts struct {
	// refreshed is when the last successful sync began. The status has only its second.
	refreshed time.Time
	// read is when the last sync had its values. A read that began before could have been answered first, with older ones.
	read time.Time
	// heeded is the last storeChanged that has led to a refresh, or to syncPending in the stored status.
	heeded   time.Time
	contents seenContents
	failure  failure
	repairs  conflicts.Backoff
	// intact is the state in which the target was last seen without drift.
	intact seenTarget
	// assumed completes a status of an earlier format until there is a reason to write it.
	assumed *assumedStatus
	// endsLearned means that the values of such a sync have been searched for an end.
	endsLearned bool
	// warnedOfDocuments is the generation whose unprotected documents have had their Event.
	warnedOfDocuments int64
	pushWait          pushWait
	// warnedOfKept means that a kept Secret which is missing has had its Event.
	warnedOfKept bool
	// unwritten holds a status whose write failed. Without it the sync that it records would run again.
	unwritten *v1.ExternalSecretStatus
}

// failure is the last of a run of failed reconciles. It is zero after a success.
type failure struct {
	count                 int
	began, ended, retryAt time.Time
	// syncVersion and targetVersion are those of the ExternalSecret and the target that failed.
	syncVersion, targetVersion string
	// refused means that the target itself is in the way.
	refused bool
}

type seenTarget struct {
	syncVersion, fingerprint string
	// resourceVersion is empty for a target that rightly does not exist.
	resourceVersion string
}

// memo holds all that is remembered of one ExternalSecret.
type memo struct {
	mutex    sync.Mutex
	signals  signals
	attempts attempts
	// uid is that of the ExternalSecret which made the attempts.
	uid types.UID
	// written is the answer to our last write, until the cache has it. The cache's older copy would look due, and sync again.
	written *v1.ExternalSecret
	// notified is the last resourceVersion that the watch told of.
	notified string
	// urgent means that a user's change is waiting for its reconcile.
	urgent bool
	// settings are the stores and credentials of the reconcile under way. If one changes, a read that hangs is given up.
	settings []v1.ObjectReference
	// cancel ends the sync under way. It is nil between reconciles.
	cancel context.CancelCauseFunc
}

// observe takes in a change to the ExternalSecret. after is nil if it has gone.
func (m *memo) observe(after client.Object, edited, initial bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if edited {
		m.signals.edited, m.urgent = time.Now(), !initial
	}
	if m.cancel != nil && (after == nil || after.GetDeletionTimestamp() != nil || m.uid != "" && after.GetUID() != m.uid) {
		m.cancel(errDeleted)
	}
	if after != nil {
		m.notified = after.GetResourceVersion()
		m.dropWritten(after)
	}
}

// untilDeleted gives a context that ends when the ExternalSecret is deleted or replaced. The reconcile must call stop at its end.
func (m *memo) untilDeleted(ctx context.Context) (_ context.Context, stop func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	ctx, m.cancel = context.WithCancelCause(ctx)
	return ctx, func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.cancel(nil)
		m.cancel = nil
	}
}

func (m *memo) operatorWrote(seen sighting) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.signals.operator = seen
}

func (m *memo) storeChanged(at time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.signals.storeChanged = at
}

func (m *memo) dependencyChanged() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.signals.dependencyChanged = time.Now()
}

// lastWritten must be asked before the cache is: once the watch drops what we wrote, the cache has that too.
func (m *memo) lastWritten() *v1.ExternalSecret {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.written
}

// wrote remembers the API server's answer to a write of the ExternalSecret.
func (m *memo) wrote(es *v1.ExternalSecret) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.notified != es.ResourceVersion {
		m.written = es
	}
}

// begin gives what a reconcile of es starts from.
func (m *memo) begin(cached, es *v1.ExternalSecret, now time.Time) (signals, attempts) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.dropWritten(cached)
	if m.urgent = false; m.uid != es.UID {
		m.uid, m.attempts = es.UID, attempts{}
	}
	told := m.signals
	if m.notified != es.ResourceVersion || told.edited.IsZero() {
		// The cache, and the answer to a write, can show a user's change before the watch tells of it.
		told.edited = now
	}
	return told, m.attempts
}

func (m *memo) end(found attempts) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.attempts, m.settings = found, nil
}

func (m *memo) isUrgent() bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.urgent
}

func (m *memo) setSettings(settings []v1.ObjectReference) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.settings = settings
}

func (m *memo) currentSettings() []v1.ObjectReference {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.settings
}

func (m *memo) dropWritten(cached client.Object) {
	if m.written != nil && !kube.IsBehind(cached, m.written) {
		m.written = nil
	}
}

type memory struct {
	mutex sync.Mutex
	memos map[types.NamespacedName]*memo
}

func (m *memory) of(key types.NamespacedName) *memo {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.memos == nil {
		m.memos = map[types.NamespacedName]*memo{}
	}
	if m.memos[key] == nil {
		m.memos[key] = &memo{}
	}
	return m.memos[key]
}

// hasYetToHeed reports whether the storeChanged of that time would be lost with the process.
func (m *memory) hasYetToHeed(key types.NamespacedName, at time.Time) bool {
	m.mutex.Lock()
	found := m.memos[key]
	m.mutex.Unlock()
	if found == nil {
		return false
	}
	found.mutex.Lock()
	defer found.mutex.Unlock()
	return !found.signals.storeChanged.Before(at) && found.attempts.heeded.Before(at)
}

func (m *memory) forget(key types.NamespacedName) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.memos, key)
}
