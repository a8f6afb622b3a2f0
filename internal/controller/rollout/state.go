package rollout

import (
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// namespaceState is the controller's record of one namespace. It is stored as JSON, so its fields must stay compatible.
type namespaceState struct {
	// Objects are by objectID.
	Objects map[string]record `json:"objects"`
	// Restarts are by the workload's kind and name. They are stored before any is made, together with the change that causes them.
	Restarts map[string]restart `json:"restarts"`

	// version is the resourceVersion of its ConfigMap, which is empty if there is none.
	version string
}

// record is the last content that was seen of a tracked object.
type record struct {
	Fingerprint string `json:"fingerprint"`
	Keys        int    `json:"keys"`
	// Version saves reading an object that has not been written since.
	Version string `json:"version"`
	// Gone is when the object was found missing.
	Gone time.Time `json:"gone,omitzero"`
}

// restart is a change to a pod template, or to an Argo Rollout's restartAt. Making it twice is the same as making it once.
type restart struct {
	UID         types.UID         `json:"uid"`
	Annotations map[string]string `json:"annotations"`
	RestartAt   string            `json:"restartAt,omitempty"`
	Causes      []string          `json:"causes"`
}

// objectID is also how an Event names the object.
func objectID(kind, name string) string { return kind + " " + name }

// clone shares the values of Restarts, which are replaced and never changed.
func (l *namespaceState) clone() *namespaceState {
	cloned := &namespaceState{Objects: map[string]record{}, Restarts: map[string]restart{}, version: l.version}
	maps.Copy(cloned.Objects, l.Objects)
	maps.Copy(cloned.Restarts, l.Restarts)
	return cloned
}

func (l *namespaceState) isEmpty() bool { return len(l.Objects)+len(l.Restarts) == 0 }

// equalButForVersions overlooks versions, so that a change to an object's metadata costs no write.
func (l *namespaceState) equalButForVersions(other *namespaceState) bool {
	sameRecord := func(a, b record) bool { return a.Fingerprint == b.Fingerprint && a.Gone.Equal(b.Gone) }
	sameRestart := func(a, b restart) bool { return reflect.DeepEqual(a, b) }
	return maps.EqualFunc(l.Objects, other.Objects, sameRecord) && maps.EqualFunc(l.Restarts, other.Restarts, sameRestart)
}
