package kube

import (
	"maps"
	"slices"
	"sync"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Dependents remembers who read which objects, whether they exist or not, so that a change wakes exactly those.
// The zero value is ready for use.
type Dependents[Key comparable] struct {
	mutex    sync.Mutex
	byObject map[v1.ObjectReference]map[Key]struct{}
	byKey    map[Key][]v1.ObjectReference
}

// Set replaces what key depends on. Call it before reading the objects, or a change in between is missed.
func (d *Dependents[Key]) Set(key Key, objects ...v1.ObjectReference) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if slices.Equal(d.byKey[key], objects) {
		return
	}
	for _, object := range d.byKey[key] {
		if delete(d.byObject[object], key); len(d.byObject[object]) == 0 {
			delete(d.byObject, object)
		}
	}
	delete(d.byKey, key)
	d.add(key, objects)
}

// Add adds to what key depends on, for objects that must be read to learn the rest.
func (d *Dependents[Key]) Add(key Key, objects ...v1.ObjectReference) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.add(key, objects)
}

func (d *Dependents[Key]) add(key Key, objects []v1.ObjectReference) {
	if d.byKey == nil {
		d.byObject, d.byKey = map[v1.ObjectReference]map[Key]struct{}{}, map[Key][]v1.ObjectReference{}
	}
	for _, object := range objects {
		if d.byObject[object] == nil {
			d.byObject[object] = map[Key]struct{}{}
		}
		if _, known := d.byObject[object][key]; !known {
			d.byObject[object][key] = struct{}{}
			d.byKey[key] = append(d.byKey[key], object)
		}
	}
}

// Of lists those who depend on an object.
func (d *Dependents[Key]) Of(object v1.ObjectReference) []Key {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.Collect(maps.Keys(d.byObject[object]))
}
