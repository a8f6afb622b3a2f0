package externalsecret

import (
	"context"
	"slices"
	"sync"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// contents are the objects in the cluster whose change calls for a refresh.
// They are compared by version, since no event tells of a change from before this process tracked the ExternalSecret.
type contents struct {
	// templates are the template sources, and files the objects that hold a store's secrets.
	templates, files []v1.ObjectReference
}

// seenContents is what the last reconcile found of them.
type seenContents struct {
	// versions becomes status.lastSync.objectVersions. It is replaced, never changed.
	versions map[string]string
	// changed means that one of those versions has yet to be synced.
	changed bool
	// since is the time after which a store's read must have begun to be as new as they are.
	since time.Time
}

// compareContents finds what has changed since the last reconcile or, failing that, since the last sync.
// An object that neither knew counts as unchanged, so an upgrade or a takeover reads nothing.
func (p *pass) compareContents(ctx context.Context, current contents) {
	objects, seen := slices.Concat(current.templates, current.files), &p.attempts.contents
	before := seen.versions
	if seen.versions = nil; len(objects) > 0 {
		seen.versions = make(map[string]string, len(objects))
	}
	for _, object := range objects {
		name := object.String()
		last, wasSeen := before[name]
		if !wasSeen && p.status.LastSync != nil {
			last, wasSeen = p.status.LastSync.ObjectVersions[name]
		}
		version, isWatched := p.cluster.WatchedVersion(ctx, object)
		if !isWatched {
			seen.versions[name] = last
			continue
		}
		seen.versions[name] = version
		changed := wasSeen && version != last
		seen.changed = seen.changed || changed
		// A template source is read anew by each sync, but a store's files are shared.
		if changed || !wasSeen && slices.Contains(current.files, object) {
			seen.since = later(seen.since, p.sightings.first(object, version))
		}
	}
}

// versionSightings gives all users of an object one time for its version, so that they share their reads. The zero value is ready for use.
type versionSightings struct {
	mutex    sync.Mutex
	byObject map[v1.ObjectReference]versionSighting
}

type versionSighting struct {
	version string
	at      time.Time
}

// first gives a time at which the object already had this version.
func (s *versionSightings) first(object v1.ObjectReference, version string) time.Time {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if version == "" {
		// No event would come to remove the entry of an object that does not exist.
		return time.Now()
	}
	if s.byObject == nil {
		s.byObject = map[v1.ObjectReference]versionSighting{}
	}
	if s.byObject[object].version != version {
		s.byObject[object] = versionSighting{version, time.Now()}
	}
	return s.byObject[object].at
}

func (s *versionSightings) forget(object v1.ObjectReference) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.byObject, object)
}
