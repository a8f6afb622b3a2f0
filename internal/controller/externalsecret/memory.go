package externalsecret

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// memo is what this process remembers of an ExternalSecret. It saves work; what must outlast a restart is in the status.
type memo struct {
	// written is the answer to our last write, until the cache has it. The cache's older copy would look due, and sync again.
	written *v1.ExternalSecret
	// unwritten holds a status whose write failed. Without it the sync that it records would run again.
	unwritten *v1.ExternalSecret
	// notified is the last resourceVersion that the watch told of.
	notified string
	// woken is when the ExternalSecret last changed or failed. Only a read from after that will do for it.
	woken time.Time
	// read is when the last sync had its values. A read that began before could have been answered first, with older ones.
	read time.Time
	// changed means that a user's change is waiting for its reconcile.
	changed bool
	// settings are the stores and credentials of the reconcile under way. If one changes, a read that hangs is given up.
	settings []v1.ObjectReference
	// contentChanged is when a template source, or an object that holds a store's secrets, last changed.
	contentChanged time.Time
	// refreshed is when the last successful sync began. The status has only its second.
	refreshed time.Time
	// intact is the state in which the target was last seen without drift.
	intact   *intactTarget
	failures int
	repairs  *rate.Limiter
}

type intactTarget struct {
	fingerprint string
	// resourceVersion is empty for a target that rightly does not exist.
	resourceVersion string
}

// overtake drops written once the cache has caught up with it.
func (m *memo) overtake(cached client.Object) {
	if m.written != nil && !isBehind(cached, m.written) {
		m.written = nil
	}
}

func isBehind(cached, written client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.GetResourceVersion())
	return err == nil && order < 0
}

type memory struct {
	mutex sync.Mutex
	memos map[types.NamespacedName]*memo
}

// update changes a memo, and gives a copy of the result.
func (m *memory) update(key types.NamespacedName, change func(*memo)) memo {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.memos == nil {
		m.memos = map[types.NamespacedName]*memo{}
	}
	if m.memos[key] == nil {
		m.memos[key] = &memo{}
	}
	change(m.memos[key])
	return *m.memos[key]
}

func (m *memory) forget(key types.NamespacedName) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.memos, key)
}

// wrote remembers the API server's answer to a write of es.
func (m *memory) wrote(es *v1.ExternalSecret) {
	m.update(client.ObjectKeyFromObject(es), func(memo *memo) {
		if memo.notified != es.ResourceVersion {
			memo.written = es
		}
	})
}
