package repo

import (
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"inlay.dev/inlay/internal/offline/manifests"
)

// State says how far a Unit could be built.
type State string

// The states.
const (
	Built State = "built"
	// Partial lacks what only a connection could give.
	Partial State = "partial"
	Skipped State = "skipped"
	Failed  State = "failed"
)

// Unit is a Kustomization, a ResourceSet or, with Charts, a HelmRelease: something that applies objects.
// Its exported fields hold no secret, apart from the Objects' Real.
type Unit struct {
	ID ID
	// Parent is the Unit that applies it, and nil at the top.
	Parent     *Unit
	Definition *Object

	Source, Path string
	DependsOn    []ID
	Variables    []Variable
	Suspended    bool

	State State
	// Reason says why it is Partial or Skipped.
	Reason string
	// Objects is empty if it Failed, since the controller would apply nothing.
	Objects []*Object
	// Targets are those of the ExternalSecrets among the Objects.
	Targets []*Object
	// Findings are what building it showed. Notes say how its Objects and Targets may differ from the cluster's.
	Findings []Finding
	Notes    []string

	// key is ID with the real names.
	key     ID
	parsed  *definition
	plan    *plan
	outcome *outcome
	crds    *crdUse
	builds  int
	// snapshot is set once all is built.
	snapshot *snapshot
}

// Variable is a post-build variable, without its value. The name * stands for those that are not known.
type Variable struct {
	Name string `json:"name"`
	From string `json:"from"`
}

// outcome is the result of one build of a Unit.
type outcome struct {
	// objects are there after faults too, as far as they could be built, so that those hide nothing else.
	objects []*Object
	faults  []fault
	// lacks says what was left out, or with skipped why all was.
	lacks   string
	skipped bool
	notes   []string
	// installed is set for a HelmRelease whose chart is at hand.
	installed *installation
	// exempt says that no object takes variables.
	exempt bool
	// read lists the files of the source that went into it.
	read []string
	// origins gives the place of each object. It takes another build, and so is called only for a message.
	origins func() []manifests.Position
}

// fault is a failure at a place in a file or else, by the path that its message starts with, in an object.
type fault struct {
	position manifests.Position
	object   *Object
	message  string
}

func failure(object *Object, err error) *outcome {
	return &outcome{faults: []fault{{object: object, message: err.Error()}}}
}

func (u *Unit) isKustomization() bool { return u.key.Kind == kustomizev1.KustomizationKind }

// built gives the objects of the last build, if there was one.
func (u *Unit) built() []*Object {
	if u.outcome == nil {
		return nil
	}
	return u.outcome.objects
}

// Within reports whether the Unit is other, or one of its descendants.
func (u *Unit) Within(other *Unit) bool {
	for ; u != nil; u = u.Parent {
		if u == other {
			return true
		}
	}
	return false
}

// Partial gives what could be built of a Unit that Failed.
func (u *Unit) Partial() []*Object {
	if u.State != Failed {
		return nil
	}
	return u.built()
}
