package replication

import (
	rules "inlay.dev/inlay/internal/replication"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"inlay.dev/inlay/internal/kube"
)

// families is what the controller remembers. Losing it costs one read of each source and copy.
type families struct {
	mutex  sync.Mutex
	byName map[request]*family
}

type family struct {
	name request
	// warned belongs to the family's reconcile.
	warned []warning

	mutex    sync.Mutex
	election *election
	// The maps are by namespace.
	places   map[string]memo
	readings map[string]*reading
	// departures say whether a source that was seen to go wanted its copies deleted. They may not have heard its last word.
	departures map[string]bool
}

// memo is what is known of one place.
type memo struct {
	// version is the resourceVersion of the copy that was last read or written, and shape and keys stand for its content.
	version string
	shape   shape
	keys    []string
	// matched and served are the versions of the copy and of its source when they last matched.
	matched, served string
	repairs         repairs
	// orphaned is when the copy's source was first missed.
	orphaned time.Time
	warned   []warning
	// states are by the namespace of each source that wants the place.
	states map[string]state
}

func (m *memo) learn(copied *kube.KeyValue) {
	m.version, m.shape, m.keys = copied.ResourceVersion, shapeOf(copied.Content), keysOf(copied.Content)
}

func (f *families) find(name request) *family {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.byName[name]
}

func (f *families) open(name request) *family {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.byName == nil {
		f.byName = map[request]*family{}
	}
	if f.byName[name] == nil {
		f.byName[name] = &family{name: name, places: map[string]memo{}, readings: map[string]*reading{}, departures: map[string]bool{}}
	}
	return f.byName[name]
}

func (f *families) forget(name request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	delete(f.byName, name)
}

func (f *families) all() []*family {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Collect(maps.Values(f.byName))
}

// elected is nil for a family that is unknown or has had no election yet.
func (f *family) elected() *election {
	if f == nil {
		return nil
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.election
}

// install makes an election the present one, and gives the places that are remembered.
func (f *family) install(elected *election) sets.Set[string] {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.election = elected
	maps.DeleteFunc(f.departures, func(namespace string, _ bool) bool { return !elected.origins.Has(namespace) })
	return sets.KeySet(f.places)
}

func (f *family) recall(namespace string) memo {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.places[namespace]
}

func (f *family) remember(namespace string, known memo) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.places[namespace] = known; len(known.states) == 0 && known.orphaned.IsZero() {
		delete(f.places, namespace)
	}
}

func (f *family) noteDeparture(change kube.Change) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	object := change.Object()
	if delete(f.departures, object.GetNamespace()); change.After == nil && !isMarked(object) {
		f.departures[object.GetNamespace()] = rules.Parse(object.GetAnnotations()).Deletes
	}
}

func (f *family) departure(namespace string) (deletes, seen bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	deletes, seen = f.departures[namespace]
	return deletes, seen
}
