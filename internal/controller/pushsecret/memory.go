package pushsecret

import (
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// memo is what the process remembers of a PushSecret. Only its reconcile uses it, but for recheck.
type memo struct {
	// recheck means that another PushSecret has given up an entry of this one's, and may have deleted it.
	recheck atomic.Bool

	uid types.UID
	// written is the answer to the last write, which the cache may lack. An older status would make Inlay's entries look like a stranger's.
	written *pushv1.PushSecret
	// unwritten is the time of the last refresh, which the stored status may lack.
	unwritten *metav1.Time
	// generated is a generator's output until every store has it, so that a retry makes no second one.
	generated *generated
	// missingSince is when each source with entries was first missed.
	missingSince map[string]time.Time
	failures     int
}

type memory struct{ memos sync.Map }

func (m *memory) of(key types.NamespacedName) *memo {
	found, _ := m.memos.LoadOrStore(key, &memo{})
	return found.(*memo)
}

func (m *memory) forget(key types.NamespacedName) { m.memos.Delete(key) }
