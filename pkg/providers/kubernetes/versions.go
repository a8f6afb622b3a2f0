package kubernetes

import (
	"slices"
	"sync"

	"inlay.dev/inlay/pkg/providers"
)

// These bound what a server, which a tenant chooses, can make a store remember.
const maxVersions, maxNameLength, maxVersionLength = 20000, 253, 64

// versions has the resourceVersion at which each Secret was last seen, which is empty for one that did not exist.
// It outlasts a watch, so that the next list shows what was missed. The zero value is ready for use.
type versions struct {
	mutex  sync.Mutex
	byName map[string]string
	// complete means that a name which is not here is that of a new Secret.
	complete bool
}

// noteRead covers the time from a Secret's first read to the start of its watch.
func (v *versions) noteRead(name, version string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if _, known := v.byName[name]; !known && !v.complete && len(name) <= maxNameLength && len(version) <= maxVersionLength {
		v.set(name, version)
	}
}

func (v *versions) set(name, version string) {
	if v.byName == nil {
		v.byName = map[string]string{}
	}
	if _, known := v.byName[name]; known || len(v.byName) < maxVersions {
		v.byName[name] = version
	}
}

// observer compares what a watch sees with the versions.
type observer struct {
	*versions
	interest providers.Interest
	changed  func(name string)
}

func newObserver(known *versions, interest providers.Interest, changed func(string)) observer {
	known.mutex.Lock()
	defer known.mutex.Unlock()
	known.complete = known.complete && interest.Search
	return observer{known, interest, changed}
}

// event takes in a Secret's new version.
func (o observer) event(name, version string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.compare(name, version)
}

// list takes in the Secret of a name or, if that is empty, all of them.
func (o observer) list(only string, listed map[string]string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if only != "" {
		o.compare(only, listed[only])
		return
	}
	for name, version := range listed {
		o.compare(name, version)
	}
	for name := range o.byName {
		o.compare(name, listed[name])
	}
	for _, name := range o.interest.Keys {
		o.compare(name, listed[name])
	}
	o.complete = o.interest.Search
}

func (o observer) compare(name, version string) {
	_, isNamed := slices.BinarySearch(o.interest.Keys, name)
	if !isNamed && !o.interest.Search {
		return
	}
	if before, known := o.byName[name]; before != version && (known || o.complete) {
		o.changed(name)
	}
	if o.set(name, version); version == "" && !isNamed {
		delete(o.byName, name)
	}
}
