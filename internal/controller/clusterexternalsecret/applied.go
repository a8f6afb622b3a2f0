package clusterexternalsecret

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/conflicts"
)

// appliedChildren remembers which spec of its parent each child has had. A difference after that is someone else's write.
type appliedChildren struct {
	mutex    sync.Mutex
	children map[types.NamespacedName]*appliedChild
}

type appliedChild struct {
	parent     types.UID
	generation int64
	repairs    conflicts.Backoff
}

func (a *appliedChildren) find(key types.NamespacedName, parent *v1.ClusterExternalSecret) *appliedChild {
	if child := a.children[key]; child != nil && child.parent == parent.UID && child.generation == parent.Generation {
		return child
	}
	return nil
}

func (a *appliedChildren) has(key types.NamespacedName, parent *v1.ClusterExternalSecret) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.find(key, parent) != nil
}

// markApplied notes that a child is as its parent says.
func (a *appliedChildren) markApplied(key types.NamespacedName, parent *v1.ClusterExternalSecret) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.children == nil {
		a.children = map[types.NamespacedName]*appliedChild{}
	}
	if a.find(key, parent) == nil {
		a.children[key] = &appliedChild{parent: parent.UID, generation: parent.Generation}
	}
}

// postpone gives the time that a child's next repair must wait for, or zero.
func (a *appliedChildren) postpone(key types.NamespacedName, parent *v1.ClusterExternalSecret, now time.Time) (until time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if child := a.find(key, parent); child != nil {
		if until = child.repairs.Until(now); !until.IsZero() {
			child.repairs.Postpone()
		}
	}
	return until
}

// repaired counts a repair, and reports whether the one before undid the same.
func (a *appliedChildren) repaired(key types.NamespacedName, now time.Time, subject string) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	child := a.children[key]
	return child != nil && child.repairs.Repaired(now, subject)
}

func (a *appliedChildren) subject(key types.NamespacedName) string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if child := a.children[key]; child != nil {
		return child.repairs.Subject()
	}
	return ""
}

func (a *appliedChildren) forget(key types.NamespacedName) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	delete(a.children, key)
}
