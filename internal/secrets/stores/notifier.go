package stores

import (
	"sync"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Notifier tells its listeners of stores. They must not block. The zero value is ready for use.
type Notifier struct {
	mutex     sync.Mutex
	listeners []func(v1.ObjectReference)
}

// Listen adds a listener.
func (n *Notifier) Listen(listener func(store v1.ObjectReference)) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.listeners = append(n.listeners, listener)
}

func (n *Notifier) notify(store v1.ObjectReference) {
	n.mutex.Lock()
	listeners := n.listeners
	n.mutex.Unlock()
	for _, listener := range listeners {
		listener(store)
	}
}
