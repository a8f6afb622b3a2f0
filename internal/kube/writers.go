package kube

import (
	"cmp"
	"slices"
	"sync"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Writers knows which object each ExternalSecret of every shard writes. It is never behind the cache.
type Writers struct {
	mutex     sync.RWMutex
	table     writerTable
	listeners []func(target v1.ObjectReference)
}

// Writer is an ExternalSecret that names a target.
type Writer struct {
	client.ObjectKey
	InShard bool
}

// TargetObject names a target as watches do, the same in every version of its kind.
func TargetObject(namespace string, target v1.TargetReference) v1.ObjectReference {
	return v1.ObjectReference{Kind: schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind().String(), Namespace: namespace, Name: target.Name}
}

// Of lists the writers of an object.
func (w *Writers) Of(target v1.ObjectReference) (writers []Writer) {
	w.mutex.RLock()
	defer w.mutex.RUnlock()
	names := append([]string{target.Name}, w.table.byTarget[target]...)
	slices.Sort(names)
	for _, name := range names {
		key := client.ObjectKey{Namespace: target.Namespace, Name: name}
		if entry, exists := w.table.byKey[key]; exists && entry.target.object(key) == target {
			writers = append(writers, Writer{key, entry.inShard})
		}
	}
	return writers
}

// Listen tells of the target that an ExternalSecret had before its spec changed, where the cache does not.
func (w *Writers) Listen(listener func(target v1.ObjectReference)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.listeners = append(w.listeners, listener)
}

func (w *Writers) has(key client.ObjectKey) bool {
	w.mutex.RLock()
	defer w.mutex.RUnlock()
	_, exists := w.table.byKey[key]
	return exists
}

// update reports whether the cache may have the ExternalSecret.
func (w *Writers) update(key client.ObjectKey, entry writerEntry) (wasCached bool) {
	w.mutex.Lock()
	before, existed := w.table.byKey[key]
	entry.wasCached = entry.wasCached || before.wasCached
	w.table.set(key, entry)
	w.mutex.Unlock()
	if existed {
		w.tell(key, before, entry)
	}
	return entry.wasCached
}

func (w *Writers) remove(key client.ObjectKey) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.table.remove(key)
}

func (w *Writers) replace(listed writerTable) {
	w.mutex.Lock()
	earlier := w.table
	w.table = listed
	w.mutex.Unlock()
	// Only the caller's goroutine changes a table.
	for key, before := range earlier.byKey {
		w.tell(key, before, listed.byKey[key])
	}
}

func (w *Writers) tell(key client.ObjectKey, before, after writerEntry) {
	if before.inShard || before.generation == after.generation {
		return
	}
	w.mutex.RLock()
	listeners := w.listeners
	w.mutex.RUnlock()
	for _, listener := range listeners {
		listener(before.target.object(key))
	}
}

// writerEntry is small, since a shard has one for each ExternalSecret of the others too.
type writerEntry struct {
	target     shortTarget
	generation int64
	inShard    bool
	// wasCached stays set until the next list.
	wasCached bool
}

type shortTarget struct {
	kind unique.Handle[string]
	// name is empty for the many that are named as their ExternalSecrets.
	name string
}

func targetOf(es *v1.ExternalSecret) shortTarget {
	object := TargetObject(es.Namespace, es.TargetReference())
	if object.Name == es.Name {
		object.Name = ""
	}
	return shortTarget{unique.Make(object.Kind), object.Name}
}

func (t shortTarget) object(writer client.ObjectKey) v1.ObjectReference {
	return v1.ObjectReference{Kind: t.kind.Value(), Namespace: writer.Namespace, Name: cmp.Or(t.name, writer.Name)}
}

type writerTable struct {
	byKey map[client.ObjectKey]writerEntry
	// byTarget leaves out those that can be found by their target's name.
	byTarget map[v1.ObjectReference][]string
}

func newWriterTable() writerTable {
	return writerTable{map[client.ObjectKey]writerEntry{}, map[v1.ObjectReference][]string{}}
}

func (t writerTable) set(key client.ObjectKey, entry writerEntry) {
	t.remove(key)
	if t.byKey[key] = entry; entry.target.name != "" {
		target := entry.target.object(key)
		t.byTarget[target] = append(t.byTarget[target], key.Name)
	}
}

func (t writerTable) remove(key client.ObjectKey) {
	if entry := t.byKey[key]; entry.target.name != "" {
		target := entry.target.object(key)
		if t.byTarget[target] = slices.DeleteFunc(t.byTarget[target], func(name string) bool { return name == key.Name }); len(t.byTarget[target]) == 0 {
			delete(t.byTarget, target)
		}
	}
	delete(t.byKey, key)
}
