package replication

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"inlay.dev/inlay/internal/kube"
	rules "inlay.dev/inlay/internal/replication"
)

// groups is what the controller remembers. Losing it costs one read of each source and copy.
type groups struct {
	mutex  sync.Mutex
	byName map[request]*group
}

type group struct {
	name request
	// warned belongs to the group's reconcile.
	warned []warning

	mutex     sync.Mutex
	sourceSet *sourceSet
	// The maps are by namespace.
	places   map[string]placeState
	readings map[string]*reading
	// deletedSources say whether a source that was seen to go wanted its copies deleted. The copies may not have its last annotations.
	deletedSources map[string]bool
}

// placeState is what is known of one place.
type placeState struct {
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

func (m *placeState) learn(copied *kube.KeyValue) {
	m.version, m.shape, m.keys = copied.ResourceVersion, shapeOf(copied.Content), keysOf(copied.Content)
}

func (f *groups) find(name request) *group {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.byName[name]
}

func (f *groups) open(name request) *group {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.byName[name] == nil {
		f.byName[name] = &group{name: name, places: map[string]placeState{}, readings: map[string]*reading{}, deletedSources: map[string]bool{}}
	}
	return f.byName[name]
}

func (f *groups) forget(name request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	delete(f.byName, name)
}

func (f *groups) all() []*group {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Collect(maps.Values(f.byName))
}

// chosen is nil for a group that is unknown or has had no choice of sources yet.
func (f *group) chosen() *sourceSet {
	if f == nil {
		return nil
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.sourceSet
}

// install makes a choice of sources the present one, and gives the places that are remembered.
func (f *group) install(chosen *sourceSet) sets.Set[string] {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.sourceSet = chosen
	maps.DeleteFunc(f.deletedSources, func(namespace string, _ bool) bool { return !chosen.origins.Has(namespace) })
	return sets.KeySet(f.places)
}

func (f *group) stateOf(namespace string) placeState {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.places[namespace]
}

func (f *group) setState(namespace string, known placeState) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.places[namespace] = known; len(known.states) == 0 && known.orphaned.IsZero() {
		delete(f.places, namespace)
	}
}

func (f *group) noteDeletedSource(change kube.Change) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	object := change.Object()
	if delete(f.deletedSources, object.GetNamespace()); change.After == nil && !isMarked(object) {
		f.deletedSources[object.GetNamespace()] = rules.Parse(object.GetAnnotations()).Deletes
	}
}

func (f *group) deletedSource(namespace string) (deletes, seen bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	deletes, seen = f.deletedSources[namespace]
	return deletes, seen
}
